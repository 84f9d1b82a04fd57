//! Names the entries of keyed state, and finds what was last stored in one.

use attributor_aa::FunctionFacts;
use attributor_aa::internals::{Definition, Equalities, Node};
use attributor_core::internals::{Target, Variable};
use attributor_core::{Destination, KeyPart, Term};
use attributor_ir::{
    Block, Detail, Inst, IntrinsicKind, MemoryEffects, Module, Opcode, Operand, Type, Value,
};

use super::findings::Findings;
use crate::engine::Step;

/// How many keyed writes a keyed read looks back through.
const MAX_KEYED_WRITES: usize = 32;
/// How many instructions before a load are searched for a write.
const MAX_QUIET: usize = 200;
/// Through how many variables the address of a field is traced.
const MAX_FIELD_DEPTH: usize = 4;
/// How many `getelementptr`s are looked through. The last one is then the base.
const MAX_FIELD_STEPS: usize = 32;

/// Names a value so that equal names mean equal values.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// An integer, with its width unless a plugin has stated it.
    Number(u128, Option<u32>),
    Constant(Operand),
    Class(Node),
    Text(Vec<u8>),
    /// What memory holds between one possible write and the next.
    Loaded(Box<Address>, Type, Quiet),
}

/// The type and the constant indices of each `getelementptr`.
type Steps = Vec<(Type, Vec<Value>)>;

/// A base, and the way from it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Address(Result<Node, Value>, Steps);

/// Where a stretch of code without branches into it starts, in which nothing writes some address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Quiet {
    After(Inst),
    From(Block),
}

/// How two keys relate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Same,
    Different,
    Unknown,
}

impl Relation {
    pub(super) fn of(a: &[Identity], b: &[Identity]) -> Self {
        let relations = || a.iter().zip(b).map(|(a, b)| Self::of_parts(a, b));
        if a.len() != b.len() {
            Self::Unknown
        } else if relations().any(|it| it == Self::Different) {
            Self::Different
        } else if relations().all(|it| it == Self::Same) {
            Self::Same
        } else {
            Self::Unknown
        }
    }

