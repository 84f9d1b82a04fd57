//! How many loops are round a place, as a guess of how often it runs.
//!
//! The loops of its own function count, and those round the calls and callbacks that lead there,
//! along the deepest chain in the module. Recursion adds nothing. Only remarks use this.

use attributor_ir::{Func, Inst, Loops, Module};

use crate::{Deduced, Facts};

/// Both tables are indexed by function.
pub(crate) struct LoopDepths {
    loops: Vec<Option<Loops>>,
    at_entry: Vec<u32>,
}

impl Deduced for LoopDepths {
    fn deduce(facts: &Facts<'_>) -> Self {
        let (module, program) = (facts.module(), facts.program());
        let count = module.function_count();
        let mut depths = Self { loops: vec![None; count], at_entry: vec![0; count] };
        let graph = program.call_graph();
        for &func in graph.bottom_up().iter().rev() {
            let Some((body, flow)) = program.body(func) else { continue };
            depths.loops[func.index()] = Some(Loops::new(body, &flow.cfg, &flow.dominators));
            let callers = graph.callers(func).iter();
            let outer = callers.filter(|site| graph.scc(site.caller) != graph.scc(func));
            let deepest = outer.filter_map(|it| depths.at(module, it.caller, Some(it.inst))).max();
            depths.at_entry[func.index()] = deepest.unwrap_or(0);
        }
        depths
    }
}

impl LoopDepths {
    /// The depth of `inst`, or of the entry of `func`. `None` if `module` has no such place.
    pub(crate) fn at(&self, module: &Module, func: Func, inst: Option<Inst>) -> Option<u32> {
        let loops = self.loops.get(func.index())?.as_ref()?;
        let body = module.function(func).body()?;
        let own = match inst {
            Some(inst) if inst.index() >= body.inst_count() => return None,
            Some(inst) => loops.depth(body.inst(inst).block),
            None => 0,
        };
        Some(self.at_entry[func.index()].saturating_add(own))
    }
}
