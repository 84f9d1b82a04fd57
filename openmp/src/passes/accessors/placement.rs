//! Merges getters that must give the same answer, and moves them out of loops.
//!
//! Calls agree if they have the same callee, the same keys and the same versions of all that they read.
//! One call may stand for them at the end of any block that dominates them and has those versions. It
//! is put there only if it is safe to speculate, or one of them was certain to run next.

use attributor_aa::ConstantRange;
use attributor_aa::internals::Definition;
use attributor_core::internals::VariableSet;
use attributor_core::{KeyPart, Term, Topic};
use attributor_ir::{
    Block, Body, ConstKind, Detail, Func, GlobalKind, Inst, IntPredicate, IntrinsicKind, Loops,
    Opcode, Operand, Type, Value,
};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::getters::{Getter, Getters};
use super::keys::Identity;
use super::out_parameters::{Answer, has_plain_outputs};
use super::paths::allowance_for;
use super::wrappers::Accessor;
use crate::allowance::Allowance;
use crate::engine::HIDDEN_STATE;

const MERGED: Topic = Topic::new(HIDDEN_STATE, "getters-merged");
const HOISTED: Topic = Topic::new(HIDDEN_STATE, "getters-hoisted");

/// How many blocks are searched for a path on which no call of a group runs.
const MAX_SEARCHED: usize = 64;

/// What decides a getter's answer.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    callee: Func,
    inputs: SmallVec<[Identity; 2]>,
}

struct Placer<'p, 'f, 'e> {
    getters: &'p mut Getters<'f, 'e>,
    loops: Loops,
    /// How many more steps out of loops may be tried, which keeps deep nests linear.
    allowance: usize,
    /// For the searches that show a call to be certain.
    steps: Allowance,
}

