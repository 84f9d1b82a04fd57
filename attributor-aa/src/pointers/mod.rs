//! Where pointers come from, what is done with them, and so which memory can be followed.
//!
//! `origins` traces each pointer to the objects that it may be based on. `uses` classifies what each
//! instruction does with it, and `arguments` adds what callees do. That is the escape analysis, from
//! which `find_cells` and `globals` choose the memory that the value graph treats as mem2reg would,
//! and `loans` finds the parameters that have a caller's object to themselves.

mod arguments;
mod cells;
mod choices;
mod constants;
mod find_cells;
mod globals;
mod initializers;
mod loans;
mod origin;
mod origins;
mod spill_slots;
mod uses;

use attributor_core::Program;
use attributor_core::internals::Transfers;
use attributor_ir::{Body, Func, Inst, Module, TypeData, Value};
use cranelift_entity::PrimaryMap;
use rayon::prelude::*;

pub(crate) use cells::{Cell, Cells, block_length};
pub(crate) use constants::{ConstantOrigins, constants_in_header};
pub(crate) use globals::Globals;
pub(crate) use initializers::read_constant;
pub(crate) use loans::Loans;
pub(crate) use origin::{Object, Origin, Sources, constant_gep_offset, gep_offset};
pub(crate) use origins::Origins;
pub(crate) use spill_slots::static_size;
pub(crate) use uses::{Use, UseKind};

use self::arguments::ParameterUses;
use self::choices::Choices;
use self::uses::Classifier;
use crate::per_function::map_functions;
use crate::semantics::{Allocator, Beliefs, PointerUse, Trust, returns_twice};
use crate::summary::Summary;

/// The pointers of one function.
#[derive(Default)]
pub(crate) struct FunctionPointers {
    pub(crate) origins: Origins,
    pub(crate) choices: Choices,
    /// The uses of pointers into named objects, by instruction, dead ones included.
    pub(crate) uses: Box<[Use]>,
    /// The allocas and heap objects that something out of sight may access, sorted.
    lost: Box<[Object]>,
    /// The allocas that are written in another way than by storing scalars at fixed offsets, sorted.
    written_in_bulk: Box<[Object]>,
    /// Whether some call returns a second time, along an edge that the CFG does not show.
    pub(crate) returns_twice: bool,
    /// Whether there is a body, and it has not been left out.
    pub(crate) is_read: bool,
}

impl FunctionPointers {
    /// What the body of `func` and the headers of its callees show.
    fn read(
        program: &Program<'_>,
        transfers: &dyn Transfers,
        beliefs: &Beliefs,
        constants: &ConstantOrigins,
        func: Func,
        scratch: &mut Vec<Use>,
    ) -> Self {
        let module: &Module = program.module();
        let body: &Body = module.function(func).body().expect("only a definition is read");
        let origins = Origins::new(program, constants, func);
        let choices = Choices::find(body, &origins, constants);
        scratch.clear();
        Classifier {
            program,
            transfers,
            beliefs,
            constants,
            origins: &origins,
            choices: &choices,
            func,
        }
        .collect(scratch);
        let mut calls = module.calls_in(func).iter().filter_map(|&inst| body.call(inst));
        let returns_twice: bool = calls.any(|call| returns_twice(module, &call));
        Self {
            origins,
            choices,
            uses: scratch[..].into(),
            returns_twice,
            is_read: true,
            ..Self::default()
        }
    }

    pub(crate) fn is_lost(&self, local: Object) -> bool {
        self.lost.binary_search(&local).is_ok()
    }

    /// The allocas that go to a call of anything but an intrinsic, sorted. LLVM cannot promote them.
    pub(crate) fn lent_allocas(&self, module: &Module, body: &Body) -> Vec<Object> {
        let is_call = |found: &&Use| {
            matches!(found.kind, UseKind::Argument { .. })
                && body
                    .call(found.inst)
                    .is_some_and(|call| module.called_intrinsic(&call).is_none())
        };
        let objects = self.uses.iter().filter(is_call).filter_map(|found| found.origin.object);
        let mut lent: Vec<Object> = objects.filter(|it| matches!(it, Object::Alloca(_))).collect();
        lent.sort_unstable();
        lent.dedup();
        lent
    }

    /// Counts what callees do with the arguments, which settles what is lost.
    fn add_callees(&mut self, module: &Module, func: Func, parameters: &ParameterUses) {
        let Some(body) = module.function(func).body() else { return };
        // An allocator that is not the library's may go on using the memory.
        let is_foreign = |call: Inst| {
            body.call(call).is_none_or(|call| Allocator::of_library(module, func, &call).is_none())
        };
        let (mut lost, mut written_in_bulk): (Vec<Object>, Vec<Object>) = (Vec::new(), Vec::new());
        for found in &mut self.uses {
            if let UseKind::Argument { receiver: Some((callee, index)), .. } = found.kind {
                found.effect = found.allowed & parameters.get(callee, index);
            }
            if !matches!(found.origin.object, Some(Object::Alloca(_) | Object::Heap(_))) {
                continue;
            }
            let is_bulk: bool = match found.kind {
                UseKind::Store(ty) => {
                    found.origin.offset.is_none()
                        || matches!(
                            module.structure(ty),
                            TypeData::Struct { .. } | TypeData::Array { .. }
                        )
                }
                UseKind::Lifetime => false,
                _ => found.effect.contains(PointerUse::WRITE),
            };
            written_in_bulk.extend(
                found.origin.object.filter(|it| is_bulk && matches!(it, Object::Alloca(_))),
            );
            let escapes: bool = found.effect.intersects(PointerUse::UNTRACKABLE);
            lost.extend(found.origin.object.filter(|&object| match object {
                Object::Alloca(_) => escapes,
                Object::Heap(call) => escapes || is_foreign(call),
                Object::Argument(_) | Object::Global(_) => false,
            }));
        }
        [self.lost, self.written_in_bulk] = [lost, written_in_bulk].map(|mut objects| {
            objects.sort_unstable();
            objects.dedup();
            objects[..].into()
        });
    }

