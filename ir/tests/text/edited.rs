//! What the writer copies and what it prints after an edit.

use attributor_ir::{AttrFlags, AttrPosition, Module, Patch, Printing};

use crate::{function, parse, print};

#[track_caller]
fn check(before: &str, edit: impl FnOnce(&mut Module), after: &str) {
    let mut module = parse(before);
    edit(&mut module);
    assert_eq!(print(&module, Printing::Lossless), after);
    parse(after);
}

fn add_nounwind(module: &mut Module) {
    module.add_attributes(function(module, "f"), AttrPosition::Function, AttrFlags::NO_UNWIND);
}

fn remove_dead_code(module: &mut Module) {
    let mut patch = Patch::new(function(module, "f"));
    patch.remove_dead_code();
    module.apply(patch);
}

fn delete_dead_functions(module: &mut Module) {
    module.delete_dead_functions(&mut |_| true);
}

#[test]
fn a_new_header_keeps_the_bytes_of_the_body() {
    check(
        "; about f
; Function Attrs: alignstack(8)
define i8 @f(i8, i8 %5) #0 { ret  i8 %5 ; kept
}
declare  void @g() #3
attributes #0 = { alignstack=8 }",
        add_nounwind,
        "; about f
define i8 @f(i8 %0, i8 %5) #4 { ret  i8 %5 ; kept
}
declare  void @g() #3
attributes #0 = { alignstack=8 }

attributes #4 = { nounwind alignstack=8 }
",
    );
}

#[test]
fn block_addresses_follow_a_renumbered_function() {
    let module = |dead: &str, block: u32| {
        format!(
            "@table = global ptr blockaddress(@f, %{block})
define ptr @g() {{ ret ptr blockaddress( @f , %{block} ), !a !{{ptr blockaddress(@f, %{block})}} }} ; %2
define void @f() {{
{dead}  indirectbr ptr blockaddress(@f, %{block}), [label %{block}]

{block}:                                                ; preds = %0
  ret void
}}
!0 = !{{ptr blockaddress(@f, %{block})}}
"
        )
    };
    check(&module("  %1 = add i8 1, 1\n", 2), remove_dead_code, &module("", 1));
}

#[test]
fn any_edit_drops_use_list_orders_and_summaries() {
    check(
        "define void @f() { ret void }
define i8 @g(i8 %x) {
  %y = add i8 %x, %x
  ret i8 %y
  uselistorder i8 %x, { 1, 0 }
}
@a = global [2 x ptr] [ptr @g, ptr @g]
uselistorder ptr @g, { 1, 0 }
^0 = blockcount: 2
",
        add_nounwind,
        "define void @f() #0 { ret void }
define i8 @g(i8 %x) {
  %y = add i8 %x, %x
  ret i8 %y
}
@a = global [2 x ptr] [ptr @g, ptr @g]

attributes #0 = { nounwind }
",
    );
}

#[test]
fn a_deleted_function_takes_its_comment_and_comdat_with_it() {
    check(
        "$dead = comdat any
$unused = comdat any

; Function Attrs: nounwind
define internal void @dead() nounwind comdat {
  ret void
}

declare void @kept()
!0 = !DITemplateValueParameter(name: \"@dead\", value: ptr @dead)
",
        delete_dead_functions,
        "$unused = comdat any

declare void @kept()
!0 = !DITemplateValueParameter(name: \"@dead\", value: ptr poison)
",
    );
}

#[test]
fn new_functions_follow_the_last_global_and_are_quoted() {
    let mut module = parse("define linkonce_odr void @\"a b\"() {\n  ret void\n}\n\n!0 = !{}\n");
    let copy = module.private_copy(function(&module, "a b")).unwrap();
    let text = print(&module, Printing::Lossless);
    let name = module.function_name(copy);
    assert!(
        text.contains("  ret void\n}\n\ndefine ") && text.contains(&format!("@\"{name}\"(")),
        "{text}"
    );
    assert!(text.ends_with("  ret void\n}\n\n!0 = !{}\n"), "{text}");
    assert_eq!(parse(&text).function_count(), 2);
}
