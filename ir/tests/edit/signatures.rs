//! Changes of signatures, at direct calls and through brokers.

use attributor_ir::ParameterChange::{Drop, Expand, Keep, Promote, Retype};
use attributor_ir::{
    CallGraph, Module, ParameterChange, Part, Refusal, SignatureChange, Type, VariadicBroker,
};

use crate::{DEBUG_INFO, assert_contains, parse, print};

const LAYOUT: &str = "target datalayout = \"e-i64:64\"\n";

/// A change of the function `name`, which may change the arguments of `@fork` and their count.
fn change(module: &Module, name: &str, parameters: &[ParameterChange]) -> SignatureChange {
    let mut change = SignatureChange::new(module, module.find_function(name).unwrap());
    change.parameters = parameters.to_vec();
    change.brokers.extend(
        module.find_function("fork").map(|func| VariadicBroker { func, count_argument: Some(0) }),
    );
    change
}

fn apply(module: &mut Module, changes: &[SignatureChange]) -> Vec<Result<(), Refusal>> {
    module.change_signatures(&CallGraph::new(module), changes)
}

#[track_caller]
fn changed(text: &str, parameters: &[ParameterChange]) -> Module {
    let mut module = parse(&format!("{LAYOUT}{text}"));
    let change = change(&module, "f", parameters);
    assert_eq!(apply(&mut module, &[change]), [Ok(())]);
    module
}

#[track_caller]
fn assert_refused(text: &str, parameters: &[ParameterChange], refusal: Refusal) {
    let text = format!("{LAYOUT}{text}");
    let mut module = parse(&text);
    let change = change(&module, "f", parameters);
    assert_eq!(apply(&mut module, &[change]), [Err(refusal)]);
    assert_eq!(print(&module), text);
}

fn word_at(offset: u64, passed_as: Type) -> ParameterChange {
    Expand { size: 8, align: 8, parts: vec![Part { offset, ty: Type::I32, passed_as }] }
}

#[test]
fn a_parameter_and_the_result_are_dropped_with_what_describes_them() {
    let info = DEBUG_INFO.replace("file: !1, spFlags", "type: !8, file: !1, spFlags");
    let mut module = parse(&format!(
        "define internal noundef float @f(i32 %unused, float returned %x) allocsize(0) !dbg !3 {{
            #dbg_value(i32 %unused, !4, !DIExpression(), !5)
          ret float %x
        }}
        define void @g(float %y) {{
          %r = tail call fast noundef float @f(i32 noundef 1, float returned %y), !fpmath !{{float 2.5}}
          ret void
        }}{info}!8 = !DISubroutineType(types: !{{}})"
    ));
    let mut change = change(&module, "f", &[Drop, Keep]);
    change.drops_result = true;
    assert_eq!(apply(&mut module, &[change.clone(), change]), [Ok(()), Err(Refusal::Conflict)]);
    assert_contains(
        &module,
        "define internal void @f(float %x) !dbg !3 { #dbg_value(i32 poison, !4, !DIExpression(), !5) ret void }",
    );
    assert_contains(&module, "tail call void @f(float %y) ret void");
    assert_contains(&module, "type: !9, file: !1");
    assert_contains(&module, "!9 = !DISubroutineType(types: !{}, cc: DW_CC_nocall)");
}

#[test]
fn a_recursive_function_gets_the_fields_of_a_pointer() {
    let text = "declare void @use(ptr)
        define internal void @f(ptr byval(i64) align 8 %p, float %x) memory(argmem: read) {
          tail call void @use(ptr %p)
          call void @f(ptr byval(i64) align 8 %p, float %x)
          ret void
        }";
    assert_contains(
        &changed(text, &[word_at(4, Type::I32), Retype(Type::I64)]),
        "define internal void @f(i32 %0, i64 %1) #0 {
          %3 = alloca [8 x i8], align 8
          %4 = getelementptr i8, ptr %3, i64 4
          store i32 %0, ptr %4, align 4
          %5 = trunc i64 %1 to i32
          %6 = bitcast i32 %5 to float
          call void @use(ptr %3)
          %7 = getelementptr i8, ptr %3, i64 4
          %8 = load i32, ptr %7, align 4
          %9 = bitcast float %6 to i32
          %10 = zext i32 %9 to i64
          call void @f(i32 %8, i64 %10)",
    );
}

#[test]
fn a_pointer_that_is_no_longer_an_argument_widens_the_memory_effects() {
    let text =
        "define internal i8 @f(ptr %p) memory(argmem: read) { %v = load i8, ptr %p  ret i8 %v }";
    assert_contains(
        &changed(text, &[Retype(Type::I64)]),
        "@f(i64 %0) { %2 = inttoptr i64 %0 to ptr",
    );
}

