//! A private folder that is removed when the launcher ends, even by a signal.

use std::path::Path;
use std::{env, io};

use tempfile::TempDir;

use crate::error::{Error, Result};

pub(super) struct Scratch {
    folder: TempDir,
    /// Comes after `folder`, so that it is dropped later.
    #[cfg(unix)]
    _watch: signals::Watch,
}

impl Scratch {
    pub(super) fn new() -> Result<Self> {
        Self::make().map_err(|error| Error::io("make a folder in", &env::temp_dir(), &error))
    }

    #[cfg(unix)]
    fn make() -> io::Result<Self> {
        let (folder, _watch) = signals::Watch::over(|| {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            tempfile::Builder::new().prefix("attributor-").permissions(private).tempdir()
        })?;
        Ok(Self { folder, _watch })
    }

    #[cfg(not(unix))]
    fn make() -> io::Result<Self> {
        Ok(Self { folder: TempDir::with_prefix("attributor-")? })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(unix)]
mod signals {
    use std::ffi::c_int;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::{fs, io, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;
    use tempfile::TempDir;

    /// On a signal, removes a folder and then dies of that signal, as `make` expects.
    pub(super) struct Watch {
        /// The signal that has arrived, or 0.
        received: Arc<AtomicUsize>,
    }

    impl Watch {
        /// Starts listening before it calls `make`, so that no signal falls in between.
        pub(super) fn over(
            make: impl FnOnce() -> io::Result<TempDir>,
        ) -> io::Result<(TempDir, Self)> {
            let (received, ending) = (Arc::new(AtomicUsize::new(0)), ending_signals());
            let mut signals = Signals::new(&ending)?;
            for signal in ending {
                signal_hook::flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
            }
            let folder = make();
            let path = folder.as_ref().ok().map(|folder| folder.path().to_owned());
            thread::Builder::new().spawn(move || {
                let Some(signal) = signals.forever().next() else { return };
                // A job that is still running may add a file while the folder is being emptied.
                for path in path.iter().cycle().take(3) {
                    fs::remove_dir_all(path).ok();
                }
                emulate_default_handler(signal).ok();
            })?;
            Ok((folder?, Self { received }))
        }
    }

    impl Drop for Watch {
        /// Ctrl-C ends the running job too. That must not pass for a failure, and start a new one.
        fn drop(&mut self) {
            let signal = self.received.load(Ordering::SeqCst);
            if signal != 0 {
                emulate_default_handler(signal as c_int).ok();
            }
        }
    }

    /// The signals that end a build, except those that `nohup` or a shell has turned off.
    fn ending_signals() -> Vec<c_int> {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let ending = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter();
        ending.filter(|signal| ignored >> (signal - 1) & 1 == 0).collect()
    }
}
