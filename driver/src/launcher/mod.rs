//! `attributor cc`: a compiler command with the optimizer between its front end and the rest.
//!
//! The compiler is asked, with `-###`, which jobs it would run. That leaves default output names and
//! the hundreds of driver flags to the one program that knows them. `plan` decides whether the jobs
//! can be split, and `build` runs them while holding back what they print.
//!
//! Whatever goes wrong, the way out is the same: run the user's command as it stands. Errors in the
//! program thus come from the compiler itself, once and with its own exit status. If that command
//! succeeds, the fault was ours, and a warning says so.

mod build;
mod ccache;
mod halves;
mod invocation;
mod job;
mod obstacles;
mod plan;
mod warnings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use crate::cli::Cc;
use crate::console::Console;
use crate::error::{Error, Result};
use crate::scratch::Scratch;
use crate::session::Session;
use crate::{output, same_file};
use build::{Build, Failure};
use invocation::Invocation;
use obstacles::Obstacle;
use plan::Plan;

pub(crate) fn run(options: &Cc, session: &Session<'_>) -> Result<ExitCode> {
    let console = session.console;
    let invocation = Invocation::new(&options.command)?;
    if let Some(variables) = ccache::variables(options) {
        console.detail("handing the command to ccache, which calls back on a miss");
        return invocation.replace_us(&variables).map(exit_code);
    }
    let mut outputs = Vec::new();
    let error = match attempt(&invocation, options, session, &mut outputs) {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        Err(Failure::Obstacle(obstacle)) => {
            return pass_through(&invocation, &obstacle, options, console).map(exit_code);
        }
        Err(Failure::Fatal(error)) => return Err(error),
        Err(Failure::Optimizer(error)) if options.strict => return Err(error),
        Err(Failure::Optimizer(error) | Failure::Compiler(error)) => error,
    };
    console.detail("a step failed, so the command runs as it is");
    let status = invocation.wait_for(&[])?;
    if status.success() && options.strict {
        // The next `make` would take what the compiler just wrote for a success.
        for output in outputs.iter().filter(|output| output.is_file() && !output.is_symlink()) {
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
    invocation: &Invocation,
    options: &Cc,
    session: &Session<'_>,
    outputs: &mut Vec<PathBuf>,
) -> Result<(), Failure> {
    obstacles::check_command(&invocation.words).map_err(Failure::Obstacle)?;
    let scratch = Scratch::new().map_err(Failure::Optimizer)?;
    let plan = Plan::ask(invocation, scratch.path()).map_err(Failure::Obstacle)?;
    outputs.extend(
        plan.outputs().filter_map(|path| output::named_file(Some(path))).map(Path::to_owned),
    );
    let remarks = options.settings.reporting.remarks_output.as_deref();
    let models = options.settings.tuning.models.iter().map(PathBuf::as_path);
    same_file::keep_remarks_apart(
        remarks.filter(|path| !path.is_dir()),
        plan.files().chain(models),
    )
    .map_err(Failure::Fatal)?;

    let printed = Build::new(session, &plan, &scratch).run()?;
    session.console.raw(printed.stderr);
    for (source, reason) in &plan.unoptimized {
        let message = format!("{source} is compiled without attributor: {reason}");
        if options.strict {
            session.console.warning(&message);
        } else {
            session.console.detail(&message);
        }
    }
    output::write(None, |out| out.write_all(&printed.stdout)).map_err(Failure::Fatal)
}

fn pass_through(
    invocation: &Invocation,
    obstacle: &Obstacle,
    options: &Cc,
    console: Console,
) -> Result<ExitStatus, Error> {
    console.detail(&format!("passing the command through: {obstacle}"));
    if !options.strict || matches!(obstacle, Obstacle::NoCompilation(_)) {
        return invocation.replace_us(&[]);
    }
    let status = invocation.wait_for(&[])?;
    if status.success() {
        console.warning(&format!("the command ran without attributor: {obstacle}"));
    }
    Ok(status)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or_else(|| Some(128 + std::os::unix::process::ExitStatusExt::signal(&status)?));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
