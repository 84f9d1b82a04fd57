//! Running a plan: each compilation as front end, optimizer and back end.
//!
//! Both halves get the flags of the original job, so the back end is set up exactly as it would have
//! been. The IR keeps the order of its use lists, on which LLVM's choices depend, until an edit
//! makes that order meaningless.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::path::{self, Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Instant;

use attributor_ir::Printing;

use super::job::Job;
use super::plan::{ACTIONS, FrontEnd, Plan, Step};
use crate::error::Error;
use crate::input::{self, Format, Source};
use crate::llvm;
use crate::output::Staged;
use crate::session::Session;

/// The options with which a job names files that its back end writes, besides `-o`.
const SIDE_OUTPUTS: [&str; 3] = ["-split-dwarf-output", "-opt-record-file", "-stack-usage-file"];

/// Why the user's own command has to run.
pub(super) enum Failure {
    /// There is nothing to do for this command.
    Unsupported(String),
    /// The front end found an error in the program.
    Source,
    /// Our own step failed.
    Optimizer(Error),
    /// A later job failed, through our fault or the program's.
    Compiler(Error),
}

/// What the jobs printed. It is held back, since a failure would have it printed a second time.
pub(super) struct Printed {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

pub(super) struct Build<'a> {
    session: &'a Session<'a>,
    plan: &'a Plan,
    scratch: &'a Path,
    printed: Printed,
}

impl<'a> Build<'a> {
    pub(super) fn new(session: &'a Session<'a>, plan: &'a Plan, scratch: &'a Path) -> Self {
        let printed = Printed { stdout: Vec::new(), stderr: plan.messages.clone().into_bytes() };
        Self { session, plan, scratch, printed }
    }

    pub(super) fn run(mut self) -> Result<Printed, Failure> {
        for step in &self.plan.steps {
            match step {
                Step::Plain(job) => {
                    let done = self.execute(job).map_err(Failure::Compiler)?;
                    self.printed.stdout.extend(done.stdout);
                    self.printed.stderr.extend(done.stderr);
                }
                Step::Compile(front_end, job) => self.compile(*front_end, job)?,
            }
        }
        Ok(self.printed)
    }

    fn compile(&mut self, front_end: FrontEnd, job: &Job) -> Result<(), Failure> {
        let ir = self.scratch_file("module.ll");
        let front = self.execute(&self.front_half(front_end, job, &ir)).or(Err(Failure::Source))?;
        self.optimize_guarded(job, Path::new(&ir)).map_err(Failure::Optimizer)?;
        let back_half = self.back_half(front_end, job, &ir).map_err(Failure::Optimizer)?;
        let back = self.execute(&back_half).map_err(Failure::Compiler)?;

        self.printed.stdout.extend(front.stdout.iter().chain(&back.stdout));
        let front_messages = front.stderr.split_inclusive(|&byte| byte == b'\n');
        let front_messages = front_messages.filter(|line| !line.starts_with(b"BISECT: "));
        match self.warnings_of_whole_job(job, &back) {
            Some(messages) => self.printed.stderr.extend(messages),
            None => self.printed.stderr.extend(front_messages.flatten().chain(&back.stderr)),
        }
        Ok(())
    }

    /// `job`, stopped before LLVM's passes.
    fn front_half(&self, front_end: FrontEnd, job: &Job, ir: &str) -> Job {
        let mut front = job.clone();
        ACTIONS.iter().for_each(|action| front.remove_flag(action));
        SIDE_OUTPUTS.iter().for_each(|option| front.remove_option(option));
        front.set_value("-o", ir);
        front.add(&["-emit-llvm"]);
        match front_end {
            FrontEnd::Clang => {
                front.add(&["-disable-llvm-passes", "-emit-llvm-uselists"]);
                if self.session.wants_remarks() {
                    // Asking for remarks, here of no pass, keeps source lines without emitting any.
                    front.add(&["-Rpass=^$"]);
                }
            }
            FrontEnd::Flang => {
                // flang cannot turn LLVM's passes off, but LLVM can skip all the optional ones.
                front.add(&["-mllvm", "-opt-bisect-limit=0"]);
                if self.plan.version >= 22 {
                    front.add(&["-mllvm", "-preserve-ll-uselistorder"]);
                }
            }
        }
        front
    }

