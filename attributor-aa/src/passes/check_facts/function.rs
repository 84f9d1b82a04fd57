//! Decides on the checks of one function.

use std::sync::Arc;

use attributor_core::{Facts, Journal, Position};
use attributor_ir::{
    AttrFlags, BinaryOp, Block, Body, Func, Inst, InstFlags, IntPredicate, Module, Opcode, Operand,
    Patch, Type, Value,
};
use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;

use super::extension::{CheckSite, FactCheck};
use super::plan::{Action, Place, Plan};
use super::poison::MaybePoison;
use crate::internals::returns_twice;
use crate::properties::{NonNull, Property};
use crate::{Analysis, Effects, FunctionFacts};

/// Everything that has been deduced about a module.
pub(super) struct Known<'a, 'm> {
    pub(super) facts: &'a Facts<'m>,
    pub(super) analysis: Analysis<'a>,
    pub(super) effects: Effects<'a>,
    pub(super) extensions: &'a [Arc<dyn FactCheck>],
}

impl Known<'_, '_> {
    /// The checks for the function that the optimizer would edit with `rewrites`.
    pub(super) fn plan(&self, rewrites: &Patch, journal: &mut Journal) -> Option<Plan> {
        let module = self.facts.module();
        let func = rewrites.func();
        let body = module.function(func).body()?;
        // A call in a funclet needs a bundle, and some of its blocks have no room for one.
        let is_funclet =
            |inst: Inst| matches!(body.inst(inst).opcode, Opcode::CatchPad | Opcode::CleanupPad);
        if body.insts().any(is_funclet) {
            return None;
        }
        let mut checker = Checker {
            known: self,
            module,
            func,
            body,
            insts: body.insts().collect(),
            predecessors: distinct_predecessors(body),
            maybe_poison: MaybePoison::find(&self.analysis, func, body),
            replacements: rewrites.replacements().collect(),
            plan: Plan { patch: Patch::new(func), actions: Vec::new() },
            journal,
        };
        checker.check_function();
        Some(checker.plan)
    }
}

/// What a claim calls the value at `position`.
pub(super) fn subject(position: Position) -> String {
    match position {
        Position::Argument(_, index) => format!("argument {index}"),
        Position::Returned(_) => "the result".to_owned(),
        _ => "the value".to_owned(),
    }
}

fn distinct_predecessors(body: &Body) -> SecondaryMap<Block, Vec<Block>> {
    let mut predecessors: SecondaryMap<Block, Vec<Block>> =
        SecondaryMap::with_capacity(body.block_count());
    for block in body.blocks() {
        for &next in body.successors(block) {
            if predecessors[next].last() != Some(&block) {
                predecessors[next].push(block);
            }
        }
    }
    predecessors
}

/// An `i1` that should be true, the statistic that counts it, and what it says of a value.
struct Condition {
    holds: Operand,
    statistic: &'static str,
    predicate: String,
}

struct Checker<'a, 'm> {
    known: &'a Known<'a, 'm>,
    module: &'a Module,
    func: Func,
    body: &'a Body,
    /// In the order of the text, which is that of their ids.
    insts: Vec<Inst>,
    predecessors: SecondaryMap<Block, Vec<Block>>,
    maybe_poison: MaybePoison<'a>,
    replacements: HashMap<Value, Operand>,
    plan: Plan,
    journal: &'a mut Journal,
}

impl Checker<'_, '_> {
    fn check_function(&mut self) {
        let known = self.known;
        let func = self.func;
        let entry = self.start_of(Block::ENTRY);
        if !known.analysis.is_live(Position::Function(func)) {
            return self.forbid(entry, "checks-dead-block", "nothing calls it");
        }
        self.check_recursion();
        let Some(values) = known.analysis.function(func) else { return };
        for (index, parameter) in (0..).zip(&self.module.function(func).parameters) {
            if !self.module.attrs(parameter.attrs).has(AttrFlags::SWIFT_ERROR) {
                self.check_value(entry, Value::Arg(index), Position::Argument(func, index));
            }
        }
        for block in self.body.blocks() {
            let start = self.start_of(block);
            if !values.is_block_live(block) {
                self.forbid(start, "checks-dead-block", "the block is dead");
                continue;
            }
            self.check_edges_into(&values, block);
            for extension in known.extensions {
                extension.check_block(known.facts, func, block, &mut self.site(start));
            }
            values.live_insts_in(block).for_each(|inst| self.check_inst(&values, inst));
        }
    }