const FORK: &str = "declare !callback !0 void @fork(i32, void (i32*, ...)*, ...)
    define internal void @f(i32* %thread, i32* %unused, i32* %n, i32* %out) {
      %v = load i32, i32* %n
      store i32 %v, i32* %out
      ret void
    }
    define void @g(i32* %a, i32* %b) {
      call void (i32, void (i32*, ...)*, ...) @fork(i32 3, void (i32*, ...)* bitcast (void (i32*, i32*, i32*, i32*)* @f to void (i32*, ...)*), i32* null, i32* %a, i32* nonnull %b)
      call void @f(i32* null, i32* null, i32* %a, i32* %b)
      ret void
    }
    !0 = !{!1}
    !1 = !{i64 1, i64 -1, i1 true}";

#[test]
fn a_callback_changes_with_the_arguments_of_its_broker_and_their_count() {
    assert_contains(
        &changed(FORK, &[Keep, Drop, word_at(0, Type::I64), Keep]),
        "%1 = load i32, i32* %a, align 8
        %2 = zext i32 %1 to i64
        call void (i32, void (i32*, ...)*, ...) @fork(i32 2, void (i32*, ...)* bitcast (void (i32*, i64, i32*)* @f to void (i32*, ...)*), i64 %2, i32* nonnull %b)
        %3 = load i32, i32* %a, align 8
        %4 = zext i32 %3 to i64
        call void @f(i32* null, i64 %4, i32* %b)",
    );
}

#[test]
fn a_broker_limits_what_may_change() {
    assert_refused(FORK, &[Drop, Keep, Keep, Keep], Refusal::Broker);
    assert_refused(FORK, &[Keep, Keep, word_at(0, Type::I32), Keep], Refusal::Broker);
    assert_refused(&FORK.replace("@fork", "@unlisted"), &[Keep, Drop, Keep, Keep], Refusal::Broker);
}

#[test]
fn the_callback_metadata_of_a_changed_broker_is_renumbered() {
    let text = "define internal void @f(i32 %unused, ptr %callee, i32 %x) !callback !0 {
          call void %callee(i32 %x)
          ret void
        }
        !0 = !{!1}
        !1 = !{i64 1, i64 2, i1 false}";
    let module = changed(text, &[Drop, Keep, Keep]);
    assert_contains(&module, "@f(ptr %callee, i32 %x) !callback !3");
    assert_contains(&module, "!2 = !{i64 0, i64 1, i1 false} !3 = !{!2}");
    assert_refused(text, &[Keep, Keep, Drop], Refusal::Broker);
}

#[test]
fn what_fixes_a_signature_refuses_its_change() {
    let f = "define internal void @f(ptr %p) { ret void }\n";
    let with_caller = |header: &str, call: &str| {
        format!("{f}define void @g(ptr %p) {header} {{ {call} void @f(ptr %p)  ret void }}")
    };
    assert_refused(&f.replace("internal ", ""), &[Drop], Refusal::UnknownCallers);
    assert_refused(&format!("{f}@table = global ptr @f"), &[Drop], Refusal::UnknownCallers);
    assert_refused(&with_caller("", "musttail call"), &[Drop], Refusal::MustTail);
    assert_refused(&with_caller("noinline optnone", "call"), &[Drop], Refusal::NotEditable);
    assert_refused(&f.replace("%p", "%p, ..."), &[Drop], Refusal::SpecialAbi);
    assert_refused(&f.replace("%p", "inalloca(i32) %p"), &[Drop], Refusal::SpecialAbi);
    assert_refused(f, &[word_at(6, Type::I32)], Refusal::BadType);
    assert_refused(f, &[Retype(Type::VOID)], Refusal::BadType);
    assert_refused(f, &[], Refusal::BadType);
}

#[test]
fn a_promoted_pointer_is_loaded_by_the_caller() {
    let mut module = parse(&format!(
        "{LAYOUT}define internal i32 @f(ptr %p) {{
          %x = load i32, ptr %p
          ret i32 %x
        }}
        define i32 @g(ptr %q) {{
          %r = call i32 @f(ptr %q)
          ret i32 %r
        }}"
    ));
    let load = module.function(module.find_function("f").unwrap()).body().unwrap().insts().next();
    let parts = vec![Part { offset: 0, ty: Type::I32, passed_as: Type::I32 }];
    let change =
        change(&module, "f", &[Promote { align: 4, parts, loads: vec![(load.unwrap(), 0)] }]);
    assert_eq!(apply(&mut module, &[change]), [Ok(())]);
    assert_contains(&module, "@f(i32 %0) { ret i32 %0 }");
    assert_contains(&module, "%1 = load i32, ptr %q, align 4 %r = call i32 @f(i32 %1)");
}