    /// `job`, reading `ir` in place of its source.
    fn back_half(&self, front_end: FrontEnd, job: &Job, ir: &str) -> Result<Job, Error> {
        let mut back = job.clone();
        back.set_value("-x", "ir");
        back.remove_option("-dependency-file");
        // Text cannot be read without names.
        back.remove_flag("-discard-value-names");
        if self.plan.version < 21 {
            // Later versions verify textual input whatever the flags.
            back.remove_flag("-disable-llvm-verifier");
        }
        let source = back.arguments.last_mut().expect("a compilation ends with its source");
        let names_module = |word: &str| {
            word.starts_with("-fsanitize=") || matches!(word, "-stack-usage-file" | "-emit-llvm")
        };
        if front_end == FrontEnd::Clang && job.words().any(names_module) {
            // These quote the name of the input file, so the IR has to appear under the source's.
            let source = path::absolute(&source)
                .map_err(|error| Error::io("find", Path::new(source), &error))?;
            let source = source.to_string_lossy();
            let file =
                serde_json::json!({ "type": "file", "name": source, "external-contents": ir });
            let overlay =
                serde_json::json!({ "version": 0, "use-external-names": false, "roots": [file] });
            let path = self.scratch_file("overlay.yaml");
            write(Path::new(&path), overlay.to_string().as_bytes())?;
            back.add(&["-ivfsoverlay", &path]);
        } else {
            ir.clone_into(source);
        }
        Ok(back)
    }

    /// Without the source, a back end puts its warnings at wrong places. If it has any, this takes
    /// all messages from the undivided job instead, and throws that job's code away.
    fn warnings_of_whole_job(&self, job: &Job, back: &Output) -> Option<Vec<u8>> {
        memchr::memmem::find(&back.stderr, b"warning: ")?;
        let mut whole = job.clone();
        for option in SIDE_OUTPUTS.into_iter().chain(["-o"]) {
            whole.set_value(option, &self.scratch_file(&format!("unused{option}")));
        }
        Some(self.execute(&whole).ok()?.stderr)
    }

    /// A bug of ours must not stop the user's build.
    fn optimize_guarded(&self, job: &Job, ir: &Path) -> Result<(), Error> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.optimize(job, ir)));
        outcome.unwrap_or_else(|_| Err(Error::Failed("the optimizer panicked".to_owned())))
    }

    fn optimize(&self, job: &Job, ir: &Path) -> Result<(), Error> {
        let started = Instant::now();
        let source = job.words().next_back().unwrap_or_default();
        let mut text = input::read(ir)?;
        llvm::remove_summary(&mut text);
        let (name, llvm_version) = (format!("{source} (IR)"), Some(self.plan.version));
        let input = Source { name, text, format: Format::Text, llvm_version };
        let mut run = self.session.read(input, started)?;
        run.optimize();
        run.timed("write", |run| write(ir, &run.module.to_bytes(Printing::Lossless)))?;
        run.show_remarks();
        run.stage_remarks(self.remarks_file(job, source).as_deref())?
            .map_or(Ok(()), Staged::commit)?;
        run.show_figures();
        Ok(())
    }

    /// One option serves a whole build, so it may name a folder, which gets a file for each object.
    fn remarks_file(&self, job: &Job, source: &str) -> Option<PathBuf> {
        let path = self.session.settings.reporting.remarks_output.as_deref()?;
        if !path.is_dir() {
            return Some(path.to_owned());
        }
        let object = job.value("-o").filter(|object| !Path::new(object).starts_with(self.scratch));
        let mut hasher = DefaultHasher::new();
        (std::env::current_dir().ok(), source, object).hash(&mut hasher);
        let name = Path::new(source).file_name().unwrap_or_default().display();
        Some(path.join(format!("{name}-{:016x}.opt.yaml", hasher.finish())))
    }

    fn scratch_file(&self, name: &str) -> String {
        self.scratch.join(name).display().to_string()
    }

    fn execute(&self, job: &Job) -> Result<Output, Error> {
        let program = &job.program;
        self.session
            .console
            .detail(&format!("running {program} {}", shell_words::join(job.words())));
        let done = job.command().stdin(Stdio::null()).output();
        let done = done.map_err(|error| Error::Failed(format!("cannot run {program}: {error}")))?;
        if !done.status.success() {
            let messages = String::from_utf8_lossy(&done.stderr);
            let messages = anstream::adapter::strip_str(&messages);
            return Err(Error::Failed(format!("{program} failed ({})\n{messages}", done.status)));
        }
        Ok(done)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::write(path, bytes).map_err(|error| Error::io("write", path, &error))
}
