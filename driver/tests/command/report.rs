//! `attributor report`.

use std::fs;

use serde_json::{Value, json};

use crate::Folder;

const OF_CLANG: &str = "--- !Missed\nPass: inline\nName: NoDefinition\nFunction: main\n...\n\
                        --- !Passed\nPass: attributor\nName: OMP110\nFunction: main\n...\n";

fn outcome(file: &str, reason: Option<&str>) -> String {
    let name = if reason.is_some() { "file-passed-through" } else { "file-optimized" };
    let reason = reason.map(|it| format!("  - Reason: '{it}'\n")).unwrap_or_default();
    format!(
        "--- !Analysis\nPass: attributor\nName: {name}\nFunction: '(file)'\nArgs:\n  \
         - File: '{file}'\n  - Stage: 'compile'\n{reason}...\n"
    )
}

fn miss(directory: &str, file: &str, line: u32, depth: u32, blocker: &str) -> String {
    format!(
        "--- !Missed\nPass: mine\nName: kept\nDebugLoc: {{ File: '{file}', Line: {line}, Column: 3 }}\n\
         Function: '_Z1fv'\nArgs:\n  - String: 'it stays'\n  - Advice: 'remove {blocker}'\n  \
         - Blocker: '{blocker}'\n  - LoopDepth: '{depth}'\n  - Directory: '{directory}'\n...\n"
    )
}

fn build() -> Folder {
    let folder = Folder::new();
    fs::create_dir_all(folder.path("r/deeper")).unwrap();
    let done = "--- !Passed\nPass: openmp\nName: regions-merged\nFunction: 'g'\n...\n";
    let a = [
        outcome("a.c", None),
        miss("/p/a", "../h.h", 5, 1, "_Z3logv"),
        miss("/p/a", "util.c", 9, 0, "_Z3logv"),
        done.to_owned(),
    ];
    let b = [
        outcome("b.c", None),
        miss("/p", "./h.h", 5, 2, "_Z3logv"),
        miss("/p/b", "util.c", 9, 3, "a barrier"),
        done.to_owned(),
    ];
    folder.write("r/a.opt.yaml", a.concat());
    folder.write("r/deeper/b.opt.yaml", b.concat());
    folder.write("r/c.opt.yaml", outcome("c.c", Some("it''s at -O0")));
    folder.write("r/clang.opt.yaml", OF_CLANG);
    folder.write("r/clang-empty.opt.yaml", "");
    folder.write("r/config.yaml", "{");
    folder
}

#[test]
fn a_build_is_summed_up() {
    let ran = build().run("report r r/deeper r/a.opt.yaml").exits(0).quietly();
    assert_eq!(
        ran.stdout,
        "Files: 2 optimized, 1 passed through
  1 because it's at -O0: c.c
  skipped: 2 remark files of other tools

Done: 2 rewrites
  openmp: 2 regions-merged

Missed: 3, deepest loops first

1 blocked by a barrier
  /p/b/util.c:9:3: in f(), loop depth 3
      it stays
      help: remove a barrier

2 blocked by log()
  /p/h.h:5:3: in f(), loop depth 2
  /p/a/util.c:9:3: in f(), loop depth 0
      it stays
      help: remove log()
"
    );
}

#[test]
fn scripts_get_json() {
    let ran = build().run("report --format json r").exits(0);
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!([&report["optimized"], &report["passed_through"], &report["skipped"]], [2, 1, 2]);
    let file =
        json!({"file": "c.c", "stage": "compile", "optimized": false, "reason": "it's at -O0"});
    assert_eq!(report["files"][1], file);
    assert_eq!(report["done"], json!([{"pass": "openmp", "name": "regions-merged", "count": 2}]));
    let place = json!({
        "file": "/p/b/util.c", "line": 9, "column": 3, "function": "f()", "symbol": "_Z1fv",
        "pass": "mine", "name": "kept", "message": "it stays", "loop_depth": 3,
        "advice": "remove a barrier",
    });
    assert_eq!(report["missed"][0], json!({"blocker": "a barrier", "places": [place]}));
}

#[test]
fn a_large_build_fits_one_screen() {
    let folder = Folder::new();
    let misses =
        (1..=600).map(|line| miss("/p", "a.c", line, line, &format!("call {}", line % 50)));
    let skipped =
        (0..90).map(|it| outcome(&format!("{it}.c"), Some(&format!("reason {}", it % 9))));
    folder.write("a.opt.yaml", outcome("a.c", None) + &misses.chain(skipped).collect::<String>());
    let ran = folder.run("report .").exits(0).prints("Missed: 600").prints("a.c:600:3");
    assert!(ran.prints("--all lists everything").stdout.lines().count() <= 40);
    let all = folder.run("report --all .").exits(0).prints("89.c");
    assert_eq!(all.stdout.matches("loop depth").count(), 600);
}

#[test]
fn remarks_need_no_outcome_and_no_blocker() {
    let folder = Folder::new();
    folder.write("empty.opt.yaml", "");
    folder.write(
        "a.opt.yaml",
        "--- !Missed\nPass:            hidden-state\nName:            getter-kept\n\
         DebugLoc:        { File: 'a.c', Line: 5, Column: 7 }\nFunction:        'f'\nArgs:\n  \
         - String:          \"it \\e[2J stays\"\n  - String:          '; '\n  - Note:            'here'\n    \
         DebugLoc:        { File: 'a.c', Line: 4, Column: 3 }\n...\n",
    );
    let ran = folder.run("report .").exits(0).prints("Files: 2 optimized");
    ran.prints("1 of the kind getter-kept\n  a.c:5:7: in f\n      it \\u{1b}[2J stays\n");
}

#[test]
fn a_broken_file_is_refused_with_its_place() {
    let folder = Folder::new();
    let start = "--- !Missed\nPass: openmp\nName: kept\n";
    let deep = format!("Other: {}", "[".repeat(100_000));
    for (rest, place, problem) in [
        (&b"Function: 'f\n"[..], ":4:11", "quoted scalar"),
        (b"DebugLoc: { Line: x }\n", ":4:19", "expected a number"),
        (b"Args: 3\n", ":4:7", "expected a list"),
        (b"...\n", ":1:5", "has no `Function`"),
        (b"Function: a\xff\n", ":4:12", "not text"),
        (b"Function: f\n...\n--- 3\n", ":6:5", "expected a remark"),
        (deep.as_bytes(), ":4:", "cannot read"),
    ] {
        folder.write("a.opt.yaml", [start.as_bytes(), rest].concat());
        let ran = folder.run("report .").exits(1).says(&format!("a.opt.yaml{place}")).says(problem);
        assert_eq!(ran.stdout, "");
    }
    folder.run("report in.ll").exits(1).says("in.ll:");
}

#[test]
fn without_remarks_it_says_how_to_get_them() {
    let folder = Folder::new();
    folder.run("report gone").exits(1).says("gone does not exist").says("--remarks-output");
    folder.run("report .").exits(1).says("no *.opt.yaml file in .").says("--remarks-output");
    folder.write("a.opt.yaml", OF_CLANG);
    folder.run("report .").exits(1).says("the compiler's own");
    folder.run("report").exits(2);
}
