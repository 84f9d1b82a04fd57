//! Whether what one thread does before a barrier can matter to what another does after it.

use attributor_aa::{Aliases, Footprint};
use attributor_ir::{Block, Inst, IntPredicate, IntrinsicKind, Opcode, Value};
use hashbrown::{HashMap, HashSet};
use smallvec::{SmallVec, smallvec};

use super::actions::Code;
use super::atoms::Atoms;
use super::counters::Condition;
use super::obstacle::Obstacle;
use super::shares::{Length, Share};
use super::teams::Refusal;
use super::values::{SlotLoad, Symbols, slot_loads};
use super::window::{Side, Walker, Window};
use crate::regions::slots::is_lifetime;

/// Why a barrier orders nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    NothingBefore,
    NothingAfter,
    DisjointData,
    OwnElements,
}

/// Why a barrier stays.
pub(super) enum Need {
    Refused(Refusal),
    /// An access before it and one after it.
    Conflict(Inst, Inst),
}

impl From<Obstacle> for Need {
    fn from(obstacle: Obstacle) -> Self {
        Self::Refused(obstacle.into())
    }
}

/// One range of bytes that an instruction touches.
#[derive(Clone, Copy)]
struct Part {
    pointer: Value,
    length: Length,
    writes: bool,
}

/// Judges the barriers of one function.
pub(super) struct Judge<'a> {
    aliases: &'a Aliases<'a>,
    code: &'a Code<'a>,
    slot_loads: HashMap<Inst, SlotLoad>,
    /// The blocks that only the primary thread runs.
    primary: HashSet<Block>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(aliases: &'a Aliases<'a>, code: &'a Code<'a>) -> Self {
        Self { aliases, code, slot_loads: slot_loads(code), primary: primary_blocks(code) }
    }

    pub(super) fn judge(&self, walker: &Walker<'_>, barrier: Inst) -> Result<Reason, Need> {
        let window = walker.window(barrier)?;
        let Window { before, after, .. } = &window;
        // A local that ends before the barrier cannot be used after it in any case.
        if !before.is_busy {
            return Ok(Reason::NothingBefore);
        }
        if !after.is_busy && !after.may_crash && after.ends_of_locals.is_empty() {
            if before.opaque.is_some() && self.leaves_tasks_to_join(after) {
                return Err(Obstacle::Task.into());
            }
            return Ok(Reason::NothingAfter);
        }
        if let Some(refusal) = before.opaque.or(after.opaque) {
            let end = after.ends_of_locals.first().filter(|_| !after.is_busy);
            return Err(end.map_or(Need::Refused(refusal), |&end| self.shared_local(end)));
        }
        // The alias analysis speaks of one call, and each thread makes its own.
        if !walker.team.shares_pointers {
            return Err(Obstacle::PrivateArgument.into());
        }
        self.check_locals(walker, &window)?;
        self.check_accesses(walker, &window)
    }

    /// Whether tasks from before the barrier could first meet one at the region's end. After a `teams`
    /// construct with a reduction, libomp then fails an assertion.
    fn leaves_tasks_to_join(&self, after: &Side) -> bool {
        let Code { body, module, .. } = self.code;
        let is_declared = |name: &&str| module.find_function(name).is_some();
        after.insts.iter().any(|&inst| body.inst(inst).opcode == Opcode::Ret)
            && ["__kmpc_fork_teams", "__kmpc_omp_task_alloc"].iter().any(is_declared)
    }

    fn shared_local(&self, end: Inst) -> Need {
        Need::Refused(Refusal {
            obstacle: Obstacle::SharedLocal,
            cause: Some((self.code.func, end)),
        })
    }

    /// Checks that no access before the barrier can be to a local that its thread ends after it.
    fn check_locals(&self, walker: &Walker<'_>, window: &Window) -> Result<(), Need> {
        let Code { body, func, module, locals, .. } = self.code;
        for &end in &window.after.ends_of_locals {
            let marker = body.call(end).filter(|_| is_lifetime(module, body, end));
            let ended: Vec<Value> = match marker.and_then(|call| call.arguments.last()) {
                Some(&local) => vec![local],
                None => locals.exposed.iter().map(|&local| Value::Inst(local)).collect(),
            };
            for local in ended {
                walker.steps.take()?;
                for &access in &window.before.accesses {
                    walker.steps.take()?;
                    let may_touch =
                        |part: &Part| self.aliases.may_alias(*func, part.pointer, local);
                    if self.parts(access).is_none_or(|parts| parts.iter().any(may_touch)) {
                        return Err(self.shared_local(end));
                    }
                }
            }
        }
        Ok(())
    }

    fn check_accesses(&self, walker: &Walker<'_>, window: &Window) -> Result<Reason, Need> {
        let (aliases, func) = (self.aliases, self.code.func);
        let footprints = |accesses: &[Inst]| {
            let each: Vec<(Inst, Footprint)> =
                accesses.iter().map(|&inst| (inst, aliases.footprint(func, inst))).collect();
            let mut all = Footprint::default();
            each.iter().for_each(|(_, footprint)| all.add(footprint));
            (each, all)
        };
        let (mut before, mut all) = footprints(&window.before.accesses);
        let (mut after, all_after) = footprints(&window.after.accesses);
        before.retain(|(_, footprint)| aliases.may_conflict(func, footprint, &all_after));
        after.retain(|(_, footprint)| aliases.may_conflict(func, footprint, &all));
        all.add(&all_after);

        let mut symbols = Symbols {
            walker,
            window,
            aliases,
            footprint: &all,
            slot_loads: &self.slot_loads,
            atoms: Atoms::default(),
            fixed: HashMap::new(),
            fresh: HashMap::new(),
        };
        let mut shares: Shares = HashMap::new();
        let mut reason = Reason::DisjointData;
        let is_primary = |inst: Inst| self.primary.contains(&self.code.body.inst(inst).block);
        for (first, earlier) in &before {
            for (second, later) in &after {
                walker.steps.take()?;
                if !aliases.may_conflict(func, earlier, later) {
                    continue;
                }
                reason = Reason::OwnElements;
                let is_one_thread = is_primary(*first) && is_primary(*second);
                if !is_one_thread && !self.are_apart(&mut symbols, &mut shares, *first, *second) {
                    walker.steps.take()?;
                    return Err(Need::Conflict(*first, *second));
                }
            }
        }
        Ok(reason)
    }

    fn are_apart(
        &self,
        symbols: &mut Symbols<'_>,
        shares: &mut Shares,
        first: Inst,
        second: Inst,
    ) -> bool {
        let Some((earlier, later)) = self.parts(first).zip(self.parts(second)) else {
            return false;
        };
        let mut pairs =
            earlier.iter().flat_map(|&one| later.iter().map(move |&other| (one, other)));
        pairs.all(|(one, other)| {
            if !(one.writes || other.writes)
                || !self.aliases.may_alias(self.code.func, one.pointer, other.pointer)
            {
                return true;
            }
            for (inst, part) in [(first, one), (second, other)] {
                shares
                    .entry((inst, part.pointer))
                    .or_insert_with(|| Share::of(symbols, inst, part.pointer, part.length));
            }
            let both = shares[&(first, one.pointer)]
                .as_ref()
                .zip(shares[&(second, other.pointer)].as_ref());
            both.is_some_and(|(one, other)| one.is_apart_from(other, &mut symbols.atoms))
        })
    }

    /// All that `access` touches; `None` for a call of a function.
    fn parts(&self, access: Inst) -> Option<SmallVec<[Part; 2]>> {
        let Code { body, func, module, .. } = self.code;
        let size =
            |value: Value| module.store_size(module.value_type(*func, value)).map(Length::Bytes);
        let read = |pointer: Value, length: Length| Part { pointer, length, writes: false };
        let write = |pointer: Value, length: Length| Part { pointer, length, writes: true };
        let kind = body.call(access).and_then(|call| module.intrinsic_kind(&call));
        Some(match (body.inst(access).opcode, kind, body.operands(access)) {
            (Opcode::Load, _, &[pointer]) => smallvec![read(pointer, size(Value::Inst(access))?)],
            (Opcode::Store, _, &[value, pointer]) => smallvec![write(pointer, size(value)?)],
            (_, Some(IntrinsicKind::SetMemory), &[to, _, count, ..]) => {
                smallvec![write(to, Length::Value(count))]
            }
            (_, Some(IntrinsicKind::CopyMemory), &[to, from, count, ..]) => {
                smallvec![write(to, Length::Value(count)), read(from, Length::Value(count))]
            }
            _ => return None,
        })
    }
}

/// The share of each access through each of its pointers.
type Shares = HashMap<(Inst, Value), Option<Share>>;

/// The blocks under a test that `__kmpc_master` gave other than 0.
fn primary_blocks(code: &Code<'_>) -> HashSet<Block> {
    let Code { flow, module, .. } = code;
    let is_entered_by_primary = |block: Block| {
        let &[from] = flow.cfg.predecessors(block) else { return false };
        matches!(
            code.condition(from, block),
            Some(Condition { predicate: IntPredicate::Ne, left: Value::Inst(answer), right: Value::Const(zero), .. })
                if module.integer(zero) == Some(0) && code.calls(answer, "__kmpc_master")
        )
    };
    let mut primary: HashSet<Block> = HashSet::new();
    for &block in flow.dominators.preorder() {
        let is_below =
            flow.dominators.immediate(block).is_some_and(|above| primary.contains(&above));
        if is_below || is_entered_by_primary(block) {
            primary.insert(block);
        }
    }
    primary
}
