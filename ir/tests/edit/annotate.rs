//! Typed attributes, on functions and on calls.

use attributor_ir::AttrPosition::{Function, Parameter, Result};
use attributor_ir::IrAttribute::{
    Align, Dereferenceable, DereferenceableOrNull, Flags, Memory, NoFpClass, Range,
};
use attributor_ir::{AttrFlags, AttrOwner, FpClasses, IrAttribute, MemoryEffects, Module};

use crate::{assert_contains, parse, print};

const TEXT: &str = "declare range(i8 10, 20) i8 @g(ptr align 8 dereferenceable_or_null(16), float nofpclass(snan), ptr byval(i8)) \"key\"=\"old\"
define void @f(ptr %p) {
  %r = call range(i8 10, 20) i8 @g(ptr align 8 dereferenceable_or_null(16) %p, float nofpclass(snan) 1.0, ptr byval(i8) %p) \"key\"=\"old\"
  ret void
}
";

/// The declaration of `@g` and the call of it, which have the same attributes.
fn owners(module: &Module) -> [AttrOwner; 2] {
    let caller = module.find_function("f").unwrap();
    let call = module.function(caller).body().unwrap().insts().next().unwrap();
    [module.find_function("g").unwrap().into(), AttrOwner::Call(caller, call)]
}

fn string(key: &str, value: &str) -> IrAttribute {
    IrAttribute::String(key.into(), value.into())
}

#[test]
fn what_is_written_joins_what_was_there_and_is_read_back() {
    let mut module = parse(TEXT);
    let written = [
        (
            Parameter(0),
            vec![
                Flags(AttrFlags::NON_NULL),
                Align(16),
                Dereferenceable(16),
                DereferenceableOrNull(32),
            ],
        ),
        (Parameter(1), vec![NoFpClass(FpClasses::NAN | FpClasses::NEGATIVE_ZERO)]),
        (Result, vec![Range(15, 20)]),
        (Function, vec![Memory(MemoryEffects::READ), string("key", "old"), string("new", "")]),
    ];
    for owner in owners(&module) {
        assert!(module.annotate(owner, Result, &Range(15, 40)));
        assert!(module.annotate(owner, Parameter(1), &NoFpClass(FpClasses::QUIET_NAN)));
        for (position, attributes) in &written {
            for attribute in attributes {
                module.annotate(owner, *position, attribute);
            }
        }
    }
    assert_contains(
        &module,
        "call range(i8 15, 20) i8 @g(ptr nonnull align 16 dereferenceable(16) dereferenceable_or_null(32) %p, float nofpclass(nan nzero) 1.0, ptr byval(i8) %p) #0",
    );
    let module = parse(&print(&module));
    for owner in owners(&module) {
        for (position, attributes) in &written {
            assert_eq!(&module.attributes(owner, *position), attributes);
        }
    }
}

#[test]
fn what_is_weaker_or_does_not_fit_changes_nothing() {
    let mut module = parse(TEXT);
    for owner in owners(&module) {
        for (position, attribute) in [
            (Parameter(0), Align(4)),
            (Parameter(0), Align(24)),
            (Parameter(0), DereferenceableOrNull(8)),
            (Parameter(0), NoFpClass(FpClasses::NAN)),
            (Parameter(0), Memory(MemoryEffects::empty())),
            (Parameter(1), NoFpClass(FpClasses::SIGNALING_NAN)),
            (Parameter(1), Dereferenceable(4)),
            (Parameter(2), Align(8)),
            (Parameter(3), Flags(AttrFlags::NO_UNDEF)),
            (Function, string("key", "new")),
            (Function, Align(8)),
        ] {
            assert!(!module.annotate(owner, position, &attribute), "{attribute:?}");
        }
    }
    module.set_llvm_version(16);
    assert!(!module.annotate(owners(&module)[0], Parameter(1), &NoFpClass(FpClasses::all())));
    assert_eq!(print(&module), TEXT);
}

#[test]
fn a_range_becomes_the_intersection_wherever_that_is_a_range() {
    let members = |(lower, upper): (u128, u128)| -> Vec<u128> {
        (0..8).filter(|value| (value + 8 - lower) % 8 < (upper + 8 - lower) % 8).collect()
    };
    let ranges =
        || (0..64).map(|index| (index / 8, index % 8)).filter(|(lower, upper)| lower != upper);
    let mut blank = parse("declare i3 @g()");
    blank.set_llvm_version(19);
    let func = blank.find_function("g").unwrap();
    for (old, new) in ranges().flat_map(|old| ranges().map(move |new| (old, new))) {
        let mut module = blank.clone();
        module.annotate(func, Result, &Range(old.0, old.1));
        module.annotate(func, Result, &Range(new.0, new.1));
        let both: Vec<u128> =
            members(old).into_iter().filter(|value| members(new).contains(value)).collect();
        let (lower, upper) = ranges().find(|&range| members(range) == both).unwrap_or(old);
        assert_eq!(module.attributes(func, Result), [Range(lower, upper)], "{old:?} and {new:?}");
    }
}
