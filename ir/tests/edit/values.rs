//! Replacements, deletions and new instructions.

use attributor_ir::{BinaryOp, CastOp, IntPredicate, Operand, Patch, Type, Value};

use crate::{DEBUG_INFO, argument, assert_becomes, assert_contains, assert_untouched, int, parse};

const CALLS: &str = "
    declare i32 @g(i32)
    declare i32 @h(i32)
    declare i64 @wide(i32)
    define i32 @f(i32 %x, ptr %p) {
      %a = call i32 @g(i32 %x)
      %b = call i32 @g(i32 %a)
      ret i32 %b
    }";

#[test]
fn replacements_chain_and_the_last_wins() {
    assert_becomes(
        CALLS,
        |patch, names| {
            patch.replace(names.value("b"), names.value("a").into());
            patch.replace(names.value("a"), int(1));
            patch.replace(names.value("a"), int(u128::MAX));
            patch.replace(Value::Arg(0), Operand::Null(Type::I32));
        },
        "%a = call i32 @g(i32 0)  %b = call i32 @g(i32 -1)  ret i32 -1",
    );
}

#[test]
fn a_cycle_of_replacements_keeps_one_value() {
    assert_becomes(
        CALLS,
        |patch, names| {
            patch.replace(names.value("a"), names.value("b").into());
            patch.replace(names.value("b"), names.value("a").into());
        },
        "%b = call i32 @g(i32 %a)  ret i32 %a",
    );
}

#[test]
fn edits_that_change_nothing_keep_the_text() {
    assert_untouched(CALLS, |patch, names| {
        patch.replace(names.value("a"), names.value("a").into());
        patch.replace(names.value("b"), Operand::Int(Type::I64, 1));
        patch.replace(Value::Arg(1), Operand::Null(Type::PTR));
        patch.set_operand(names.inst("a"), 0, argument(0));
        patch.redirect(names.inst("a"), names.func("wide"));
        patch.discard(names.inst("a"));
        patch.weaken_result(names.inst("a"));
        patch.before(names.inst("a")).binary(BinaryOp::Add, argument(0), int(1));
        patch.remove_dead_code();
    });
}

#[test]
fn optnone_is_never_edited() {
    let text = "define i32 @f(i32 %x) noinline optnone { ret i32 %x }";
    assert_untouched(text, |patch, _| patch.replace(Value::Arg(0), int(1)));
}

#[test]
fn one_operand_or_callee_can_change() {
    assert_becomes(
        CALLS,
        |patch, names| {
            patch.set_operand(names.inst("b"), 0, int(7));
            patch.redirect(names.inst("a"), names.func("h"));
        },
        "%a = call i32 @h(i32 %x)  %b = call i32 @g(i32 7)",
    );
}

#[test]
fn the_uses_of_a_deleted_value_become_poison() {
    let expected = "{ %b = call i32 @g(i32 poison)";
    let applied = assert_becomes(CALLS, |patch, names| patch.delete(names.inst("a")), expected);
    assert_eq!((applied.instructions_removed, applied.blocks_removed), (1, 0));
}

#[test]
fn discarded_calls_go_when_unused() {
    assert_becomes(
        CALLS,
        |patch, names| {
            patch.discard(names.inst("a"));
            patch.discard(names.inst("b"));
            patch.replace(names.value("b"), int(3));
        },
        "{ ret i32 3 }",
    );
}

#[test]
fn a_musttail_pair_stays_whole() {
    let text = "define i32 @f(i32 %x) { entry: %r = musttail call i32 @f(i32 %x)  ret i32 %r }";
    assert_untouched(text, |patch, names| {
        patch.replace(names.value("r"), int(1));
        patch.set_operand(names.terminator("entry"), 0, int(1));
        patch.delete(names.inst("r"));
        patch.make_unreachable(names.terminator("entry"));
    });
    assert_becomes(
        text,
        |patch, names| {
            _ = patch.before(names.terminator("entry")).store(int(1), Operand::Null(Type::PTR))
        },
        "store i32 1, ptr null  %r = musttail call",
    );
}

#[test]
fn new_instructions_keep_their_order() {
    assert_becomes(
        CALLS,
        |patch, names| {
            let mut build = patch.before(names.inst("b"));
            let loaded = build.load(Type::I8, argument(1));
            let wide = build.cast(CastOp::ZExt, loaded, Type::I32);
            let sum = build.binary(BinaryOp::Add, wide, names.value("a").into());
            let positive = build.icmp(IntPredicate::Sgt, sum, int(0));
            let clamped = build.select(positive, sum, int(1));
            build.store(clamped, argument(1));
            patch.replace(names.value("a"), argument(0));
        },
        "%1 = load i8, ptr %p
        %2 = zext i8 %1 to i32
        %3 = add i32 %2, %x
        %4 = icmp sgt i32 %3, 0
        %5 = select i1 %4, i32 %3, i32 1
        store i32 %5, ptr %p
        %b = call i32 @g(i32 %x)",
    );
}

