//! Running the jobs of a command that links, while holding back what they print.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::launcher::listing::Listing;
use crate::launcher::{Failure, Launch, split, with_plugin};
use crate::remark_files::RemarkFiles;
use crate::response_file::{self, Quoting};
use crate::scratch::Scratch;
use crate::{in_build, signals};

pub(super) struct Runner<'a> {
    pub(super) launch: &'a Launch<'a>,
    pub(super) scratch: &'a Scratch,
    /// What the plugin is told.
    pub(super) variables: Vec<(&'static str, OsString)>,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

impl Runner<'_> {
    /// Runs the jobs that come before the link, by the route that they would take alone.
    pub(super) fn compile(
        &mut self,
        listing: &Listing,
        remarks: &mut RemarkFiles,
    ) -> Result<(), Failure> {
        let launch = self.launch;
        let mut obstacle = listing.require_optimization().err();
        let mut flags: Vec<OsString> = Vec::new();
        if obstacle.is_none() {
            match launch.plugin(listing, remarks)? {
                Some(plugin) => flags = with_plugin::flags(launch, &plugin),
                None => match split::build(launch, listing, self.scratch, remarks) {
                    Ok(printed) => {
                        (self.stdout, self.stderr) = (printed.stdout, printed.stderr);
                        return Ok(());
                    }
                    Err(Failure::Obstacle(found)) => obstacle = Some(found),
                    Err(failure) => return Err(failure),
                },
            }
        }
        self.stderr.extend(listing.messages.bytes());
        for job in &listing.jobs {
            let mut words: Vec<String> = job.arguments.clone();
            if job.front_end().is_some() {
                words.splice(1..1, flags.iter().map(|it| it.to_string_lossy().into_owned()));
                if let Some(reason) = obstacle.as_ref().map(ToString::to_string) {
                    let (console, source) = (launch.session.console, job.source());
                    in_build::tell_of_pass_through(console, launch.options.strict, source, &reason);
                    remarks
                        .passed_through(&launch.subject(source), &reason)
                        .map_err(Failure::Fatal)?;
                }
            }
            self.run_aloud(&job.program, &words)?;
        }
        Ok(())
    }

    /// Runs a job whose messages are for the user.
    pub(super) fn run_aloud(&mut self, program: &str, words: &[String]) -> Result<(), Failure> {
        let done = self.run(program, words, &self.variables).map_err(Failure::Compiler)?;
        self.stdout.extend(done.stdout);
        self.stderr.extend(done.stderr);
        Ok(())
    }

    pub(super) fn run(
        &self,
        program: &str,
        words: &[String],
        variables: &[(&str, OsString)],
    ) -> Result<Output> {
        let console = self.launch.session.console;
        console.detail(&format!("running {program} {}", shell_words::join(words)));
        let command = || {
            let mut command = Command::new(program);
            command.envs(variables.iter().cloned());
            command
        };
        let mut done = signals::output_of(command().args(words), Stdio::null());
        if done.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ArgumentListTooLong) {
            let file = self.scratch.write("job.rsp", &Quoting::Posix.join(words))?;
            done = signals::output_of(command().arg(response_file::word_for(&file)), Stdio::null());
        }
        let done = done.map_err(|error| Error::Failed(format!("cannot run {program}: {error}")))?;
        if !done.status.success() {
            let messages = String::from_utf8_lossy(&done.stderr);
            let name = Path::new(program).file_name().unwrap_or_default().display();
            return Err(Error::Failed(format!("{name} failed ({})\n{messages}", done.status)));
        }
        Ok(done)
    }
}
