//! Proves that a heap object is dead when its function ends, and when it is allocated again.
//!
//! Either it does not escape, and only this function frees it. Or this function frees it on every
//! path, before anything can run that might leave the frame or ask the allocator about it. Then
//! nothing else frees it, and the address may go anywhere.

use std::cell::Cell;
use std::collections::BTreeMap;

use attributor_ir::{
    Block, CastOp, ConstKind, Detail, Func, Inst, IntPredicate, Loops, Module, Opcode, Value,
};
use hashbrown::HashSet;

use super::candidates::{Finder, Move, Obstacle};
use crate::aliases::clients::loops_of;
use crate::graph::Op;
use crate::pointers::{Object, Use};
use crate::semantics::{Allocator, Hazards, LibraryKind, PointerUse};
use crate::{Equalities, FunctionFacts, Node};

/// The most instructions between an allocation and its frees.
const MAX_STEPS: usize = 5000;
/// The instructions and edges that all searches in one function may visit: these, and some more for
/// each of its instructions.
const STEPS_PER_FUNCTION: usize = 100_000;
const STEPS_PER_INSTRUCTION: usize = 32;

const ESCAPES: Obstacle = "other code may keep its address or free it";
const PILES_UP: Obstacle = "a loop may allocate it again before it is freed";
const TOO_LARGE: Obstacle = "its function is too large to search for the frees";

/// What must not happen before the object is freed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Until {
    NextAllocation,
    /// That, and anything that may leave the frame.
    Leaving,
}

/// The proofs for one function.
pub(super) struct Lifetime<'a> {
    finder: &'a Finder<'a>,
    function: FunctionFacts<'a>,
    module: &'a Module,
    loops: Option<Loops>,
    equalities: Equalities,
    uses: BTreeMap<Inst, Vec<&'a Use>>,
    steps_left: Cell<usize>,
}

impl<'a> Lifetime<'a> {
    pub(super) fn new(finder: &'a Finder<'a>, function: FunctionFacts<'a>) -> Self {
        let analysis = function.analysis;
        let mut uses: BTreeMap<Inst, Vec<&Use>> = BTreeMap::new();
        for found in &analysis.results.pointers.of(function.func).uses {
            if let Some(Object::Heap(call)) = found.origin.object {
                uses.entry(call).or_default().push(found);
            }
        }
        let loops = loops_of(analysis.program(), function.func);
        let equalities = Equalities::new(&function);
        let count: usize = function.live_insts().count();
        let steps_left = Cell::new(STEPS_PER_FUNCTION + STEPS_PER_INSTRUCTION * count);
        Self { finder, function, module: analysis.module(), loops, equalities, uses, steps_left }
    }

    /// Fills in the frees of `moved`.
    pub(super) fn prove(&self, allocator: &Allocator, moved: &mut Move) -> Result<(), Obstacle> {
        if let Some(frees) = self.frees_if_private(allocator, moved.call) {
            let block: Block = self.function.body.inst(moved.call).block;
            if !self
                .loops
                .as_ref()
                .is_some_and(|it| it.is_reducible() && it.innermost(block).is_none())
            {
                self.frees_before(Until::NextAllocation, allocator, moved.call)?;
            }
            moved.frees = frees;
        } else if self.module.is_for_gpu() {
            // No other thread can reach a thread's stack there.
            return Err(ESCAPES);
        } else {
            moved.frees = self.frees_before(Until::Leaving, allocator, moved.call)?;
            moved.is_always_freed = true;
        }
        Ok(())
    }

    /// The calls that free what `call` allocates, if it does not escape and nothing else can.
    fn frees_if_private(&self, allocator: &Allocator, call: Inst) -> Option<Vec<Inst>> {
        let pointers = &self.function.analysis.results.pointers;
        if pointers.origin(self.function.func, Value::Inst(call)).object != Some(Object::Heap(call))
        {
            return None;
        }
        let mut frees: Vec<Inst> = Vec::new();
        for found in self.uses.get(&call).into_iter().flatten() {
            if self.freed_by(allocator, found.inst).is_some() {
                frees.push(found.inst);
            } else if found
                .effect
                .intersects(PointerUse::ESCAPE | PointerUse::RETURN | PointerUse::FREE)
            {
                return None;
            }
        }
        Some(frees)
    }

    /// The pointer that `inst` gives back to `allocator`.
    fn freed_by(&self, allocator: &Allocator, inst: Inst) -> Option<Value> {
        let call = self.function.body.call(inst)?;
        let is_free: bool = allocator.is_freed_by(self.module, self.function.func, &call);
        call.arguments.first().copied().filter(|_| is_free)
    }

    /// Whether `pointer` is what the last run of `call` gave.
    fn is_result_of(&self, call: Inst, pointer: Value) -> bool {
        let [result, other] =
            [Value::Inst(call), pointer].map(|it| self.equalities.leader(self.function.node(it)));
        result == other && result != Node::UNKNOWN
    }

