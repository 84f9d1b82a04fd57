//! Inlines the small functions that hide a runtime's calls from a loop, or from each other.
//!
//! Such are wrappers, the constructors and destructors of guards, and what only tests a status. LLVM
//! would inline them too, but only after this optimizer has run.

use attributor_aa::may_rewrite;
use attributor_core::{Edits, Facts, Pass, Position, Program, Stage, Topic};
use attributor_ir::{AttrFlags, CallSite, Func, Inst, Loops, Module, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use crate::engine::{Descriptions, HIDDEN_STATE};
use crate::regions::total_frame_size;

const INLINED: Topic = Topic::new(HIDDEN_STATE, "accessor-helpers-inlined").routine();

/// The most instructions of a helper, with those of its own helpers. Most are a front end's loads and
/// stores.
const MAX_LENGTH: usize = 800;
/// The same for a function that is given a call's status.
const MAX_TEST_LENGTH: usize = 60;
/// The most instructions that a caller gains.
const MAX_GROWTH: usize = 5_000;
/// The most bytes of a helper's frame.
const MAX_FRAME: u64 = 512;

/// Inlines the helpers of getters and setters.
pub struct InlineAccessorHelpers;

impl Pass for InlineAccessorHelpers {
    fn name(&self) -> &'static str {
        "accessor-helpers"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![HIDDEN_STATE]
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let descriptions: &Descriptions = Descriptions::of_module(facts);
        if descriptions.variables.dynamic().is_empty() {
            return;
        }
        let (program, module) = (facts.program(), facts.module());
        let helpers = Helpers::find(program, descriptions);
        let wanted: SecondaryMap<Func, Vec<CallSite>> = helpers.wanted_calls();
        let mut lengths: SecondaryMap<Func, usize> = helpers.lengths;
        let mut chosen: Vec<(Func, Vec<Inst>)> = Vec::new();
        for &func in program.call_graph().bottom_up().iter().filter(|&&it| !wanted[it].is_empty()) {
            let (mut calls, mut growth): (Vec<Inst>, usize) = (Vec::new(), 0);
            for site in &wanted[func] {
                let why = || {
                    format!(
                        "{} is inlined, so that a runtime's calls show",
                        module.function_name(site.callee)
                    )
                };
                let length: usize = lengths[site.callee];
                if length <= MAX_LENGTH
                    && growth + length <= MAX_GROWTH
                    && edits.rewrite(INLINED, Position::CallSite(func, site.inst), why).is_some()
                {
                    calls.push(site.inst);
                    growth += length;
                }
            }
            lengths[func] += growth;
            chosen.push((func, calls));
        }
        if !chosen.is_empty() {
            edits.edit_module(move |module, _| {
                for (func, calls) in chosen {
                    module.inline_calls(func, &calls);
                }
            });
        }
    }
}

struct Helpers<'a> {
    program: &'a Program<'a>,
    module: &'a Module,
    lengths: SecondaryMap<Func, usize>,
    /// The getters and setters, and the functions that could be inlined and call one of these.
    accessing: EntitySet<Func>,
}

impl<'a> Helpers<'a> {
    fn find(program: &'a Program<'a>, descriptions: &Descriptions) -> Self {
        let (module, graph) = (program.module(), program.call_graph());
        let mut helpers =
            Self { program, module, lengths: SecondaryMap::new(), accessing: EntitySet::new() };
        for (func, body) in module.bodies() {
            helpers.lengths[func] = body.insts().filter(|&it| !body.inst(it).is_debug()).count();
        }
        for &func in graph.bottom_up() {
            let accesses: bool = match descriptions.of(func) {
                Some(it) => {
                    !((it.gets() | it.sets()) & descriptions.variables.dynamic()).is_empty()
                }
                None => {
                    graph.direct_calls(func).any(|it| helpers.accessing.contains(it.callee))
                        && helpers.is_small(func, MAX_LENGTH)
                }
            };
            if accesses {
                helpers.accessing.insert(func);
            }
        }
        helpers
    }

    /// The inliner forgets `restrict`, so a function that has it is left to LLVM's.
    fn is_small(&self, func: Func, most: usize) -> bool {
        let (module, function) = (self.module, self.module.function(func));
        let is_restrict = |it: &attributor_ir::Parameter| {
            module.attrs(it.attrs).has(AttrFlags::NO_ALIAS)
                && !module.attrs(it.attrs).has(AttrFlags::STRUCT_RET)
        };
        self.lengths[func] <= most
            && function.body().is_some_and(|body| total_frame_size(module, body) <= MAX_FRAME)
            && !module.attrs(function.attrs).has(AttrFlags::NO_INLINE)
            && !function.parameters.iter().any(is_restrict)
            && !self.program.call_graph().is_recursive(func)
    }

    /// The calls to inline in each function: where a loop is round them, perhaps in a caller, or where
    /// another access is beside them.
    fn wanted_calls(&self) -> SecondaryMap<Func, Vec<CallSite>> {
        let graph = self.program.call_graph();
        let mut wanted: SecondaryMap<Func, Vec<CallSite>> = SecondaryMap::new();
        let mut is_inlined: EntitySet<Func> = EntitySet::new();
        let mut check_inline = self.module.inline_checker();
        for &func in graph.bottom_up().iter().rev().filter(|&&it| may_rewrite(self.module, it)) {
            let count: usize =
                graph.direct_calls(func).filter(|it| self.accessing.contains(it.callee)).count();
            let Some((body, flow)) = self.program.body(func).filter(|_| count > 0) else {
                continue;
            };
            let loops = Loops::new(body, &flow.cfg, &flow.dominators);
            let is_access = |value: &Value| matches!(*value, Value::Inst(inst) if graph.calls_at(func, inst).iter().any(|it| self.accessing.contains(it.callee)));
            for &site in graph.direct_calls(func) {
                let is_helper: bool = self.accessing.contains(site.callee)
                    || body.operands(site.inst).iter().any(is_access)
                        && self.is_small(site.callee, MAX_TEST_LENGTH);
                if is_helper
                    && (count > 1
                        || is_inlined.contains(func)
                        || loops.depth(body.inst(site.inst).block) > 0)
                    && check_inline(func, site.inst).is_ok()
                {
                    wanted[func].push(site);
                    is_inlined.insert(site.callee);
                }
            }
        }
        wanted
    }
}
