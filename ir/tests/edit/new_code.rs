//! New types, constants, variables and functions, and the instructions that use them.

use attributor_ir::{
    BinaryOp, IntPredicate, NewConst, NewVariable, Opcode, Operand, Patch, Refusal, Type, TypeData,
};

use crate::{DEBUG_INFO, argument, assert_becomes, assert_contains, assert_untouched, int, parse};

fn takes(pointer: &str) -> String {
    format!("define void @f({pointer} %p) {{\nentry:\n  ret void\n}}\n")
}

#[test]
fn a_patch_makes_types_allocas_geps_and_aligned_accesses() {
    let opaque = "%0 = alloca { i8, [2 x i32] }, i32 3, align 16
        %1 = getelementptr inbounds { i8, [2 x i32] }, ptr %0, i32 2, i32 1, i32 0
        %2 = load i32, ptr %p, align 1
        store i32 %2, ptr %1, align 4";
    let typed =
        "%1 = getelementptr inbounds { i8, [2 x i32] }, { i8, [2 x i32] }* %0, i32 2, i32 1, i32 0
        %2 = bitcast i8* %p to i32*
        %3 = load i32, i32* %2, align 1
        store i32 %3, i32* %1, align 4";
    for (pointer, expected) in [("ptr", opaque), ("i8*", typed)] {
        let edit = |patch: &mut Patch, _: &crate::Names<'_>| {
            let pair = patch.ty(TypeData::Array { length: 2, element: Type::I32 });
            let record =
                patch.ty(TypeData::Struct { fields: [Type::I8, pair].into(), packed: false });
            let mut code = patch.at_entry();
            let slot = code.alloca(record, Some(int(3)), Some(16));
            let field = code.inbounds_gep(record, slot, &[int(2), int(1), int(0)]);
            let source = code.pointer_cast(argument(0), Type::I32);
            let value = code.aligned_load(Type::I32, source, 1);
            code.aligned_store(value, field, 4);
        };
        assert_becomes(&takes(pointer), edit, expected);
    }
}

#[test]
fn a_stack_slot_is_in_the_address_space_of_the_stack() {
    assert_becomes(
        &format!("target datalayout = \"A5\"\n{}", takes("ptr")),
        |patch, _| {
            let slot = patch.stack_slot(Type::I32);
            patch.at_entry().store(int(1), slot);
        },
        "%0 = alloca i32, addrspace(5)  store i32 1, ptr addrspace(5) %0",
    );
}

#[test]
fn a_patch_makes_a_string_and_calls_a_function_that_it_declares() {
    assert_becomes(
        &takes("i8*"),
        |patch, _| {
            let text = patch.constant(NewConst::Bytes(b"%f\n\0".to_vec()));
            let mut format = NewVariable::new("f", text);
            format.is_constant = true;
            let (format, printf) =
                (patch.variable(format), patch.declare("printf", "i32 (ptr, ...)"));
            let half = patch.constant(NewConst::Double(0.5));
            let mut code = patch.at_entry();
            let format = code.pointer_cast(format.into(), Type::I8);
            code.call(printf, &[format, half.into()]);
        },
        r#"%0 = bitcast [4 x i8]* @f.1 to i8*
        %1 = call i32 (i8*, ...) @printf(i8* %0, double 0x3FE0000000000000)
        ret void }
        @f.1 = internal constant [4 x i8] c"%f\0A\00"
        declare i32 @printf(i8*, ...)"#,
    );
}

#[test]
fn variables_hold_zeros_aggregates_and_addresses() {
    let mut module = parse("target datalayout = \"e\"\n%pair = type { ptr, float }\n");
    let slots = module.parse_type("[8 x i32]").unwrap();
    let mut slots = NewVariable::new("slots", module.add_constant(NewConst::Zero(slots)).unwrap());
    slots.thread_local = true;
    slots.align = Some(64);
    module.add_variable(slots).unwrap();
    let abort = module.declare("abort", "void ()").unwrap();
    let members = [
        NewConst::Address(module.function(abort).global),
        NewConst::Float(f32::from_bits(0x7F80_0001)),
    ];
    let members = members.map(|member| module.add_constant(member).unwrap()).to_vec();
    let pair = module.parse_type("%pair").unwrap();
    assert_eq!(module.abi_alignment(pair), Some(8));
    assert_eq!(
        module.add_constant(NewConst::Aggregate(pair, members[..1].to_vec())),
        Err(Refusal::BadType)
    );
    let value = module.add_constant(NewConst::Aggregate(pair, members)).unwrap();
    assert_eq!(module.add_variable(NewVariable::new("llvm.used", value)), Err(Refusal::NameClash));
    module.add_variable(NewVariable::new("pair", value)).unwrap();
    assert_contains(
        &module,
        "%pair = type { ptr, float }
        @slots = internal thread_local global [8 x i32] zeroinitializer, align 64
        @pair = internal global %pair { ptr @abort, float 0x7FF0000020000000 }",
    );
}

