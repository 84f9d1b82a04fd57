//! What `llvm-ir` drops must come out of the import as the worst case.

use attributor_ir::{
    AttrFlags, Const, ConstKind, Exactness, GlobalKind, Imported, Opcode, Printing, Value,
};

fn import(text: &str) -> Imported {
    Imported::new(&llvm_ir::Module::from_ir_str(text).unwrap()).unwrap()
}

fn returned(module: &Imported, name: &str) -> Const {
    let body = module.function(module.find_function(name).unwrap()).body().unwrap();
    let [Value::Const(constant)] = body.operands(body.insts().last().unwrap()) else {
        panic!("@{name} returns no constant");
    };
    *constant
}

#[test]
fn values_and_blocks_go_by_the_names_of_llvm_ir() {
    let text = r#"
        declare void @g()
        define i32 @"a b"(i32, i32 %named) personality ptr @g {
          invoke void @g() to label %2 unwind label %pad
        2:
          %3 = add i32 %0, %named
          ret i32 %3
        pad:
          %4 = landingpad { ptr, i32 } catch ptr null
          resume { ptr, i32 } %4
        }"#;
    let theirs = llvm_ir::Module::from_ir_str(text).unwrap();
    let ours = Imported::new(&theirs).unwrap();
    let func = ours.find_function("a b").unwrap();
    let body = ours.function(func).body().unwrap();
    let second = &theirs.functions[0].basic_blocks[1];

    assert_eq!(ours.find_block(func, &second.name), body.blocks().nth(1));
    let sum = ours.find_value(func, second.instrs[0].try_get_result().unwrap());
    assert_eq!(sum, body.insts().nth(1).map(Value::Inst));
    assert_eq!(ours.find_value(func, &0.into()), Some(Value::Arg(0)));
    assert_eq!(ours.find_value(func, &"named".into()), Some(Value::Arg(1)));
    assert_eq!(ours.find_value(func, &"pad".into()), None);
}

#[test]
fn lost_constants_are_unknown_and_distinct() {
    let module = import(
        "@table = global [4 x i32] zeroinitializer
         define i64 @narrow() { ret i64 -1 }
         define i128 @one() { ret i128 1 }
         define i128 @truncates_to_one() { ret i128 18446744073709551617 }
         define fp128 @quad() { ret fp128 0xL00000000000000003FFF000000000000 }
         define ptr @element() { ret ptr getelementptr (i32, ptr @table, i64 2) }",
    );
    assert_eq!(module.signed_integer(returned(&module, "narrow")), Some(-1));
    let (one, other) = (returned(&module, "one"), returned(&module, "truncates_to_one"));
    assert_ne!(one, other);
    let is_unknown = |constant| matches!(module.constant(constant).kind, ConstKind::Literal(_));
    let parts = |name| module.constant(returned(&module, name)).kind.parts();
    assert!(is_unknown(one) && is_unknown(other));
    assert!(is_unknown(parts("quad")[0]) && is_unknown(parts("element")[1]));
    assert_eq!(module.addressed_global(parts("element")[0]), module.find_global("table"));
    assert_eq!(module.globals().count(), 6);
}

#[test]
fn linking_is_the_worst_until_vouched_for() {
    let worst_cases = |module: &Imported| {
        let GlobalKind::Variable(v) = &module.global(module.find_global("v").unwrap()).kind else {
            panic!("@v is no variable");
        };
        let interposable = module.exactness(module.find_global("f").unwrap()) == Exactness::Unknown;
        [v.externally_initialized, interposable]
    };
    let module = import("@v = internal constant i8 1 define void @f() { ret void }");
    assert_eq!(worst_cases(&module), [true; 2]);
    assert_eq!(worst_cases(&module.assume_ordinary_linking()), [false; 2]);
}

#[test]
fn inline_assembly_may_name_anything() {
    let is_visible = |statement: &str| {
        let module = import(&format!("define internal void @f() {{ {statement} ret void }}"));
        module.is_visible_outside(module.find_global("f").unwrap())
    };
    assert!(!is_visible(""));
    assert!(is_visible(r#"call void asm "nop", ""()"#));
}

#[test]
fn a_function_that_cannot_be_told_is_opaque() {
    let module = import(
        "define internal void @callee() { ret void }
         define void @wide(i128 %x) {
           switch i128 %x, label %a [ i128 18446744073709551616, label %a ]
         a:
           call void @callee()
           ret void
         }",
    );
    assert!(module.function(module.find_function("wide").unwrap()).is_opaque());
    assert!(module.is_visible_outside(module.find_global("callee").unwrap()));
}

#[test]
fn restrictions_survive() {
    let module = import(
        "%pair = type { i32, i32 }
         @0 = addrspace(1) global %pair { i32 1, i32 2 }
         declare i32 @_setjmp(ptr) returns_twice
         define void @1(ptr byval(%pair) %p) { ret void }
         define %pair @f(ptr %p) noinline optnone {
           call fastcc void @1(ptr byval(%pair) %p)
           %old = atomicrmw volatile umax ptr addrspace(1) @0, i32 1 acquire
           %both = cmpxchg weak ptr %p, i32 0, i32 1 syncscope(\"singlethread\") release monotonic
           %pair = insertvalue %pair { i32 1, i32 2 }, i32 %old, 0
           ret %pair %pair
         }",
    );
    let function = |name| module.function(module.find_function(name).unwrap());
    assert!(module.attrs(function("_setjmp").attrs).flags().contains(AttrFlags::RETURNS_TWICE));
    assert!(module.attrs(function("f").attrs).flags().contains(AttrFlags::OPT_NONE));
    let body = function("f").body().unwrap();
    let insts: Vec<_> = body.insts().collect();
    let call = body.call(insts[0]).unwrap();
    assert_eq!(module.callee(&call), None, "the conventions differ");
    assert!(module.argument_flags(&call, 0).contains(AttrFlags::BY_VAL));
    assert_eq!(body.inst(insts[2]).opcode, Opcode::CmpXchg);
}

#[test]
fn it_cannot_be_written_back() {
    let mut out = Vec::new();
    let module = import("define void @f() { ret void }");
    assert!(module.write(&mut out, Printing::Lossless).is_err());
    assert!(out.is_empty());
}
