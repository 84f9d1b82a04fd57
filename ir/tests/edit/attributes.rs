//! Attributes, in each dialect.

use attributor_ir::AttrPosition::{Function, Parameter, Result};
use attributor_ir::{AttrFlags, Func, MemoryEffects, Module};

use crate::{assert_contains, parse};

/// A module of LLVM `version` whose function `@f` has this header.
fn with_header(version: u32, header: &str) -> (Module, Func) {
    let mut module = parse(&format!("define {header} {{ unreachable }}"));
    module.set_llvm_version(version);
    let func = module.find_function("f").unwrap();
    (module, func)
}

#[test]
fn attributes_are_added_once_and_only_where_they_fit() {
    let (mut module, f) = with_header(22, "ptr @f(ptr %p, i32 %n) nounwind");
    let flags = AttrFlags::NON_NULL | AttrFlags::WILL_RETURN | AttrFlags::BY_VAL;
    for expected in [true, false] {
        for position in [Function, Result, Parameter(0)] {
            assert_eq!(module.add_attributes(f, position, flags), expected);
        }
    }
    assert!(!module.add_attributes(f, Parameter(1), flags));
    assert_contains(&module, "define nonnull ptr @f(ptr nonnull %p, i32 %n) #0");
    assert_contains(&module, "#0 = { nounwind willreturn }");
}

#[test]
fn optnone_takes_no_attributes() {
    let (mut module, f) = with_header(22, "i32 @f() noinline optnone");
    assert!(!module.add_attributes(f, Function, AttrFlags::NO_UNWIND));
    assert!(!module.restrict_memory(f, MemoryEffects::empty()));
    assert!(!module.set_range(f, Result, 0, 1));
}

#[test]
fn parameter_attributes_replace_those_they_conflict_with() {
    for (version, before, flags, after) in [
        (19, "", AttrFlags::NO_CAPTURE, "nocapture"),
        (21, "", AttrFlags::NO_CAPTURE, "captures(none)"),
        (21, "captures(address)", AttrFlags::NO_CAPTURE, "captures(none)"),
        (22, "writeonly", AttrFlags::READ_ONLY, "readnone"),
        (22, "readonly", AttrFlags::READ_NONE, "readnone"),
        (22, "readnone", AttrFlags::READ_ONLY, "readnone"),
        (22, "writable initializes((0, 4))", AttrFlags::READ_ONLY, "readonly"),
        (22, "writable", AttrFlags::WRITE_ONLY, "writable writeonly"),
        (22, "inalloca(i32)", AttrFlags::READ_ONLY, "inalloca(i32)"),
    ] {
        let (mut module, f) = with_header(version, &format!("void @f(ptr {before} %p)"));
        assert_eq!(module.add_attributes(f, Parameter(0), flags), before != after);
        assert_contains(&module, &format!("(ptr {after} %p)"));
    }
}

#[test]
fn one_parameter_of_the_result_type_is_returned() {
    let (mut module, f) = with_header(22, "i32 @f(i64 %a, i32 %b, i32 %c)");
    let added =
        [0, 1, 2].map(|index| module.add_attributes(f, Parameter(index), AttrFlags::RETURNED));
    assert_eq!(added, [false, true, false]);
    assert_contains(&module, "(i64 %a, i32 returned %b, i32 %c)");
}

#[test]
fn memory_effects_only_narrow() {
    use MemoryEffects as M;
    for (version, before, effects, after) in [
        (22, "", M::empty(), "memory(none)"),
        (22, "", M::READ | M::ARGUMENT, "memory(read, argmem: readwrite)"),
        (22, "memory(argmem: readwrite)", M::READ, "memory(argmem: read)"),
        (
            22,
            "memory(argmem: readwrite, errnomem: write)",
            M::WRITE,
            "memory(argmem: write, errnomem: write)",
        ),
        (16, "readonly", M::INACCESSIBLE, "memory(inaccessiblemem: read)"),
        (14, "", M::READ_ARGUMENT, "argmemonly readonly"),
        (14, "argmemonly readonly", M::WRITE, "readnone"),
        (14, "", M::READ_ARGUMENT | M::WRITE_INACCESSIBLE, "inaccessiblemem_or_argmemonly"),
    ] {
        let (mut module, f) = with_header(version, &format!("void @f() {before}"));
        assert!(module.restrict_memory(f, effects));
        assert_contains(&module, &format!("#0 = {{ {after} }}"));
        assert!(!module.restrict_memory(f, effects));
    }
}

#[test]
fn a_function_that_only_reads_has_no_writable_parameter() {
    let (mut module, f) = with_header(22, "void @f(ptr writable %p)");
    assert!(module.add_attributes(f, Function, AttrFlags::READ_ONLY));
    assert_contains(&module, "@f(ptr %p) #0");
    assert_contains(&module, "#0 = { memory(read) }");
}

#[test]
fn a_range_replaces_the_one_before() {
    let (mut module, f) = with_header(19, "range(i8 0, 9) i8 @f(ptr %p)");
    assert!(module.set_range(f, Result, 255, 3));
    assert!(!module.set_range(f, Result, 255, 3));
    assert!(!module.set_range(f, Result, 0, 256));
    assert!(!module.set_range(f, Parameter(0), 0, 1));
    assert_contains(&module, "define range(i8 -1, 3) i8 @f");

    let (mut module, f) = with_header(18, "i8 @f()");
    assert!(!module.set_range(f, Result, 0, 3));
}
