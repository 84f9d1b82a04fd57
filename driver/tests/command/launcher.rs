//! How `attributor cc` fails, shown with a stand-in for clang that fails on demand.

use std::fs;

use crate::Folder;

/// Lists one job under `-###`. Its front end copies `in.ll`, and its back end copies the IR. A file
/// named `front`, `back` or `plain` is run as a part of that step.
const COMPILER: &str = r#"#!/bin/sh
for word; do [ "$last" = -o ] && out=$word; last=$word; done
step() { if [ -f "$1" ]; then . "./$1"; fi; }
case "$*" in
*-###*)
  echo 'clang version 19.1.0' >&2
  echo ' "./clang" "-cc1" "-emit-obj" "-O2" "-o" "a.o" "-x" "c" "in.ll"' >&2 ;;
*-disable-llvm-passes*) echo 'front end speaks' >&2; step front; cp in.ll "$out" ;;
-cc1*) step back; cp "$last" "$out" ;;
*) echo 'front end speaks' >&2; step plain; echo plain >a.o ;;
esac
"#;

pub(crate) fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("script", COMPILER);
    // Running a file that this process has had open for writing races with other tests' forks.
    folder.shell("mkdir tmp; cp script clang; chmod +x clang").exits(0);
    folder
}

pub(crate) fn launch(folder: &Folder, options: &str) -> crate::Ran {
    let ran = folder.shell(&format!("TMPDIR=$PWD/tmp exec $0 cc {options} ./clang -O2 -c in.ll"));
    assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0, "temporary files are left");
    ran
}

#[test]
fn the_ir_reaches_the_back_end() {
    let folder = folder();
    assert_eq!(launch(&folder, "--strict").exits(0).stderr, "front end speaks\n");
    assert!(folder.read("a.o").contains("@f()"));
}

#[test]
fn an_error_in_the_program_is_the_compiler_s_to_report() {
    let folder = folder();
    folder.write("front", "exit 1");
    folder.write("plain", "exit 7");
    assert_eq!(launch(&folder, "").exits(7).stderr, "front end speaks\n");
}

#[test]
fn a_failure_of_ours_is_a_warning_unless_strict() {
    for (file, contents) in [("in.ll", "garbage"), ("front", "exit 1"), ("back", "exit 1")] {
        let folder = folder();
        folder.write(file, contents);
        launch(&folder, "--strict").exits(1).says("error: ");
        assert!(!folder.path("a.o").exists());
        let ran = launch(&folder, "").exits(0).says("warning: compiled without attributor");
        let before_warning = ran.stderr.split("warning: ").next();
        assert_eq!(before_warning, Some("front end speaks\n"));
        assert_eq!(folder.read("a.o"), "plain\n");
    }
}

#[test]
fn a_signal_ends_the_launcher_and_leaves_nothing() {
    let folder = folder();
    folder.write("front", "kill -TERM $PPID; exit 1");
    assert_eq!(launch(&folder, "").status, None);
    assert!(!folder.path("a.o").exists());
}

#[test]
fn other_commands_are_passed_through_with_a_reason() {
    let folder = folder();
    let ran = folder.shell("ATTRIBUTOR_FLAGS=--verbose $0 cc sh -c 'echo ran; exit 3' -E");
    ran.exits(3).prints("ran").says("passing the command through: it has `-E`");
    folder.run("cc --verbose true").exits(0).says("not clang or flang");
    folder.run("cc ./missing").exits(1).says("cannot run ./missing");
}
