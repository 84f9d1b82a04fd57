//! Deleting, copying and wrapping whole functions.

use attributor_ir::{Module, Patch};

use crate::{DEBUG_INFO, assert_contains, parse, print};

fn remaining(module: &Module) -> String {
    let reread = parse(&print(module));
    let names = reread.globals().map(|global| reread.display_name(reread.global(global).name));
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.join(" ")
}

const DEAD_CYCLE: &str = "
    @table = internal constant ptr @even
    @unrelated = internal global i32 0
    @alias = internal alias void (), ptr @odd
    define internal void @leaf() { ret void }
    define internal void @even() { call void @odd()  ret void }
    define internal void @odd() { call void @even()  call void @leaf()  ret void }
    define internal void @used() { ret void }
    define void @main() { call void @used()  ret void }";

#[test]
fn dead_cycles_go_with_what_refers_to_them() {
    let mut module = parse(DEAD_CYCLE);
    assert_eq!(module.delete_dead_functions(&mut |_| true).len(), 3);
    assert_eq!(remaining(&module), "main unrelated used");
    assert_eq!(module.delete_dead_functions(&mut |_| true), []);
}

#[test]
fn a_function_that_is_spared_keeps_its_callees() {
    let mut module = parse(DEAD_CYCLE);
    let odd = module.find_function("odd").unwrap();
    assert_eq!(module.delete_dead_functions(&mut |func| func != odd), []);
    assert_eq!(print(&module), DEAD_CYCLE);
}

#[test]
fn comdats_numbers_and_sections_keep_functions() {
    let mut module = parse(
        "$kept = comdat any
        $gone = comdat any
        @0 = internal global ptr @numbered
        @hook = internal global ptr @hooked, section \".init_array\"
        @guard = internal global i8 0, comdat($gone)
        define linkonce_odr void @kept() comdat { ret void }
        define internal void @mate() comdat($kept) { ret void }
        define internal void @gone() comdat { ret void }
        define internal void @numbered() { ret void }
        define internal void @hooked() { ret void }",
    );
    module.delete_dead_functions(&mut |_| true);
    assert_eq!(remaining(&module), "0 hook hooked kept mate numbered");
}

#[test]
fn debug_uses_keep_no_function() {
    let mut module = parse(&format!(
        "define internal void @dead() {{ ret void }}
        define void @f() !dbg !3 {{
            #dbg_value(ptr @dead, !4, !DIExpression(), !5)
          ret void
        }}{DEBUG_INFO}!8 = !DITemplateValueParameter(value: ptr @dead)"
    ));
    module.delete_dead_functions(&mut |_| true);
    assert_contains(&module, "#dbg_value(ptr poison, !4");
    assert!(!print(&module).contains("@dead"));
}

#[test]
fn a_copy_is_internal_and_has_its_own_subprogram() {
    let mut module = parse(&format!(
        "$f = comdat any
        @f.copy = global i8 0
        define linkonce_odr hidden i32 @f(i32 %x) comdat !dbg !3 {{
            #dbg_value(i32 %x, !4, !DIExpression(), !5)
          ret i32 %x, !dbg !5
        }}{DEBUG_INFO}"
    ));
    let f = module.find_function("f").unwrap();
    assert_eq!(module.private_copy(f), module.find_function("f.copy.1"));
    assert_contains(
        &module,
        "define internal i32 @f.copy.1(i32 %x) !dbg !8 {
            #dbg_value(i32 %x, !9, !DIExpression(), !10)
          ret i32 %x, !dbg !10
        }",
    );
    assert_contains(
        &module,
        "!8 = distinct !DISubprogram(name: \"f!3\", file: !1, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !11)
        !9 = !DILocalVariable(name: \"v\", scope: !8, type: !7)
        !10 = !DILocation(line: 1, scope: !8)
        !11 = !{!9}",
    );
}

#[test]
fn some_bodies_must_stay_unique() {
    for text in [
        "declare void @f()",
        "define void @f() noinline optnone { ret void }",
        "define void @f() presplitcoroutine { ret void }",
        "define void @f() section \"s\" { ret void }",
        "define void @f() prefix i32 1 { ret void }",
        "define void @f() { call void asm \"label:\", \"\"()  ret void }",
        "define void @f(ptr %p) { call void %p() noduplicate  ret void }",
        "define ptr @f() { br label %next  next: ret ptr blockaddress(@f, %next) }",
        "$f = comdat any\n@v = internal global i8 0, comdat($f)\ndefine ptr @f() comdat { ret ptr @v }",
    ] {
        let mut module = parse(text);
        let f = module.find_function("f").unwrap();
        assert!(!module.can_copy(f), "{text}");
        assert_eq!(module.private_copy(f), None);
    }
}

#[test]
fn a_wrapper_keeps_the_symbol_and_the_body_keeps_the_subprogram() {
    let mut module = parse(&format!(
        "$f = comdat any
        define weak hidden fastcc signext i8 @f(i8 zeroext %x) comdat !dbg !3 {{ ret i8 %x, !dbg !5 }}{DEBUG_INFO}"
    ));
    let f = module.find_function("f").unwrap();
    assert_eq!(module.shallow_wrap(f), module.find_function("f.body"));
    assert_contains(
        &module,
        "define weak hidden fastcc signext i8 @f(i8 zeroext %x) comdat {
          %1 = tail call fastcc signext i8 @f.body(i8 zeroext %x) #0
          ret i8 %1
        }",
    );
    assert_contains(&module, "define internal fastcc signext i8 @f.body(i8 zeroext %x) !dbg !3 {");
    assert_contains(&module, "#0 = { noinline }");

    let mut reread = parse(&print(&module));
    for func in reread.functions().collect::<Vec<_>>() {
        assert_eq!(reread.shallow_wrap(func), None);
    }
}

#[test]
fn the_call_of_a_wrapper_is_not_dead_code_nor_a_tail_call_with_byval() {
    let mut module =
        parse("define weak void @f(ptr byval(i32) %p) readnone nounwind willreturn { ret void }");
    let f = module.find_function("f").unwrap();
    module.shallow_wrap(f).unwrap();
    let mut patch = Patch::new(f);
    patch.remove_dead_code();
    assert!(!module.apply(patch).changed);
    assert_contains(&module, "{ call void @f.body(ptr byval(i32) %p)");
}

#[test]
fn some_functions_are_not_wrapped() {
    for text in [
        "define void @f() { ret void }",
        "define weak void @f(...) { ret void }",
        "define weak void @f(ptr inalloca(i32) %p) { ret void }",
        "define weak amdgpu_kernel void @f() { ret void }",
        "define weak void @f() alwaysinline { ret void }",
        "define weak void @f() { musttail call void @f()  ret void }",
        "declare ptr @llvm.returnaddress(i32)
        define weak ptr @f() { %r = call ptr @llvm.returnaddress(i32 0)  ret ptr %r }",
    ] {
        let mut module = parse(text);
        assert_eq!(module.shallow_wrap(module.find_function("f").unwrap()), None, "{text}");
    }
}
