//! Places the checks of one function.

use std::collections::HashMap;

use attributor_aa::internals::returns_twice;
use attributor_aa::properties::{NonNull, Property};
use attributor_aa::{Analysis, Effects, FunctionFacts};
use attributor_core::{Facts, Journal, Position, Schedule, Subject};
use attributor_ir::{
    AttrFlags, BinaryOp, Block, Body, Func, Inst, InstFlags, IntPredicate, Module, Opcode, Operand,
    Patch, Type, Value,
};

use super::poison::Suspects;
use super::runtime::{Messages, Runtime};

const FALSE: Operand = Operand::Int(Type::I1, 0);

/// Everything that has been deduced about a module.
pub(super) struct Claims<'a, 'm> {
    pub(super) analysis: &'a Analysis<'a>,
    pub(super) facts: &'a Facts<'m>,
    pub(super) schedule: &'a Schedule,
    pub(super) effects: Effects<'a>,
    pub(super) runtime: Runtime,
}

impl Claims<'_, '_> {
    /// The checks for the function that the optimizer would edit with `rewrites`.
    pub(super) fn check(
        &self,
        rewrites: &Patch,
        messages: &mut Messages,
        journal: &mut Journal,
    ) -> Option<Patch> {
        let (module, func) = (self.analysis.module(), rewrites.func());
        let body = module.function(func).body()?;
        // A call in a funclet needs a bundle, and some of its blocks have no room for one.
        let is_funclet = |it| matches!(body.inst(it).opcode, Opcode::CatchPad | Opcode::CleanupPad);
        if body.insts().any(is_funclet) {
            return None;
        }
        let mut predecessors = vec![Vec::new(); body.block_count()];
        for block in body.blocks() {
            body.successors(block).iter().for_each(|next| predecessors[next.index()].push(block));
        }
        predecessors.iter_mut().for_each(Vec::dedup);
        let mut checker = Checker {
            claims: self,
            module,
            func,
            body,
            name: messages.offset(module.function_name(func).into_owned()),
            insts: body.insts().collect(),
            predecessors,
            suspects: Suspects::find(self.analysis, func, body),
            replacements: rewrites.replacements().collect(),
            patch: Patch::new(func),
            messages,
            journal,
        };
        checker.run();
        Some(checker.patch)
    }
}

struct Checker<'a, 'm> {
    claims: &'a Claims<'a, 'm>,
    module: &'a Module,
    func: Func,
    body: &'a Body,
    /// The function's name, among the messages.
    name: u32,
    insts: Vec<Inst>,
    predecessors: Vec<Vec<Block>>,
    suspects: Suspects<'a>,
    replacements: HashMap<Value, Operand>,
    patch: Patch,
    messages: &'a mut Messages,
    journal: &'a mut Journal,
}

/// Where a check goes, and the instruction whose line it reports.
#[derive(Clone, Copy)]
struct Place {
    before: Inst,
    about: Inst,
}

impl Checker<'_, '_> {
    fn run(&mut self) {
        let (analysis, func, body) = (self.claims.analysis, self.func, self.body);
        let entry = self.start_of(Block::ENTRY);
        if !analysis.is_live(Position::Function(func)) {
            return self.require(entry, FALSE, "checks-dead-block", "nothing calls it".to_owned());
        }
        self.check_recursion();
        let Some(facts) = analysis.function(func) else { return };
        for (index, parameter) in (0..).zip(&self.module.function(func).parameters) {
            if !self.module.attrs(parameter.attrs).has(AttrFlags::SWIFT_ERROR) {
                let (position, subject) =
                    (Position::Argument(func, index), format!("argument {index}"));
                self.check_value(entry, Value::Arg(index), position, &subject, None);
            }
        }
        for block in body.blocks() {
            self.check_entries(&facts, block);
            if facts.is_block_live(block) {
                self.check_domain(block);
                facts.live_insts_in(block).for_each(|inst| self.check_inst(&facts, inst));
            }
        }
    }

    fn start_of(&self, block: Block) -> Place {
        let first = self.body.block_insts(block).next().expect("a block has a terminator");
        Place { before: first, about: first }
    }

