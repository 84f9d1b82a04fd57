//! Ending a child together with the processes that it started, such as a driver's linker.
//!
//! A process group of their own would be simpler, but would hide them from Ctrl-Z and from a build
//! system that kills its group. Without `/proc`, only the child itself is found.

use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

/// How long a process gets to remove its own temporary files.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// Returns once `child` and its descendants have ended.
pub(super) fn end(child: u32) {
    let mut family = with_descendants(child.cast_signed());
    // Not the signal that we got: clang takes some of those for a crash, and writes a reproducer.
    for signal in [Signal::TERM, Signal::KILL] {
        for &member in &family {
            kill_process(member, signal).ok();
        }
        let deadline = Instant::now() + GRACE;
        while !family.is_empty() && Instant::now() < deadline {
            thread::sleep(POLL);
            family.retain(|&member| is_running(member));
        }
    }
}

/// Parents come first, so that a script does not go on to its next command.
fn with_descendants(child: i32) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let processes: Vec<Process> = ids.filter_map(Process::read).collect();
    let mut family = vec![child];
    let mut visited = 0;
    while let Some(&parent) = family.get(visited) {
        family.extend(processes.iter().filter(|it| it.parent == parent).map(|it| it.id));
        visited += 1;
    }
    family.into_iter().filter_map(Pid::from_raw).collect()
}

fn is_running(id: Pid) -> bool {
    test_kill_process(id).is_ok() && Process::read(id.as_raw_pid()).is_none_or(|it| !it.is_zombie)
}

struct Process {
    id: i32,
    parent: i32,
    is_zombie: bool,
}

impl Process {
    /// Reads `ID (NAME) STATE PARENT ...`, in which the name may hold anything.
    fn read(id: i32) -> Option<Self> {
        let line = fs::read(format!("/proc/{id}/stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let mut fields = line.rsplit_once(") ")?.1.split(' ');
        let is_zombie = fields.next()? == "Z";
        Some(Self { id, parent: fields.next()?.parse().ok()?, is_zombie })
    }
}
