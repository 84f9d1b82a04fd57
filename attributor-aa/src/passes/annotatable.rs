//! Where deduced attributes may be written.

use attributor_core::{Deduced, Facts, Position};
use attributor_ir::{AttrPosition, Body, Func, Inst, InstFlags};

use crate::per_function::map_functions;
use crate::{Analysis, Effects};

/// A function that may be given the attributes that were deduced from its body.
pub(super) struct Annotatable<'a> {
    analysis: &'a Analysis<'a>,
    pub(super) func: Func,
    /// Whether it makes a `musttail` call, or is the callee of one.
    pub(super) is_in_tail_pair: bool,
}

/// By function index: whether it is in a tail pair, if it may be annotated.
pub(super) struct Annotatables(Vec<Option<bool>>);

impl Deduced for Annotatables {
    fn deduce(facts: &Facts<'_>) -> Self {
        let effects = Effects::of(facts);
        Self(map_functions(facts.program(), |(), func| examine(&effects, func)))
    }
}

impl Annotatables {
    /// `None` if another body may run, or LLVM may give some call of `func` another meaning.
    pub(super) fn get<'a>(
        &self,
        analysis: &'a Analysis<'a>,
        func: Func,
    ) -> Option<Annotatable<'a>> {
        Some(Annotatable { analysis, func, is_in_tail_pair: self.0[func.index()]? })
    }
}

fn examine(effects: &Effects<'_>, func: Func) -> Option<bool> {
    let (analysis, module) = (&effects.analysis, effects.analysis.module());
    // A call that cannot be seen may be `builtin` or `musttail`.
    if !effects.is_solved(func) || module.has_hidden_uses(module.function(func).global) {
        return None;
    }
    let mut is_in_tail_pair = makes_musttail_call(module.function(func).body()?);
    for site in analysis.program().call_graph().callers(func) {
        let Some(body) = module.function(site.caller).body() else { continue };
        if body.call(site.inst).is_some_and(|call| module.is_marked_builtin(&call)) {
            return None;
        }
        is_in_tail_pair |= is_musttail(body, site.inst);
    }
    Some(is_in_tail_pair)
}

impl Annotatable<'_> {
    /// The result and the parameters that may have attributes.
    pub(super) fn positions(&self) -> impl Iterator<Item = (Position, AttrPosition)> + use<> {
        let func = self.func;
        let count = self.analysis.module().function(func).parameters.len() as u32;
        let result = (Position::Returned(func), AttrPosition::Result);
        let parameters = (0..count)
            .map(move |index| (Position::Argument(func, index), AttrPosition::Parameter(index)));
        // Told what a `musttail` call gives, LLVM 22 folds its `ret` and breaks the pair.
        let result = if self.is_in_tail_pair { None } else { Some(result) };
        result.into_iter().chain(parameters)
    }

    /// Whether LLVM may be told which values can be at `position`.
    pub(super) fn may_describe_value(&self, position: Position) -> bool {
        !self.analysis.feeds_constancy_test(position)
    }
}

fn is_musttail(body: &Body, inst: Inst) -> bool {
    body.inst(inst).flags.contains(InstFlags::MUSTTAIL)
}

fn makes_musttail_call(body: &Body) -> bool {
    // At most a cast and the `ret` follow such a call.
    body.blocks().filter(|&block| body.successors(block).is_empty()).any(|block| {
        let insts = body.block_insts(block).rev().filter(|&inst| !body.inst(inst).is_debug());
        insts.take(3).any(|inst| is_musttail(body, inst))
    })
}
