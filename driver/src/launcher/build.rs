//! Running a plan: each compilation as front end, optimizer and back end.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Instant;
use std::{env, io};

use attributor_ir::Printing;

use super::halves::{Halves, Lines};
use super::job::Job;
use super::obstacles::{self, Obstacle};
use super::plan::{FrontEnd, Plan, SIDE_OUTPUTS, Step};
use super::warnings::Messages;
use crate::Linking;
use crate::error::Error;
use crate::input::{self, Format, Source};
use crate::response_file::{self, Quoting};
use crate::scratch::Scratch;
use crate::session::Session;
use crate::unit::Unit;
use crate::{llvm, output};

const IR_FILE: &str = "module.ll";

/// Why a command was not built through the optimizer.
pub(super) enum Failure {
    /// The command is to be passed through.
    Obstacle(Obstacle),
    /// Our own step failed.
    Optimizer(Error),
    /// A job failed, through our fault or the program's.
    Compiler(Error),
    /// Compiling without the optimizer would not help.
    Fatal(Error),
}

/// What the jobs printed. It is held back, since a failure would have it printed a second time.
pub(super) struct Printed {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

/// What the optimizer makes of one module.
struct Optimized {
    ir: Vec<u8>,
    remarks: Vec<u8>,
}

pub(super) struct Build<'a> {
    session: &'a Session<'a>,
    plan: &'a Plan,
    scratch: &'a Scratch,
    printed: Printed,
    /// The YAML for each remarks file. The sources of one command may share a file.
    remarks: Vec<(PathBuf, Vec<u8>)>,
}

impl<'a> Build<'a> {
    pub(super) fn new(session: &'a Session<'a>, plan: &'a Plan, scratch: &'a Scratch) -> Self {
        let printed = Printed { stdout: Vec::new(), stderr: plan.messages.clone().into_bytes() };
        Self { session, plan, scratch, printed, remarks: Vec::new() }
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
        for (path, yaml) in &self.remarks {
            output::write(Some(path), |out| out.write_all(yaml)).map_err(Failure::Compiler)?;
        }
        Ok(self.printed)
    }

    fn compile(&mut self, front_end: FrontEnd, job: &Job) -> Result<(), Failure> {
        let ir = self.scratch_file(IR_FILE);
        let halves = Halves { job, front_end, version: self.plan.version, ir: &ir };
        let lines =
            if self.session.settings.wants_remarks() { Lines::Always } else { Lines::AsTheJobAsks };
        let front = self.execute(&halves.front(lines)).map_err(Failure::Compiler)?;

        let text = input::read(Path::new(&ir)).map_err(Failure::Optimizer)?;
        if front_end == FrontEnd::Clang {
            obstacles::check_ir(job, &text).map_err(Failure::Obstacle)?;
        }
        let optimized = self.optimize(self.session, job, text).map_err(Failure::Optimizer)?;
        self.scratch.write(IR_FILE, &optimized.ir).map_err(Failure::Optimizer)?;
        self.keep_remarks(job, optimized.remarks);

        let back_half = halves.back(self.scratch).map_err(Failure::Optimizer)?;
        let back =
            self.execute(&back_half).map_err(|error| self.blame(error, &halves, &back_half))?;
        let messages =
            self.messages(&halves, &front.stderr, &back.stderr).map_err(Failure::Compiler)?;
        self.printed.stdout.extend(front.stdout.iter().chain(&back.stdout));
        self.printed.stderr.extend(messages);
        Ok(())
    }

    /// Finds out why the back half has failed with `error`.
    fn blame(&self, error: Error, halves: &Halves<'_>, back_half: &Job) -> Failure {
        let message = error.to_string();
        if message.contains("[-Werror") {
            return Failure::Obstacle("its back end warns under -Werror".into());
        }
        // A compiler verifies IR that it reads, and not IR that it has just made.
        if message.contains("invalid LLVM IR input")
            && self.execute(&halves.front(Lines::AsTheJobAsks)).is_ok()
            && self.execute(back_half).is_err()
        {
            return Failure::Obstacle("its own IR does not pass LLVM's verifier".into());
        }
        Failure::Compiler(error)
    }

