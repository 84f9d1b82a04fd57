//! Where pointers come from, what is done with them, and so which memory can be followed.
//!
//! `origins` traces each pointer to the objects that it may be based on. `uses` classifies what each
//! instruction does with it, and `arguments` adds what callees do. That is the escape analysis, from
//! which `find_cells` and `globals` choose the memory that the value graph treats as mem2reg would.

mod arguments;
mod cells;
mod constants;
mod find_cells;
mod globals;
mod initializers;
mod origin;
mod origins;
mod spill_slots;
mod uses;

use attributor_core::Program;
use attributor_core::internals::Transfers;
use attributor_ir::{Func, Inst, Value};
use cranelift_entity::PrimaryMap;

pub(crate) use cells::{Cell, Cells, block_length};
pub(crate) use constants::{ConstantOrigins, constants_in_header};
pub(crate) use globals::Globals;
pub(crate) use initializers::read_constant;
pub(crate) use origin::{Object, Origin, Sources, gep_offset};
pub(crate) use origins::Origins;
pub(crate) use uses::{Use, UseKind};

use self::arguments::ParameterUses;
use self::uses::Classifier;
use crate::per_function::map_functions;
use crate::semantics::{PointerUse, Trust};
use crate::summary::Summary;

/// The pointers of one function.
#[derive(Default)]
pub(crate) struct FunctionPointers {
    pub(crate) origins: Origins,
    /// The uses of pointers into arguments, allocas and globals, by instruction, dead ones included.
    pub(crate) uses: Vec<Use>,
}

impl FunctionPointers {
    pub(crate) fn uses_at(&self, inst: Inst) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|found| found.inst < inst)..];
        &rest[..rest.iter().take_while(|found| found.inst == inst).count()]
    }
}

/// The pointers of a module.
pub(crate) struct Pointers {
    pub(crate) constants: ConstantOrigins,
    /// The effect of each use already counts what its callee does.
    functions: PrimaryMap<Func, FunctionPointers>,
    parameters: ParameterUses,
}

impl Pointers {
    pub(crate) fn new(program: &Program<'_>, transfers: &dyn Transfers, trust: Trust) -> Self {
        let constants = ConstantOrigins::new(program.module());
        let classified = map_functions(program, |scratch: &mut Vec<Use>, func| {
            let origins = Origins::new(program, &constants, func);
            let classifier = Classifier {
                program,
                transfers,
                trust,
                constants: &constants,
                origins: &origins,
                func,
            };
            scratch.clear();
            classifier.collect(scratch);
            (
                FunctionPointers { origins, uses: scratch.clone() },
                Some(arguments::summarise(scratch)),
            )
        });
        let (mut functions, summaries): (Vec<FunctionPointers>, Vec<Option<Summary>>) =
            classified.into_iter().unzip();
        let parameters = ParameterUses::solve(program, &summaries);
        for found in functions.iter_mut().flat_map(|function| &mut function.uses) {
            if let UseKind::Argument { receiver: Some((callee, index)), .. } = found.kind {
                found.effect &= parameters.get(callee, index);
            }
        }
        Self { constants, functions: functions.into(), parameters }
    }

    pub(crate) fn of(&self, func: Func) -> &FunctionPointers {
        &self.functions[func]
    }

    /// What the body of `func` may do with its parameter `index`.
    pub(crate) fn parameter_use(&self, func: Func, index: u32) -> PointerUse {
        self.parameters.get(func, index)
    }

    #[inline]
    pub(crate) fn origin(&self, func: Func, value: Value) -> Origin {
        self.of(func).origins.of(&self.constants, value)
    }
}
