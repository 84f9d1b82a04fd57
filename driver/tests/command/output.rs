//! Nothing is lost, wherever the output goes and whatever fails.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::Stdio;

use crate::{Folder, MODULE, Ran};

/// A module that fits in no pipe.
pub(crate) fn large_module() -> String {
    MODULE.to_owned() + &"; padding\n".repeat(50_000)
}

#[test]
fn a_file_can_be_its_own_output_and_keeps_its_permissions() {
    let folder = Folder::new();
    fs::set_permissions(folder.path("in.ll"), Permissions::from_mode(0o640)).unwrap();
    folder.run("--passes none in.ll -o in.ll").exits(0).quietly();
    assert_eq!(folder.read("in.ll"), MODULE);
    assert_eq!(fs::metadata(folder.path("in.ll")).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.names(), ["in.ll"]);
}

#[test]
fn a_new_file_obeys_the_umask() {
    let folder = Folder::new();
    folder.shell("umask 027; $0 in.ll -o out.ll").exits(0);
    assert_eq!(fs::metadata(folder.path("out.ll")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn symbolic_links_are_followed_even_to_nowhere() {
    let folder = Folder::new();
    fs::create_dir(folder.path("sub")).unwrap();
    symlink("../real.ll", folder.path("sub/link.ll")).unwrap();
    symlink("loop.ll", folder.path("loop.ll")).unwrap();
    for _ in 0..2 {
        folder.run("--passes none in.ll -o sub/link.ll").exits(0);
        assert!(folder.path("sub/link.ll").is_symlink());
        assert_eq!(folder.read("real.ll"), MODULE);
    }
    folder.run("in.ll -o loop.ll").exits(1).says("cannot write loop.ll");
}

#[test]
fn fifos_and_descriptors_are_written_through() {
    let folder = Folder::new();
    let line = "mkfifo pipe; cat pipe & $0 --passes none in.ll -o pipe; wait";
    assert_eq!(folder.shell(line).exits(0).stdout, MODULE);
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    folder.shell("{ echo first; $0 --passes none in.ll -o /dev/fd/1; } >log").exits(0);
    assert_eq!(folder.read("log"), format!("first\n{MODULE}"));
}

#[test]
fn a_failed_run_leaves_the_old_files() {
    let folder = Folder::new();
    folder.write("out.ll", "old");
    folder.write("out.yaml", "old");
    folder.write("bad.ll", "define");
    folder.write("large.ll", large_module());
    folder.run("bad.ll -o out.ll --remarks-output out.yaml").exits(1);
    folder.run("in.ll -o missing/out.ll --remarks-output out.yaml").exits(1);
    folder.run("in.ll -o out.ll --remarks-output missing/out.yaml").exits(1);
    // A limit on the size of files stands in for a full disk.
    let line = "trap '' XFSZ; ulimit -f 8; $0 large.ll -o out.ll --remarks-output out.yaml";
    folder.shell(line).exits(1).says("cannot write out.ll");
    assert_eq!([folder.read("out.ll"), folder.read("out.yaml")], ["old", "old"]);
    assert_eq!(folder.names(), ["bad.ll", "in.ll", "large.ll", "out.ll", "out.yaml"]);
}

#[test]
fn remarks_share_no_file_under_any_spelling() {
    let folder = Folder::new();
    folder.write("old.ll", "old");
    folder.shell("ln -s . here; ln -s new.ll link; ln old.ll hard").exits(0);
    for arguments in [
        "in.ll -o new.ll --remarks-output new.ll",
        "in.ll -o new.ll --remarks-output $PWD/here/./new.ll",
        "in.ll -o link --remarks-output new.ll",
        "in.ll -o old.ll --remarks-output hard",
        "in.ll --remarks-output old.ll >>old.ll",
        "in.ll --remarks-output -",
        "in.ll --diff --remarks-output /dev/fd/1",
        "in.ll -o new.ll --remarks-output in.ll",
        "-o new.ll --remarks-output in.ll <in.ll",
        "facts in.ll -o new.ll -pass-remarks-output=link",
    ] {
        folder.shell(&format!("$0 {arguments}")).exits(2).says("the same file as");
    }
    assert_eq!([folder.read("in.ll"), folder.read("old.ll")], [MODULE, "old"]);
    assert!(!folder.path("new.ll").exists());
    folder.run("in.ll -o new.ll --remarks-output -").exits(0);
    folder.run("in.ll --disable-output --remarks-output -").exits(0);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("in.ll", large_module());
    for arguments in ["in.ll", "facts in.ll", "completions zsh"] {
        let mut command = folder.command(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        Ran::from(child.wait_with_output().unwrap()).exits(0).quietly();
    }
}
