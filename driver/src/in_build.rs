//! Optimizing a module that a compiler or a linker hands over, and takes back.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use attributor_ir::{AttrPosition, Func, IrAttribute, Module, Printing};

use crate::console::Console;
use crate::error::{Error, Result};
use crate::input::{Format, Source};
use crate::session::Session;
use crate::unit::Unit;
use crate::{Linking, Turn, llvm};

/// What a module is in its build.
pub(crate) struct Subject {
    /// The source, or for a whole program the linker's output.
    pub(crate) file: String,
    pub(crate) is_link: bool,
    pub(crate) linking: Linking,
    pub(crate) turn: Turn,
    /// Tells apart the modules that one file becomes, in commands with other outputs or for a device.
    pub(crate) variant: String,
}

impl Subject {
    /// A source of the command that names `output`, with no link-time optimization.
    pub(crate) fn source(file: &str, output: Option<&str>) -> Self {
        let variant = output.unwrap_or_default().to_owned();
        Self {
            file: file.to_owned(),
            is_link: false,
            linking: Linking::Separate,
            turn: Turn::Only,
            variant,
        }
    }
}

/// What the optimizer makes of one module.
pub(crate) struct Optimized {
    pub(crate) ir: Vec<u8>,
    /// As YAML.
    pub(crate) remarks: Vec<u8>,
    pub(crate) wants_second_turn: bool,
}

/// Optimizes `text`, which LLVM of the major `version` has printed, and shows what was asked for.
pub(crate) fn optimize(
    session: &Session<'_>,
    subject: &Subject,
    mut text: Vec<u8>,
    version: u32,
) -> Result<Optimized> {
    llvm::remove_summary(&mut text);
    let name = format!("{} (IR)", subject.file);
    let source = Source { name, text, format: Format::Text, llvm_version: Some(version) };
    let work = || {
        let mut unit = Unit::read(session, source, Instant::now())?;
        let turn = match subject.turn {
            Turn::BeforeInlining if !session.pipeline.gains_from_second_turn(&unit.module) => {
                Turn::Only
            }
            turn => turn,
        };
        if turn != Turn::AfterInlining {
            unit.note_models(false);
        }
        unit.optimize(subject.linking, turn);
        if turn == Turn::AfterInlining {
            mark_edited_functions(&mut unit.module);
        }
        let ir = unit.timed("write", |unit| unit.module.to_bytes(Printing::Lossless));
        unit.show_remarks();
        let mut remarks = Vec::new();
        unit.write_remarks(&mut remarks).expect("writing to memory cannot fail");
        unit.show_figures();
        Ok(Optimized { ir, remarks, wants_second_turn: turn == Turn::BeforeInlining })
    };
    // A bug of ours must not stop the user's build.
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err(Error::Failed("the optimizer panicked".to_owned())))
}

/// LLVM's clean-up of functions is over by the second turn, so the shim repeats it for these.
fn mark_edited_functions(module: &mut Module) {
    let mut edited: Vec<Func> = module.bodies().map(|(func, _)| func).collect();
    edited.retain(|&func| module.function(func).is_edited());
    let mark = IrAttribute::String("attributor-edited".to_owned(), String::new());
    for func in edited {
        module.annotate(func, AttrPosition::Function, &mark);
    }
}

/// Only `--strict` and `--verbose` tell of a file that is left alone for a known reason.
pub(crate) fn tell_of_pass_through(console: Console, is_strict: bool, file: &str, reason: &str) {
    let message = format!("{file} is compiled without attributor: {reason}");
    if is_strict {
        console.warning(&message);
    } else {
        console.detail(&message);
    }
}