    /// Where the result of `inst` can first be used, if there is room for a check.
    fn after(&self, inst: Inst) -> Option<Place> {
        let data = self.body.inst(inst);
        let before = match data.opcode {
            _ if data.flags.contains(InstFlags::MUSTTAIL) => None,
            Opcode::Invoke => Some(self.body.targets(inst)[0])
                .filter(|next| self.predecessors[next.index()].len() == 1)
                .map(|next| self.start_of(next).before),
            opcode if opcode.is_terminator() => None,
            _ => Some(self.insts[inst.index() + 1]),
        };
        // Code for the `ret` of a `musttail` call goes above that call.
        let follows_tail_call = self.body.operands(inst).iter().any(|&it| self.is_tail_call(it));
        before.filter(|_| !follows_tail_call).map(|before| Place { before, about: inst })
    }

    fn is_tail_call(&self, value: Value) -> bool {
        matches!(value, Value::Inst(it) if self.body.inst(it).flags.contains(InstFlags::MUSTTAIL))
    }

    fn require(&mut self, place: Place, holds: Operand, kind: &'static str, claim: String) {
        self.journal.count(kind, 1);
        let line = self.module.source_line(self.func, place.about);
        let [name, line, claim] = [self.name, line, self.messages.offset(claim)]
            .map(|number| Operand::Int(Type::I32, number.into()));
        self.patch
            .before(place.before)
            .call(self.claims.runtime.check, &[holds, name, line, claim]);
    }

    fn check_recursion(&mut self) {
        let (runtime, body) = (&self.claims.runtime, self.body);
        let slot = [Operand::Int(Type::I32, self.func.index() as u128)];
        let flags = self.claims.effects.attributes(Position::Function(self.func));
        let is_claimed = flags.contains(AttrFlags::NO_RECURSE);
        if is_claimed {
            let entry = self.start_of(Block::ENTRY);
            let holds = self.patch.before(entry.before).call(runtime.enter, &slot);
            self.require(entry, holds, "checks-norecurse", "it does not recurse".to_owned());
        }
        for inst in body.insts() {
            let skips_frames = body.inst(inst).opcode == Opcode::LandingPad
                || body.call(inst).is_some_and(|call| returns_twice(self.module, &call));
            if is_claimed && body.inst(inst).opcode == Opcode::Ret {
                self.patch.before(inst).call(runtime.leave, &slot);
            } else if skips_frames && let Some(place) = self.after(inst) {
                self.patch.before(place.before).call(runtime.forget, &[]);
            }
        }
    }

    /// Checks that `block` is dead, or else that the dead edges into it are.
    fn check_entries(&mut self, facts: &FunctionFacts<'_>, block: Block) {
        let (place, sources) = (self.start_of(block), &self.predecessors[block.index()]);
        if !facts.is_block_live(block) {
            return self.require(place, FALSE, "checks-dead-block", "the block is dead".to_owned());
        }
        let mut live: Vec<Block> = facts.live_predecessors(block).map(|(from, _)| from).collect();
        live.sort_unstable();
        let is_live = |from: &Block| live.binary_search(from).is_ok();
        if sources.iter().all(|from| is_live(from) || !facts.is_block_live(*from)) {
            return;
        }
        let holds = self.patch.phi(block, Type::I1);
        for from in sources {
            self.patch.add_incoming(holds, *from, Operand::Int(Type::I1, is_live(from).into()));
        }
        self.require(place, holds, "checks-dead-edge", "an edge to here is dead".to_owned());
    }

    fn check_domain(&mut self, block: Block) {
        let is_claimed = self
            .claims
            .schedule
            .claims(self.claims.facts, Subject::Block(self.func, block))
            .threads
            == Some("primary");
        if let Some(is_primary) = self.claims.runtime.is_primary.filter(|_| is_claimed) {
            let place = self.start_of(block);
            let holds = self.patch.before(place.before).call(is_primary, &[]);
            self.require(place, holds, "checks-domain", "only thread 0 gets here".to_owned());
        }
    }