    fn site(&mut self, place: Place) -> CheckSite<'_> {
        CheckSite {
            module: self.module,
            plan: &mut self.plan,
            journal: self.journal,
            place,
            after: None,
        }
    }

    /// Makes the program fail if it gets to `place`.
    fn forbid(&mut self, place: Place, statistic: &'static str, claim: &str) {
        self.site(place).require(Operand::FALSE, statistic, claim.to_owned());
    }

    fn start_of(&self, block: Block) -> Place {
        let first = self.body.block_insts(block).next().expect("a block has a terminator");
        Place { before: first, about: first }
    }

    /// Where the result of `inst` can first be used, if there is room for a check.
    fn after(&self, inst: Inst) -> Option<Place> {
        // Code for the `ret` of a `musttail` call goes above that call.
        if self.is_tail_call(Value::Inst(inst))
            || self.body.operands(inst).iter().any(|&operand| self.is_tail_call(operand))
        {
            return None;
        }
        let before = match self.body.inst(inst).opcode {
            Opcode::Invoke => {
                let normal = self.body.targets(inst)[0];
                if self.predecessors[normal].len() != 1 {
                    return None;
                }
                self.start_of(normal).before
            }
            opcode if opcode.is_terminator() => return None,
            _ => self.insts[inst.index() + 1],
        };
        Some(Place { before, about: inst })
    }

    fn is_tail_call(&self, value: Value) -> bool {
        matches!(value, Value::Inst(it) if self.body.inst(it).flags.contains(InstFlags::MUSTTAIL))
    }

    fn check_recursion(&mut self) {
        let body = self.body;
        let flags = self.known.effects.attributes(Position::Function(self.func));
        let is_claimed = flags.contains(AttrFlags::NO_RECURSE);
        if is_claimed {
            self.journal.count("checks-norecurse", 1);
            let enter = Action::Enter { claim: "it does not recurse".to_owned() };
            self.plan.actions.push((self.start_of(Block::ENTRY), enter));
        }
        for inst in body.insts() {
            let skips_frames = body.inst(inst).opcode == Opcode::LandingPad
                || body.call(inst).is_some_and(|call| returns_twice(self.module, &call));
            if is_claimed && body.inst(inst).opcode == Opcode::Ret {
                self.plan.actions.push((Place { before: inst, about: inst }, Action::Leave));
            } else if skips_frames && let Some(place) = self.after(inst) {
                self.plan.actions.push((place, Action::Forget));
            }
        }
    }

    /// Checks that the live `block` is not entered by a dead edge from another live block.
    fn check_edges_into(&mut self, values: &FunctionFacts<'_>, block: Block) {
        let sources = &self.predecessors[block];
        let mut live: Vec<Block> = values.live_predecessors(block).map(|(from, _)| from).collect();
        live.sort_unstable();
        let is_live = |from: &Block| live.binary_search(from).is_ok();
        if sources.iter().all(|from| is_live(from) || !values.is_block_live(*from)) {
            return;
        }
        let patch = &mut self.plan.patch;
        let holds = patch.phi(block, Type::I1);
        for from in sources {
            patch.add_incoming(holds, *from, Operand::Int(Type::I1, is_live(from).into()));
        }
        let claim = "an edge to here is dead".to_owned();
        self.site(self.start_of(block)).require(holds, "checks-dead-edge", claim);
    }

    fn check_inst(&mut self, values: &FunctionFacts<'_>, inst: Inst) {
        let (data, known, func) = (self.body.inst(inst), self.known, self.func);
        for extension in known.extensions {
            let after: Option<Place> = self.after(inst);
            let mut site = CheckSite { after, ..self.site(Place { before: inst, about: inst }) };
            extension.check_inst(known.facts, func, inst, &mut site);
        }
        if data.opcode == Opcode::Ret
            && let &[value] = self.body.operands(inst)
        {
            let has_no_room = matches!(value, Value::Inst(it) if self.after(it).is_none());
            if !has_no_room {
                let place = Place { before: inst, about: inst };
                self.check_value(place, value, Position::Returned(self.func));
            }
        }
        let Some(place) = self.after(inst) else { return };
        if data.opcode == Opcode::Call && !values.call_may_return(inst) {
            return self.forbid(place, "checks-noreturn", "the call does not return");
        }
        if data.ty == Type::VOID || data.opcode == Opcode::Alloca {
            return;
        }
        let value = Value::Inst(inst);
        // Folding a `freeze` is a choice among its results, on which later facts rest.
        if data.opcode == Opcode::Freeze
            && let Some(&choice) = self.replacements.get(&value)
        {
            return self.plan.patch.replace(value, choice);
        }
        self.check_value(place, value, Position::Floating(self.func, inst));
    }

    /// Checks that `value` is what `position` is said to hold.
    fn check_value(&mut self, place: Place, value: Value, position: Position) {
        let known = self.known;
        if known.analysis.includes_undef(position) || self.maybe_poison.contains(value) {
            return self.journal.count("values-unchecked", 1);
        }
        let mut conditions: Vec<Condition> = Vec::new();
        conditions.extend(self.is_in_range(place, value, position));
        conditions.extend(self.is_non_null(place, value, position));
        if !matches!(position, Position::Returned(_)) {
            conditions.extend(self.equals_replacement(place, value, !conditions.is_empty()));
        }
        let subject: String = subject(position);
        let special = self.special_statistic(position);
        let mut site = self.site(place);
        for Condition { holds, statistic, predicate } in conditions {
            site.require(holds, special.unwrap_or(statistic), format!("{subject} {predicate}"));
        }
        for extension in known.extensions {
            extension.check_value(known.facts, position, value, &mut site);
        }
    }

    fn special_statistic(&self, position: Position) -> Option<&'static str> {
        let call = position.inst().filter(|&inst| self.body.inst(inst).opcode.is_call())?;
        let mut extensions = self.known.extensions.iter();
        extensions.find_map(|it| it.statistic_for_call(self.known.facts, self.func, call))
    }

    fn is_in_range(&mut self, place: Place, value: Value, position: Position) -> Option<Condition> {
        let analysis = &self.known.analysis;
        let range = analysis.range(position).filter(|it| !it.is_full() && !it.is_empty())?;
        let ty = self.module.value_type(self.func, value);
        let mut code = self.plan.patch.before(place.before);
        if let Some(set) = analysis.potential_values(position) {
            let mut holds = Operand::FALSE;
            for &member in set.values() {
                let is_it = code.icmp(IntPredicate::Eq, value.into(), Operand::Int(ty, member));
                holds = if holds == Operand::FALSE {
                    is_it
                } else {
                    code.binary(BinaryOp::Or, holds, is_it)
                };
            }
            let predicate = format!("is one of {set}");
            return Some(Condition { holds, statistic: "checks-set", predicate });
        }
        let (first, end) = range.half_open()?;
        let offset = code.binary(BinaryOp::Sub, value.into(), Operand::Int(ty, first));
        let holds = code.icmp(IntPredicate::Ult, offset, Operand::Int(ty, end.wrapping_sub(first)));
        Some(Condition { holds, statistic: "checks-range", predicate: format!("is in {range}") })
    }

    fn is_non_null(&mut self, place: Place, value: Value, position: Position) -> Option<Condition> {
        let ty = self.module.value_type(self.func, value);
        if !self.module.is_pointer(ty) || !Property::<NonNull>::of(self.known.facts).at(position).0
        {
            return None;
        }
        let holds = self.site(place).code().icmp(IntPredicate::Ne, value.into(), Operand::Null(ty));
        Some(Condition { holds, statistic: "checks-nonnull", predicate: "is not null".to_owned() })
    }

    /// `has_range_check` says that a constant replacement is checked already.
    fn equals_replacement(
        &mut self,
        place: Place,
        value: Value,
        has_range_check: bool,
    ) -> Option<Condition> {
        let ty = self.module.value_type(self.func, value);
        let is_scalar = self.module.is_pointer(ty) || self.module.integer_width(ty).is_some();
        let other = *self.replacements.get(&value).filter(|_| is_scalar)?;
        let is_worth_comparing = match other {
            Operand::Value(other) => !self.maybe_poison.contains(other),
            Operand::Int(..) => !has_range_check,
            Operand::Null(_) => true,
            // New code of the rewrites is not there to compare with.
            Operand::Poison(_) | Operand::New(_) => false,
        };
        if !is_worth_comparing {
            return None;
        }
        let holds = self.site(place).code().icmp(IntPredicate::Eq, value.into(), other);
        let predicate = "equals its replacement".to_owned();
        Some(Condition { holds, statistic: "checks-equality", predicate })
    }
}
