//! Running a plan: each compilation as front end, optimizer and back end.

use std::io;
use std::path::Path;
use std::process::Output;

use super::halves::{Halves, Lines};
use super::obstacles;
use super::plan::{Plan, Step};
use super::warnings::Messages;
use crate::error::Error;
use crate::in_build::{self, Optimized};
use crate::launcher::job::{FrontEnd, Job, SIDE_OUTPUTS};
use crate::launcher::{Failure, Launch};
use crate::remark_files::RemarkFiles;
use crate::response_file::{self, Quoting};
use crate::scratch::Scratch;
use crate::session::Session;
use crate::{Linking, input};

const IR_FILE: &str = "module.ll";

/// What the jobs printed. It is held back, since a failure would have it printed a second time.
pub(in crate::launcher) struct Printed {
    pub(in crate::launcher) stdout: Vec<u8>,
    pub(in crate::launcher) stderr: Vec<u8>,
}

pub(super) struct Build<'a> {
    launch: &'a Launch<'a>,
    session: &'a Session<'a>,
    plan: &'a Plan,
    scratch: &'a Scratch,
    remarks: &'a mut RemarkFiles,
    printed: Printed,
}

impl<'a> Build<'a> {
    pub(super) fn new(
        launch: &'a Launch<'a>,
        plan: &'a Plan,
        scratch: &'a Scratch,
        remarks: &'a mut RemarkFiles,
    ) -> Self {
        let printed = Printed { stdout: Vec::new(), stderr: plan.messages.clone().into_bytes() };
        Self { launch, session: launch.session, plan, scratch, remarks, printed }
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
        self.remarks.finish().map_err(Failure::Compiler)?;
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
        let subject = self.launch.subject(job.source());
        self.remarks.optimized(&subject, &optimized.remarks).map_err(Failure::Compiler)?;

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
        text: Vec<u8>,
    ) -> Result<Optimized, Error> {
        let mut subject = self.launch.subject(job.source());
        if job.words().any(|word| word == "-flto" || word.starts_with("-flto=")) {
            subject.linking = Linking::LinkTime;
        }
        in_build::optimize(session, &subject, text, self.plan.version)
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
