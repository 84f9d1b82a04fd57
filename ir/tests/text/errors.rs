//! Bad input is refused with a message and a place.

use attributor_ir::{MAX_NESTING, Module, Printing};

/// Checks that `marked`, without its `«`, fails where that mark is.
#[track_caller]
fn refused(marked: &str, message: &str) {
    let (before, after) = marked.split_once('«').unwrap();
    let text = format!("{before}{after}");
    let error = Module::parse(text.as_str()).expect_err(&text);
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let found = (error.message.as_str(), error.line as usize, error.column as usize);
    assert_eq!(found, (message, line, column));
    assert_eq!(Some(error.source_line.as_str()), text.lines().nth(line - 1));
}

#[track_caller]
fn refused_in_body(marked: &str, message: &str) {
    refused(&format!("define i32 @f(i32 %a, ptr %p) {{\nentry:\n{marked}\n}}\n"), message);
}

#[test]
fn syntax() {
    refused("\r\n«int main() {}", "expected a definition or a declaration, found `int`");
    refused(
        "declare void @f()\n«rubbish",
        "expected a definition or a declaration, found `rubbish`",
    );
    refused("@\"é\" = global i8 0 «}", "expected a definition or a declaration, found `}`");
    refused("@s = global [1 x i8] c«\"x", "this string or comment is never closed");
    refused("define void @f() {\n  ret void«\n", "expected `}`, found the end of the input");
    refused("!0 = !«{i32 1\n!1 = !{}", "this bracket is never closed");
    refused("@g = global «i0 0", "this integer width is out of range");
    refused_in_body("%x = add i32 %a «%a", "expected `,`, found `%a`");
    refused_in_body("%x = add i32 %a, «ret", "expected a value, found `ret`");
    refused_in_body("%x = icmp «oeq i32 %a, 1", "expected a predicate, found `oeq`");
    refused_in_body("ret i32 «%99999999999", "the number in `%99999999999` is too large");
    refused_in_body("store i32 1, ptr %p, align «3", "an alignment must be a power of two");
}

#[test]
fn bitcode_is_recognised() {
    let error = Module::parse(*b"BC\xC0\xDE\x35\x14").unwrap_err();
    assert_eq!(error.to_string(), "1:1: this is bitcode; turn it into text with llvm-dis");
}

#[test]
fn undefined_names() {
    refused_in_body("ret i32 «%b", "the value `%b` is not defined");
    refused_in_body("br label «%next", "the block `%next` is not defined");
    refused_in_body("%x = call i32 «@g()\nret i32 %x", "`@g` is not defined");
    refused_in_body("%x = alloca «%t\nret i32 0", "the type `%t` is not defined");
    refused_in_body("ret i32 0, !dbg «!3", "`!3` is not defined");
    refused("!0 = !{!0, «!1}", "`!1` is not defined");
    refused("!0 = !{ptr «@g}", "`@g` is not defined");
    refused("@g = global ptr «@llvm.trap", "`@llvm.trap` is not defined");
    refused("declare void @f(ptr byval(«%t))", "the type `%t` is not defined");
    refused("@g = global i8 0, comdat(«$c)", "the comdat `$c` is not defined");
    refused_in_body("store ptr blockaddress(@f, «%b), ptr %p\nret i32 0", "`@f` has no block `%b`");
}

#[test]
fn names_defined_twice() {
    refused_in_body("«%a = add i32 1, 1", "`%a` is defined twice");
    refused_in_body("ret i32 0\n«entry:\nret i32 0", "`%entry` is defined twice");
    refused_in_body(
        "%5 = add i32 1, 1\n«%2 = add i32 1, 1",
        "numbers must rise: expected `%6` or higher",
    );
    refused("@f = global i8 0\ndeclare void «@f()", "`@f` is defined twice");
    refused("%t = type {}\n«%t = type opaque", "the type `%t` is defined twice");
    refused("$c = comdat any\n«$c = comdat any", "the comdat `$c` is defined twice");
    refused("!0 = !{}\n«!0 = !{}", "`!0` is defined twice");
}

#[test]
fn malformed_blocks() {
    refused("define void @f() { «}", "a function body needs at least one block");
    refused_in_body("%x = add i32 1, 1\n«next:", "the block `%entry` ends without a terminator");
    refused_in_body("br label «%entry", "nothing may branch to the entry block");
    refused_in_body("«%x = fence acquire", "an instruction without a result cannot have a name");
    refused_in_body("«%x = load label, ptr %p", "an instruction cannot yield a label");
    refused_in_body(
        "br label %b\nb:\nfence acquire\n«%x = phi i32 [1, %entry]",
        "a `phi` must come before the other instructions of its block",
    );
    refused_in_body(
        "br i1 true, label %b, label %b\nb:\n«%x = phi i32 [1, %entry]\nret i32 %x",
        "a `phi` needs one entry for each edge into its block",
    );
    refused_in_body(
        "switch i32 %a, label %b [«i32 %a, label %b]",
        "a case must be an integer constant",
    );
    refused_in_body("«#dbg_value(i32 %a)", "`#dbg_value` takes 4 operands");
}

