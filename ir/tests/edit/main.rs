//! Checks the text that each edit leaves.

mod annotate;
mod attributes;
mod blocks;
mod control;
mod dead_code;
mod functions;
mod inline;
mod new_code;
mod signatures;
mod symbols;
mod values;

use std::io::Write;
use std::process::{Command, Stdio};

use attributor_ir::{
    Applied, Block, Body, Func, Inst, Module, Name, Operand, Patch, Printing, Value,
};

fn parse(text: &str) -> Module {
    Module::parse(text.as_bytes().to_vec()).unwrap()
}

fn print(module: &Module) -> String {
    String::from_utf8(module.to_bytes(Printing::Lossless)).unwrap()
}

/// The text without comments, and with all white space alike.
fn words(text: &str) -> String {
    let code = text.lines().flat_map(|line| line.split(';').next());
    code.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_contains(module: &Module, expected: &str) {
    let text = print(module);
    assert!(words(&text).contains(&words(expected)), "expected\n{expected}\nin\n{text}");
    parse(&text);
    verify(module, &text);
}

/// Runs LLVM's verifier, if the `opt` for the module's style of pointers is installed.
#[track_caller]
fn verify(module: &Module, text: &str) {
    let program = if module.dialect().typed_pointers { "opt-14" } else { "opt-22" };
    let mut command = Command::new(program);
    command
        .args(["-passes=verify", "-disable-output"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped());
    let Ok(mut child) = command.spawn() else { return };
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    // Broken debug information is only a warning.
    let complaints = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(complaints.is_empty(), "{program} says\n{complaints}\nof\n{text}");
}

/// Finds the parts of the function `@f` by name.
struct Names<'a> {
    module: &'a Module,
    body: &'a Body,
}

impl Names<'_> {
    fn is(&self, name: Option<Name>, text: &str) -> bool {
        name.is_some_and(|name| self.module.display_name(name) == text)
    }

    fn func(&self, name: &str) -> Func {
        self.module.find_function(name).unwrap()
    }

    fn inst(&self, name: &str) -> Inst {
        self.body.insts().find(|&inst| self.is(self.body.inst(inst).name, name)).unwrap()
    }

    fn value(&self, name: &str) -> Value {
        Value::Inst(self.inst(name))
    }

    fn block(&self, name: &str) -> Block {
        self.body.blocks().find(|&block| self.is(self.body.block_name(block), name)).unwrap()
    }

    fn terminator(&self, block: &str) -> Inst {
        self.body.terminator(self.block(block))
    }
}

fn argument(index: u32) -> Operand {
    Value::Arg(index).into()
}

fn int(value: u128) -> Operand {
    Operand::Int(attributor_ir::Type::I32, value)
}

/// Applies the patch that `edit` makes for the function `@f` of `text`.
fn patched(text: &str, edit: impl FnOnce(&mut Patch, &Names<'_>)) -> (Module, Applied) {
    let mut module = parse(text);
    let func = module.find_function("f").unwrap();
    let mut patch = Patch::new(func);
    edit(&mut patch, &Names { module: &module, body: module.function(func).body().unwrap() });
    let applied = module.apply(patch);
    (module, applied)
}

#[track_caller]
fn assert_becomes(
    text: &str,
    edit: impl FnOnce(&mut Patch, &Names<'_>),
    expected: &str,
) -> Applied {
    let (module, applied) = patched(text, edit);
    assert_contains(&module, expected);
    assert!(applied.changed);
    applied
}

#[track_caller]
fn assert_untouched(text: &str, edit: impl FnOnce(&mut Patch, &Names<'_>)) {
    let (module, applied) = patched(text, edit);
    assert_eq!(print(&module), text);
    assert!(!applied.changed);
}

/// The metadata for a function with the subprogram `!3`, the variable `!4` and the location `!5`.
const DEBUG_INFO: &str = r#"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f!3", file: !1, spFlags: DISPFlagDefinition, unit: !0, retainedNodes: !6)
!4 = !DILocalVariable(name: "v", scope: !3, type: !7)
!5 = !DILocation(line: 1, scope: !3)
!6 = !{!4}
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"#;