    /// The calls that free the result of `call`, if every path meets one in time.
    fn frees_before(
        &self,
        until: Until,
        allocator: &Allocator,
        call: Inst,
    ) -> Result<Vec<Inst>, Obstacle> {
        let (function, body) = (self.function, self.function.body);
        let obstacle: Obstacle = if until == Until::Leaving { ESCAPES } else { PILES_UP };
        let (mut frees, mut steps): (Vec<Inst>, usize) = (Vec::new(), 0);
        let mut seen: HashSet<Block> = HashSet::new();
        // An allocation that unwinds has allocated nothing.
        let mut pending: Vec<(Block, Option<Inst>)> = vec![match body.targets(call).first() {
            Some(&normal) => (normal, None),
            None => (body.inst(call).block, Some(call)),
        }];
        'paths: while let Some((block, start)) = pending.pop() {
            if start.is_none() && !seen.insert(block) {
                continue;
            }
            for inst in function.live_insts_after(block, start) {
                steps += 1;
                self.take_steps(1)?;
                if self.freed_by(allocator, inst).is_some_and(|it| self.is_result_of(call, it)) {
                    frees.push(inst);
                    continue 'paths;
                }
                if steps > MAX_STEPS
                    || inst == call
                    || until == Until::Leaving && !self.is_tame(inst, call)
                {
                    return Err(obstacle);
                }
            }
            self.take_steps(body.successors(block).len())?;
            let taken: Option<usize> = self.side_if_not_null(call, block);
            for (index, &next) in body.successors(block).iter().enumerate() {
                if function.is_edge_live(block, index) && taken.is_none_or(|taken| taken == index) {
                    pending.push((next, None));
                }
            }
        }
        (until == Until::NextAllocation || !frees.is_empty()).then_some(frees).ok_or(obstacle)
    }

    fn take_steps(&self, count: usize) -> Result<(), Obstacle> {
        self.steps_left.set(self.steps_left.get().checked_sub(count).ok_or(TOO_LARGE)?);
        Ok(())
    }

    /// Whether `inst` stays in this frame and this thread, and runs nothing that is unknown, and
    /// does not free what `allocation` gave.
    fn is_tame(&self, inst: Inst, allocation: Inst) -> bool {
        let (function, data) = (self.function, self.function.body.inst(inst));
        let Some(call) = function.body.call(inst) else {
            return match data.detail {
                Detail::Access(access) => access.ordering.is_none(),
                _ => {
                    !data.opcode.is_terminator()
                        || matches!(data.opcode, Opcode::Br | Opcode::Switch)
                }
            };
        };
        let unknown =
            Hazards::CALLS_BACK | Hazards::UNWINDS | Hazards::SYNCHRONISES | Hazards::FREES;
        let is_harmless = |callee: Func| match &*self.module.function_name(callee) {
            "malloc" | "calloc" => true,
            "free" => self.is_other_object(call.arguments[0], allocation),
            _ => false,
        };
        function.call_may_return(inst)
            && match LibraryKind::of_call(self.module, function.func, &call) {
                Some(kind) => {
                    kind == LibraryKind::Computing
                        || self.module.callee(&call).is_some_and(is_harmless)
                }
                None => {
                    self.finder.is_of_runtime(&call)
                        || !self
                            .finder
                            .effects
                            .call_behaviour(function.func, &call)
                            .hazards
                            .intersects(unknown)
                }
            }
    }

    fn is_other_object(&self, pointer: Value, allocation: Inst) -> bool {
        let (function, node) = (self.function, self.equalities.leader(self.function.node(pointer)));
        let source: Inst = function.graph.node(node).inst;
        matches!(function.graph.node(node).op, Op::Call(..))
            && source != allocation
            && self.finder.pass.allocator_of(function, source).is_some()
    }

    /// The index of the successor that `block` takes for a slot, if it tests the result of `call`
    /// against null.
    fn side_if_not_null(&self, call: Inst, block: Block) -> Option<usize> {
        let body = self.function.body;
        let branch: Inst = body.terminator(block);
        let (Opcode::Br, &[Value::Inst(test)]) = (body.inst(branch).opcode, body.operands(branch))
        else {
            return None;
        };
        let (Opcode::ICmp(predicate), &[mut tested, Value::Const(zero)]) =
            (body.inst(test).opcode, body.operands(test))
        else {
            return None;
        };
        if let Value::Inst(cast) = tested
            && body.inst(cast).opcode == Opcode::Cast(CastOp::PtrToInt)
            && self.module.integer_width(body.inst(cast).ty) >= Some(self.module.index_width(0))
        {
            tested = body.operands(cast)[0];
        }
        let is_zero =
            matches!(self.module.constant(zero).kind, ConstKind::Null | ConstKind::Int(0));
        let side = [IntPredicate::Ne, IntPredicate::Eq].iter().position(|&it| it == predicate);
        side.filter(|_| is_zero && self.is_result_of(call, tested))
    }
}
