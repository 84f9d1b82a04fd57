//! What is read comes out again.

use attributor_ir::{Annotator, Block, Func, Inst, Module, Printing};

use crate::{ALL_SYNTAX, TYPED_POINTERS, function, insts, parse, print};

#[test]
fn samples_are_copied_and_reprinted_byte_for_byte() {
    for sample in [ALL_SYNTAX, TYPED_POINTERS] {
        let module = parse(sample);
        assert!(module.functions().all(|func| !module.function(func).is_opaque()));
        assert_eq!(print(&module, Printing::Lossless), sample);
        let reprinted = print(&module, Printing::Reprint);
        for (found, wanted) in reprinted.lines().zip(sample.lines()) {
            assert_eq!(found, wanted);
        }
        assert_eq!(reprinted.len(), sample.len());
    }
}

#[test]
fn odd_layout_is_kept_but_a_byte_order_mark_is_not() {
    let text = b"; caf\xE9\r\ndefine\ti32 @f(i32){add i32 %0,1/* } */ret i32 %2}\r\n; no newline";
    let module = Module::parse([b"\xEF\xBB\xBF", &text[..]].concat()).unwrap();
    assert_eq!(module.to_bytes(Printing::Lossless), text);
    let reprinted =
        b"; caf\xE9\r\ndefine i32 @f(i32 %0) {\n  %2 = add i32 %0, 1\n  ret i32 %2\n}\r\n; no newline";
    assert_eq!(module.to_bytes(Printing::Reprint), reprinted);
}

#[test]
fn other_spellings_are_reprinted_in_the_usual_one() {
    let module = parse(
        r#"%byte = type i8
define external ccc void @"f"(i8* %"\70") { call void (%byte, ptr, i1, i8, i8) @f(i8 255,
  ptr zeroinitializer, i1 1, i8 u0x10, i8 s0xF), !a !{ ; why
  i32 1 } ret void }"#,
    );
    let wanted = "%byte = type i8
define void @f(ptr %p) {
  call void @f(i8 -1, ptr null, i1 true, i8 16, i8 -1), !a !{ i32 1 }
  ret void
}";
    assert_eq!(print(&module, Printing::Reprint), wanted);
}

#[test]
fn skipped_numbers_stay_in_a_function_without_edits() {
    let text = "define i8 @f(i8 %3) {\n7:\n  %4000000000 = add i8 %3, 1\n  ret i8 %4000000000\n}\n";
    assert_eq!(print(&parse(text), Printing::Reprint), text);
}

#[test]
fn attributes_in_place_are_reprinted_as_a_group_above_all_that_are_named() {
    let module = parse("declare void @f() alignstack(8) \"a\"=\"b\"\ndeclare void @g() #7\n");
    let wanted = "declare void @f() #8\ndeclare void @g() #7\n\nattributes #8 = { alignstack=8 \"a\"=\"b\" }\n";
    assert_eq!(print(&module, Printing::Reprint), wanted);
}

#[test]
fn annotations_become_comments() {
    struct Ids;
    impl Annotator for Ids {
        fn function(&self, _: Func) -> Option<String> {
            Some("two\nlines".into())
        }
        fn block(&self, _: Func, block: Block) -> Option<String> {
            Some(format!("block {}", block.index()))
        }
        fn inst(&self, _: Func, inst: Inst) -> Option<String> {
            (inst.index() == 0).then(|| "first".into())
        }
    }
    let mut out = Vec::new();
    let module = parse("define void @f() { fence acquire ret void }\n");
    module.write_annotated(&mut out, &Ids).unwrap();
    let wanted = "; two\n; lines\ndefine void @f() {\n  ; block 0\n  fence acquire  ; first\n  ret void\n}\n";
    assert_eq!(String::from_utf8(out).unwrap(), wanted);
}

#[test]
fn an_instruction_is_displayed_on_one_line_and_knows_its_own() {
    let module = parse(ALL_SYNTAX);
    let func = function(&module, "control");
    let switch = insts(&module, func)[0];
    let wanted = "switch i32 %x, label %loop [ i32 1, label %jump i32 -2, label %jump ]";
    assert_eq!(module.display_inst(func, switch), wanted);
    let line = ALL_SYNTAX.lines().nth(module.source_line(func, switch) as usize - 1);
    assert_eq!(line, Some("  switch i32 %x, label %loop ["));
}

#[test]
fn a_failing_sink_is_reported() {
    let mut full: &mut [u8] = &mut [0; 100];
    assert!(parse(ALL_SYNTAX).write(&mut full, Printing::Lossless).is_err());
}

#[test]
fn a_text_cut_anywhere_is_an_error_or_comes_out_again() {
    for sample in [ALL_SYNTAX, TYPED_POINTERS] {
        for end in (0..sample.len()).step_by(7) {
            let text = &sample[..end];
            match Module::parse(text) {
                Ok(module) => assert_eq!(print(&module, Printing::Lossless), text),
                Err(error) => assert!(error.line as usize <= text.lines().count(), "{error}"),
            }
        }
    }
}

#[test]
fn a_long_function_is_read_and_printed_without_recursion() {
    let count = 20_000;
    let blocks: String =
        (0..count).map(|i| format!("b{i}: br i1 %c, label %b{}, label %end\n", i + 1)).collect();
    let entries: String = (0..count).map(|i| format!("[{i}, %b{i}], ")).collect();
    let module = parse(&format!(
        "define i32 @f(i1 %c) {{ {blocks} b{count}: br label %end
         end: %r = phi i32 {entries} [0, %b{count}] ret i32 %r }}"
    ));
    let again = parse(&print(&module, Printing::Reprint));
    assert_eq!(insts(&again, function(&again, "f")).len(), count + 3);
}
