//! Prints instructions. The flags that `llvm-ir` drops, such as `nneg`, are all promises.

use llvm_ir::function::{CallingConvention, FunctionAttribute, ParameterAttribute};
use llvm_ir::instruction::{Atomicity, MemoryOrdering, RMWBinOp, SynchronizationScope};
use llvm_ir::{Constant, Instruction, Name, Operand, Terminator, Type};

use super::attributes::{convention, function_attributes};
use super::global::alignment;
use super::{Printer, UNFAMILIAR, list, local, word_if};

/// What `call` and `invoke` have in common.
struct CallParts<'c> {
    /// `None` for inline assembly.
    callee: Option<&'c Operand>,
    signature: &'c Type,
    arguments: &'c [(Operand, Vec<ParameterAttribute>)],
    result_attributes: &'c [ParameterAttribute],
    attributes: &'c [FunctionAttribute],
    convention: CallingConvention,
}

macro_rules! call_parts {
    ($call:expr) => {
        CallParts {
            callee: $call.function.as_ref().right(),
            signature: &$call.function_ty,
            arguments: &$call.arguments,
            result_attributes: &$call.return_attributes,
            attributes: &$call.function_attributes,
            convention: $call.calling_convention,
        }
    };
}

impl Printer<'_> {
    pub(super) fn instruction(&mut self, instruction: &Instruction) -> String {
        let text = self.operation(instruction);
        match instruction.try_get_result() {
            Some(name) => format!("{} = {text}", local(name)),
            None => text,
        }
    }

    fn operation(&mut self, instruction: &Instruction) -> String {
        use Instruction as I;
        let wrapping = |name: &str, nuw, nsw| {
            format!("{name} {} {}", word_if(nuw, "nuw"), word_if(nsw, "nsw"))
        };
        let exact = |name: &str, exact| format!("{name} {}", word_if(exact, "exact"));
        match instruction {
            I::Add(i) => self.binary(&wrapping("add", i.nuw, i.nsw), &i.operand0, &i.operand1),
            I::Sub(i) => self.binary(&wrapping("sub", i.nuw, i.nsw), &i.operand0, &i.operand1),
            I::Mul(i) => self.binary(&wrapping("mul", i.nuw, i.nsw), &i.operand0, &i.operand1),
            I::Shl(i) => self.binary(&wrapping("shl", i.nuw, i.nsw), &i.operand0, &i.operand1),
            I::UDiv(i) => self.binary(&exact("udiv", i.exact), &i.operand0, &i.operand1),
            I::SDiv(i) => self.binary(&exact("sdiv", i.exact), &i.operand0, &i.operand1),
            I::LShr(i) => self.binary(&exact("lshr", i.exact), &i.operand0, &i.operand1),
            I::AShr(i) => self.binary(&exact("ashr", i.exact), &i.operand0, &i.operand1),
            I::URem(i) => self.binary("urem", &i.operand0, &i.operand1),
            I::SRem(i) => self.binary("srem", &i.operand0, &i.operand1),
            I::And(i) => self.binary("and", &i.operand0, &i.operand1),
            I::Or(i) => self.binary("or", &i.operand0, &i.operand1),
            I::Xor(i) => self.binary("xor", &i.operand0, &i.operand1),
            I::FAdd(i) => self.binary("fadd", &i.operand0, &i.operand1),
            I::FSub(i) => self.binary("fsub", &i.operand0, &i.operand1),
            I::FMul(i) => self.binary("fmul", &i.operand0, &i.operand1),
            I::FDiv(i) => self.binary("fdiv", &i.operand0, &i.operand1),
            I::FRem(i) => self.binary("frem", &i.operand0, &i.operand1),
            I::ICmp(i) => self.binary(&format!("icmp {}", i.predicate), &i.operand0, &i.operand1),
            I::FCmp(i) => self.binary(&format!("fcmp {}", i.predicate), &i.operand0, &i.operand1),
            I::Trunc(i) => self.cast("trunc", &i.operand, &i.to_type),
            I::ZExt(i) => self.cast("zext", &i.operand, &i.to_type),
            I::SExt(i) => self.cast("sext", &i.operand, &i.to_type),
            I::FPTrunc(i) => self.cast("fptrunc", &i.operand, &i.to_type),
            I::FPExt(i) => self.cast("fpext", &i.operand, &i.to_type),
            I::FPToUI(i) => self.cast("fptoui", &i.operand, &i.to_type),
            I::FPToSI(i) => self.cast("fptosi", &i.operand, &i.to_type),
            I::UIToFP(i) => self.cast("uitofp", &i.operand, &i.to_type),
            I::SIToFP(i) => self.cast("sitofp", &i.operand, &i.to_type),
            I::PtrToInt(i) => self.cast("ptrtoint", &i.operand, &i.to_type),
            I::IntToPtr(i) => self.cast("inttoptr", &i.operand, &i.to_type),
            I::BitCast(i) => self.cast("bitcast", &i.operand, &i.to_type),
            I::AddrSpaceCast(i) => self.cast("addrspacecast", &i.operand, &i.to_type),
            I::FNeg(i) => self.plain("fneg", [&i.operand]),
            I::Freeze(i) => self.plain("freeze", [&i.operand]),
            I::Select(i) => self.plain("select", [&i.condition, &i.true_value, &i.false_value]),
            I::ExtractElement(i) => self.plain("extractelement", [&i.vector, &i.index]),
            I::InsertElement(i) => self.plain("insertelement", [&i.vector, &i.element, &i.index]),
            I::ShuffleVector(i) => {
                let mask = Operand::ConstantOperand(i.mask.clone());
                self.plain("shufflevector", [&i.operand0, &i.operand1, &mask])
            }
            I::ExtractValue(i) => self.plain("extractvalue", [&i.aggregate]) + &indices(&i.indices),
            I::InsertValue(i) => {
                self.plain("insertvalue", [&i.aggregate, &i.element]) + &indices(&i.indices)
            }
            I::Alloca(i) => {
                let (ty, count) = (self.ty(&i.allocated_type), self.operand(&i.num_elements));
                let count = match count.to_string() {
                    one if one == "i32 1" => String::new(),
                    count => format!(", {count}"),
                };
                let space = self.source.data_layout.alloca_address_space;
                format!("alloca {ty}{count}{}, addrspace({space})", alignment(i.alignment))
            }
            I::Load(i) => {
                let (before, after) = access(i.volatile, i.atomicity.as_ref());
                let opcode = format!("load {before} {},", self.ty(&i.loaded_ty));
                self.plain(&opcode, [&i.address]) + &after + &alignment(i.alignment)
            }
            I::Store(i) => {
                let (before, after) = access(i.volatile, i.atomicity.as_ref());
                let text = self.plain(&format!("store {before}"), [&i.value, &i.address]);
                text + &after + &alignment(i.alignment)
            }
            I::Fence(i) => format!("fence{}", atomicity(&i.atomicity)),
            I::CmpXchg(i) => {
                let (weak, volatile) = (word_if(i.weak, "weak"), word_if(i.volatile, "volatile"));
                let operands = [&i.address, &i.expected, &i.replacement];
                let text = self.plain(&format!("cmpxchg {weak} {volatile}"), operands);
                let failure = ordering(i.failure_memory_ordering);
                format!("{text}{} {failure}, align 1", atomicity(&i.atomicity))
            }
            I::AtomicRMW(i) => {
                let volatile = word_if(i.volatile, "volatile");
                let opcode = format!("atomicrmw {volatile} {}", atomic_operation(i.operation));
                let text = self.plain(&opcode, [&i.address, &i.value]);
                format!("{text}{}, align 1", atomicity(&i.atomicity))
            }
            I::GetElementPtr(i) => {
                let (flag, ty) =
                    (word_if(i.in_bounds, "inbounds"), self.ty(&i.source_element_type));
                let operands = [&i.address].into_iter().chain(&i.indices);
                self.plain(&format!("getelementptr {flag} {ty},"), operands)
            }
            I::Phi(i) => {
                let entries = i.incoming_values.iter().map(|(value, block)| {
                    format!("[{}, {}]", self.operand(value).value, local(block))
                });
                let entries = list(entries);
                format!("phi {} {entries}", self.ty(&i.to_type))
            }
            I::Call(i) => format!("call {}", self.call(call_parts!(i))),
            I::VAArg(i) => {
                format!("{}, {}", self.plain("va_arg", [&i.arg_list]), self.ty(&i.cur_type))
            }
            I::LandingPad(i) => {
                let clauses = i.clauses.iter().map(|_| format!(" catch {}", self.lost_pointer()));
                let clauses: String = clauses.collect();
                let cleanup = word_if(i.cleanup, "cleanup");
                format!("landingpad {} {cleanup}{clauses}", self.ty(&i.result_type))
            }
            I::CatchPad(i) => self.pad("catchpad", &i.catch_switch, &i.args),
            I::CleanupPad(i) if i.args.is_empty() => self.pad("cleanuppad", &i.parent_pad, &[]),
            // `llvm-ir` gives the first argument in place of the parent.
            I::CleanupPad(i) => self.plain(UNFAMILIAR, &i.args),
        }
    }

    pub(super) fn terminator(&mut self, terminator: &Terminator) -> String {
        use Terminator as T;
        let unwind = |block: &Option<Name>| block.as_ref().map_or("to caller".to_owned(), label);
        match terminator {
            T::Ret(t) if t.return_operand.is_none() => "ret void".to_owned(),
            T::Ret(t) => self.plain("ret", &t.return_operand),
            T::Br(t) => format!("br {}", label(&t.dest)),
            T::CondBr(t) => {
                let condition = self.operand(&t.condition);
                format!("br {condition}, {}, {}", label(&t.true_dest), label(&t.false_dest))
            }
            T::Switch(t) => {
                let cases = t.dests.iter().map(|(value, block)| match **value {
                    Constant::Int { bits: ..=64, .. } => {
                        format!(" {}, {}", self.constant(value), label(block))
                    }
                    _ => format!(" {UNFAMILIAR}"),
                });
                let cases: String = cases.collect();
                format!(
                    "switch {}, {} [{cases} ]",
                    self.operand(&t.operand),
                    label(&t.default_dest)
                )
            }
            T::IndirectBr(t) => {
                let targets = list(t.possible_dests.iter().map(label));
                format!("indirectbr {}, [{targets}]", self.operand(&t.operand))
            }
            T::Invoke(t) => {
                // `llvm-ir` gives a name even to the result of an invoke that has none.
                let is_void = matches!(&*t.function_ty, Type::FuncType { result_type, .. }
                    if **result_type == Type::VoidType);
                let result = if is_void { String::new() } else { local(&t.result) + " = " };
                let (normal, exception) = (label(&t.return_label), label(&t.exception_label));
                let call = self.call(call_parts!(t));
                format!("{result}invoke {call} to {normal} unwind {exception}")
            }
            T::Resume(t) => self.plain("resume", [&t.operand]),
            T::Unreachable(_) => "unreachable".to_owned(),
            T::CleanupRet(t) => {
                let pad = self.operand(&t.cleanup_pad).value;
                format!("cleanupret from {pad} unwind {}", unwind(&t.unwind_dest))
            }
            T::CatchRet(t) => {
                let pad = self.operand(&t.catch_pad).value;
                format!("catchret from {pad} to {}", label(&t.successor))
            }
            T::CatchSwitch(t) => format!(
                "{} = catchswitch within {} [{}] unwind {}",
                local(&t.result),
                self.operand(&t.parent_pad).value,
                list(t.catch_handlers.iter().map(label)),
                unwind(&t.default_unwind_dest),
            ),
            T::CallBr(_) => {
                self.may_name_any_global = true;
                UNFAMILIAR.to_owned()
            }
        }
    }

    fn plain<'o>(
        &mut self,
        opcode: &str,
        operands: impl IntoIterator<Item = &'o Operand>,
    ) -> String {
        let operands = operands.into_iter().map(|operand| self.operand(operand).to_string());
        format!("{opcode} {}", list(operands))
    }

    fn binary(&mut self, opcode: &str, left: &Operand, right: &Operand) -> String {
        format!("{opcode} {}, {}", self.operand(left), self.operand(right).value)
    }

    fn cast(&mut self, opcode: &str, operand: &Operand, to: &Type) -> String {
        format!("{opcode} {} to {}", self.operand(operand), self.ty(to))
    }

    fn pad(&mut self, opcode: &str, parent: &Operand, arguments: &[Operand]) -> String {
        format!("{opcode} within {} [{}]", self.operand(parent).value, self.plain("", arguments))
    }

    fn call(&mut self, call: CallParts<'_>) -> String {
        self.may_name_any_global |= call.callee.is_none();
        let callee = match call.callee {
            Some(callee) => self.operand(callee).value,
            None => r#"asm sideeffect unwind "", "~{memory}""#.to_owned(),
        };
        let arguments = call.arguments.iter().map(|(argument, attributes)| {
            let argument = self.operand(argument);
            format!("{} {} {}", argument.ty, self.parameter_attributes(attributes), argument.value)
        });
        let arguments = list(arguments);
        format!(
            "{} {} {} {callee}({arguments}) {}",
            convention(call.convention),
            self.parameter_attributes(call.result_attributes),
            self.ty(call.signature),
            function_attributes(call.attributes),
        )
    }
}

