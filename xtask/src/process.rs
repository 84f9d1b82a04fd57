//! Running other programs, with a time limit and with errors that say what went wrong.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};

/// Seconds after which work on a small input counts as a hang.
pub(crate) const SHORT_LIMIT: u32 = 60;
/// Seconds after which work on a whole real program counts as a hang.
pub(crate) const LONG_LIMIT: u32 = 900;

/// The status with which `timeout` reports that time ran out.
pub(crate) const TIMED_OUT: i32 = 124;
const PANICKED: i32 = 101;
const MOST_LINES_SHOWN: usize = 60;

/// A command that is stopped after `seconds`, together with any pipeline that it started.
pub(crate) fn limited(program: impl AsRef<OsStr>, seconds: u32) -> Command {
    let mut command = Command::new("timeout");
    command.arg("--kill-after=5").arg(seconds.to_string()).arg(program);
    // Symbolizing the stack trace of a crashed LLVM tool takes seconds.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    command
}

/// A compiler or another tool that is trusted to finish.
pub(crate) fn tool(program: impl AsRef<OsStr>) -> Command {
    limited(program, LONG_LIMIT)
}

pub(crate) trait Run {
    /// Runs to the end, whatever the exit status.
    fn capture(&mut self) -> Result<Output>;

    /// Like [`Run::capture`], with `input` on standard input.
    fn capture_with_input(&mut self, input: &[u8]) -> Result<Output>;

    /// Runs to the end; a failure is an error that quotes standard error.
    fn succeed(&mut self) -> Result<Output>;

    /// Like [`Run::succeed`], with `input` on standard input.
    fn succeed_with_input(&mut self, input: &[u8]) -> Result<Output>;

    /// The standard output of a successful run.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.succeed()?.stdout).into_owned())
    }

    /// Runs on our own terminal; a failure is an error.
    fn show(&mut self) -> Result<()>;
}

impl Run for Command {
    fn capture(&mut self) -> Result<Output> {
        self.output().with_context(|| format!("cannot start {}", name(self)))
    }

    fn capture_with_input(&mut self, input: &[u8]) -> Result<Output> {
        self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.spawn().with_context(|| format!("cannot start {}", name(self)))?;
        let mut stdin = child.stdin.take().expect("standard input is piped");
        thread::scope(|scope| {
            // A child that stops reading early explains itself through its exit status.
            scope.spawn(move || stdin.write_all(input));
            Ok(child.wait_with_output()?)
        })
    }

    fn succeed(&mut self) -> Result<Output> {
        let output = self.capture()?;
        require_success(&name(self), output)
    }

    fn succeed_with_input(&mut self, input: &[u8]) -> Result<Output> {
        let output = self.capture_with_input(input)?;
        require_success(&name(self), output)
    }

    fn show(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {}", name(self)))?;
        ensure!(status.success(), "{} {}", name(self), ending(status));
        Ok(())
    }
}

pub(crate) fn require_success(name: &str, output: Output) -> Result<Output> {
    ensure!(output.status.success(), "{name} {}\n{}", ending(output.status), head(&output.stderr));
    Ok(output)
}

/// The program that a command runs, seen through the wrapper that [`limited`] adds.
fn name(command: &Command) -> String {
    let program = match command.get_args().nth(2) {
        Some(wrapped) if command.get_program() == "timeout" => wrapped,
        _ => command.get_program(),
    };
    Path::new(program).file_name().unwrap_or(program).display().to_string()
}

/// How a process ended, as the rest of a sentence that starts with its name.
pub(crate) fn ending(status: ExitStatus) -> String {
    match status.code() {
        Some(TIMED_OUT) => "timed out".to_owned(),
        Some(PANICKED) => "panicked".to_owned(),
        Some(code) => format!("exited with status {code}"),
        None => format!("crashed ({status})"),
    }
}

/// The start of a tool's messages.
pub(crate) fn head(messages: &[u8]) -> String {
    String::from_utf8_lossy(messages).lines().take(MOST_LINES_SHOWN).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hang_is_stopped_and_named() {
        let error = limited("sleep", 1).arg("100").succeed().unwrap_err();
        assert!(error.to_string().starts_with("sleep timed out"), "{error}");
    }

    #[test]
    fn input_larger_than_a_pipe_gets_through() {
        let input = vec![b'x'; 1 << 20];
        assert_eq!(tool("cat").succeed_with_input(&input).unwrap().stdout, input);
    }
}