#[test]
fn a_new_phi_has_an_entry_for_each_edge() {
    assert_becomes(
        "define i32 @f(i32 %x) {
        entry: switch i32 %x, label %other [ i32 1, label %join  i32 2, label %join ]
        other: br label %join
        join: %old = phi i32 [ 1, %entry ], [ 1, %entry ], [ 2, %other ]
          ret i32 %old
        }",
        |patch, names| {
            let phi = patch.phi(names.block("join"), Type::I32);
            patch.add_incoming(phi, names.block("entry"), int(5));
            let sum = patch.before(names.inst("old")).binary(
                BinaryOp::Add,
                phi,
                names.value("old").into(),
            );
            patch.set_operand(names.terminator("join"), 0, sum);
            patch.set_operand(names.inst("old"), 1, int(9));
        },
        "%0 = phi i32 [ 5, %entry ], [ 5, %entry ], [ poison, %other ]
        %old = phi i32 [ 9, %entry ], [ 9, %entry ], [ 2, %other ]
        %1 = add i32 %0, %old
        ret i32 %1",
    );
}

const PROMISES: &str = "
    declare i32 @g(i32)
    define i32 @f(i32 %x) {
      %a = tail call noundef signext i32 @g(i32 noundef signext %x) [ \"deopt\"() ], !range !0
      ret i32 %a
    }
    !0 = !{i32 0, i32 4}";

#[test]
fn a_copied_call_promises_nothing() {
    assert_becomes(
        PROMISES,
        |patch, names| {
            let copy = patch.before(names.inst("a")).copy_call(names.inst("a"), &[int(2)]);
            patch.replace(names.value("a"), copy);
            patch.discard(names.inst("a"));
        },
        "{ %1 = call signext i32 @g(i32 signext 2)  ret i32 %1 }",
    );
}

#[test]
fn a_weakened_result_keeps_only_its_abi() {
    assert_becomes(
        PROMISES,
        |patch, names| patch.weaken_result(names.inst("a")),
        "%a = tail call signext i32 @g(i32 noundef signext %x) [ \"deopt\"() ]  ret",
    );
}

#[test]
fn a_call_copied_into_a_funclet_names_it() {
    assert_becomes(
        "declare i32 @g()
        define void @f(ptr %p) personality ptr @g {
        entry: %a = invoke i32 @g() to label %done unwind label %cleanup
        cleanup: %pad = cleanuppad within none []
          cleanupret from %pad unwind to caller
        done: ret void
        }",
        |patch, names| {
            let mut build = patch.before(names.inst("pad"));
            let copy = build.copy_call(names.inst("a"), &[]);
            build.store(copy, argument(0));
        },
        "%pad = cleanuppad within none []  %0 = call i32 @g() [ \"funclet\"(token %pad) ]",
    );
}

#[test]
fn debug_uses_follow_a_replacement_but_are_no_change_alone() {
    let function = |result| {
        format!(
            "define i32 @f(i32 %x) !dbg !3 {{
                #dbg_value(i32 %x, !4, !DIExpression(), !5)
              ret i32 {result}
            }}{DEBUG_INFO}"
        )
    };
    let expected = "#dbg_value(i32 4, !4, !DIExpression(), !5)  ret i32 4";
    assert_becomes(&function("%x"), |patch, _| patch.replace(Value::Arg(0), int(4)), expected);
    assert_untouched(&function("0"), |patch, _| patch.replace(Value::Arg(0), int(4)));
}

#[test]
fn many_patches_apply_at_once() {
    let mut module =
        parse("define i32 @f(i32 %x) { ret i32 %x }\ndefine i32 @g(i32 %x) { ret i32 0 }");
    let patches = module.functions().map(|func| {
        let mut patch = Patch::new(func);
        patch.replace(Value::Arg(0), int(8));
        patch
    });
    let applied = module.apply_all(patches.collect());
    assert_eq!(applied.iter().map(|applied| applied.changed).collect::<Vec<_>>(), [true, false]);
    assert_contains(&module, "{ ret i32 8 } define i32 @g(i32 %x) { ret i32 0 }");
}
