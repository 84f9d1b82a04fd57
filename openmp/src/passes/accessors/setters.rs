//! Deletes setters that change nothing, and then setters that nothing reads.
//!
//! The second is a backward liveness problem over sets of variables. Unknown calls, unwinding, and
//! returns to unknown callers all read. A setter ends a variable's life only if it is sure to overwrite
//! it, and a setter that has just been found redundant does not. Sets only grow, so the passes end.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::internals::{Transfers, Variable, VariableSet};
use attributor_core::{Bracket, Journal, Location, Position, Term, Topic};
use attributor_ir::{AttrFlags, Block, Func, Inst, Opcode, Patch, Value};
use hashbrown::HashMap;

use super::{Findings, Rewrites};
use crate::engine::Step;

const REDUNDANT: Topic = Topic::new("hidden-state", "setters-redundant");
const DEAD: Topic = Topic::new("hidden-state", "setters-dead");

/// How many operators deep two values are compared.
const MAX_DEPTH: u32 = 6;

/// What may become of the present values of the variables.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Fate {
    read: VariableSet,
    /// They may be handed back to the caller.
    returned: VariableSet,
}

impl Fate {
    fn or(self, other: Self) -> Self {
        Self { read: self.read | other.read, returned: self.returned | other.returned }
    }

    fn live(self, live_on_return: VariableSet) -> VariableSet {
        self.read | (self.returned & live_on_return)
    }
}

#[derive(Default)]
struct Liveness {
    on_entry: HashMap<Func, Fate>,
    /// After each call that accesses a variable.
    after: HashMap<(Func, Inst), Fate>,
    on_return: HashMap<Func, VariableSet>,
}

pub(super) fn rewrite(
    findings: &Findings<'_>,
    patches: &mut [&mut Patch],
    journal: &mut Journal,
    rewrites: &mut Rewrites,
) {
    if !findings.tracker.descriptions.has_setters() {
        return;
    }
    let is_redundant = |facts: &FunctionFacts<'_>, inst: Inst, variable: Variable| {
        let (before, after) =
            (facts.version_before(inst, variable)?, facts.version_after(inst, variable)?);
        Some(are_same(facts, findings.equalities.get(&facts.func())?, before, after, MAX_DEPTH))
    };
    let mut deleter = Deleter { findings, patches, journal, rewrites };
    deleter.delete(REDUNDANT, "sets the value that is already there", is_redundant);
    let liveness = Liveness::new(findings, deleter.rewrites);
    deleter.delete(DEAD, "sets a value that nothing reads", |facts, inst, variable| {
        let live = liveness
            .after
            .get(&(facts.func(), inst))?
            .live(*liveness.on_return.get(&facts.func())?);
        Some(!live.contains(variable))
    });
}

struct Deleter<'d, 'p> {
    findings: &'d Findings<'d>,
    patches: &'d mut [&'p mut Patch],
    journal: &'d mut Journal,
    rewrites: &'d mut Rewrites,
}

