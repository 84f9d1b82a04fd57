//! Edits that remove edges.

use crate::{Names, assert_becomes, assert_untouched, patched};

const SWITCH: &str = "
    define i32 @f(i32 %x) {
    entry:
      switch i32 %x, label %other [ i32 1, label %join  i32 2, label %join  i32 3, label %three ], !prof !0
    other: br label %join
    three: br label %join
    join:
      %r = phi i32 [ 1, %entry ], [ 1, %entry ], [ 2, %other ], [ 3, %three ]
      ret i32 %r
    }
    !0 = !{!\"branch_weights\", i32 1, i32 2, i32 3, i32 4}";

#[test]
fn a_folded_branch_keeps_one_phi_entry() {
    let applied = assert_becomes(
        SWITCH,
        |patch, names| patch.branch_to(names.terminator("entry"), names.block("join")),
        "entry: br label %join  join: %r = phi i32 [ 1, %entry ]  ret",
    );
    assert_eq!((applied.instructions_removed, applied.blocks_removed), (2, 2));
}

#[test]
fn a_branch_gains_no_new_target() {
    assert_untouched(SWITCH, |patch, names| {
        patch.branch_to(names.terminator("entry"), names.block("entry"));
        patch.branch_to(names.terminator("other"), names.block("join"));
    });
}

#[test]
fn a_dead_case_takes_one_phi_entry_and_the_weights() {
    assert_becomes(
        SWITCH,
        |patch, names| patch.remove_cases(names.terminator("entry"), vec![1]),
        "switch i32 %x, label %other [ i32 2, label %join  i32 3, label %three ]
        other: br label %join
        three: br label %join
        join: %r = phi i32 [ 1, %entry ], [ 2, %other ], [ 3, %three ]",
    );
}

#[test]
fn the_last_live_case_replaces_a_dead_default() {
    let cases: [(&[usize], &str); 3] = [
        (&[0], "switch i32 %x, label %three [ i32 1, label %join  i32 2, label %join ] three:"),
        (&[0, 1, 2], "entry: br label %three  three:"),
        (&[0, 1, 2, 3], "entry: unreachable }"),
    ];
    for (dead, expected) in cases {
        assert_becomes(
            SWITCH,
            |patch, names| patch.remove_cases(names.terminator("entry"), dead.to_vec()),
            expected,
        );
    }
}

#[test]
fn a_dead_block_stays_if_its_address_is_taken() {
    assert_becomes(
        "@label = global ptr blockaddress(@f, %taken)
        define i32 @f(ptr %p) {
        entry: indirectbr ptr %p, [label %taken, label %done]
        taken: br label %done
        done: ret i32 0
        }",
        |patch, names| patch.branch_to(names.terminator("entry"), names.block("done")),
        "entry: br label %done  taken: unreachable  done: ret i32 0",
    );
}

const INVOKE: &str = "
    declare i32 @g()
    define i32 @f() personality ptr @g {
    entry: %a = invoke i32 @g() to label %done unwind label %pad, !prof !0
    pad: %e = landingpad i32 cleanup
      br label %done
    done: %r = phi i32 [ %a, %entry ], [ 0, %pad ]
      ret i32 %r
    }
    !0 = !{!\"branch_weights\", i32 1, i32 2}";

#[test]
fn an_invoke_that_never_unwinds_is_a_call() {
    assert_becomes(
        INVOKE,
        |patch, names| patch.never_unwinds(names.inst("a")),
        "%a = call i32 @g()  br label %done  done: %r = phi i32 [ %a, %entry ]  ret",
    );
}

#[test]
fn a_deleted_invoke_is_a_branch() {
    assert_becomes(
        INVOKE,
        |patch, names| patch.delete(names.inst("a")),
        "entry: br label %done  done: %r = phi i32 [ poison, %entry ]  ret",
    );
}

#[test]
fn an_invoke_that_never_returns_leads_to_unreachable() {
    let (module, _) = crate::patched(INVOKE, |patch, names| patch.never_returns(names.inst("a")));
    crate::assert_contains(&module, "to label %0 unwind label %pad");
    crate::assert_contains(&module, "%r = phi i32 [ 0, %pad ]  ret i32 %r  0: unreachable");
    assert_untouched(&crate::print(&module), |patch, names| patch.never_returns(names.inst("a")));
}

#[test]
fn an_invoke_may_do_neither() {
    assert_becomes(
        INVOKE,
        |patch, names| {
            patch.never_returns(names.inst("a"));
            patch.never_unwinds(names.inst("a"));
        },
        "entry: %a = call i32 @g()  unreachable }",
    );
}

#[test]
fn phis_and_pads_survive_becoming_unreachable() {
    assert_becomes(
        INVOKE,
        |patch, names| {
            patch.make_unreachable(names.inst("e"));
            patch.make_unreachable(names.inst("r"));
        },
        "%e = landingpad i32 cleanup  unreachable  done: %r = phi i32 [ %a, %entry ]  unreachable",
    );
}

#[test]
fn the_earliest_cut_of_a_block_wins() {
    assert_becomes(
        "define i32 @f() { %a = call i32 @f()  %b = call i32 @f()  %c = call i32 @f()  ret i32 %c }",
        |patch, names| {
            patch.make_unreachable(names.inst("b"));
            patch.make_unreachable(names.inst("c"));
        },
        "{ %a = call i32 @f()  unreachable }",
    );
}

#[test]
fn a_catchswitch_is_left_alone() {
    assert_untouched(
        "declare void @g()
        define void @f() personality ptr @g {
        entry: invoke void @g() to label %done unwind label %dispatch
        dispatch: %switch = catchswitch within none [label %handler] unwind to caller
        handler: %pad = catchpad within %switch []
          catchret from %pad to label %done
        done: ret void
        }",
        |patch, names| {
            patch.make_unreachable(names.inst("switch"));
            patch.delete(names.inst("pad"));
            patch.remove_dead_code();
        },
    );
}

#[test]
fn the_control_flow_of_a_body_follows_its_edits() {
    let (module, _) = patched(SWITCH, |patch, names| {
        let dominators = &names.body.control_flow().dominators;
        assert!(!dominators.dominates(names.block("three"), names.block("join")));
        patch.branch_to(names.terminator("entry"), names.block("three"));
    });
    let body = module.function(module.find_function("f").unwrap()).body().unwrap();
    let names = Names { module: &module, body };
    assert!(body.control_flow().dominators.dominates(names.block("three"), names.block("join")));
}
