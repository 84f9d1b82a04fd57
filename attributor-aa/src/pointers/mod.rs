//! Where pointers come from, what is done with them, and so which memory can be followed.

mod arguments;
mod cells;
mod globals;
mod origins;
mod uses;

use attributor_core::Program;
use attributor_core::internals::Transfers;
use attributor_ir::Func;

pub(crate) use arguments::PointerUse;
pub(crate) use cells::{Cell, Cells, block_length};
pub(crate) use globals::{Globals, read_constant};
pub(crate) use origins::{ConstantOrigins, Object, Origin, Origins, Sources, gep_offset};
pub(crate) use uses::{Use, UseKind};

use crate::Trust;
use crate::per_function::map_functions;

/// The pointers of one function.
#[derive(Default)]
pub(crate) struct FunctionPointers {
    pub(crate) origins: Origins,
    /// The uses of pointers into arguments, allocas and globals, by instruction.
    pub(crate) uses: Vec<Use>,
}

impl FunctionPointers {
    pub(crate) fn uses_at(&self, inst: attributor_ir::Inst) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|found| found.inst < inst)..];
        &rest[..rest.iter().take_while(|found| found.inst == inst).count()]
    }
}

/// The pointers of a module.
pub(crate) struct Pointers {
    pub(crate) constants: ConstantOrigins,
    /// By function index. The effect of every use is final.
    functions: Vec<FunctionPointers>,
    /// By function index: what the body does with each parameter.
    parameters: Vec<arguments::ParameterUses>,
}

impl Pointers {
    pub(crate) fn new(program: &Program<'_>, transfers: &dyn Transfers, trust: Trust) -> Self {
        let constants = ConstantOrigins::new(program.module());
        let mut functions = map_functions(program, |uses: &mut Vec<Use>, func| {
            let origins = Origins::new(program, &constants, func);
            uses.clear();
            uses::collect(program, transfers, trust, &constants, &origins, func, uses);
            FunctionPointers { origins, uses: uses.clone() }
        });
        let parameters = arguments::solve(program, &mut functions);
        Self { constants, functions, parameters }
    }

    pub(crate) fn of(&self, func: Func) -> &FunctionPointers {
        &self.functions[func.index()]
    }

    /// What the body of `func` may do with its parameter `index`.
    pub(crate) fn parameter_use(&self, func: Func, index: usize) -> PointerUse {
        self.parameters[func.index()].get(index)
    }

    #[inline]
    pub(crate) fn origin(&self, func: Func, value: attributor_ir::Value) -> Origin {
        self.of(func).origins.of(&self.constants, value)
    }
}
