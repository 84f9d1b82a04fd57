//! Checks this crate's reader against LLVM 19's, as seen through `llvm-ir`.
//!
//! `cargo run -p attributor-ir --features llvm-ir --example cross_check FILE.ll...`
//!
//! Each side lists every function as lines of text, without using the other. The module that
//! [`Imported`] makes must give the same lines too.

use std::collections::HashMap;
use std::error::Error;
use std::{env, fs};

use attributor_ir::{ConstKind, Func, Imported, Module, Name, Opcode, Value};
use llvm_ir::{Constant, Instruction, Operand, Terminator};

fn main() -> Result<(), Box<dyn Error>> {
    for path in env::args().skip(1) {
        let theirs = llvm_ir::Module::from_ir_path(&path)?;
        let ours = Module::parse(fs::read(&path)?)?;
        let lines = compare(&theirs, &ours).map_err(|why| format!("{path}: {why}"))?;
        let imported = Imported::new(&theirs)?;
        compare(&theirs, &imported).map_err(|why| format!("{path}, imported: {why}"))?;
        println!("{path}: {} functions and {lines} lines agree", theirs.functions.len());
    }
    Ok(())
}

fn compare(theirs: &llvm_ir::Module, ours: &Module) -> Result<usize, String> {
    let names = |declared: bool| {
        let functions = ours.functions().filter(|&f| ours.function(f).is_declaration() == declared);
        functions.map(|func| ours.function_name(func).into_owned()).collect::<Vec<_>>()
    };
    if !theirs.functions.iter().map(|function| &function.name).eq(&names(false))
        || !theirs.func_declarations.iter().map(|function| &function.name).eq(&names(true))
    {
        return Err("the functions differ".to_owned());
    }
    let mut lines = 0;
    for function in &theirs.functions {
        let name = &function.name;
        let found = ours.find_function(name).and_then(|func| our_lines(ours, func));
        let found = found.ok_or_else(|| format!("@{name} is opaque"))?;
        let expected = their_lines(function);
        if found != expected {
            let difference = expected.iter().zip(&found).find(|(theirs, ours)| theirs != ours);
            return Err(format!("@{name} differs (LLVM, ours): {difference:?}"));
        }
        lines += found.len();
    }
    Ok(lines)
}

/// A line for each block and instruction. Values and blocks go by their position, since `llvm-ir`
/// numbers unnamed ones in its own way.
fn our_lines(module: &Module, func: Func) -> Option<Vec<String>> {
    let body = module.function(func).body()?;
    let is_listed = |&inst: &_| !matches!(body.inst(inst).opcode, Opcode::DebugRecord(_));
    let positions: HashMap<_, _> = body.insts().filter(is_listed).zip(0..).collect();
    let text = |name| match name {
        Some(name @ Name::Text(_)) => module.display_name(name).into_owned(),
        _ => String::new(),
    };
    let operand = |value: &Value| match *value {
        Value::Inst(inst) => format!("inst{}", positions[&inst]),
        Value::Arg(index) => format!("arg{index}"),
        Value::Const(constant) => {
            let width = module.integer_width(module.constant(constant).ty).unwrap_or(0);
            match &module.constant(constant).kind {
                ConstKind::Int(value) if width <= 64 => format!("i{width} {value}"),
                ConstKind::Global(global) => {
                    format!("@{}", text(Some(module.global(*global).name)))
                }
                ConstKind::Null | ConstKind::Zero => "zero".to_owned(),
                ConstKind::Undef => "undef".to_owned(),
                ConstKind::Poison => "poison".to_owned(),
                _ => "other".to_owned(),
            }
        }
        _ => "other".to_owned(),
    };

    let mut lines = vec![format!("{} parameters", module.function(func).parameters.len())];
    for block in body.blocks() {
        lines.push(text(body.block_name(block)) + ":");
        for inst in body.block_insts(block).filter(is_listed) {
            let data = body.inst(inst);
            let mut operands: Vec<_> = body.operands(inst).iter().map(operand).collect();
            let mut opcode = data.opcode.keyword().to_owned();
            match data.opcode {
                Opcode::ICmp(predicate) => opcode += predicate.keyword(),
                Opcode::FCmp(predicate) => opcode += predicate.keyword(),
                Opcode::AtomicRmw(operation) => opcode += &operation.keyword().replace('_', ""),
                Opcode::Alloca if operands.is_empty() => operands.push("i32 1".to_owned()),
                // `llvm-ir` keeps only the number of clauses, and no bundles.
                Opcode::LandingPad => operands.fill("other".to_owned()),
                _ => {}
            }
            if let Some(call) = body.call(inst) {
                operands.drain(call.arguments.len()..operands.len() - 1);
            }
            let targets: Vec<_> = body.targets(inst).iter().map(|block| block.index()).collect();
            lines.push(format!("{} = {opcode} {operands:?} {targets:?}", text(data.name)));
        }
    }
    Some(lines)
}