    pub(crate) fn uses_at(&self, inst: Inst) -> &[Use] {
        let rest = &self.uses[self.uses.partition_point(|found| found.inst < inst)..];
        // One call can have thousands, and each of its arguments may ask.
        let near: usize = rest.iter().take(8).take_while(|found| found.inst == inst).count();
        &rest[..if near < 8 { near } else { rest.partition_point(|found| found.inst == inst) }]
    }
}

/// The pointers of a module.
pub(crate) struct Pointers {
    pub(crate) beliefs: Beliefs,
    pub(crate) constants: ConstantOrigins,
    /// The effect of each use already counts what its callee does.
    functions: PrimaryMap<Func, FunctionPointers>,
    parameters: ParameterUses,
    pub(crate) loans: Loans,
}

impl Pointers {
    pub(crate) fn new(program: &Program<'_>, transfers: &dyn Transfers, trust: Trust) -> Self {
        Self::complete(program, transfers, trust, |_| true, Vec::new())
    }

    /// The pointers of the exact definitions and of all that leads to a call of one. The other functions
    /// cannot change what is known about those, and must not be asked about.
    pub(crate) fn around_exact_bodies(program: &Program<'_>) -> Self {
        Self::keeping(program, Vec::new())
    }

    /// The [same](Self::around_exact_bodies) after an edit of the `edited` functions. Those must include the callers of each
    /// function whose header has changed in another way than by `noalias` on a parameter.
    pub(crate) fn renewed(self, program: &Program<'_>, edited: &[Func]) -> Self {
        let mut kept: Vec<Option<FunctionPointers>> =
            self.functions.into_iter().map(|(_, it)| it.is_read.then_some(it)).collect();
        edited.iter().for_each(|func| kept[func.index()] = None);
        Self::keeping(program, kept)
    }

    fn keeping(program: &Program<'_>, kept: Vec<Option<FunctionPointers>>) -> Self {
        let (module, trust): (&Module, Trust) = (program.module(), Trust::ExactBodies);
        let mut is_wanted: Vec<bool> = vec![false; module.function_count()];
        let is_exact = |&func: &Func| {
            trust.believes(module, func) || !program.call_graph().has_unknown_callers(func)
        };
        let mut pending: Vec<Func> = module.bodies().map(|it| it.0).filter(is_exact).collect();
        while let Some(func) = pending.pop() {
            if !std::mem::replace(&mut is_wanted[func.index()], true) {
                let callers = program.call_graph().callers(func).iter().map(|site| site.caller);
                pending.extend(callers.filter(|caller| !is_wanted[caller.index()]));
            }
        }
        Self::complete(program, &(), trust, |func| is_wanted[func.index()], kept)
    }

    /// `kept` has what is still right about the first functions by themselves.
    fn complete(
        program: &Program<'_>,
        transfers: &dyn Transfers,
        trust: Trust,
        is_wanted: impl Fn(Func) -> bool + Sync,
        mut kept: Vec<Option<FunctionPointers>>,
    ) -> Self {
        let module: &Module = program.module();
        let (beliefs, constants) = (Beliefs::new(module, trust), ConstantOrigins::new(module));
        let read = |scratch: &mut Vec<Use>, func: Func| {
            FunctionPointers::read(program, transfers, &beliefs, &constants, func, scratch)
        };
        kept.resize_with(module.function_count(), || None);
        let mut functions: Vec<FunctionPointers> = map_functions(program, |scratch, func| {
            let Some(old) = &kept[func.index()] else {
                return if is_wanted(func) {
                    read(scratch, func)
                } else {
                    FunctionPointers::default()
                };
            };
            let local = |it: &Use| Use { effect: it.allowed, ..*it };
            debug_assert!(
                old.uses.iter().map(local).eq(read(scratch, func).uses),
                "{func} is stale"
            );
            FunctionPointers::default()
        });
        for (pointers, old) in functions.iter_mut().zip(kept) {
            old.into_iter().for_each(|old| *pointers = old);
        }
        let summaries: Vec<Option<Summary>> = map_functions(program, |(), func| {
            let it: &FunctionPointers = &functions[func.index()];
            it.is_read.then(|| arguments::summarise(&it.uses))
        });
        let parameters = ParameterUses::solve(program, &summaries);
        drop(summaries);
        let mut functions: PrimaryMap<Func, FunctionPointers> = functions.into();
        let each: Vec<(Func, &mut FunctionPointers)> = functions.iter_mut().collect();
        each.into_par_iter().for_each(|(func, it)| it.add_callees(module, func, &parameters));
        let pointers = Self { beliefs, constants, functions, parameters, loans: Loans::default() };
        Self { loans: Loans::new(program, &pointers), ..pointers }
    }

    #[inline]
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
