//! New globals, and the flags of the module.

use attributor_ir::{AttrFlags, AttrPosition, MemoryEffects, Module, Operand, Patch, Refusal};

use crate::{assert_contains, int, parse, print};

fn call_first(module: &mut Module, callee: &str, arguments: &[Operand]) {
    let (func, callee) =
        (module.find_function("f").unwrap(), module.find_function(callee).unwrap());
    let first = module.function(func).body().unwrap().insts().next().unwrap();
    let mut patch = Patch::new(func);
    patch.before(first).call(callee, arguments);
    assert!(module.apply(patch).changed);
}

#[test]
fn a_new_intrinsic_gets_attributes_in_the_dialect() {
    for (version, expected) in [
        (14, "{ inaccessiblememonly nocallback nounwind }"),
        (16, "{ nocallback nounwind memory(inaccessiblemem: readwrite) }"),
    ] {
        let mut module = parse("define void @f() {\n  ret void\n}\n");
        module.set_llvm_version(version);
        let func = module.declare("llvm.sideeffect", "void ()").unwrap();
        module.add_attributes(
            func,
            AttrPosition::Function,
            AttrFlags::NO_CALLBACK | AttrFlags::NO_UNWIND,
        );
        module.restrict_memory(func, MemoryEffects::INACCESSIBLE);
        assert_eq!(module.declare("llvm.sideeffect", "void()"), Ok(func));
        call_first(&mut module, "llvm.sideeffect", &[]);
        let rest = "declare void @llvm.sideeffect() #0 attributes #0 =";
        assert_contains(
            &module,
            &format!("call void @llvm.sideeffect() ret void }} {rest} {expected}"),
        );
    }
}

#[test]
fn a_variadic_declaration_has_the_pointers_of_the_module() {
    for pointer in ["ptr", "i8*"] {
        let mut module = parse(&format!("define void @f({pointer} %p) {{\n  ret void\n}}\n"));
        module.declare("printf", "i32 (ptr, ...)").unwrap();
        call_first(&mut module, "printf", &[crate::argument(0), int(7)]);
        assert_contains(
            &module,
            &format!("call i32 ({pointer}, ...) @printf({pointer} %p, i32 7)"),
        );
    }
}

#[test]
fn clashes_and_bad_signatures_are_refused() {
    let text = "@v = global i32 0
        declare i32 @other()
        declare extern_weak void @weak()
        define internal void @local() { ret void }";
    let mut module = parse(text);
    for name in ["v", "other", "weak", "local", ""] {
        assert_eq!(module.declare(name, "void ()"), Err(Refusal::NameClash));
    }
    for signature in ["i32", "void (", "void () x", "void (%missing)"] {
        assert_eq!(module.declare("new", signature), Err(Refusal::BadType));
    }
    assert_eq!(print(&module), text);
}

#[test]
fn attributes_are_removed_unless_the_abi_needs_them() {
    let mut module = parse(
        "define void @f(ptr byval(i32) align 4 captures(none) %p) #0 { ret void }
        attributes #0 = { mustprogress nounwind }",
    );
    let func = module.find_function("f").unwrap();
    assert!(module.remove_attributes(func, AttrPosition::Function, AttrFlags::MUST_PROGRESS));
    assert!(!module.remove_attributes(func, AttrPosition::Function, AttrFlags::MUST_PROGRESS));
    assert!(module.remove_attributes(func, AttrPosition::Parameter(0), AttrFlags::all()));
    assert_contains(&module, "@f(ptr byval(i32) align 4 %p) #1");
    assert_contains(&module, "#1 = { nounwind }");
}

#[test]
fn a_module_flag_counts_unless_it_is_zero() {
    let module = parse(
        r#"!llvm.module.flags = !{!0, !1}
        !0 = !{i32 7, !"openmp", i32 51}
        !1 = !{i32 7, !"off", i32 0}"#,
    );
    assert_eq!(["openmp", "off", "absent"].map(|name| module.has_flag(name)), [true, false, false]);
}