fn label(block: &Name) -> String {
    format!("label {}", local(block))
}

fn indices(indices: &[u32]) -> String {
    indices.iter().map(|index| format!(", {index}")).collect()
}

/// The words before and after the operands of a load or store.
fn access(volatile: bool, atomic: Option<&Atomicity>) -> (String, String) {
    let before = [word_if(atomic.is_some(), "atomic"), word_if(volatile, "volatile")];
    (before.join(" "), atomic.map(atomicity).unwrap_or_default())
}

fn atomicity(atomicity: &Atomicity) -> String {
    let is_narrow = atomicity.synch_scope == SynchronizationScope::SingleThread;
    let scope = word_if(is_narrow, "syncscope(\"singlethread\")");
    format!(" {scope} {}", ordering(atomicity.mem_ordering))
}

fn ordering(ordering: MemoryOrdering) -> &'static str {
    match ordering {
        MemoryOrdering::Unordered => "unordered",
        MemoryOrdering::Monotonic => "monotonic",
        MemoryOrdering::Acquire => "acquire",
        MemoryOrdering::Release => "release",
        MemoryOrdering::AcquireRelease => "acq_rel",
        // `llvm-ir` reports `NotAtomic` for some atomic instructions; take the strongest.
        MemoryOrdering::SequentiallyConsistent | MemoryOrdering::NotAtomic => "seq_cst",
    }
}

fn atomic_operation(operation: RMWBinOp) -> String {
    match operation {
        RMWBinOp::UIncWrap => "uinc_wrap".to_owned(),
        RMWBinOp::UDecWrap => "udec_wrap".to_owned(),
        _ => format!("{operation:?}").to_lowercase(),
    }
}
