//! What the reader works out besides the structure.

use attributor_ir::{AttrFlags, Exactness, MemoryEffects, Module, Printing};

use crate::{ALL_SYNTAX, TYPED_POINTERS, escapes, function, insts, parse, print};

fn result_types(module: &Module, name: &str) -> Vec<String> {
    let body = module.function(function(module, name)).body().unwrap();
    body.insts().map(|inst| module.display_type(body.inst(inst).ty)).collect()
}

#[test]
fn result_types_with_typed_pointers() {
    let wanted = [
        "%node**",
        "i16*",
        "<2 x i32*>",
        "i8 addrspace(3)*",
        "%node*",
        "{ %node*, i1 }",
        "void ()*",
        "void",
        "void",
        "void",
    ];
    assert_eq!(result_types(&parse(TYPED_POINTERS), "types"), wanted);
}

#[test]
fn result_types_of_aggregates_and_vectors() {
    let wanted = [
        "<2 x half>",
        "%0",
        "half",
        "<2 x half>",
        "<3 x half>",
        "<vscale x 4 x i32>",
        "<2 x ptr>",
        "void",
    ];
    assert_eq!(result_types(&parse(ALL_SYNTAX), "aggregates"), wanted);
}

#[test]
fn the_pointer_style_holds_before_the_first_pointer_type() {
    let slot = "define void @f() { %x = alloca i8 ret void }";
    let slot_type = |rest: &str| result_types(&parse(&format!("{slot} {rest}")), "f").remove(0);
    assert_eq!(slot_type("declare void @g(i8*)"), "i8*");
    assert_eq!(slot_type("declare void @g(ptr)"), "ptr");
    assert_eq!(slot_type("declare void @g(i8*, ptr)"), "ptr");
    assert_eq!(slot_type("@only_new_versions_accept = global i8* @f"), "ptr");
}

#[test]
fn the_version_is_the_highest_that_the_text_needs() {
    let body = |inst: &str| format!("define void @f() {{ {inst} ret void }}");
    for (text, version) in [
        ("!llvm.ident = !{!0} !0 = !{!\"clang version 22.1.0\"} ; ptr".into(), 14),
        (TYPED_POINTERS.into(), 14),
        ("declare void @f(ptr nocapture) readonly".into(), 15),
        ("attributes #0 = { memory(none) }".into(), 16),
        (body("or disjoint i8 1, 2"), 18),
        ("declare range(i8 0, 2) i8 @f()".into(), 19),
        (body("getelementptr nuw i8, ptr null, i8 1"), 19),
        (body("#dbg_label(!{}, !{})"), 19),
        (body("icmp samesign eq i8 1, 2"), 20),
        ("declare void @f(ptr captures(none))".into(), 21),
        ("declare void @llvm.lifetime.start.p0(i64, ptr)".into(), 15),
        ("declare void @llvm.lifetime.start.p0(ptr)".into(), 22),
        (body("ptrtoaddr ptr null to i64"), 22),
    ] {
        assert_eq!(parse(&text).dialect().version, version, "{text}");
    }
}

#[test]
fn groups_are_resolved_and_undefined_ones_are_empty() {
    let module = parse(
        "declare void @f() willreturn #1 #5
         attributes #1 = { nounwind memory(read) \"key\"=\"a\\22\" }",
    );
    let attrs = module.function(function(&module, "f")).attrs;
    assert_eq!(module.attrs(attrs).flags(), AttrFlags::WILL_RETURN | AttrFlags::NO_UNWIND);
    assert_eq!(module.attrs(attrs).memory(), MemoryEffects::READ);
    assert_eq!(module.string_attribute(attrs, "key"), Some(&b"a\""[..]));
}

#[test]
fn functions_follow_the_text_and_implicit_intrinsics_come_last() {
    let text = "define void @a() {\n  call void @llvm.trap()\n  call void @c()\n  ret void\n}\n\
                declare void @b()\ndeclare void @c()\n";
    let module = parse(text);
    let names: Vec<_> = module.functions().map(|func| module.function_name(func)).collect();
    assert_eq!(names, ["a", "b", "c", "llvm.trap"]);
    let caller = function(&module, "a");
    let call = module.function(caller).body().unwrap().call(insts(&module, caller)[0]).unwrap();
    assert_eq!(module.callee(&call), module.find_function("llvm.trap"));
    assert_eq!(print(&module, Printing::Reprint), text);
}

#[test]
fn debug_records_and_intrinsics_are_flagged() {
    let module = parse(
        "define void @f(i8 %x) {
           call void @llvm.dbg.value(metadata i8 %x, metadata !{}, metadata !DIExpression())
           #dbg_label(!{}, !{})
           call void @llvm.trap()
           ret void
         }",
    );
    let body = module.function(function(&module, "f")).body().unwrap();
    let flagged: Vec<_> = body.insts().map(|inst| body.inst(inst).is_debug()).collect();
    assert_eq!(flagged, [true, true, false, false]);
}

#[test]
fn assembly_and_metadata_make_globals_escape_but_debug_information_does_not() {
    let escaping = ["plain", "darwin", "local.label", "inline", "listed", "attached", "argument"];
    let hidden = ["pla", "template", "variable", "commented"];
    let mut text: String = escaping
        .iter()
        .chain(&hidden)
        .map(|name| format!("@{name} = internal global i8 0\n"))
        .collect();
    text += r#"module asm "call plain@PLT; call _darwin; .quad .Llocal.label"
        define void @f() {
          call void asm "mov $$inline, %eax", ""(), !kind !{ptr @attached}
          call void @llvm.other(metadata ptr @argument)
          #dbg_value(ptr @variable, !1, !DIExpression(), !1)
          ret void
        }
        !0 = !{ptr @listed, !"@commented" ; @commented
        }
        !1 = !DITemplateValueParameter(value: ptr @template)"#;
    let module = parse(&text);
    for name in escaping.into_iter().chain(hidden) {
        assert_eq!(escapes(&module, name), escaping.contains(&name), "{name}");
    }
}

#[test]
fn the_triple_and_semantic_interposition() {
    assert_eq!(parse(ALL_SYNTAX).triple(), "x86_64-unknown-linux-gnu");
    for (flag, exactness) in [(0, Exactness::Exact), (1, Exactness::Unknown)] {
        let module = parse(&format!(
            "@g = global i8 0 !llvm.module.flags = !{{!0}} !0 = !{{i32 1, !\"SemanticInterposition\", i32 {flag}}}"
        ));
        assert_eq!(module.exactness(module.find_global("g").unwrap()), exactness);
    }
}
