//! Splits, new blocks and copies of instructions.

use attributor_ir::{Inst, IntPredicate, NewConst, Operand, Patch, Type, Value};

use crate::{DEBUG_INFO, argument, assert_becomes, assert_untouched, int};

/// Gives `division`, of the arguments 0 and 1, a fast path for the divisor 4.
fn specialize(patch: &mut Patch, division: Inst) {
    let split = patch.split(division);
    let (fast, slow) = (patch.new_block(split.head), patch.new_block(split.head));
    let mut head = patch.in_block(split.head);
    let is_four = head.icmp(IntPredicate::Eq, argument(1), int(4));
    head.branch(is_four, fast, slow, Some([2000, 1]));
    let result = patch.phi(split.tail, Type::I32);
    for (block, divisor) in [(fast, int(4)), (slow, argument(1))] {
        let copy = patch.in_block(block).copy(division, &[argument(0), divisor]);
        patch.add_incoming(result, block, copy);
    }
    patch.replace(Value::Inst(division), result);
    patch.delete(division);
}

#[test]
fn a_split_keeps_phis_loop_metadata_and_debug_records() {
    let text = format!(
        "define i32 @f(i32 %k, i32 %n, i1 %c) !dbg !3 {{
        entry:
          br label %loop
        loop:
          %last = phi i32 [ 0, %entry ], [ %r, %loop ]
          %r = udiv exact i32 %k, %n, !dbg !5
            #dbg_value(i32 %r, !4, !DIExpression(), !5)
          br i1 %c, label %loop, label %exit, !llvm.loop !8
        exit:
          ret i32 %last
        }}{DEBUG_INFO}!8 = distinct !{{!8}}"
    );
    let applied = assert_becomes(
        &text,
        |patch, names| specialize(patch, names.inst("r")),
        r#"loop:
          %last = phi i32 [ 0, %entry ], [ %6, %5 ]
          %0 = icmp eq i32 %n, 4, !dbg !5
          br i1 %0, label %1, label %3, !dbg !5, !prof !{!"branch_weights", i32 2000, i32 1}
        1:
          %2 = udiv exact i32 %k, 4, !dbg !5
          br label %5, !dbg !5
        3:
          %4 = udiv exact i32 %k, %n, !dbg !5
          br label %5, !dbg !5
        5:
          %6 = phi i32 [ %2, %1 ], [ %4, %3 ]
            #dbg_value(i32 %6, !4, !DIExpression(), !5)
          br i1 %c, label %loop, label %exit, !llvm.loop !8
        exit:"#,
    );
    assert_eq!((applied.instructions_removed, applied.blocks_removed), (1, 0));
}

const TWO_DIVISIONS: &str = "declare i32 @g(i32, i32)
define i32 @f(i32 %k, i32 %n) {
entry:
  %a = urem i32 %k, %n
  %slot = alloca i32
  %b = sdiv i32 %k, %n
  store i32 %a, ptr %slot
  %r = musttail call i32 @g(i32 %a, i32 %b)
  ret i32 %r
}
";

#[test]
fn splits_of_one_block_follow_the_text_and_allocas_stay_in_the_entry() {
    assert_becomes(
        TWO_DIVISIONS,
        |patch, names| {
            specialize(patch, names.inst("b"));
            specialize(patch, names.inst("a"));
            let slot = patch.stack_slot(Type::I8);
            patch.keep(slot);
        },
        r#"entry:
          %0 = alloca i8
          %slot = alloca i32
          %1 = icmp eq i32 %n, 4
          br i1 %1, label %2, label %4, !prof !{!"branch_weights", i32 2000, i32 1}
        2: %3 = urem i32 %k, 4  br label %6
        4: %5 = urem i32 %k, %n  br label %6
        6: %7 = phi i32 [ %3, %2 ], [ %5, %4 ]
          %8 = icmp eq i32 %n, 4
          br i1 %8, label %9, label %11, !prof !{!"branch_weights", i32 2000, i32 1}
        9: %10 = sdiv i32 %k, 4  br label %13
        11: %12 = sdiv i32 %k, %n  br label %13
        13: %14 = phi i32 [ %10, %9 ], [ %12, %11 ]
          store i32 %7, ptr %slot
          %r = musttail call i32 @g(i32 %7, i32 %14)"#,
    );
}

#[test]
fn code_at_one_place_keeps_its_order_round_splits_and_before_a_musttail_call() {
    assert_becomes(
        TWO_DIVISIONS,
        |patch, names| {
            let (ret, slot) = (names.terminator("entry"), names.value("slot").into());
            for value in [1, 2] {
                patch.before(ret).store(int(value), slot);
                let split = patch.split(ret);
                patch.in_block(split.head).store(int(10 * value), slot);
            }
            patch.before(ret).store(int(3), slot);
        },
        "store i32 1, ptr %slot  store i32 10, ptr %slot  br label %0
        0: store i32 2, ptr %slot  store i32 20, ptr %slot  br label %1
        1: store i32 3, ptr %slot  %r = musttail call",
    );
}

#[test]
fn a_split_in_code_that_another_edit_removes_is_dropped() {
    assert_becomes(
        TWO_DIVISIONS,
        |patch, names| {
            specialize(patch, names.inst("b"));
            patch.make_unreachable(names.inst("slot"));
            patch.remove_dead_code();
        },
        "entry: unreachable }",
    );
}

