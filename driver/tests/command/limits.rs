//! Input past the limits is refused in order, and no name can break out of its place in a report.

use attributor_ir::MAX_NESTING;
use serde_json::Value;

use crate::Folder;

const MILLION: usize = 1_000_000;

/// For each thing that nests: what comes before, opens a level, is innermost, closes a level, and
/// comes after.
const NESTS: [[&str; 5]; 8] = [
    ["@g = external global ", "[1 x ", "i8", "]", ""],
    ["@g = external global ", "{", "i8", "}", ""],
    ["%t = type ", "<{", "i8", "}>", ""],
    ["declare void @f(", "void (", "i8", ")*", ")"],
    ["@g = global i64 ", "add (i64 1, i64 ", "1", ")", ""],
    ["@g = global ptr ", "getelementptr (i8, ptr ", "@g", ", i64 1)", ""],
    ["define void @f() {\n  %slot = alloca ", "[1 x ", "i8", "]", "\n  ret void\n}"],
    ["declare void @f(ptr byval(", "[1 x ", "i8", "]", "))"],
];

fn nested([before, open, innermost, close, after]: [&str; 5], depth: usize) -> String {
    format!("{before}{}{innermost}{}{after}\n", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_within_the_limit_is_read() {
    let folder = Folder::new();
    for nest in NESTS {
        let text = nested(nest, MAX_NESTING as usize - 8);
        folder.write("deep.ll", &text);
        folder.run("deep.ll --reprint --stats").exits(0).says("opaque-functions: 0");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn nesting_a_million_deep_is_refused_within_4_gb() {
    let folder = Folder::new();
    for nest in NESTS {
        folder.write("deep.ll", nested(nest, MILLION));
        let ran = folder.shell("ulimit -v 4194304; $0 deep.ll --threads 2 -o out.ll");
        let ran = ran.exits(1).says("deep.ll:").says(&MAX_NESTING.to_string());
        assert!(ran.stderr.len() < 2000, "the message has {} bytes", ran.stderr.len());
        assert!(!folder.path("out.ll").exists());
    }
}

#[test]
fn a_long_chain_of_named_types_needs_no_stack() {
    let length = 100_000;
    let mut text: String =
        (0..length).map(|n| format!("%t{n} = type {{ %t{} }}\n", n + 1)).collect();
    text += &format!("%t{length} = type {{ i32 }}\n");
    text += "@g = internal global %t0 zeroinitializer\n\
        define i32 @f() {\n  %slot = alloca %t0\n  store %t0 zeroinitializer, ptr %slot\n  \
        %x = load i32, ptr @g\n  ret i32 %x\n}\n";
    let folder = Folder::new();
    folder.write("chain.ll", text);
    folder.run("chain.ll --disable-output").exits(0);
}

#[test]
fn sizes_that_no_machine_has_are_never_allocated() {
    let folder = Folder::new();
    let ty = "[18446744073709551615 x [4294967296 x i64]]";
    folder.write(
        "huge.ll",
        format!(
            "@g = internal global {ty} zeroinitializer\ndefine i64 @f() {{\n  %slot = alloca {ty}\n  \
             store {ty} zeroinitializer, ptr %slot\n  %x = load i64, ptr @g\n  ret i64 %x\n}}\n"
        ),
    );
    folder.run("huge.ll").exits(0);
    folder.write("wide.ll", "@g = external global i99999999\n");
    folder.run("wide.ll").exits(1).says("wide.ll:1:22");
}

#[test]
fn a_deeply_nested_model_is_refused() {
    let folder = Folder::new();
    let function = "version = 1\n[state.s]\nscope = \"thread\"\n[[function]]\nname = \"f\"\n\
        signature = \"void (i32)\"\nwrites = { state = \"s\", value = \"";
    for nest in [["version = ", "[", "1", "]", ""], [function, "(", "arg0", ")", "\" }"]] {
        folder.write("deep.toml", nested(nest, MILLION));
        let ran = folder.run("model check deep.toml").exits(1).says("deep.toml:");
        assert!(ran.stderr.len() < 2000, "the message has {} bytes", ran.stderr.len());
    }
}

/// A module in which a function, an argument and a block have this name, in IR's spelling.
fn named(name: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "in.ll",
        format!(
            "define i32 @\"{name}\"(i32 %\"a{name}\") {{\n\"{name}\":\n  \
             %\"v{name}\" = add i32 1, 2\n  ret i32 %\"v{name}\"\n}}\n"
        ),
    );
    folder
}

/// A quote, a backslash, line breaks, an escape sequence and each format's punctuation.
const AWKWARD: &str = r"x\22\5C\0A\0D\1B[2J'}];\0A--- !Passed\0A";

#[test]
fn a_name_stays_text_in_json() {
    let ran = named(AWKWARD).run("facts in.ll --format json").exits(0);
    let facts: Value = serde_json::from_str(&ran.stdout).unwrap();
    let [function] = &facts["functions"].as_array().unwrap()[..] else { panic!("{facts}") };
    assert!(function["name"].as_str().unwrap().contains("'}];"), "{function}");
    assert_eq!(function["name"], function["blocks"][0]["name"]);
}

#[test]
fn a_name_stays_text_in_dot() {
    // What is left of the graph when each quoted string is emptied.
    let skeleton = |name| {
        let graph = named(name).run("facts in.ll --format dot").exits(0).stdout;
        let (mut skeleton, mut is_quoted, mut characters) = (String::new(), false, graph.chars());
        while let Some(character) = characters.next() {
            match character {
                '"' => is_quoted = !is_quoted,
                '\\' if is_quoted => drop(characters.next()),
                _ if is_quoted => {}
                _ => skeleton.push(character),
            }
        }
        skeleton
    };
    assert_eq!(skeleton(AWKWARD), skeleton("x y"));
}

#[test]
fn a_name_stays_text_in_yaml() {
    let keys = |name| {
        let folder = named(name);
        folder.run("in.ll --remarks-output out.yaml").exits(0);
        let yaml = folder.read("out.yaml");
        yaml.lines().map(|line| line.split(':').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert!(keys("x y").contains(&"Function".to_owned()));
    assert_eq!(keys(AWKWARD), keys("x y"));
}

#[test]
fn no_report_passes_on_a_control_character() {
    // The first is spelled with escapes, and the second holds the characters themselves.
    for name in [AWKWARD, "x\x1b[2J\x07\u{9b}"] {
        for arguments in ["facts in.ll", "in.ll --remarks=all --disable-output", "in.ll --diff"] {
            let ran = named(name).run(arguments).exits(0);
            let shown = ran.stdout + &ran.stderr;
            assert!(shown.contains("[2J"), "{arguments}: {shown:?}");
            assert!(
                !shown.contains(|c: char| c.is_control() && c != '\n'),
                "{arguments}: {shown:?}"
            );
        }
    }
}
