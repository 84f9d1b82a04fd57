//! Writes, builds and runs C programs that print the whole table as a real runtime has it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use enum_map::EnumMap;

use crate::icv::{Icv, TABLE};

/// One compiler for libomp, and one for libgomp.
pub(super) const COMPILERS: [&str; 2] = ["clang-22", "gcc"];

/// What one call of `show()` printed.
#[derive(Debug)]
pub(super) struct Snapshot {
    pub(super) values: EnumMap<Icv, i128>,
    pub(super) in_parallel: i128,
    /// Whether the runtime has printed anything since the snapshot before.
    pub(super) follows_message: bool,
}

/// A program that has been built.
pub(super) struct Probe {
    folder: PathBuf,
}

fn getter_call(icv: Icv) -> String {
    let getter = TABLE[icv].getter;
    match icv {
        Icv::ScheduleKind => format!("({getter}(&kind, &chunk), (int)kind)"),
        Icv::ScheduleChunk => format!("({getter}(&kind, &chunk), chunk)"),
        Icv::AncestorThreadNum | Icv::AncestorTeamSize => format!("{getter}(1)"),
        // libgomp lacks it.
        Icv::GlobalThreadNum => format!("({getter} ? {getter}(0) : 0)"),
        _ => format!("{getter}()"),
    }
}

impl Probe {
    /// Builds a program whose `main` has the body `statements`, which may call `show()`.
    pub(super) fn new(name: &str, compiler: &str, declarations: &str, statements: &str) -> Self {
        let prints: String = TABLE
            .iter()
            .map(|(icv, _)| format!("printf(\" %lld\", (long long){});\n", getter_call(icv)))
            .collect();
        let source = format!(
            "#include <omp.h>\n#include <stdio.h>\n#include <unistd.h>\n\
             __attribute__((weak)) int __kmpc_global_thread_num(void *);\n{declarations}\n\
             static void show(void) {{\nomp_sched_t kind; int chunk; printf(\"state\");\n{prints}\
             printf(\" %d\\n\", omp_in_parallel()); fflush(stdout);\n}}\n\
             int main(void) {{\ndup2(1, 2);\n{statements}\n}}\n"
        );
        let unique = format!("attributor-icv-{}-{name}-{compiler}", std::process::id());
        let probe = Self { folder: std::env::temp_dir().join(unique) };
        fs::create_dir(&probe.folder).unwrap();
        fs::write(probe.folder.join("probe.c"), source).unwrap();
        let built = Command::new(compiler)
            .args(["-w", "-fopenmp", "probe.c", "-o", "probe"])
            .current_dir(&probe.folder)
            .output()
            .unwrap_or_else(|error| panic!("cannot run {compiler}: {error}"));
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        probe
    }

    /// Runs it with nothing else in its environment, and checks each value against its row's range.
    pub(super) fn run(&self, environment: &[(&str, &str)]) -> Vec<Snapshot> {
        let mut command = Command::new(self.folder.join("probe"));
        let output = command.env_clear().envs(environment.iter().copied()).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{text}");
        let (mut snapshots, mut follows_message) = (Vec::new(), false);
        for line in text.lines() {
            let Some(numbers) = line.strip_prefix("state ") else {
                follows_message = true;
                continue;
            };
            let mut numbers = numbers.split(' ').map(|number| number.parse().unwrap());
            let values: EnumMap<Icv, i128> = EnumMap::from_fn(|_| numbers.next().unwrap());
            for (icv, value) in values {
                let (low, high) = TABLE[icv].range.unwrap_or((value, value));
                assert!((low..=high).contains(&value), "{icv:?} is {value} in {:?}", self.folder);
            }
            let in_parallel = numbers.next().unwrap();
            snapshots.push(Snapshot { values, in_parallel, follows_message });
            follows_message = false;
        }
        snapshots
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        // A failed test leaves its program to be looked at.
        if !std::thread::panicking() {
            fs::remove_dir_all(&self.folder).unwrap();
        }
    }
}