/// An instruction of `llvm-ir`, with its operands in the order that [`Opcode`] documents.
struct Parts<'f> {
    opcode: String,
    operands: Vec<Operand>,
    targets: Vec<&'f llvm_ir::Name>,
}

fn their_lines(function: &llvm_ir::Function) -> Vec<String> {
    let blocks: HashMap<_, _> = function.basic_blocks.iter().map(|b| &b.name).zip(0..).collect();
    let results = function.basic_blocks.iter().flat_map(|block| {
        block.instrs.iter().map(Instruction::try_get_result).chain([block.term.try_get_result()])
    });
    let results = results.zip(0..).filter_map(|(name, at)| Some((name?, format!("inst{at}"))));
    let arguments =
        function.parameters.iter().zip(0..).map(|(p, at)| (&p.name, format!("arg{at}")));
    let values: HashMap<_, _> = results.chain(arguments).collect();

    let text = |name: Option<&llvm_ir::Name>| match name {
        Some(llvm_ir::Name::Name(text)) => text.to_string(),
        _ => String::new(),
    };
    let operand = |operand: &Operand| match operand {
        Operand::LocalOperand { name, .. } => values[name].clone(),
        _ => match operand.as_constant() {
            Some(Constant::Int { bits: bits @ ..=64, value }) => format!("i{bits} {value}"),
            Some(Constant::GlobalReference { name, .. }) => format!("@{}", text(Some(name))),
            Some(Constant::Null(_) | Constant::AggregateZero(_)) => "zero".to_owned(),
            Some(Constant::Undef(_)) => "undef".to_owned(),
            Some(Constant::Poison(_)) => "poison".to_owned(),
            _ => "other".to_owned(),
        },
    };
    let line = |result, Parts { opcode, operands, targets }| {
        let operands: Vec<_> = operands.iter().map(operand).collect();
        let targets: Vec<usize> = targets.iter().map(|name| blocks[name]).collect();
        format!("{} = {opcode} {operands:?} {targets:?}", text(result))
    };

    let mut lines = vec![format!("{} parameters", function.parameters.len())];
    for block in &function.basic_blocks {
        lines.push(text(Some(&block.name)) + ":");
        lines.extend(block.instrs.iter().map(|i| line(i.try_get_result(), instruction(i))));
        lines.push(line(block.term.try_get_result(), terminator(&block.term)));
    }
    lines
}

/// The name of an enum's variant, in lower case.
fn variant(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").split('(').next().unwrap_or_default().to_lowercase()
}

fn call<A>(arguments: &[(Operand, A)], callee: Option<&Operand>) -> Vec<Operand> {
    let callee = callee.cloned().unwrap_or(Operand::MetadataOperand);
    arguments.iter().map(|(argument, _)| argument.clone()).chain([callee]).collect()
}

