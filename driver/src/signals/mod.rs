//! Leaving nothing behind when a signal ends the command.
//!
//! Every temporary file and every child process is started through this module. On a signal, one
//! thread ends the children, removes the files, and then dies of that signal, as `make` expects.
//! A signal goes to the whole process, so the record of what to clean up is a global.

#[cfg(unix)]
mod family;
#[cfg(unix)]
mod listener;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers { paths: Vec::new(), child: None });

struct Leftovers {
    /// Files and folders with random names, some of which are gone already.
    paths: Vec<PathBuf>,
    /// The process that is running. There is one at a time.
    child: Option<u32>,
}

/// The listener takes this lock for good, so nothing new starts while it cleans up.
fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts to listen first, so that no signal falls between making something and recording it.
fn guarded_leftovers() -> io::Result<MutexGuard<'static, Leftovers>> {
    let leftovers = leftovers();
    #[cfg(unix)]
    listener::start()?;
    Ok(leftovers)
}

/// Calls `make` for a file or folder, which a signal will remove.
pub(crate) fn make_temporary<T: AsRef<Path>>(
    make: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    let mut leftovers = guarded_leftovers()?;
    let made = make()?;
    leftovers.paths.push(made.as_ref().to_owned());
    Ok(made)
}

/// Starts `command`, which a signal will end, and lets `wait` see it through.
pub(crate) fn supervise<T>(
    command: &mut Command,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    let child = {
        let mut leftovers = guarded_leftovers()?;
        let child = command.spawn()?;
        leftovers.child = Some(child.id());
        child
    };
    let outcome = wait(child);
    leftovers().child = None;
    // Ctrl-C ends the child too, which must not pass for a failure of the child's own.
    halt_if_signalled();
    outcome
}

/// Runs `command` on `input`, and collects what it prints.
pub(crate) fn output_of(command: &mut Command, input: Stdio) -> io::Result<Output> {
    command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    supervise(command, Child::wait_with_output)
}

/// Does not return if a signal has arrived: the listener is about to end the process.
pub(crate) fn halt_if_signalled() {
    #[cfg(unix)]
    while listener::has_heard() {
        std::thread::park();
    }
}
