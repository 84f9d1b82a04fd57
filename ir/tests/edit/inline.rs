//! Inlining.

use attributor_ir::{Module, Refusal};

use crate::{DEBUG_INFO, assert_contains, parse, print};

/// Inlines the calls of `@g` in `@f`.
fn inline(text: &str) -> (Module, Vec<Result<(), Refusal>>) {
    let mut module = parse(text);
    let (caller, callee) = (module.find_function("f").unwrap(), module.find_function("g"));
    let body = module.function(caller).body().unwrap();
    let calls: Vec<_> = body
        .insts()
        .filter(|&inst| body.call(inst).is_some_and(|call| module.callee(&call) == callee))
        .collect();
    let outcomes = module.inline_calls(caller, &calls);
    (module, outcomes)
}

#[track_caller]
fn inlined(text: &str) -> Module {
    let (module, outcomes) = inline(text);
    assert!(outcomes.iter().all(Result::is_ok), "{outcomes:?}");
    module
}

#[test]
fn returns_meet_in_a_phi_and_allocas_move_to_the_entry() {
    let module = inlined(
        "declare void @use(ptr)
        define i32 @g(i1 %c) {
          %slot = alloca i32
          br i1 %c, label %yes, label %no
        yes:
          tail call void @use(ptr %slot)
          ret i32 1
        no:
          ret i32 2
        }
        define i32 @f(i1 %c) mustprogress {
        entry:
          br label %loop
        loop:
          %last = phi i32 [ 0, %entry ], [ %r, %loop ]
          %r = call i32 @g(i1 %c)
          br i1 %c, label %loop, label %exit
        exit:
          ret i32 %last
        }",
    );
    assert_contains(
        &module,
        "define i32 @f(i1 %c) {
        entry: %0 = alloca i32  br label %loop
        loop: %last = phi i32 [ 0, %entry ], [ %r, %3 ]  br i1 %c, label %1, label %2
        1: call void @use(ptr %0)  br label %3
        2: br label %3
        3: %r = phi i32 [ 1, %1 ], [ 2, %2 ]",
    );
}

#[test]
fn a_byval_argument_is_copied() {
    let text = "target datalayout = \"e\"
        %pair = type { i32, i32 }
        declare void @use(POINTER)
        define void @g(POINTER byval(%pair) align 16 %p) { call void @use(POINTER %p)  ret void }
        define void @f(POINTER %p) { call void @g(POINTER byval(%pair) align 16 %p)  ret void }";
    assert_contains(
        &inlined(&text.replace("POINTER", "ptr")),
        "%1 = alloca %pair, align 16
        call void @llvm.memcpy.p0.p0.i64(ptr %1, ptr %p, i64 8, i1 false)
        call void @use(ptr %1)",
    );
    assert_contains(
        &inlined(&text.replace("POINTER", "%pair*")),
        "@llvm.memcpy.p0i8.p0i8.i64(i8* %2, i8* %3, i64 8, i1 false)",
    );
}

#[test]
fn exceptions_of_an_invoked_callee_reach_the_pad_of_the_caller() {
    let module = inlined(
        "declare void @throws()
        declare void @safe() nounwind
        declare i32 @personality(...)
        define void @g() personality ptr @personality {
          invoke void @throws() to label %done unwind label %pad
        done:
          call void @throws()
          ret void
        pad:
          %inner = landingpad i32 cleanup
          call void @safe()
          resume i32 %inner
        }
        define i32 @f() personality ptr @personality {
        entry:
          invoke void @throws() to label %next unwind label %pad
        next:
          invoke void @g() to label %done unwind label %pad
        done:
          ret i32 0
        pad:
          %where = phi i32 [ 1, %entry ], [ 2, %next ]
          %outer = landingpad i32 catch ptr null
          %sum = add i32 %where, %outer
          ret i32 %sum
        }",
    );
    assert_contains(
        &module,
        "next: invoke void @throws() to label %0 unwind label %2
        0: invoke void @throws() to label %1 unwind label %pad
        1: ret i32 0
        2: %3 = landingpad i32 cleanup catch ptr null
          call void @safe()
          br label %6
        pad: %4 = phi i32 [ 1, %entry ], [ 2, %0 ]
          %5 = landingpad i32 catch ptr null
          br label %6
        6: %where = phi i32 [ %4, %pad ], [ 2, %2 ]
          %outer = phi i32 [ %5, %pad ], [ %3, %2 ]",
    );
}

#[test]
fn the_result_of_an_invoke_comes_from_after_the_new_invokes_and_allocas_stay_in_the_entry() {
    let module = inlined(
        "declare i32 @throws(ptr)
        declare i32 @personality(...)
        define i32 @g(i1 %c) {
          br i1 %c, label %yes, label %no
        yes:
          %v = call i32 @throws(ptr null)
          ret i32 %v
        no:
          ret i32 0
        }
        define i32 @f(i1 %c) personality ptr @personality {
          %first = call i32 @g(i1 %c)
          %slot = alloca i32
          call i32 @throws(ptr %slot)
          %r = invoke i32 @g(i1 %c) to label %done unwind label %pad
        done:
          ret i32 %r
        pad:
          %exception = landingpad i32 cleanup
          resume i32 %exception
        }",
    );
    assert_contains(&module, "@personality { %slot = alloca i32 br i1 %c");
    assert_contains(&module, "%r = phi i32 [ %7, %8 ], [ 0, %9 ]");
}

