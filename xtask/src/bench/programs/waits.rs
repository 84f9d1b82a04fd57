//! Counting how often a team waits: twice for a region, and once for a barrier.
//!
//! The linker sends the program's calls of the runtime through stubs. Each thread counts for
//! itself, so the stubs cost two instructions and no contention, and the initial thread reports.

use std::path::Path;

use anyhow::{Context, Result};

use crate::llvm::CURRENT;
use crate::process::Run;
use crate::project;

/// An entry point of a runtime, and the waits that a call of it stands for.
pub(super) type Entry = (&'static str, u32);

pub(super) const LIBOMP: &[Entry] =
    &[("__kmpc_fork_call", 2), ("__kmpc_fork_call_if", 2), ("__kmpc_barrier", 1)];

pub(super) const LIBGOMP: &[Entry] = &[
    ("GOMP_parallel", 2),
    ("GOMP_parallel_sections", 2),
    ("GOMP_parallel_loop_nonmonotonic_dynamic", 2),
    ("GOMP_parallel_loop_nonmonotonic_guided", 2),
    ("GOMP_parallel_loop_maybe_nonmonotonic_runtime", 2),
    ("GOMP_barrier", 1),
    ("GOMP_loop_end", 1),
    ("GOMP_sections_end", 1),
];

const COUNTER: &str = r#"#include <stdio.h>
__attribute__((used)) static __thread long waits;
__attribute__((destructor)) static void report(void) { fprintf(stderr, "\nwaits: %ld\n", waits); }
#define COUNT(name, weight) __asm__(".text; .globl __wrap_" #name "; __wrap_" #name ":" \
    "addq $" #weight ", %fs:waits@tpoff; jmp __real_" #name "@PLT");
"#;

/// Compiles the stubs in `folder`, and returns the arguments of a link there that uses them.
pub(super) fn link_arguments(entries: &[Entry], folder: &Path) -> Result<String> {
    let mut source = COUNTER.to_owned();
    let mut arguments = "count-waits.o".to_owned();
    for (name, weight) in entries {
        source += &format!("COUNT({name}, {weight})\n");
        arguments += &format!(" -Wl,--wrap={name}");
    }
    project::write(&folder.join("count-waits.in"), source)?;
    CURRENT.tool("clang").args(["-c", "-xc", "count-waits.in"]).current_dir(folder).succeed()?;
    Ok(arguments)
}

/// The count in the standard error of a run.
pub(super) fn reported(stderr: &[u8]) -> Result<u64> {
    let messages = String::from_utf8_lossy(stderr);
    let count = messages.lines().rev().find_map(|line| line.strip_prefix("waits: "));
    Ok(count.context("no waits were counted: link with $LIBS")?.parse()?)
}