fn instruction(instruction: &Instruction) -> Parts<'_> {
    use Instruction as I;
    use llvm_ir::instruction::groups::{BinaryOp, UnaryOp};
    use llvm_ir::instruction::{BinaryOp as _, UnaryOp as _};

    let with = |first: &[&Operand], rest: &[Operand]| -> Vec<Operand> {
        first.iter().copied().chain(rest).cloned().collect()
    };
    let numbers = |indices: &[u32]| -> Vec<Operand> {
        let int = |&index: &u32| Constant::Int { bits: 32, value: index.into() };
        indices
            .iter()
            .map(int)
            .map(llvm_ir::ConstantRef::new)
            .map(Operand::ConstantOperand)
            .collect()
    };
    let operands = match instruction {
        I::ICmp(i) => with(&[&i.operand0, &i.operand1], &[]),
        I::FCmp(i) => with(&[&i.operand0, &i.operand1], &[]),
        I::Select(i) => with(&[&i.condition, &i.true_value, &i.false_value], &[]),
        I::ExtractElement(i) => with(&[&i.vector, &i.index], &[]),
        I::InsertElement(i) => with(&[&i.vector, &i.element, &i.index], &[]),
        I::ShuffleVector(i) => {
            with(&[&i.operand0, &i.operand1], &[Operand::ConstantOperand(i.mask.clone())])
        }
        I::ExtractValue(i) => with(&[&i.aggregate], &numbers(&i.indices)),
        I::InsertValue(i) => with(&[&i.aggregate, &i.element], &numbers(&i.indices)),
        I::Alloca(i) => with(&[&i.num_elements], &[]),
        I::Load(i) => with(&[&i.address], &[]),
        I::Store(i) => with(&[&i.value, &i.address], &[]),
        I::CmpXchg(i) => with(&[&i.address, &i.expected, &i.replacement], &[]),
        I::AtomicRMW(i) => with(&[&i.address, &i.value], &[]),
        I::GetElementPtr(i) => with(&[&i.address], &i.indices),
        I::Phi(i) => i.incoming_values.iter().map(|(value, _)| value.clone()).collect(),
        I::Call(i) => call(&i.arguments, i.function.as_ref().right()),
        I::VAArg(i) => with(&[&i.arg_list], &[]),
        I::LandingPad(i) => vec![Operand::MetadataOperand; i.clauses.len()],
        I::CatchPad(i) => with(&[&i.catch_switch], &i.args),
        I::CleanupPad(i) => with(&[&i.parent_pad], &i.args),
        I::Freeze(i) => with(&[&i.operand], &[]),
        other => match (BinaryOp::try_from(other.clone()), UnaryOp::try_from(other.clone())) {
            (Ok(binary), _) => with(&[binary.get_operand0(), binary.get_operand1()], &[]),
            (_, Ok(unary)) => with(&[unary.get_operand()], &[]),
            _ => Vec::new(),
        },
    };
    let opcode = match instruction {
        I::ICmp(i) => format!("icmp{}", variant(&i.predicate)),
        I::FCmp(i) => format!("fcmp{}", variant(&i.predicate)),
        I::AtomicRMW(i) => format!("atomicrmw{}", variant(&i.operation)),
        I::VAArg(_) => "va_arg".to_owned(),
        other => variant(other),
    };
    let targets = match instruction {
        I::Phi(i) => i.incoming_values.iter().map(|(_, block)| block).collect(),
        _ => Vec::new(),
    };
    Parts { opcode, operands, targets }
}

fn terminator(terminator: &Terminator) -> Parts<'_> {
    use Terminator as T;
    let (operands, targets) = match terminator {
        T::Ret(t) => (t.return_operand.iter().cloned().collect(), vec![]),
        T::Br(t) => (vec![], vec![&t.dest]),
        T::CondBr(t) => (vec![t.condition.clone()], vec![&t.true_dest, &t.false_dest]),
        T::Switch(t) => {
            let cases = t.dests.iter().map(|(c, to)| (Operand::ConstantOperand(c.clone()), to));
            [(t.operand.clone(), &t.default_dest)].into_iter().chain(cases).unzip()
        }
        T::IndirectBr(t) => (vec![t.operand.clone()], t.possible_dests.iter().collect()),
        T::Invoke(t) => {
            let operands = call(&t.arguments, t.function.as_ref().right());
            (operands, vec![&t.return_label, &t.exception_label])
        }
        T::CallBr(t) => (call(&t.arguments, None), vec![&t.return_label]),
        T::Resume(t) => (vec![t.operand.clone()], vec![]),
        T::Unreachable(_) => (vec![], vec![]),
        T::CleanupRet(t) => (vec![t.cleanup_pad.clone()], t.unwind_dest.iter().collect()),
        T::CatchRet(t) => (vec![t.catch_pad.clone()], vec![&t.successor]),
        T::CatchSwitch(t) => {
            let targets = t.catch_handlers.iter().chain(&t.default_unwind_dest).collect();
            (vec![t.parent_pad.clone()], targets)
        }
    };
    Parts { opcode: variant(terminator).replace("condbr", "br"), operands, targets }
}
