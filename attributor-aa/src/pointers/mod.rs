//! Where pointers come from, what is done with them, and so which memory can be followed.

mod arguments;
mod cells;
mod globals;
mod origins;
mod uses;

use attributor_core::{CallSimplifier, Program};
use attributor_ir::Func;
use rayon::prelude::*;

pub(crate) use arguments::PointerUse;
pub(crate) use cells::{Cell, Cells, block_length};
pub(crate) use globals::{Globals, read_constant};
pub(crate) use origins::{ConstantOrigins, Object, Origin, Origins, Sources, gep_offset};
pub(crate) use uses::{MemoryIntrinsic, Use, UseKind};

use crate::Trust;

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
    pub(crate) fn new(
        program: &Program<'_>,
        simplifier: &dyn CallSimplifier,
        trust: Trust,
    ) -> Self {
        let constants = ConstantOrigins::new(program.module());
        let mut functions = map_functions(program, |func| {
            let origins = Origins::new(program, &constants, func);
            let uses = uses::collect(program, simplifier, trust, &constants, &origins, func);
            FunctionPointers { origins, uses }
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

    pub(crate) fn origin(&self, func: Func, value: attributor_ir::Value) -> Origin {
        self.of(func).origins.of(&self.constants, value)
    }
}

/// A table by function index, computed on all threads. Functions without a body get the default.
pub(crate) fn map_functions<T: Default + Send>(
    program: &Program<'_>,
    compute: impl Fn(Func) -> T + Sync,
) -> Vec<T> {
    let mut defined = vec![None; program.module().function_count()];
    for (func, _) in program.module().bodies() {
        defined[func.index()] = Some(func);
    }
    defined.par_iter().map(|func| func.map(&compute).unwrap_or_default()).collect()
}