    /// What to show of the messages of the two halves. Any jobs that this runs write nothing that lasts.
    fn messages(&self, halves: &Halves<'_>, front: &[u8], back: &[u8]) -> Result<Vec<u8>, Error> {
        let front = front.split_inclusive(|&byte| byte == b'\n');
        let front: Vec<u8> =
            front.filter(|line| !line.starts_with(b"BISECT: ")).flatten().copied().collect();
        let both = [&front, back].concat();
        if memchr::memmem::find(back, b"warning: ").is_none() {
            return Ok(both);
        }
        let mut job = halves.job.clone();
        for option in SIDE_OUTPUTS.into_iter().chain(["-o", "-dependency-file"]) {
            job.set_value(option, &self.scratch_file(&format!("unused{option}")));
        }
        let undivided = self.execute(&job)?.stderr;
        let shown = Messages::read(&undivided);
        if shown.are_confirmed_by(&Messages::read(&both)) {
            return Ok(undivided);
        }
        let located = self.back_messages_with_lines(&Halves { job: &job, ..*halves })?;
        Ok(shown.corrected_by(&Messages::read(&[front, located].concat()), job.source()))
    }

    /// Builds once more, from IR that has source lines for the back end to quote.
    fn back_messages_with_lines(&self, halves: &Halves<'_>) -> Result<Vec<u8>, Error> {
        self.execute(&halves.front(Lines::Always))?;
        let text = input::read(Path::new(halves.ir))?;
        self.scratch.write(IR_FILE, &self.optimize(&self.session.muted(), halves.job, text)?.ir)?;
        Ok(self.execute(&halves.back(self.scratch)?)?.stderr)
    }

    fn optimize(
        &self,
        session: &Session<'_>,
        job: &Job,
        mut text: Vec<u8>,
    ) -> Result<Optimized, Error> {
        llvm::remove_summary(&mut text);
        let name = format!("{} (IR)", job.source());
        let source =
            Source { name, text, format: Format::Text, llvm_version: Some(self.plan.version) };
        let uses_lto = job.words().any(|word| word == "-flto" || word.starts_with("-flto="));
        let linking = if uses_lto { Linking::LinkTime } else { Linking::default() };
        let work = || {
            let mut unit = Unit::read(session, source, Instant::now())?;
            unit.optimize(linking);
            let ir = unit.timed("write", |unit| unit.module.to_bytes(Printing::Lossless));
            unit.show_remarks();
            let mut remarks = Vec::new();
            unit.write_remarks(&mut remarks).expect("writing to memory cannot fail");
            unit.show_figures();
            Ok(Optimized { ir, remarks })
        };
        // A bug of ours must not stop the user's build.
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        outcome.unwrap_or_else(|_| Err(Error::Failed("the optimizer panicked".to_owned())))
    }

    fn keep_remarks(&mut self, job: &Job, yaml: Vec<u8>) {
        let Some(path) = self.remarks_file(job) else { return };
        match self.remarks.iter_mut().find(|(known, _)| *known == path) {
            Some((_, earlier)) => earlier.extend(yaml),
            None => self.remarks.push((path, yaml)),
        }
    }

    /// One option serves a whole build, so it may name a folder, which gets a file for each object.
    fn remarks_file(&self, job: &Job) -> Option<PathBuf> {
        let path = self.session.settings.reporting.remarks_output.as_deref()?;
        if !path.is_dir() {
            return Some(path.to_owned());
        }
        let object = job.value("-o").filter(|it| !Path::new(it).starts_with(self.scratch.path()));
        let mut hasher = DefaultHasher::new();
        (env::current_dir().ok(), job.source(), object).hash(&mut hasher);
        let name = Path::new(job.source()).file_name().unwrap_or_default().display();
        Some(path.join(format!("{name}-{:016x}.opt.yaml", hasher.finish())))
    }

    fn scratch_file(&self, name: &str) -> String {
        self.scratch.path().join(name).display().to_string()
    }

    fn execute(&self, job: &Job) -> Result<Output, Error> {
        let program = &job.program;
        let console = self.session.console;
        console.detail(&format!("running {program} {}", shell_words::join(job.words())));
        let mut done = job.run(&job.arguments);
        if done.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ArgumentListTooLong) {
            let file = self.scratch.write("job.rsp", &Quoting::Posix.join(&job.arguments))?;
            done = job.run(&[response_file::word_for(&file)]);
        }
        let done = done.map_err(|error| Error::Failed(format!("cannot run {program}: {error}")))?;
        if !done.status.success() {
            let messages = String::from_utf8_lossy(&done.stderr);
            let messages = anstream::adapter::strip_str(&messages);
            return Err(Error::Failed(format!("{program} failed ({})\n{messages}", done.status)));
        }
        Ok(done)
    }
}
