//! Syntax from a later LLVM is kept, and assumed to do anything.

use attributor_ir::{AttrFlags, GlobalKind, Module, Printing};

use crate::{escapes, function, parse, print};

/// Checks that `word` makes `@f` opaque, that `@used` escapes, and that the rest is still read.
#[track_caller]
fn is_opaque(definition: &str, word: &str) {
    let text = format!(
        "@used = internal global i8 0\n@unused = internal global i8 0\n{definition}\n\
         define void @after() {{\n  ret void\n}}\n"
    );
    let module = parse(&text);
    let func = function(&module, "f");
    assert!(module.function(func).is_opaque());
    let line = text.lines().position(|line| line.contains(word)).unwrap() as u32 + 1;
    assert_eq!(module.opaque_reason(func), Some((line, word.into())));
    assert!(escapes(&module, "used") && !escapes(&module, "unused"));
    assert!(module.function(function(&module, "after")).body().is_some());
    assert_eq!(print(&module, Printing::Reprint), text);
}

#[test]
fn an_unknown_word_in_a_body() {
    for instruction in [
        "%x = novel i8 1",
        "%x = add novel i8 1, 2",
        "%x = freeze novel poison",
        "%x = freeze i8 novel(1)",
        "%x = icmp novel i8 1, 2",
        "%x = load i8, ptr null, novel 4",
        "%x = atomicrmw novel ptr null, i8 1 monotonic",
        "call novel void @after()",
        "call void @after(i8 novel({ i8 }) 1)",
        "call void @after() novel",
    ] {
        is_opaque(&format!("define ptr @f() {{\n {instruction}\n ret ptr @used }}"), "novel");
    }
    is_opaque("define ptr @f() { #dbg_novel(i8 1) ret ptr @used }", "#dbg_novel");
    is_opaque("define ptr @f() { and exact i8 1, 1 ret ptr @used }", "exact");
    is_opaque("define ptr @f() { fneg float 0x1.8p+1 ret ptr @used }", "0x1.8p+1");
}

#[test]
fn an_unknown_word_in_a_header() {
    for header in [
        "novel ptr @f()",
        "{ novel } @f()",
        "ptr @f(i8 novel %x)",
        "ptr @f() novel prefix { i8 } { i8 1 }",
        "ptr @f()\n novel(1)\n",
    ] {
        is_opaque(&format!("define {header} {{\n ret ptr @used\n}}"), "novel");
    }
}

#[test]
fn an_unknown_attribute_in_a_group() {
    let group = "attributes #0 = { nounwind novel(a: b) other=4 }";
    is_opaque(&format!("define ptr @f() #0 {{ ret ptr @used }}\n{group}"), "novel");
    is_opaque(&format!("define void @f() {{ call void @used() #0 ret void }}\n{group}"), "novel");
    let module = parse(&format!("declare void @f() #0\n{group}"));
    let attrs = module.attrs(module.function(function(&module, "f")).attrs);
    assert_eq!(attrs.flags(), AttrFlags::UNFAMILIAR | AttrFlags::NO_UNWIND);
}

#[test]
fn a_struct_with_an_unknown_member() {
    let body = "{ getelementptr %t, ptr @used, i32 0, i32 0, i32 1 ret void }";
    is_opaque(&format!("%t = type {{ [2 x novel] }}\ndefine void @f() {body}"), "novel");
}

#[test]
fn unreadable_variables_and_declarations_are_opaque_globals() {
    for entity in [
        "@g = novel global ptr @used",
        "@g = global ptr novel (ptr @used)",
        "@g = global ptr @used, novel 1",
        "declare void @g(ptr novel) prefix ptr @used",
        "declare void @g() prefix ptr @used novel",
    ] {
        let text = format!("{entity}\n@used = internal global ptr @g\n");
        let module = parse(&text);
        let global = module.find_global("g").unwrap();
        assert!(matches!(module.global(global).kind, GlobalKind::Opaque), "{entity}");
        assert!(escapes(&module, "used"));
        assert_eq!(print(&module, Printing::Reprint), text);
        assert!(Module::parse(format!("{entity}\nrubbish")).is_err());
    }
}

#[test]
fn opaque_text_takes_addresses_and_holds_assembly() {
    let module = parse(
        r#"define internal void @called() { ret void }
define void @g() { br label %b  b: ret void }
define void @f() { novel blockaddress(@g, %b) call void asm sideeffect "call called", ""() }"#,
    );
    let body = module.function(function(&module, "g")).body().unwrap();
    let taken: Vec<_> = body.blocks().map(|block| body.is_address_taken(block)).collect();
    assert_eq!(taken, [false, true]);
    assert!(escapes(&module, "called"));
}
