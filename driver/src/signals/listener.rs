//! The thread that waits for a signal.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fs, io, process, thread};

use signal_hook::consts::signal::{
    SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::family;

/// The signals with which a user, a scheduler or a resource limit ends a process.
const ENDING: [c_int; 9] =
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];

/// Exists once the thread runs. The handler itself sets it, before the thread wakes.
static HEARD: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub(super) fn has_heard() -> bool {
    HEARD.get().is_some_and(|heard| heard.load(Ordering::SeqCst))
}

/// Starts the thread, unless it runs already.
pub(super) fn start() -> io::Result<()> {
    if HEARD.get().is_some() {
        return Ok(());
    }
    let ending = not_ignored();
    let mut signals = Signals::new(&ending)?;
    thread::Builder::new().spawn(move || signals.forever().next().map(clean_up_and_die))?;
    let heard = HEARD.get_or_init(Arc::default);
    for signal in ending {
        signal_hook::flag::register(signal, Arc::clone(heard))?;
    }
    Ok(())
}

fn clean_up_and_die(signal: c_int) {
    let leftovers = super::leftovers();
    if let Some(child) = leftovers.child {
        family::end(child);
    }
    // The main thread may add a file to a folder while that is being emptied.
    for _ in 0..3 {
        for path in &leftovers.paths {
            fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
        }
    }
    emulate_default_handler(signal).ok();
    process::exit(128 + signal);
}

/// A signal that `nohup` or a shell has turned off stays off.
fn not_ignored() -> Vec<c_int> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    ENDING.into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0).collect()
}
