//! `attributor cc`: a compiler command with the optimizer between its front end and the rest.
//!
//! The compiler is asked, with `-###`, which jobs it would run. That leaves response files, default
//! output names and the hundreds of driver flags to the one program that knows them. `plan` decides
//! whether the jobs can be split, and `build` runs them while holding back what they print.
//!
//! Whatever goes wrong, the way out is the same: run the user's command as it stands. Errors in the
//! program thus come from the compiler itself, once and with its own exit status. If that command
//! succeeds, the fault was ours, and a warning says so.

mod build;
mod ccache;
mod job;
mod plan;
mod scratch;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use std::{fs, io};

use crate::cli::Cc;
use crate::error::{Error, Result};
use crate::output;
use crate::session::Session;
use build::{Build, Failure, Printed};
use plan::Plan;
use scratch::Scratch;

pub(crate) fn run(options: &Cc, session: &Session<'_>) -> Result<ExitCode> {
    let console = session.console;
    let pass_through = |reason: &str| {
        console.detail(&format!("passing the command through: {reason}"));
        become_compiler(compiler(&options.command))
    };
    if let Some(ccache) = ccache::in_front(options) {
        console.detail("handing the command to ccache, which calls back on a miss");
        return become_compiler(ccache);
    }
    if let Some(reason) = plan::reason_to_pass_through(&options.command) {
        return pass_through(&reason);
    }
    let mut outputs = Vec::new();
    let error = match attempt(&options.command, session, &mut outputs) {
        Ok(printed) => {
            console.raw(printed.stderr);
            output::write(None, |out| out.write_all(&printed.stdout))?;
            return Ok(ExitCode::SUCCESS);
        }
        Err(Failure::Unsupported(reason)) => return pass_through(&reason),
        Err(Failure::Source) => return pass_through("the front end reports an error"),
        Err(Failure::Optimizer(error)) if options.strict => return Err(error),
        Err(Failure::Optimizer(error) | Failure::Compiler(error)) => error,
    };
    let status = wait_for(compiler(&options.command))?;
    if status.success() && options.strict {
        // The next `make` would take what the compiler just wrote for a success.
        for output in outputs.iter().filter(|output| output.is_file()) {
            fs::remove_file(output).ok();
        }
        return Err(error);
    }
    if status.success() {
        console.warning(&format!("compiled without attributor, because of this: {error}"));
    }
    Ok(exit_code(status))
}

/// Builds through the optimizer, and lists the files that the command is to make in `outputs`.
/// No temporary file outlives this function.
fn attempt(
    command: &[OsString],
    session: &Session<'_>,
    outputs: &mut Vec<PathBuf>,
) -> Result<Printed, Failure> {
    let scratch = Scratch::new().map_err(Failure::Optimizer)?;
    let plan = Plan::ask(command, scratch.path()).map_err(Failure::Unsupported)?;
    outputs.extend(plan.outputs());
    Build::new(session, &plan, scratch.path()).run()
}

fn compiler(command: &[OsString]) -> Command {
    let mut compiler = Command::new(&command[0]);
    compiler.args(&command[1..]);
    compiler
}

fn cannot_run(command: &Command, error: &io::Error) -> Error {
    Error::Failed(format!("cannot run {}: {error}", command.get_program().display()))
}

fn wait_for(mut command: Command) -> Result<ExitStatus> {
    command.status().map_err(|error| cannot_run(&command, &error))
}

#[cfg(unix)]
fn become_compiler(mut command: Command) -> Result<ExitCode> {
    let error = std::os::unix::process::CommandExt::exec(&mut command);
    Err(cannot_run(&command, &error))
}

#[cfg(not(unix))]
fn become_compiler(command: Command) -> Result<ExitCode> {
    wait_for(command).map(exit_code)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or_else(|| Some(128 + std::os::unix::process::ExitStatusExt::signal(&status)?));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