impl Deleter<'_, '_> {
    /// Deletes each setter for which `is_needless` holds of every variable that it sets.
    fn delete(
        &mut self,
        topic: Topic,
        why: &str,
        is_needless: impl Fn(&FunctionFacts<'_>, Inst, Variable) -> Option<bool>,
    ) {
        let (analysis, module) = (self.findings.analysis, self.findings.analysis.module());
        for patch in self.patches.iter_mut() {
            let Some(facts) = analysis.function(patch.func()) else { continue };
            let func = facts.func();
            for step in self
                .findings
                .tracker
                .steps(func)
                .iter()
                .filter(|step| !step.effect.accesses.is_empty())
            {
                let inst = step.inst;
                let Some(setter) = self.findings.wrappers.accessor(analysis, &facts, step) else {
                    continue;
                };
                let result = facts.constant(facts.node(Value::Inst(inst)));
                let result_is_free = !facts.is_used(Value::Inst(inst))
                    || result.is_some()
                    || self.rewrites.answered.contains(&(func, inst));
                let is_candidate = !setter.sets.is_empty()
                    && !setter.has_out_parameters
                    && !setter.may_start
                    && result_is_free
                    && facts.is_live(inst);
                let describe = || {
                    let callee = facts.body().call(inst).and_then(|call| module.callee(&call));
                    let name =
                        callee.map(|callee| module.function_name(callee)).unwrap_or_default();
                    (
                        Location::new(module, func, Some(inst)),
                        format!("{name} is deleted: it {why}"),
                    )
                };
                if is_candidate
                    && !self.rewrites.deleted.contains(&(func, inst))
                    && setter
                        .sets
                        .iter()
                        .all(|variable| is_needless(&facts, inst, variable) == Some(true))
                    && self.journal.permit(topic, describe)
                {
                    result.into_iter().for_each(|result| patch.replace(Value::Inst(inst), result));
                    patch.discard(inst);
                    self.rewrites.deleted.insert((func, inst));
                }
            }
        }
    }
}

fn are_same(facts: &FunctionFacts<'_>, classes: &Equalities, a: Node, b: Node, depth: u32) -> bool {
    if facts.constant(a).is_some() && facts.constant(a) == facts.constant(b) {
        return true;
    }
    let (a, b) = (classes.leader(a), classes.leader(b));
    let all_same = |xs: &[Node], ys: &[Node]| {
        xs.iter().zip(ys).all(|(&x, &y)| are_same(facts, classes, x, y, depth - 1))
    };
    match (facts.definition(a), facts.definition(b)) {
        _ if a == b => facts.ty(a) != attributor_ir::Type::VOID,
        _ if depth == 0 => false,
        (Definition::Binary(p, xs), Definition::Binary(q, ys)) => p == q && all_same(&xs, &ys),
        (Definition::Compare(p, xs), Definition::Compare(q, ys))
        | (Definition::Extreme(p, xs), Definition::Extreme(q, ys)) => p == q && all_same(&xs, &ys),
        (Definition::Cast(p, x, s), Definition::Cast(q, y, t)) => {
            p == q && s == t && all_same(&[x], &[y])
        }
        (Definition::Select(xs), Definition::Select(ys)) => all_same(&xs, &ys),
        _ => false,
    }
}

impl Liveness {
    fn new(findings: &Findings<'_>, rewrites: &Rewrites) -> Self {
        let (analysis, mut liveness) = (findings.analysis, Self::default());
        let graph = analysis.program().call_graph();
        let tracking = || {
            graph.bottom_up().iter().copied().filter(|func| findings.equalities.contains_key(func))
        };
        for facts in tracking().filter_map(|func| analysis.function(func)) {
            liveness.solve(findings, rewrites, &facts);
        }
        for func in tracking().rev() {
            let after = |site: &attributor_ir::CallSite| {
                if !analysis.is_live(Position::CallSite(site.caller, site.inst)) {
                    return VariableSet::EMPTY;
                }
                let step = findings.tracker.step_at(site.caller, site.inst);
                let is_followed =
                    !site.is_callback() && step.is_some_and(|step| step.callee == Some(func));
                let fate = liveness.after.get(&(site.caller, site.inst)).filter(|_| is_followed);
                let known = fate.zip(liveness.on_return.get(&site.caller));
                known.map_or(VariableSet::ALL, |(fate, &on_return)| fate.live(on_return))
            };
            let outside =
                if graph.has_unknown_callers(func) { VariableSet::ALL } else { VariableSet::EMPTY };
            let live = graph.callers(func).iter().map(after).fold(outside, |all, live| all | live);
            liveness.on_return.insert(func, live);
        }
        liveness
    }

    fn solve(&mut self, findings: &Findings<'_>, rewrites: &Rewrites, facts: &FunctionFacts<'_>) {
        let (func, body) = (facts.func(), facts.body());
        let mut on_entry: Vec<Option<Fate>> = vec![None; body.block_count()];
        let mut pending: Vec<Block> =
            body.blocks().filter(|&block| facts.is_block_live(block)).collect();
        let mut is_pending = vec![true; body.block_count()];
        while let Some(block) = pending.pop() {
            is_pending[block.index()] = false;
            let terminator = body.terminator(block);
            let successors = body
                .successors(block)
                .iter()
                .enumerate()
                .filter(|&(index, _)| facts.is_edge_live(block, index));
            let mut fate = successors
                .filter_map(|(_, next)| on_entry[next.index()])
                .fold(Fate::default(), Fate::or);
            let data = body.inst(terminator);
            if data.opcode == Opcode::Ret {
                fate.returned = VariableSet::ALL;
            } else if data.opcode == Opcode::Resume
                || data.flags.contains(attributor_ir::InstFlags::UNWINDS_TO_CALLER)
            {
                fate.read = VariableSet::ALL;
            }
            for inst in facts.live_insts_in(block).rev() {
                fate = self.before(findings, rewrites, facts, inst, fate);
                if inst == terminator {
                    fate.read |=
                        rewrites.new_reads.get(&(func, block)).copied().unwrap_or_default();
                }
            }
            if on_entry[block.index()].replace(fate) != Some(fate) {
                let predecessors = facts.live_predecessors(block).map(|(from, _)| from);
                pending.extend(
                    predecessors
                        .filter(|from| !std::mem::replace(&mut is_pending[from.index()], true)),
                );
            }
        }
        self.on_entry.insert(func, on_entry[0].unwrap_or_default());
    }