    fn check_inst(&mut self, facts: &FunctionFacts<'_>, inst: Inst) {
        let data = self.body.inst(inst);
        if let (Opcode::Ret, &[value]) = (data.opcode, self.body.operands(inst)) {
            let is_cast_of_tail_call = matches!(value, Value::Inst(it) if self.after(it).is_none());
            if !is_cast_of_tail_call {
                let place = Place { before: inst, about: inst };
                self.check_value(place, value, Position::Returned(self.func), "the result", None);
            }
        }
        let Some(place) = self.after(inst) else { return };
        if data.opcode == Opcode::Call && !facts.call_may_return(inst) {
            let claim = "the call does not return".to_owned();
            return self.require(place, FALSE, "checks-noreturn", claim);
        }
        if data.ty == Type::VOID || data.opcode == Opcode::Alloca {
            return;
        }
        let (value, position) = (Value::Inst(inst), Position::Floating(self.func, inst));
        let replacement = self.replacements.get(&value).copied();
        // Folding a `freeze` is a choice among its results, on which later facts rest.
        if let Some(choice) = replacement.filter(|_| data.opcode == Opcode::Freeze) {
            return self.patch.replace(value, choice);
        }
        let reads_state = data.opcode.is_call()
            && !self
                .claims
                .schedule
                .claims(self.claims.facts, Subject::At(position))
                .notes
                .is_empty();
        let kind = reads_state.then_some("checks-hidden-state");
        self.check_value(place, value, position, "the value", kind);
    }

    /// Checks that `value` is what `position` is said to hold. A `kind` overrides that of each check.
    fn check_value(
        &mut self,
        place: Place,
        value: Value,
        position: Position,
        subject: &str,
        kind: Option<&'static str>,
    ) {
        let (analysis, ty) = (self.claims.analysis, self.module.value_type(self.func, value));
        if analysis.includes_undef(position) || self.suspects.contains(value) {
            return self.journal.count("values-unchecked", 1);
        }
        let mut code = self.patch.before(place.before);
        let mut checks = Vec::new();
        if let Some(range) = analysis.range(position).filter(|it| !it.is_full() && !it.is_empty()) {
            if let Some(set) = analysis.potential_values(position) {
                let holds = set.values().iter().fold(FALSE, |so_far, &member| {
                    let is_it = code.icmp(IntPredicate::Eq, value.into(), Operand::Int(ty, member));
                    if so_far == FALSE { is_it } else { code.binary(BinaryOp::Or, so_far, is_it) }
                });
                checks.push((holds, "checks-set", format!("is one of {set}")));
            } else if let Some((first, end)) = range.half_open() {
                let offset = code.binary(BinaryOp::Sub, value.into(), Operand::Int(ty, first));
                let size = Operand::Int(ty, end.wrapping_sub(first));
                let holds = code.icmp(IntPredicate::Ult, offset, size);
                checks.push((holds, "checks-range", format!("is in {range}")));
            }
        }
        let is_pointer = self.module.is_pointer(ty);
        if is_pointer && Property::<NonNull>::of(self.claims.facts).at(position).0 {
            let holds = code.icmp(IntPredicate::Ne, value.into(), Operand::Null(ty));
            checks.push((holds, "checks-nonnull", "is not null".to_owned()));
        }
        // New code of the rewrites is not there to compare with.
        let other = self.replacements.get(&value).filter(|&&other| match other {
            Operand::Value(other) => !self.suspects.contains(other),
            Operand::Int(..) => checks.is_empty(),
            Operand::Null(_) => true,
            Operand::Poison(_) | Operand::New(_) => false,
        });
        if let Some(&other) = other
            && (is_pointer || self.module.integer_width(ty).is_some())
            && !matches!(position, Position::Returned(_))
        {
            let holds = code.icmp(IntPredicate::Eq, value.into(), other);
            checks.push((holds, "checks-equality", "equals its replacement".to_owned()));
        }
        for (holds, own_kind, claim) in checks {
            self.require(place, holds, kind.unwrap_or(own_kind), format!("{subject} {claim}"));
        }
    }
}