#[test]
fn uses_that_disagree_with_definitions() {
    refused_in_body("%x = add i64 «%a, 1", "`%a` is used as `i64`, but has the type `i32`");
    refused_in_body(
        "%x = add i64 «%y, 1\n%y = add i32 1, 1",
        "`%y` is used as `i64`, but has the type `i32`",
    );
    refused_in_body("br label «%a", "`%a` is used as `label`, but has the type `i32`");
    refused_in_body("ret i32 «@f", "`@f` is used as `i32`, but has the type `ptr`");
    refused(
        "@p = global ptr «@g\n@g = addrspace(1) global i8 0",
        "`@g` is used as `ptr`, but has the type `ptr addrspace(1)`",
    );
}

#[test]
fn ill_typed_instructions() {
    let wrong =
        |wanted, found| format!("expected a value of type `{wanted}`, found one of type `{found}`");
    refused_in_body("ret «i64 0", "the function returns `i32`, not `i64`");
    refused_in_body("br «i32 %a, label %b, label %b", &wrong("i1", "i32"));
    refused_in_body("switch i32 %a, label %b [«i8 1, label %b]", &wrong("i32", "i8"));
    refused_in_body("call void (i8) %p(«i32 1)", &wrong("i8", "i32"));
    refused_in_body(
        "call void (i8, i8, ...) %p«(i8 1)",
        "`void (i8, i8, ...)` takes 2 arguments, not 1",
    );
    refused_in_body("%x = load i8, «i32 %a", "expected a pointer, found `i32`");
    refused_in_body("%x = «fadd i32 %a, %a", "`fadd` cannot take operands of type `i32`, `i32`");
    refused_in_body("%x = «zext i32 %a to i8", "`zext` cannot convert `i32` to `i8`");
    refused_in_body(
        "%x = «select i1 true, i32 1, i8 1",
        "`select` cannot take operands of type `i1`, `i32`, `i8`",
    );
    refused_in_body(
        "%x = «getelementptr { i8 }, ptr %p, i32 0, i32 1",
        "`getelementptr` cannot index `{ i8 }` with these operands",
    );
    refused_in_body(
        "%x = «extractvalue [2 x i8] undef, 2",
        "the operands of `extractvalue` do not match a member of the aggregate",
    );
}

#[test]
fn ill_typed_constants() {
    refused("@g = global float «1", "expected a value of type `float`, found `1`");
    refused("@g = global i32 «null", "expected a value of type `i32`, found `null`");
    refused("@g = global [2 x i8] «[i8 1]", "`[2 x i8]` has 2 members, but this has 1");
    refused(
        "@g = global { i8 } { «i16 1 }",
        "expected a value of type `i8`, found one of type `i16`",
    );
    refused("@g = global i8* «1", "expected a value of type `i8*`, found `1`");
}

#[test]
fn nesting_is_limited() {
    let repeat = |open: &str, core: &str, close: &str, depth: u32| {
        format!("{}{core}{}", open.repeat(depth as usize), close.repeat(depth as usize))
    };
    let texts = |depth| {
        let aliases: String =
            (0..depth).map(|i| format!("%t{} = type [1 x %t{i}]\n", i + 1)).collect();
        [
            format!("declare void @f({})", repeat("[1 x ", "i8", "]", depth)),
            format!("%t0 = type i8\n{aliases}declare void @f(%t{depth})"),
            format!("define i8 @f() {{ ret i8 {} }}", repeat("add (i8 1, i8 ", "1", ")", depth)),
            format!("!0 = {}", repeat("!{", "", "}", depth)),
        ]
    };
    for text in texts(MAX_NESTING) {
        let module = Module::parse(text).unwrap();
        assert!(Module::parse(module.to_bytes(Printing::Reprint)).is_ok());
    }
    for text in texts(MAX_NESTING + 1).into_iter().chain(texts(50_000)) {
        let error = Module::parse(text).unwrap_err();
        assert_eq!(error.message, "this is nested more than 256 levels deep");
    }
}

#[test]
fn a_huge_line_is_clipped_round_the_error() {
    let padding = " ".repeat(100_000);
    let error = Module::parse(format!("{padding}?{padding}")).unwrap_err();
    assert_eq!(error.column, 100_001);
    assert!(error.source_line.len() < 1000);
    assert!(error.source_line[error.source_line_offset..].starts_with('?'));
}
