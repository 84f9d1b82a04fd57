//! What `--remarks` shows and leaves out.

use crate::Folder;

/// Two instances of a template, each with a getter that `trace(int)` keeps in its loop. `main` calls
/// the second in a loop of its own.
fn instances() -> String {
    let instance = |symbol: &str| {
        format!(
            "define void @{symbol}(i1 %again) {{
               br label %loop
             loop:
               %threads = call i32 @omp_get_max_threads()
               call void @_Z5tracei(i32 %threads)
               br i1 %again, label %loop, label %done
             done:
               ret void
             }}\n"
        )
    };
    instance("_Z3runIiEvb")
        + &instance("_Z3runIdEvb")
        + "declare i32 @omp_get_max_threads()
           declare void @_Z5tracei(i32)
           define void @main(i1 %again) {
             br label %loop
           loop:
             call void @_Z3runIdEvb(i1 %again)
             br i1 %again, label %loop, label %done
           done:
             ret void
           }
           !llvm.module.flags = !{!0}
           !0 = !{i32 7, !\"openmp\", i32 51}"
}

#[test]
fn routine_remarks_are_counted_and_not_shown() {
    let folder = Folder::new();
    let all = folder.run("--remarks=all in.ll").exits(0).says("remark[values-folded]: in @f");
    assert!(!all.stderr.contains("left out"));
    let count = all.stderr.matches("remark[").count();
    // The word after the flag is the input.
    let ran = folder.run("--remarks in.ll").exits(0).prints("ret i32 3");
    assert_eq!(
        ran.stderr,
        format!(
            "note: in.ll: {count} routine or repeated remarks are left out; --remarks=all shows all\n"
        )
    );
    folder.run("--remarks=most in.ll").exits(2).says("important, all");
}

#[test]
fn the_instance_in_the_deepest_loop_speaks_for_a_template() {
    let folder = Folder::new();
    folder.write("in.ll", instances());
    let ran = folder.run("in.ll --remarks --remarks-output in.opt.yaml").exits(0);
    let ran = ran.says("missed[getter-kept]: in run<double>(bool): ");
    let ran =
        ran.says("the call of trace(int) may change").says("= help: if it does not, ask once");
    assert_eq!(ran.stderr.matches("missed[getter-kept]").count(), 1);
    let all = folder.run("in.ll --remarks=all").exits(0);
    assert_eq!(all.stderr.matches("missed[getter-kept]").count(), 2);

    let yaml = folder.read("in.opt.yaml");
    for part in ["Function:        '_Z3runIiEvb'", "LoopDepth:       '1'", "LoopDepth:       '2'"] {
        assert!(yaml.contains(part), "no `{part}` in {yaml}");
    }
    let report = folder.run("report .").exits(0).prints("1 blocked by the call of trace(int)");
    report.prints("in run<double>(bool), loop depth 2");
}
