//! The usual route: the user's command, with one more flag that loads the pass plugin.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use super::{Failure, Launch};
use crate::error::{Error, Result};
use crate::plugin::serve::{LTO_VARIABLE, OUTPUT_VARIABLE, REMARKS_VARIABLE};
use crate::remark_files::RemarkFiles;
use crate::scratch::Scratch;

/// Runs the command with `plugin` in its compilations. What it prints goes straight to the user.
pub(super) fn run(
    launch: &Launch<'_>,
    plugin: &Path,
    remarks: &mut RemarkFiles,
) -> Result<ExitStatus, Failure> {
    let flags = flags(launch, plugin);
    let status = run_with_flags(launch, &flags, remarks).map_err(Failure::Fatal)?;
    // Any other failure has been explained to the user, by the compiler or the plugin.
    if is_crash(status) && launch.flags.input_that_is_read_once().is_none() {
        let message = format!("the compiler crashed with the plugin ({status})");
        return Err(Failure::Compiler(Error::Failed(message)));
    }
    Ok(status)
}

/// The flags that load `plugin`. The driver and its front end spell them alike.
pub(super) fn flags(launch: &Launch<'_>, plugin: &Path) -> Vec<OsString> {
    let mut flags: Vec<OsString> =
        vec![["-fpass-plugin=".as_ref(), plugin.as_os_str()].join("".as_ref())];
    if launch.session.settings.wants_remarks() && launch.flags.starting_with("-Rpass").is_none() {
        // Asking for remarks, here of no pass, keeps source lines without emitting any.
        flags.push("-Rpass=^$".into());
    }
    flags
}

fn run_with_flags(
    launch: &Launch<'_>,
    flags: &[OsString],
    remarks: &mut RemarkFiles,
) -> Result<ExitStatus> {
    let environment = Environment::new(launch, launch.flags.output.as_deref(), remarks)?;
    let invocation = launch.invocation.with_flags(flags);
    launch.session.console.detail(&format!("running {}", invocation.display()));
    let status = invocation.wait_for(&environment.variables)?;
    if status.success() {
        environment.collect_remarks(remarks)?;
    }
    Ok(status)
}

/// What the plugin is told about the command that loads it.
pub(super) struct Environment {
    pub(super) variables: Vec<(&'static str, OsString)>,
    /// Several modules may share the one remarks file, so each leaves its own in this folder first.
    parts: Option<Scratch>,
}

impl Environment {
    pub(super) fn new(
        launch: &Launch<'_>,
        output: Option<&str>,
        remarks: &RemarkFiles,
    ) -> Result<Self> {
        let mut variables: Vec<(&str, OsString)> = Vec::new();
        if let Some(output) = output {
            variables.push((OUTPUT_VARIABLE, output.into()));
        }
        if launch.flags.starting_with("-flto").is_some() {
            variables.push((LTO_VARIABLE, "1".into()));
        }
        let parts: Option<Scratch> = remarks.file().map(|_| Scratch::new()).transpose()?;
        if let Some(parts) = &parts {
            variables.push((REMARKS_VARIABLE, parts.path().into()));
        }
        Ok(Self { variables, parts })
    }

    pub(super) fn collect_remarks(&self, remarks: &mut RemarkFiles) -> Result<()> {
        let Some(parts) = &self.parts else { return Ok(()) };
        remarks.collect_from(parts.path())?;
        remarks.finish()
    }
}

/// Tells a fault of the compiler from an error in the program, and from being told to stop.
fn is_crash(status: ExitStatus) -> bool {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        use signal_hook::consts::signal::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
        return [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP].contains(&signal);
    }
    status.code().is_some_and(|code| code > 1)
}