    fn of_parts(a: &Identity, b: &Identity) -> Self {
        match (a, b) {
            _ if a == b => Self::Same,
            (Identity::Text(_), Identity::Text(_)) => Self::Different,
            (&Identity::Number(a, first), &Identity::Number(b, second)) => {
                let width: u32 = first.into_iter().chain(second).min().unwrap_or(128);
                match (a ^ b).trailing_zeros() >= width {
                    false => Self::Different,
                    true if first.is_none() || second.is_none() => Self::Same,
                    true => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }
}

/// The keys in one function.
#[derive(Clone, Copy)]
pub(super) struct Keys<'f> {
    findings: &'f Findings<'f>,
    module: &'f Module,
    facts: FunctionFacts<'f>,
    classes: &'f Equalities,
}

impl<'f> Keys<'f> {
    /// The function must follow some variable.
    pub(super) fn new(findings: &'f Findings<'f>, facts: FunctionFacts<'f>) -> Self {
        let (module, classes) = (findings.analysis.module(), &findings.equalities[&facts.func()]);
        Self { findings, module, facts, classes }
    }

    pub(super) fn constant(&self, node: Node) -> Option<Operand> {
        self.facts.constant(node).or(self.facts.constant(self.classes.leader(node)))
    }

    pub(super) fn identity(&self, node: Node) -> Identity {
        let (leader, body) = (self.classes.leader(node), self.facts.body());
        match (self.constant(node), self.facts.definition(leader)) {
            (Some(Operand::Int(ty, bits)), _) => {
                Identity::Number(bits, self.module.integer_width(ty))
            }
            (Some(constant), _) => Identity::Constant(constant),
            (None, Definition::Other(load))
                if body.inst(load).opcode == Opcode::Load && body.inst(load).is_simple_access() =>
            {
                self.loaded(load, body.operands(load)[0], body.inst(load).ty)
            }
            _ => Identity::Class(leader),
        }
    }

    /// The parts of the key of the call `step`. `None` if one of them has no name.
    pub(super) fn of_call(&self, step: &Step, keys: &[KeyPart]) -> Option<Vec<Identity>> {
        let arguments: &[Value] = self.facts.body().call(step.inst)?.arguments;
        let part = |&key: &KeyPart| match key {
            KeyPart::Argument(index) => {
                Some(self.identity(self.facts.argument(step.inst, index as usize)?))
            }
            KeyPart::Constant(number) => Some(Identity::Number(number as u128, None)),
            KeyPart::Text(index) => {
                let node: Node = self.facts.argument(step.inst, index as usize)?;
                let pointer: Operand =
                    self.constant(node).unwrap_or(arguments[index as usize].into());
                let Operand::Value(Value::Const(pointer)) = pointer else { return None };
                Some(Identity::Text(self.module.constant_text(pointer)?.to_vec()))
            }
            KeyPart::Pointee(index, ty) => {
                let mut assignments = step.transfer.assignments.iter();
                let noted = assignments
                    .position(|it| it.target == Target::Note && it.term == Term::Pointee(index));
                let node = noted
                    .and_then(|it| self.facts.assigned(step.inst, it))
                    .filter(|&it| self.facts.ty(it) == ty);
                let is_followed = |&node: &Node| {
                    self.constant(node).is_some()
                        || self.facts.definition(self.classes.leader(node))
                            != Definition::Other(step.inst)
                };
                Some(match node.filter(is_followed) {
                    Some(node) => self.identity(node),
                    None => self.loaded(step.inst, *arguments.get(index as usize)?, ty),
                })
            }
            _ => None,
        };
        keys.iter().map(part).collect()
    }

    /// How the key of the call `step`, with these `parts`, relates to `key`.
    pub(super) fn relation(&self, step: &Step, parts: &[KeyPart], key: &[Identity]) -> Relation {
        self.of_call(step, parts).map_or(Relation::Unknown, |it| Relation::of(&it, key))
    }

    /// What the entry `key` of `variable` holds before `inst`, if a write to it is in sight and all
    /// those since have other keys.
    pub(super) fn value_before(
        &self,
        inst: Inst,
        variable: Variable,
        key: &[Identity],
    ) -> Option<Node> {
        let mut version: Node = self.facts.version_before(inst, variable)?;
        for _ in 0..MAX_KEYED_WRITES {
            version = self.classes.leader(version);
            let Definition::Other(inst) = self.facts.definition(version) else { return None };
            let step: &Step = self.findings.tracker.step_at(self.facts.func(), inst)?;
            let write = step.description()?.setter_of(variable)?;
            // The other version that this call makes is the one for its unwind edge.
            if self.facts.version_after(inst, variable)? != version {
                return None;
            }
            match self.relation(step, &write.keys, key) {
                Relation::Same => return self.written(step, variable),
                Relation::Different => version = self.facts.version_before(inst, variable)?,
                Relation::Unknown => return None,
            }
        }
        None
    }

    /// What the keyed setter `step` stores. In a note, `old` is the whole table and not the entry.
    pub(super) fn written(&self, step: &Step, variable: Variable) -> Option<Node> {
        let node: Node =
            self.facts.assigned(step.inst, step.assignment(Target::Note, variable)?)?;
        let value: &Term = &step.description()?.setter_of(variable)?.value;
        (keeps_or_ignores_old(value) || self.constant(node).is_some()).then_some(node)
    }

    /// Whether `pointer` is an alloca or a field of one, also by way of a variable such as `this`.
    pub(super) fn is_in_frame(&self, mut pointer: Value) -> bool {
        let body = self.facts.body();
        let is_alloca = |value: Value| matches!(value, Value::Inst(it) if body.inst(it).opcode == Opcode::Alloca);
        for _ in 0..MAX_FIELD_DEPTH {
            let Address(Ok(base), _) = self.address(pointer) else { return false };
            if is_alloca(self.without_fields(pointer).0) {
                return true;
            }
            let Definition::Other(source) = self.facts.definition(base) else { return false };
            pointer = Value::Inst(source);
        }
        false
    }

    /// What is at `pointer` just before `inst`.
    fn loaded(&self, inst: Inst, pointer: Value, ty: Type) -> Identity {
        let address: Address = self.address(pointer);
        // A global or an argument is no part of this frame.
        let is_outside: bool = match address.0 {
            Ok(node) => matches!(self.facts.definition(node), Definition::Argument(_)),
            Err(_) => true,
        };
        Identity::Loaded(Box::new(address), ty, self.quiet_since(inst, is_outside))
    }

    /// The base of `pointer`, and the steps with constant indices that lead from there.
    fn without_fields(&self, mut pointer: Value) -> (Value, Steps) {
        let body = self.facts.body();
        let mut steps: Steps = Vec::new();
        while steps.len() < MAX_FIELD_STEPS
            && let Value::Inst(inst) = pointer
            && let (Opcode::GetElementPtr, Detail::Indexed(ty)) =
                (body.inst(inst).opcode, body.inst(inst).detail)
            && let [base, indices @ ..] = body.operands(inst)
            && indices.iter().all(|it| matches!(it, Value::Const(_)))
        {
            steps.push((ty, indices.to_vec()));
            pointer = *base;
        }
        (pointer, steps)
    }

    fn address(&self, pointer: Value) -> Address {
        let (pointer, steps) = self.without_fields(pointer);
        match pointer {
            Value::Const(_) => Address(Err(pointer), steps),
            _ => Address(Ok(self.classes.leader(self.facts.node(pointer))), steps),
        }
    }

    fn quiet_since(&self, start: Inst, is_outside: bool) -> Quiet {
        let body = self.facts.body();
        let (mut block, mut steps): (Block, usize) = (body.inst(start).block, 0);
        // The terminator of `block`, once that is an earlier block.
        let mut end: Option<Inst> = None;
        loop {
            let earlier = end.into_iter().chain(body.insts_before(end.unwrap_or(start)).rev());
            for inst in earlier.filter(|&it| !body.inst(it).is_debug()) {
                steps += 1;
                if steps > MAX_QUIET || self.may_write(inst, is_outside) {
                    return Quiet::After(inst);
                }
            }
            let mut sources = self.facts.live_predecessors(block);
            match (sources.next(), sources.next()) {
                (Some((only, _)), None) => (block, end) = (only, Some(body.terminator(only))),
                _ => return Quiet::From(block),
            }
        }
    }

    fn may_write(&self, inst: Inst, is_outside: bool) -> bool {
        let (body, data) = (self.facts.body(), self.facts.body().inst(inst));
        let is_apart = |pointer: Value| {
            is_outside
                && matches!(pointer, Value::Inst(it) if body.inst(it).opcode == Opcode::Alloca)
        };
        let Some(call) = body.call(inst) else {
            return match data.opcode {
                Opcode::Load => !data.is_simple_access(),
                Opcode::Store => !data.is_simple_access() || !is_apart(body.operands(inst)[1]),
                Opcode::Br | Opcode::Switch | Opcode::Alloca | Opcode::Phi => false,
                opcode => !opcode.is_computation(),
            };
        };
        let step: Option<&Step> = self.findings.tracker.step_at(self.facts.func(), inst);
        if let Some(step) = step.filter(|it| self.findings.accessor(&self.facts, it).is_some()) {
            let reads = step.description().into_iter().flat_map(|it| &it.getters);
            let mut outputs = reads.flat_map(|(_, read)| match read.destination {
                Destination::Pointee(index) => [Some(index), read.status_pointer],
                _ => [None, None],
            });
            return outputs
                .any(|index| index.is_some_and(|it| !is_apart(call.arguments[it as usize])));
        }
        !(is_outside && self.module.intrinsic_kind(&call) == Some(IntrinsicKind::Lifetime))
            && self.module.call_memory(&call).intersects(MemoryEffects::WRITE)
    }
}

/// Whether a write of `value` either leaves the state alone or owes nothing to it, and its arguments
/// decide which. To repeat such a write changes nothing.
pub(super) fn keeps_or_ignores_old(value: &Term) -> bool {
    let mut pending: Vec<&Term> = vec![value];
    while let Some(term) = pending.pop() {
        match term {
            Term::Current => {}
            Term::Select(parts) if !parts[0].mentions(&Term::Current) => {
                pending.extend(&parts[1..])
            }
            _ if term.mentions(&Term::Current) => return false,
            _ => {}
        }
    }
    true
}