impl<'f> Getters<'f, '_> {
    /// `getters` are in preorder, and may all be deleted.
    pub(super) fn merge_and_hoist(&mut self, getters: &[Getter<'f>]) {
        let mut numbered: Vec<(usize, &Getter<'f>)> = Vec::with_capacity(getters.len());
        let mut numbers: HashMap<Question, usize> = HashMap::new();
        for getter in
            getters.iter().filter(|getter| has_plain_outputs(self.findings, self.facts, getter))
        {
            let Some(question) = self.question(getter) else { continue };
            let next = numbers.len();
            numbered.push((*numbers.entry(question).or_insert(next), getter));
        }
        drop(numbers);
        numbered.sort_by_key(|&(number, _)| number);
        let body = self.facts.body();
        let loops = Loops::new(body, &self.flow.cfg, &self.flow.dominators);
        let allowance: usize = 4 * body.block_count() + 64 * getters.len();
        let mut placer = Placer { getters: self, loops, allowance, steps: allowance_for(body) };
        for group in numbered.chunk_by(|a, b| a.0 == b.0) {
            placer.place(&group.iter().map(|&(_, &getter)| getter).collect::<Vec<_>>());
        }
    }

    fn question(&self, getter: &Getter<'f>) -> Option<Question> {
        let mut inputs: SmallVec<[Identity; 2]> = SmallVec::new();
        for variable in getter.accessor?.gets.iter() {
            inputs.push(Identity::Class(
                self.classes.leader(self.facts.version_before(getter.inst, variable)?),
            ));
        }
        for index in (0..getter.call.arguments.len()).filter(|&it| getter.uses_argument(it)) {
            inputs.push(self.keys.identity(self.facts.argument(getter.inst, index)?));
        }
        for (_, read) in getter.step.description().into_iter().flat_map(|it| &it.getters) {
            if read.value.walk().any(|term| matches!(term, Term::Pointee(_))) {
                return None;
            }
            inputs.extend(self.keys.of_call(getter.step, &read.keys)?);
        }
        Some(Question { callee: self.module.callee(&getter.call)?, inputs })
    }
}

impl<'f> Placer<'_, 'f, '_> {
    fn block_of(&self, getter: &Getter<'_>) -> Block {
        self.getters.facts.body().inst(getter.inst).block
    }

    fn place(&mut self, group: &[Getter<'f>]) {
        // Each family is a call and those that it dominates.
        let mut families: Vec<&[Getter<'f>]> = Vec::new();
        let mut rest = group;
        while let Some((head, tail)) = rest.split_first() {
            let size = 1 + tail
                .iter()
                .take_while(|other| self.getters.available.precedes(head.inst, other.inst))
                .count();
            let family;
            (family, rest) = rest.split_at(size);
            families.push(family);
        }
        let dominators = &self.getters.flow.dominators;
        let common =
            group.iter().map(|getter| self.block_of(getter)).reduce(|a, b| dominators.common(a, b));
        if families.len() > 1
            && let Some(common) = common.filter(|&common| self.may_stand_at(common, group))
            && let Some(target) = self.outermost(common, group)
        {
            return self.move_to(target, group);
        }
        for family in families {
            match self.outermost(self.block_of(&family[0]), family) {
                Some(target) if target != self.block_of(&family[0]) => self.move_to(target, family),
                _ => self.merge_into_first(family),
            }
        }
    }

    /// The block furthest out of loops, from `start` up, at whose end one call can serve `group`.
    fn outermost(&mut self, start: Block, group: &[Getter<'f>]) -> Option<Block> {
        let mut block = start;
        let mut best: Option<Block> = None;
        loop {
            // A loop that holds the call but not all its users could make it run more often.
            let header = self.loops.innermost(block);
            if header.is_none_or(|header| {
                group.iter().all(|getter| self.loops.contains(header, self.block_of(getter)))
            }) {
                best = Some(block);
            }
            let outside = header.and_then(|header| self.getters.flow.dominators.immediate(header));
            self.allowance = self.allowance.saturating_sub(group.len());
            match outside.filter(|&outside| self.allowance > 0 && self.may_stand_at(outside, group))
            {
                Some(outside) => block = outside,
                None => return best,
            }
        }
    }

    fn may_stand_at(&mut self, block: Block, group: &[Getter<'f>]) -> bool {
        let Getters { facts, classes, .. } = *self.getters;
        let first = &group[0];
        let Some(accessor) = first.accessor else { return false };
        let has_version = |variable| {
            let here = facts.version_at_end(block, variable).map(|version| classes.leader(version));
            here.is_some()
                && here
                    == facts
                        .version_before(first.inst, variable)
                        .map(|version| classes.leader(version))
        };
        let terminator = facts.body().terminator(block);
        // A moved call needs stack slots of its own for its out-parameters.
        let is_plain =
            |pointer: Value| self.getters.module.value_type(facts.func(), pointer) == Type::PTR;
        // What a key points to need not be there yet.
        let mut reads = first.step.description().into_iter().flat_map(|it| &it.getters);
        facts.is_live(terminator)
            && !reads
                .any(|(_, read)| read.keys.iter().any(|key| matches!(key, KeyPart::Pointee(..))))
            && self.getters.outputs(first).iter().all(|output| is_plain(output.pointer))
            && accessor.gets.iter().all(has_version)
            && (self.may_speculate(block, first) || self.is_certain_after(block, group))
            && self.arguments_at(terminator, first).is_some()
    }

    /// Whether a call like `getter` may run at the end of `block` even if the program makes none.
    fn may_speculate(&self, block: Block, getter: &Getter<'f>) -> bool {
        let facts = &self.getters.facts;
        let Some(accessor) = getter.accessor else { return false };
        accessor.is_speculatable
            && accessor.start_up.is_none_or(|stage| stage.is_reached_at_end(facts, block))
            && self.has_harmless_arguments(getter)
    }

    /// Whether the arguments of a wrapper, such as `this`, keep the promises of its parameters even
    /// where the program would not have made the call.
    fn has_harmless_arguments(&self, getter: &Getter<'f>) -> bool {
        let Getters { module, facts, classes, .. } = *self.getters;
        let Some(wrapper) = getter.step.callee else { return true };
        let size_behind = |index: usize| match *getter.call.arguments.get(index)? {
            Value::Inst(slot) if facts.body().inst(slot).opcode == Opcode::Alloca => {
                let Detail::Alloca { ty, .. } = facts.body().inst(slot).detail else { return None };
                module.alloc_size(ty)
            }
            Value::Const(constant) => {
                let ConstKind::Global(global) = module.constant(constant).kind else { return None };
                let GlobalKind::Variable(variable) = &module.global(global).kind else {
                    return None;
                };
                variable.initializer.and(module.alloc_size(variable.ty))
            }
            _ => match facts.definition(classes.leader(facts.argument(getter.inst, index)?)) {
                Definition::Argument(own) => {
                    let own = module.function(facts.func()).parameters.get(own as usize)?;
                    Some(module.attrs(own.attrs).dereferenceable())
                }
                _ => None,
            },
        };
        module.function(wrapper).parameters.iter().enumerate().all(|(index, parameter)| {
            let needed = module.attrs(parameter.attrs).dereferenceable().max(1);
            size_behind(index).is_some_and(|size| size >= needed)
        })
    }

    /// The arguments for a call like `getter` just before `at`. Out-parameters are left as they are.
    fn arguments_at(&mut self, at: Inst, getter: &Getter<'f>) -> Option<SmallVec<[Operand; 4]>> {
        let getters = &mut *self.getters;
        let mut arguments: SmallVec<[Operand; 4]> = SmallVec::new();
        let outputs = getters.outputs(getter);
        for (index, &argument) in getter.call.arguments.iter().enumerate() {
            let node = getters.facts.argument(getter.inst, index);
            arguments.push(match (argument, node.and_then(|node| getters.keys.constant(node))) {
                _ if outputs.iter().any(|output| output.index == index) => argument.into(),
                // A variable may equal this constant only under the branch that the call leaves.
                (_, Some(constant)) => constant,
                (Value::Inst(inst), _) if !getters.available.precedes(inst, at) => {
                    getters.materializer.value(node?, at, getters.patch)?
                }
                _ => argument.into(),
            });
        }
        Some(arguments)
    }

    /// Whether, from the end of `start`, a call of `group` runs before anything observable can happen.
    ///
    /// This is no [`PathWalk`](attributor_core::dataflow::PathWalk), in which paths that meet go on as
    /// one and a cycle just ends. Here the way out of a block depends on the edge into it, and a cycle
    /// refutes the claim.
    fn is_certain_after(&self, start: Block, group: &[Getter<'f>]) -> bool {
        let facts = self.getters.facts;
        let body = self.getters.facts.body();
        if !matches!(body.inst(body.terminator(start)).opcode, Opcode::Br | Opcode::Switch)
            || group.len() > MAX_SEARCHED
            || self.steps.take(body.successors(start).len()).is_none()
        {
            return false;
        }
        let mut pending: Vec<(Block, Block)> =
            body.successors(start).iter().map(|&next| (start, next)).collect();
        let mut seen: HashSet<(Block, Block)> = HashSet::new();
        let dominators = &self.getters.flow.dominators;
        let order = |block: Block| self.getters.flow.cfg.order(block);
        // A runtime that starts reads the environment, and runs a tool that may write anything.
        let may_start = group.iter().any(|getter| getter.accessor.is_some_and(|it| it.may_start));
        'paths: while let Some((from, block)) = pending.pop() {
            // A path that goes round a loop may do so for ever.
            if order(block) <= order(from)
                || seen.len() > MAX_SEARCHED
                || !dominators.dominates(start, block)
            {
                return false;
            }
            if !seen.insert((from, block)) {
                continue;
            }
            for inst in facts.live_insts_in(block) {
                if group.iter().any(|getter| getter.inst == inst) {
                    continue 'paths;
                }
                if self.steps.take(1).is_none()
                    || !self.is_silent(inst)
                    || (may_start && accesses_outside_frame(body, inst))
                {
                    return false;
                }
            }
            if self.steps.take(body.successors(block).len()).is_none() {
                return false;
            }
            let taken = self.first_way_out(from, block);
            let successors = body.successors(block).iter().enumerate();
            let successors =
                successors.filter(|&(index, _)| taken.is_none_or(|taken| taken == index));
            pending.extend(successors.map(|(_, &next)| (block, next)));
        }
        true
    }

    /// Whether `inst` always goes on, and nothing outside can tell that it ran if the program then ends.
    fn is_silent(&self, inst: Inst) -> bool {
        let module = self.getters.module;
        let body = self.getters.facts.body();
        let data = body.inst(inst);
        let intrinsic = body.call(inst).and_then(|call| module.intrinsic_kind(&call));
        data.opcode.is_computation()
            || data.is_simple_access()
            || matches!(data.opcode, Opcode::Br | Opcode::Switch | Opcode::Alloca)
            || intrinsic == Some(IntrinsicKind::Lifetime)
    }

    /// The successor that `block` takes when entered from `from`, as a counted loop's first test does.
    fn first_way_out(&self, from: Block, block: Block) -> Option<usize> {
        let facts = self.getters.facts;
        let body = self.getters.facts.body();
        let terminator = body.terminator(block);
        let (Opcode::Br, &[condition]) = (body.inst(terminator).opcode, body.operands(terminator))
        else {
            return None;
        };
        let Definition::Compare(predicate, sides) = facts.definition(facts.node(condition)) else {
            return None;
        };
        let [left, right] = sides.map(|side| match facts.definition(side) {
            Definition::Phi(home) if home == block => {
                self.steps.take(self.getters.flow.cfg.predecessors(block).len())?;
                let mut arriving = facts.live_operands(side).filter(|&(source, _)| source == from);
                match (arriving.next(), arriving.next()) {
                    (Some((_, only)), None) => facts.range(only),
                    _ => None,
                }
            }
            _ => facts.range(side),
        });
        let (left, right) = (left?, right?);
        [predicate, predicate.inverse()]
            .iter()
            .position(|&predicate| always_holds(predicate, left, right) == Some(true))
    }

    fn move_to(&mut self, block: Block, group: &[Getter<'f>]) {
        let first = &group[0];
        let at = self.getters.facts.body().terminator(block);
        let leaves_loop = self.loops.depth(block) < self.loops.depth(self.block_of(first));
        let (topic, what) = if leaves_loop {
            (HOISTED, "is moved out of a loop that cannot change its result")
        } else {
            (MERGED, "is merged with the same call on other paths")
        };
        let Some(mut arguments) = self.arguments_at(at, first) else { return };
        let getters = &mut *self.getters;
        if !getters.permit(topic, first, what) {
            return;
        }
        for output in getters.outputs(first) {
            arguments[output.index] = getters.patch.stack_slot(output.ty);
        }
        let call = getters.patch.before(at).copy_call(first.inst, &arguments);
        if !group.iter().all(|getter| getter.accessor.is_some_and(Accessor::is_pure)) {
            getters.patch.keep(call);
        }
        let result = (getters.facts.body().inst(first.inst).ty != Type::VOID).then_some(call);
        let answer = Answer { result, values: getters.collect(first, &arguments, at) };
        group.iter().for_each(|getter| getters.hand_over(getter, &answer));
        let reads = first.accessor.map_or(VariableSet::EMPTY, |accessor| accessor.gets)
            | first.step.mod_ref.reads;
        *getters.changes.new_reads.entry((getters.facts.func(), block)).or_default() |= reads;
    }

    fn merge_into_first(&mut self, family: &[Getter<'f>]) {
        let [first, others @ ..] = family else { return };
        if others.is_empty() {
            return;
        }
        let getters = &mut *self.getters;
        let Some(next) = getters.available.after(first.inst) else { return };
        let arguments: SmallVec<[Operand; 4]> =
            first.call.arguments.iter().map(|&value| value.into()).collect();
        let result = (getters.facts.body().inst(first.inst).ty != Type::VOID)
            .then_some(Value::Inst(first.inst).into());
        let answer = Answer { result, values: getters.collect(first, &arguments, next) };
        for other in others {
            if getters.permit(MERGED, other, "is merged with an earlier call") {
                getters.patch.weaken_result(first.inst);
                getters.hand_over(other, &answer);
            }
        }
    }
}

/// Whether `inst` is a load or store of anything but a local variable.
fn accesses_outside_frame(body: &Body, inst: Inst) -> bool {
    let is_local = matches!(body.operands(inst).last(),
        Some(&Value::Inst(slot)) if body.inst(slot).opcode == Opcode::Alloca);
    matches!(body.inst(inst).opcode, Opcode::Load | Opcode::Store) && !is_local
}

/// Whether `predicate` holds between every member of `left` and every member of `right`.
fn always_holds(
    predicate: IntPredicate,
    left: ConstantRange,
    right: ConstantRange,
) -> Option<bool> {
    use IntPredicate::{Eq, Ne, Sle, Slt, Ule, Ult};
    Some(match predicate {
        Eq => left.as_constant()? == right.as_constant()?,
        Ne => !right.contains(left.as_constant()?),
        Ult => left.unsigned_bounds()?.1 < right.unsigned_bounds()?.0,
        Ule => left.unsigned_bounds()?.1 <= right.unsigned_bounds()?.0,
        Slt => left.signed_bounds()?.1 < right.signed_bounds()?.0,
        Sle => left.signed_bounds()?.1 <= right.signed_bounds()?.0,
        _ => return always_holds(predicate.swapped(), right, left),
    })
}