const FUNCLET: &str = "declare i32 @g(i32)
declare i32 @__CxxFrameHandler3(...)
define i32 @f(i32 %k, i1 %c) personality ptr @__CxxFrameHandler3 {
entry:
  %r = invoke i32 @g(i32 %k) to label %exit unwind label %cleanup
cleanup:
  %p = phi i32 [ 1, %entry ]
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
exit:
  %q = phi i32 [ %r, %entry ]
  ret i32 %q
}
";

#[test]
fn a_new_block_belongs_to_the_funclet_of_its_split() {
    assert_becomes(
        FUNCLET,
        |patch, names| {
            let split = patch.split(names.inst("p"));
            let then = patch.new_block(split.head);
            patch.in_block(split.head).branch(argument(1), then, split.tail, None);
            let call = patch.in_block(then).copy_call(names.inst("r"), &[int(2)]);
            patch.keep(call);
            patch.split(names.inst("r"));
        },
        r#"cleanup:
          %p = phi i32 [ 1, %0 ]
          %pad = cleanuppad within none []
          br i1 %c, label %1, label %3
        1: %2 = call i32 @g(i32 2) [ "funclet"(token %pad) ]  br label %3
        3: cleanupret from %pad unwind to caller
        exit: %q = phi i32 [ %r, %0 ]"#,
    );
}

#[test]
fn a_split_composes_with_an_invoke_that_becomes_a_call() {
    assert_becomes(
        FUNCLET,
        |patch, names| {
            let split = patch.split(names.inst("r"));
            let early = patch.new_block(split.head);
            patch.in_block(split.head).branch(argument(1), early, split.tail, None);
            patch.in_block(early).ret(Some(int(0)));
            patch.never_unwinds(names.inst("r"));
            patch.remove_dead_code();
        },
        "entry: br i1 %c, label %0, label %1
        0: ret i32 0
        1: %r = call i32 @g(i32 %k)  ret i32 %r }",
    );
}

#[test]
fn illegal_terminators_refuse_the_patch() {
    let edits: [fn(&mut Patch, attributor_ir::Split); 5] = [
        |patch, split| patch.in_block(split.tail).unreachable(),
        |patch, split| patch.in_block(split.head).jump(split.head),
        |patch, split| patch.in_block(split.head).ret(None),
        |patch, split| patch.in_block(split.head).branch(int(1), split.tail, split.tail, None),
        |patch, split| (0..2).for_each(|_| patch.in_block(split.head).jump(split.tail)),
    ];
    for edit in edits {
        assert_untouched(TWO_DIVISIONS, |patch, names| {
            let split = patch.split(names.inst("b"));
            edit(patch, split);
        });
    }
    assert_untouched(TWO_DIVISIONS, |patch, names| patch.before(names.inst("b")).unreachable());
}

#[test]
fn localescape_is_not_cut_off_from_the_entry() {
    let text = "declare void @llvm.localescape(...)
        define void @f() {
          %slot = alloca i32
          call void (...) @llvm.localescape(ptr %slot)
          ret void
        }";
    assert_untouched(text, |patch, names| _ = patch.split(names.inst("slot")));
}

#[test]
fn only_computations_and_accesses_are_copied_and_types_must_agree() {
    let wide = Operand::Int(Type::I64, 4);
    for (name, operands) in
        [("a", &[int(1), wide][..]), ("a", &[int(1)]), ("slot", &[]), ("r", &[])]
    {
        assert_untouched(TWO_DIVISIONS, |patch, names| {
            let copy = patch.before(names.inst("b")).copy(names.inst(name), operands);
            patch.keep(copy);
        });
    }
}

#[test]
fn an_indirect_invoke_gets_a_direct_twin_that_unwinds_to_the_same_pad() {
    let text = "declare i32 @g(i32)
        define i32 @f(ptr %callee) personality ptr @g {
        entry:
          %r = invoke noundef i32 %callee(i32 signext 1) to label %exit unwind label %pad
        exit:
          ret i32 %r
        pad:
          %p = phi i32 [ 7, %entry ]
          %exception = landingpad i32 cleanup
          ret i32 %p
        }";
    assert_becomes(
        text,
        |patch, names| {
            let call = names.inst("r");
            let known = patch
                .constant(NewConst::Address(names.module.function(names.func("g")).global))
                .into();
            let split = patch.split(call);
            let blocks = [(); 2].map(|()| patch.new_block(split.head));
            let is_known = patch.in_block(split.head).icmp(IntPredicate::Eq, argument(0), known);
            patch.in_block(split.head).branch(is_known, blocks[0], blocks[1], None);
            let result = patch.phi(split.tail, Type::I32);
            for (block, callee) in blocks.into_iter().zip([known, argument(0)]) {
                let value = patch.in_block(block).repeat_call(call, callee);
                patch.add_incoming(result, block, value);
            }
            patch.replace(Value::Inst(call), result);
            patch.delete(call);
        },
        "1: %2 = invoke noundef i32 @g(i32 signext 1) to label %5 unwind label %pad
        3: %4 = invoke noundef i32 %callee(i32 signext 1) to label %5 unwind label %pad
        5: %6 = phi i32 [ %2, %1 ], [ %4, %3 ]  br label %exit
        exit: ret i32 %6
        pad: %p = phi i32 [ 7, %1 ], [ 7, %3 ]",
    );
    assert_untouched(TWO_DIVISIONS, |patch, names| {
        let (call, split) = (names.inst("r"), patch.split(names.inst("r")));
        patch.in_block(split.head).repeat_call(call, names.body.call(call).unwrap().callee.into());
    });
}
