//! The grammar of the command line, and the commands that need no module.

use std::fs::File;

use crate::{Folder, MODULE, Ran};

#[test]
fn standard_input_and_output_are_the_defaults() {
    let folder = Folder::new();
    for arguments in ["--passes none", "--passes none - -o -"] {
        let input = File::open(folder.path("in.ll")).unwrap();
        let ran = Ran::from(folder.command(arguments).stdin(input).output().unwrap());
        assert_eq!(ran.exits(0).quietly().stdout, MODULE);
    }
}

#[test]
fn bad_usage_exits_with_2_and_bad_input_with_1() {
    let folder = Folder::new();
    for arguments in [
        "--no-such-option in.ll",
        "in.ll in.ll",
        "in.ll --export f",
        "in.ll --threads 0",
        "in.ll --llvm-version 13",
        "in.ll --icv-semantics loose",
        "in.ll --model no-such-model",
        "in.ll -pass-remarks=(",
        "facts in.ll --format xml",
        "cc",
        "model",
    ] {
        folder.run(arguments).exits(2);
    }
    folder.run("missing.ll").exits(1).says("cannot read missing.ll");
    folder.run("in.ll --model missing.toml").exits(1).says("cannot read missing.toml");
    folder.run("--help").exits(0).prints("--whole-program");
    folder.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_run_line_of_opt_works() {
    let folder = Folder::new();
    let line = "-aa-pipeline=basic-aa -passes='attributor,cgscc(openmp-opt-cgscc)' \
        -attributor-manifest-internal -attributor-annotate-decl-cs -attributor-allow-shallow-wrappers \
        -attributor-enable-call-site-specific-deduction=true -openmp-deduce-icv-values \
        -openmp-print-icv-values -pass-remarks-missed=openmp-opt -S in.ll";
    folder.run(line).exits(0).prints("@f()");
    assert_eq!(folder.run(&format!("{line} -disable-output")).exits(0).stdout, "");
    assert_eq!(folder.names(), ["in.ll"]);
}

#[test]
fn the_rest_of_opt_is_refused() {
    let folder = Folder::new();
    folder.run("-passes=attributor,instcombine in.ll").exits(2).says("no pass `instcombine`");
    folder.run("-openmp-opt-enable-merging in.ll").exits(2).says("openmp-opt-enable-merging");
    assert_eq!(folder.names(), ["in.ll"]);
}

#[test]
fn figures_are_lines_of_names_and_numbers() {
    let ran = Folder::new().run("in.ll --stats --time-phases").exits(0);
    let ran = ran.says("file: in.ll\nfunctions: 1\nopaque-functions: 0\nrewrites: ");
    for line in ran.says("\ntime-read-us: ").says("\ntime-write-us: ").stderr.lines().skip(1) {
        assert!(line.split_once(": ").is_some_and(|(_, it)| it.parse::<u64>().is_ok()), "{line}");
    }
}

#[test]
fn a_whole_program_keeps_only_its_entry_points() {
    let folder = Folder::new();
    folder.write("in.ll", format!("{MODULE}define void @g() {{\n  ret void\n}}\n"));
    let ran = folder.run("in.ll --passes none --whole-program --export g").exits(0);
    ran.prints("define internal i32 @f()").prints("define void @g()");
    folder.run("in.ll --whole-program").exits(1).says("no `main`");
    folder.run("in.ll --whole-program --export h").exits(1).says("cannot export `h`");
}

#[test]
fn models_are_listed_and_checked() {
    let folder = Folder::new();
    folder.run("model list").exits(0).prints("fenv").prints("mpi");
    folder.run("in.ll --model fenv --model mpi").exits(0).quietly();
    let model = "version = 1\n[state.level]\nscope = \"thread\"\n\
        [[function]]\nname = \"get\"\nsignature = \"i32 ()\"\nreturns = \"level\"\n";
    folder.write("good.toml", model);
    folder.write("bad.toml", model.replace("thread", "galaxy"));
    folder.run("model check good.toml").exits(0).prints("good.toml: ok; state: level");
    for arguments in ["model check bad.toml", "in.ll --model bad.toml"] {
        folder.run(arguments).exits(1).says("bad.toml:3:").says("3 | scope = \"galaxy\"");
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish"] {
        Folder::new().run(&format!("completions {shell}")).exits(0).prints("icv-semantics");
    }
}
