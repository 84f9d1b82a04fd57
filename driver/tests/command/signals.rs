//! A signal ends the command's children too, and leaves no temporary file.

use std::fs;

use crate::Folder;
use crate::launcher::{folder, launch};

/// Starts a process that would run on, records it and itself, and then signals the command.
fn lingering(signal: &str) -> String {
    format!("sleep 600 & echo $$ $! >family; kill -{signal} $PPID; wait; echo late >a.o")
}

fn assert_family_ended(folder: &Folder) {
    for id in folder.read("family").split_whitespace() {
        let status = fs::read_to_string(format!("/proc/{id}/stat"));
        assert!(status.as_ref().map_or(true, |it| it.contains(") Z ")), "{status:?}");
    }
    assert!(!folder.path("a.o").exists());
}

#[test]
fn the_launcher_s_job_ends_with_all_that_it_started() {
    for (step, signal) in [("front", "TERM"), ("back", "USR1"), ("plain", "ALRM")] {
        let folder = folder();
        // The plain command runs only after a failure.
        folder.write("back", "exit 1");
        folder.write(step, lingering(signal));
        assert_eq!(launch(&folder, "").status, None, "{step}");
        assert_family_ended(&folder);
    }
}

#[test]
fn a_job_that_ignores_the_signal_is_killed() {
    let folder = folder();
    folder.write("back", format!("trap '' TERM; {}", lingering("TERM")));
    assert_eq!(launch(&folder, "").status, None);
    assert_family_ended(&folder);
}

#[test]
fn a_tool_of_llvm_ends_and_the_staged_remarks_go() {
    let folder = Folder::new();
    folder.write("script", format!("#!/bin/sh\n{}", lingering("TERM")));
    folder.shell("cp script llvm-as; chmod +x llvm-as").exits(0);
    let ran = folder.shell("exec $0 in.ll -o out.bc --llvm-bin . --remarks-output out.yaml");
    assert_eq!(ran.status, None);
    assert_family_ended(&folder);
    assert_eq!(folder.names(), ["family", "in.ll", "llvm-as", "script"]);
}

#[test]
fn a_run_that_waits_for_its_reader_leaves_no_file() {
    let folder = Folder::new();
    folder.write("in.ll", crate::output::large_module());
    // Opening the fifo returns once the command writes, and by then it has staged its remarks.
    let line = "mkfifo pipe; $0 in.ll -o pipe --remarks-output out.yaml & \
        exec 3<pipe; ls -A; kill -TERM $!; wait $!";
    folder.shell(line).exits(143).prints(".attributor-");
    assert_eq!(folder.names(), ["in.ll", "pipe"]);
}
