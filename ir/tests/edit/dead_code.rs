//! The clean-up.

use crate::{DEBUG_INFO, assert_becomes, assert_untouched};

#[track_caller]
fn assert_cleaned(text: &str, expected: &str) {
    assert_becomes(text, |patch, _| patch.remove_dead_code(), expected);
}

#[test]
fn unused_code_goes_even_in_a_cycle() {
    assert_cleaned(
        "declare i32 @pure(i32) readonly nounwind willreturn
        define void @f(ptr %p, i1 %c) {
        entry: br label %loop
        loop:
          %i = phi i32 [ 0, %entry ], [ %next, %loop ]
          %step = load i32, ptr %p
          %sum = sdiv i32 %i, %step
          %next = call i32 @pure(i32 %sum)
          br i1 %c, label %loop, label %done
        done: ret void
        }",
        "loop: br i1 %c, label %loop, label %done",
    );
}

#[test]
fn effects_stay() {
    assert_untouched(
        "declare void @spins() readnone nounwind
        declare void @throws() readnone willreturn
        declare void @writes(ptr) nounwind willreturn
        declare void @pure() readnone nounwind willreturn
        define void @f(ptr %p) {
          %escapes = alloca i32
          %volatile = alloca i32
          store i32 1, ptr %escapes
          store ptr %escapes, ptr %p
          store volatile i32 1, ptr %volatile
          %a = load volatile i32, ptr %p
          %b = load atomic i32, ptr %p acquire, align 4
          call void @spins()
          call void @throws()
          call void @writes(ptr %p)
          call void @pure() [ \"unknown\"() ]
          call void asm sideeffect \"\", \"\"() readnone nounwind willreturn
          ret void
        }",
        |patch, _| patch.remove_dead_code(),
    );
}

#[test]
fn an_alloca_that_is_only_written_goes() {
    assert_cleaned(
        "declare void @llvm.lifetime.start.p0(i64, ptr)
        declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
        define i32 @f() {
          %dead = alloca [2 x i32]
          %holder = alloca ptr
          %read = alloca i32
          call void @llvm.lifetime.start.p0(i64 8, ptr %dead)
          call void @llvm.memset.p0.i64(ptr %dead, i8 0, i64 8, i1 false)
          %field = getelementptr i32, ptr %dead, i64 1
          store i32 1, ptr %field
          store ptr %dead, ptr %holder
          %unused = load ptr, ptr %holder
          store i32 2, ptr %read
          %r = load i32, ptr %read
          ret i32 %r
        }",
        "{ %read = alloca i32  store i32 2, ptr %read  %r = load i32, ptr %read  ret i32 %r }",
    );
}

#[test]
fn a_debugger_still_sees_a_variable_without_its_alloca() {
    let text = format!(
        "define void @f(i32 %x) !dbg !3 {{
          %v = alloca i32
            #dbg_declare(ptr %v, !4, !DIExpression(), !5)
          store i32 %x, ptr %v
          store i8 1, ptr %v
          %dead = add i32 %x, 1
            #dbg_value(i32 %dead, !4, !DIExpression(), !5)
          ret void
        }}{DEBUG_INFO}"
    );
    let applied = assert_becomes(
        &text,
        |patch, _| patch.remove_dead_code(),
        "{ #dbg_value(i32 %x, !4, !DIExpression(), !5)
        #dbg_value(ptr poison, !4, !DIExpression(), !5)
        #dbg_value(i32 poison, !4, !DIExpression(), !5)
        ret void }",
    );
    assert_eq!(applied.instructions_removed, 4);
}

#[test]
fn straight_lines_of_blocks_merge() {
    assert_cleaned(
        "define i32 @f(i32 %x, i1 %c) {
        entry: br label %second
        third: %b = phi i32 [ %a, %second ], [ 0, %dead ]
          br i1 %c, label %side, label %join
        second: %a = phi i32 [ %x, %entry ]
          br label %third
        dead: br label %third
        side: br label %join
        join: %r = phi i32 [ %b, %third ], [ 1, %side ]
          ret i32 %r
        }",
        "entry: br i1 %c, label %side, label %join
        side: br label %join
        join: %r = phi i32 [ %x, %entry ], [ 1, %side ]",
    );
}

#[test]
fn a_block_whose_address_is_taken_is_not_merged() {
    assert_untouched(
        "@labels = global [2 x ptr] [ptr blockaddress(@f, %next), ptr blockaddress(@f, %dead)]
        define void @f() { entry: br label %next  next: ret void  dead: unreachable }",
        |patch, _| patch.remove_dead_code(),
    );
}