    /// The fate before `inst`, given the fate after it.
    fn before(
        &mut self,
        findings: &Findings<'_>,
        rewrites: &Rewrites,
        facts: &FunctionFacts<'_>,
        inst: Inst,
        mut fate: Fate,
    ) -> Fate {
        let (func, data) = (facts.func(), facts.body().inst(inst));
        let step = findings.tracker.step_at(func, inst);
        if step.is_some_and(|step| !step.effect.accesses.is_empty()) {
            self.after.insert((func, inst), fate);
        }
        if rewrites.deleted.contains(&(func, inst)) {
            return fate;
        }
        if let Some(step) = step {
            let callee = step.callee.and_then(|callee| {
                Some((self.on_entry.get(&callee)?, findings.tracker.tracked(callee)))
            });
            let (reads, kills) = match callee {
                Some((entry, tracked)) => (
                    (entry.read & tracked) | (step.effect.reads - tracked),
                    tracked - entry.returned,
                ),
                None => own_access(findings, facts, step),
            };
            fate = Fate { read: (fate.read - kills) | reads, returned: fate.returned - kills };
        }
        let module = findings.analysis.module();
        let may_be_caught = data.opcode == Opcode::Invoke
            || !module.attrs(module.function(func).attrs).has(AttrFlags::NO_UNWIND);
        let is_accessor = step.is_some_and(|step| {
            step.description().is_some_and(|description| description.is_accessor())
                || findings.wrappers.accessor(findings.analysis, facts, step).is_some()
        });
        if data.opcode.is_call() && may_be_caught && !is_accessor && facts.call_may_unwind(inst) {
            fate.read = VariableSet::ALL;
        }
        fate
    }
}

/// What a step without a solved callee reads, and what it is sure to overwrite.
fn own_access(
    findings: &Findings<'_>,
    facts: &FunctionFacts<'_>,
    step: &Step,
) -> (VariableSet, VariableSet) {
    let (mut reads, mut kills) = (step.effect.reads, VariableSet::EMPTY);
    let Some((description, classes)) =
        step.description().zip(findings.equalities.get(&facts.func()))
    else {
        return (reads, kills);
    };
    for &(variable, bracket) in &description.brackets {
        match bracket {
            Bracket::Close(_) if !step.transfer.clobbers.contains(variable) => {
                kills |= variable.into()
            }
            _ => reads |= variable.into(),
        }
    }
    reads |= description
        .spawns
        .iter()
        .filter(|(_, spawn)| spawn.entry.mentions(&Term::Current))
        .map(|(v, _)| *v)
        .collect();
    for &(variable, ref write) in &description.setters {
        let versions =
            facts.version_before(step.inst, variable).zip(facts.version_after(step.inst, variable));
        let may_keep = write.value.mentions(&Term::Current) || write.value.mentions(&Term::Unknown);
        let overwrites = write.key.is_none()
            && versions.is_some_and(|(before, after)| {
                !may_keep
                    || is_fresh(facts, classes, step.inst, classes.leader(before), after, MAX_DEPTH)
            });
        let looks = |term: &Term| term.mentions(&Term::Current);
        if write.result.as_ref().is_some_and(looks) || looks(&write.removable) {
            reads |= variable.into();
        }
        if overwrites {
            kills |= variable.into();
        }
    }
    (reads, kills)
}

/// Whether `node`, which the setter `inst` makes, owes nothing to the version `old`. An unknown value
/// may be the old one.
fn is_fresh(
    facts: &FunctionFacts<'_>,
    classes: &Equalities,
    inst: Inst,
    old: Node,
    node: Node,
    depth: u32,
) -> bool {
    let node = classes.leader(node);
    let all_fresh = |nodes: &[Node]| {
        depth > 0 && nodes.iter().all(|&node| is_fresh(facts, classes, inst, old, node, depth - 1))
    };
    match facts.definition(node) {
        _ if node == old => false,
        Definition::Binary(_, nodes)
        | Definition::Compare(_, nodes)
        | Definition::Extreme(_, nodes) => all_fresh(&nodes),
        Definition::Cast(_, operand, _) => all_fresh(&[operand]),
        Definition::Select(nodes) => all_fresh(&nodes),
        Definition::Other(source) => source != inst || facts.constant(node).is_some(),
        _ => true,
    }
}
