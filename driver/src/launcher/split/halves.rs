//! The two jobs into which a compilation is split.
//!
//! Both get the flags of the original job, so the back end is set up as it would have been. The IR
//! keeps the order of its use lists, on which LLVM's choices depend, until an edit makes that order
//! meaningless.

use std::path::{self, Path};

use crate::error::{Error, Result};
use crate::launcher::job::{ACTIONS, FrontEnd, Job, SIDE_OUTPUTS};
use crate::scratch::Scratch;

/// Whether the IR tells source lines even without `-g`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lines {
    AsTheJobAsks,
    Always,
}

pub(super) struct Halves<'a> {
    pub(super) job: &'a Job,
    pub(super) front_end: FrontEnd,
    /// The compiler's major version.
    pub(super) version: u32,
    /// The file that goes from one half to the other.
    pub(super) ir: &'a str,
}

impl Halves<'_> {
    /// The job, stopped before LLVM's passes.
    pub(super) fn front(&self, lines: Lines) -> Job {
        let mut front = self.job.clone();
        ACTIONS.iter().for_each(|action| front.remove_flag(action));
        SIDE_OUTPUTS.iter().for_each(|option| front.remove_option(option));
        front.set_value("-o", self.ir);
        front.add(&["-emit-llvm"]);
        match self.front_end {
            FrontEnd::Clang => {
                front.add(&["-disable-llvm-passes", "-emit-llvm-uselists"]);
                if lines == Lines::Always || self.job.has("-opt-record-file") {
                    // Asking for remarks, here of no pass, keeps source lines without emitting any.
                    front.add(&["-Rpass=^$"]);
                }
            }
            FrontEnd::Flang => {
                // flang cannot turn LLVM's passes off, but LLVM can skip all the optional ones.
                front.add(&["-mllvm", "-opt-bisect-limit=0"]);
                if self.version >= 22 {
                    front.add(&["-mllvm", "-preserve-ll-uselistorder"]);
                }
            }
        }
        front
    }

    /// The job, reading the IR in place of its source.
    pub(super) fn back(&self, scratch: &Scratch) -> Result<Job> {
        let mut back = self.job.clone();
        back.set_value("-x", "ir");
        back.remove_option("-dependency-file");
        // Text cannot be read without names.
        back.remove_flag("-discard-value-names");
        if self.version < 21 {
            // Later versions verify textual input whatever the flags.
            back.remove_flag("-disable-llvm-verifier");
        }
        match self.front_end {
            _ if !self.quotes_its_input() => back.set_source(self.ir),
            FrontEnd::Clang => back.add(&["-ivfsoverlay", &self.overlay(scratch)?]),
            // flang has no overlays, but the name of standard input is at least always the same.
            FrontEnd::Flang => {
                back.set_source("-");
                back.input = Some(self.ir.to_owned());
            }
        }
        Ok(back)
    }

    /// Whether the name of the back end's input ends up in what it writes.
    fn quotes_its_input(&self) -> bool {
        ["-fsanitize", "-stack-usage-file"]
            .iter()
            .any(|it| self.job.word_starting_with(it).is_some())
            || self.job.has("-emit-llvm")
    }

    /// Writes the file that makes the IR appear under the name of the source, and returns its path.
    fn overlay(&self, scratch: &Scratch) -> Result<String> {
        let source = Path::new(self.job.source());
        let source = path::absolute(source).map_err(|error| Error::io("find", source, &error))?;
        let source = source.to_string_lossy();
        let file =
            serde_json::json!({ "type": "file", "name": source, "external-contents": self.ir });
        let overlay =
            serde_json::json!({ "version": 0, "use-external-names": false, "roots": [file] });
        Ok(scratch.write("overlay.yaml", overlay.to_string().as_bytes())?.display().to_string())
    }
}
