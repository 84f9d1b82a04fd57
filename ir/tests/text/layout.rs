//! Sizes and offsets.

use attributor_ir::{Module, Type};

use crate::{function, parse};

const X86_64: &str = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128";
const I386: &str = "e-m:e-p:32:32-i128:128-f64:32:64-f80:32-n8:16:32-S128";

fn module_with(layout: &str, ty: &str) -> (Module, Type) {
    let module = parse(&format!(
        "target datalayout = \"{layout}\"
         %outer = type {{ i8, %inner }}  %inner = type {{ i16, double }}
         %hidden = type opaque  %endless = type {{ [1 x %endless] }}
         declare void @f({ty})"
    ));
    let ty = module.function(function(&module, "f")).parameters[0].ty;
    (module, ty)
}

fn sizes(layout: &str, ty: &str) -> (Option<u64>, Option<u64>) {
    let (module, ty) = module_with(layout, ty);
    (module.store_size(ty), module.alloc_size(ty))
}

fn offset(layout: &str, ty: &str, index: u64) -> Option<u64> {
    let (module, ty) = module_with(layout, ty);
    module.field_offset(ty, index)
}

#[test]
fn sizes_follow_the_layout() {
    for (ty, on_x86_64, on_i386) in [
        ("i1", (1, 1), (1, 1)),
        ("i33", (5, 8), (5, 8)),
        ("i129", (17, 32), (17, 32)),
        ("x86_fp80", (10, 16), (10, 12)),
        ("ptr", (8, 8), (4, 4)),
        ("ptr addrspace(270)", (4, 4), (4, 4)),
        ("<3 x i32>", (12, 16), (12, 16)),
        ("<9 x i1>", (2, 2), (2, 2)),
        ("[3 x i24]", (12, 12), (12, 12)),
        ("{}", (0, 0), (0, 0)),
        ("{ i64, i8 }", (16, 16), (12, 12)),
        ("<{ i64, i8 }>", (9, 9), (9, 9)),
        ("%outer", (24, 24), (16, 16)),
    ] {
        for (layout, (store, alloc)) in [(X86_64, on_x86_64), (I386, on_i386)] {
            assert_eq!(sizes(layout, ty), (Some(store), Some(alloc)), "{ty} in {layout}");
        }
    }
}

#[test]
fn some_types_have_no_size() {
    for ty in
        ["%hidden", "%endless", "{ <vscale x 2 x i8> }", "token", "[18446744073709551615 x i16]"]
    {
        assert_eq!(sizes(X86_64, ty), (None, None), "{ty}");
    }
}

#[test]
fn offsets() {
    assert_eq!(offset(X86_64, "%outer", 1), Some(8));
    assert_eq!(offset(I386, "%outer", 1), Some(4));
    assert_eq!(offset(X86_64, "%outer", 2), None);
    assert_eq!(offset(X86_64, "[2 x %inner]", 3), Some(48));
    assert_eq!(offset(X86_64, "[2 x %inner]", u64::MAX), None);
    assert_eq!(offset(X86_64, "<4 x i16>", 3), Some(6));
    assert_eq!(offset(X86_64, "<8 x i1>", 3), None);
}

#[test]
fn without_a_layout_only_what_all_targets_share_is_known() {
    assert_eq!(sizes("", "[2 x i64]"), (Some(16), Some(16)));
    assert_eq!(sizes("", "x86_fp80"), (Some(10), None));
    assert_eq!(sizes("", "ptr"), (None, None));
    assert_eq!(offset("", "{ i64, i32 }", 1), Some(8));
    assert_eq!(offset("", "{ i32, i64 }", 1), None);
    assert_eq!(offset("", "{ i32, ptr }", 0), Some(0));
}

#[test]
fn an_old_layout_leaves_the_alignment_of_i128_open() {
    assert_eq!(offset("e-i64:64", "{ i64, i128 }", 1), None);
    assert_eq!(offset(X86_64, "{ i64, i128 }", 1), Some(16));
}

#[test]
fn index_widths() {
    let (module, _) = module_with("p:32:32-p7:160:256:256:48", "i8");
    assert_eq!([0, 7, 9].map(|space| module.index_width(space)), [32, 48, 32]);
}

#[test]
fn a_long_chain_of_structs_is_measured_without_recursion() {
    let chain: String =
        (0..20_000).map(|i| format!("%t{i} = type {{ i8, %t{} }}\n", i + 1)).collect();
    let module = parse(&format!("{chain}%t20000 = type {{}} declare void @f(%t0)"));
    let ty = module.function(function(&module, "f")).parameters[0].ty;
    assert_eq!(module.alloc_size(ty), Some(20_000));
}
