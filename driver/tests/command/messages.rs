//! Errors, warnings and remarks.

use crate::{Folder, MODULE};

#[test]
fn a_syntax_error_shows_its_line() {
    let folder = Folder::new();
    folder.write("in.ll", MODULE.replace("ret i32 %sum", "ret i32 %some"));
    let ran = folder.run("in.ll").exits(1).says("--> in.ll:4:11");
    assert_eq!(ran.says("4 |   ret i32 %some\n  |           ^^^^^").stdout, "");
    folder.run("in.ll --color always").says("\x1b[");
}

#[test]
fn the_input_cannot_steer_the_terminal() {
    let folder = Folder::new();
    folder.write(
        "a\u{9b}.ll",
        "@\"\\1B[2J\" = global i8 0 ; \x1b[2J\x07\n@\"\x1b[2J\" = global i8 0\n",
    );
    let ran = folder.run("a\u{9b}.ll").exits(1).says("\\u{1b}[2J");
    assert!(!ran.stderr.contains(|c: char| c.is_control() && c != '\n'), "{ran:?}");
}

#[test]
fn an_error_in_a_huge_line_stays_short_and_keeps_its_column() {
    let folder = Folder::new();
    folder.write("in.ll", format!("{}?{}", " ".repeat(99_999), "x".repeat(100_000)));
    assert!(folder.run("in.ll").exits(1).says("in.ll:1:100000").stderr.len() < 2000);
}

#[test]
fn an_opaque_function_is_named_with_its_word() {
    let folder = Folder::new();
    let future = MODULE.replace("add", "teleport");
    folder.write("in.ll", &future);
    let ran = folder.run("in.ll --stats").exits(0).says("opaque-functions: 1");
    assert_eq!(ran.says("in.ll:3: `teleport` is unfamiliar, so @f is").stdout, future);
}

#[test]
fn a_build_at_o0_gets_advice() {
    let folder = Folder::new();
    let optnone = MODULE.replace("@f()", "@f() noinline optnone");
    folder.write("in.ll", &optnone);
    folder.run("in.ll").exits(0).says("-O2 -Xclang -disable-llvm-passes");
    folder.write("in.ll", optnone + "define void @g() { ret void }");
    folder.run("in.ll").exits(0).quietly();
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    let folder = Folder::new();
    folder.run("in.ll -o out.bc --llvm-version 999").exits(1).says("Install the package llvm-999");
    folder.run("in.ll -o out.bc --llvm-bin .").exits(1).says("there is no llvm-as in .");
    assert_eq!(folder.names(), ["in.ll"]);
}

#[test]
fn an_object_file_is_recognised() {
    let folder = Folder::new();
    folder.write("a.o", b"\x7fELF\x02\x01");
    folder.run("a.o").exits(1).says("-emit-llvm");
}