#[test]
fn illegal_types_are_refused() {
    let mut module = parse("");
    for data in [
        TypeData::Integer(0),
        TypeData::Array { length: 1, element: Type::VOID },
        TypeData::Vector { length: 0, scalable: false, element: Type::I8 },
        TypeData::Struct { fields: [Type::LABEL].into(), packed: false },
        TypeData::Function { result: Type::VOID, parameters: [Type::VOID].into(), variadic: false },
    ] {
        assert_eq!(module.add_type(data), Err(Refusal::BadType));
    }
    assert_eq!(module.define("g", "void (metadata)"), Err(Refusal::BadType));
}

#[test]
fn a_function_with_a_loop_is_built_from_nothing() {
    let mut module = parse(&takes("ptr"));
    let func = module.define("count", "i32 (ptr, i32)").unwrap();
    let signature = module.parse_type("void (i32)").unwrap();
    let mut patch = Patch::new(func);
    let entry = patch.new_entry();
    let (repeat, done) = (patch.new_block(entry), patch.new_block(entry));
    patch.in_block(entry).jump(repeat);
    let index = patch.phi(repeat, Type::I32);
    let mut code = patch.in_block(repeat);
    code.call_pointer(signature, argument(0), &[index]);
    let next = code.binary(BinaryOp::Add, index, int(1));
    let goes_on = code.icmp(IntPredicate::Ult, next, argument(1));
    code.branch(goes_on, repeat, done, None);
    patch.add_incoming(index, entry, int(0));
    patch.add_incoming(index, repeat, next);
    patch.in_block(done).ret(Some(next));
    module.apply(patch);
    assert_contains(
        &module,
        "define internal i32 @count(ptr %0, i32 %1) {
          br label %3
        3: %4 = phi i32 [ 0, %2 ], [ %5, %3 ]
          call void %0(i32 %4)
          %5 = add i32 %4, 1
          %6 = icmp ult i32 %5, %1
          br i1 %6, label %3, label %7
        7: ret i32 %5
        }",
    );
}

#[test]
fn ill_typed_code_refuses_the_patch() {
    let edits: [fn(&mut Patch) -> Operand; 8] = [
        |patch| patch.at_entry().binary(BinaryOp::Add, int(1), argument(0)),
        |patch| patch.at_entry().load(Type::I32, argument(0)),
        |patch| patch.at_entry().aligned_load(Type::I8, argument(0), 3),
        |patch| patch.at_entry().gep(Type::I8, argument(0), &[int(0), int(0)]),
        |patch| patch.at_entry().alloca(Type::VOID, None, None),
        |patch| patch.at_entry().compute(Opcode::Ret, &[int(0)]),
        |patch| patch.at_entry().call_pointer(Type::I32, argument(0), &[]),
        |patch| {
            let clash = patch.declare("f", "i32 ()");
            patch.at_entry().call(clash, &[])
        },
    ];
    for edit in edits {
        assert_untouched(&takes("i8*"), |patch, _| {
            let value = edit(patch);
            patch.keep(value);
        });
    }
}

#[test]
fn a_call_that_could_be_inlined_gets_a_location() {
    assert_becomes(
        &format!("define void @f() !dbg !3 {{ ret void }}{DEBUG_INFO}"),
        |patch, names| _ = patch.at_entry().call(names.func("f"), &[]),
        "call void @f(), !dbg !DILocation(line: 0, scope: !3)",
    );
}

#[test]
fn an_alignment_is_only_raised() {
    let text = "target datalayout = \"e\"
        define void @f(ptr %p) {
          %stated = load i8, ptr %p, align 8
          %implied = load i32, ptr %p
          ret void
        }";
    assert_untouched(text, |patch, names| {
        assert_eq!(names.module.alignment(names.func("f"), names.inst("implied")), Some(4));
        patch.raise_alignment(names.inst("stated"), 4);
        patch.raise_alignment(names.inst("stated"), 24);
        patch.raise_alignment(names.inst("implied"), 2);
    });
    assert_becomes(
        text,
        |patch, names| patch.raise_alignment(names.inst("implied"), 16),
        "%implied = load i32, ptr %p, align 16",
    );
}