/// `@g` has the subprogram `!3`, and holds code that was inlined into it at `!5`.
fn with_debug_info(caller: &str) -> String {
    format!(
        "define void @g(i32 %x, i1 %c) !dbg !3 {{
        entry:
            #dbg_value(i32 %x, !4, !DIExpression(), !5)
          br label %loop
        loop:
          br i1 %c, label %loop, label %exit, !dbg !8, !llvm.loop !9
        exit:
          ret void
        }}
        {caller}{DEBUG_INFO}
        !8 = !DILocation(line: 2, scope: !3, inlinedAt: !5)
        !9 = distinct !{{!9, !5, !10}}
        !10 = !{{!\"llvm.loop.mustprogress\"}}
        !11 = distinct !DISubprogram(name: \"f\", file: !1, spFlags: DISPFlagDefinition, unit: !0)
        !12 = !DILocation(line: 7, scope: !11)"
    )
}

#[test]
fn locations_records_and_loops_name_the_place_of_the_call() {
    let module = inlined(&with_debug_info(
        "define void @f(i1 %c) !dbg !11 { call void @g(i32 5, i1 %c), !dbg !12  ret void }",
    ));
    assert_contains(
        &module,
        "#dbg_value(i32 5, !4, !DIExpression(), !14) br label %1 1: br i1 %c, label %1, label %2, !dbg !15, !llvm.loop !16",
    );
    assert_contains(
        &module,
        "!13 = distinct !DILocation(line: 7, scope: !11)
        !14 = !DILocation(line: 1, scope: !3, inlinedAt: !13)
        !15 = !DILocation(line: 2, scope: !3, inlinedAt: !14)
        !16 = distinct !{!16, !14, !10}",
    );
}

#[test]
fn a_caller_without_debug_information_gets_none() {
    let module =
        inlined(&with_debug_info("define void @f(i1 %c) { call void @g(i32 5, i1 %c)  ret void }"));
    assert_contains(
        &module,
        "@f(i1 %c) { br label %1 1: br i1 %c, label %1, label %2, !llvm.loop !13",
    );
    assert_contains(&module, "!13 = distinct !{!13, !10}");
}

#[test]
fn code_without_debug_information_stands_at_the_call() {
    let module = inlined(&format!(
        "define void @g() {{ call void @f()  ret void }}
        define void @f() !dbg !3 {{ call void @g(), !dbg !5  ret void }}{DEBUG_INFO}"
    ));
    assert_contains(&module, "@f() !dbg !3 { call void @f(), !dbg !5");
}

#[test]
fn each_copy_has_alias_scopes_of_its_own() {
    let module = inlined(
        "declare void @llvm.experimental.noalias.scope.decl(metadata)
        define void @g(ptr %p) {
          call void @llvm.experimental.noalias.scope.decl(metadata !0)
          store i8 0, ptr %p, !alias.scope !0
          ret void
        }
        define void @f(ptr %p) { call void @g(ptr %p)  call void @g(ptr %p)  ret void }
        !0 = !{!1}
        !1 = distinct !{!1, !2}
        !2 = !{!\"domain\"}",
    );
    for list in [3, 6] {
        assert_contains(
            &module,
            &format!("decl(metadata !{list}) store i8 0, ptr %p, !alias.scope !{list}"),
        );
    }
    assert_contains(
        &module,
        "!3 = distinct !{!4} !4 = distinct !{!4, !5} !5 = distinct !{!\"domain\"}",
    );
}

#[test]
fn nothing_follows_a_callee_that_never_returns() {
    let module = inlined(
        "define i32 @g() { unreachable } define i32 @f() { %r = call i32 @g()  ret i32 %r }",
    );
    assert_contains(&module, "@f() { unreachable }");
}

#[test]
fn unsafe_calls_are_refused() {
    let call = "call void @g()";
    for (callee, call, refusal) in [
        ("declare void @g()", call, Refusal::UnknownBody),
        ("define weak void @g() { ret void }", call, Refusal::UnknownBody),
        ("define void @g() noinline { ret void }", call, Refusal::NoInline),
        ("define void @g() noinline optnone { ret void }", call, Refusal::NotEditable),
        ("define void @g() { ret void }", "musttail call void @g()", Refusal::MustTail),
        ("define void @g() { ret void }", "call void @g() [ \"deopt\"() ]", Refusal::SpecialAbi),
        ("define void @g(...) { ret void }", "call void (...) @g()", Refusal::SpecialAbi),
        (
            "define void @g(i32 %n) { alloca i8, i32 %n  ret void }",
            "call void @g(i32 1)",
            Refusal::NeedsFrame,
        ),
        ("define void @g() { call void @f() returns_twice  ret void }", call, Refusal::NeedsFrame),
        ("define void @g() \"target-features\"=\"+avx\" { ret void }", call, Refusal::OtherMode),
        ("define void @g() null_pointer_is_valid { ret void }", call, Refusal::OtherMode),
    ] {
        let text = format!("{callee}\ndefine void @f() {{ {call}  ret void }}");
        let (module, outcomes) = inline(&text);
        assert_eq!(outcomes, [Err(refusal)], "{text}");
        assert_eq!(print(&module), text);
    }
}
