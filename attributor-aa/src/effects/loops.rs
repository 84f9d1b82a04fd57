//! Whether the loops of a function end.
//!
//! A loop ends if it has a *counter*: a phi of the value graph that moves by the same constant on
//! every way round, and that a branch tests on every way round. Then one of two things must hold.
//! Either the step cannot wrap, by its flags or by its range: the counter runs out of values or turns
//! into poison, on which the branch is undefined. Or the step is odd, so that the counter takes every
//! value, and one value leaves the loop. Any other loop needs the promise `mustprogress`.

use attributor_ir::{
    AttrFlags, BinaryOp, Block, Dominators, InstFlags, IntPredicate, Loops, MetadataItem,
};
use smallvec::SmallVec;

use crate::fact::{Doubts, tracked_width, truncate};
use crate::graph::Op;
use crate::summary::Termination;
use crate::{ConstantRange, FunctionFacts, Node};

/// How far chains of nodes and of dominators are followed, which keeps the search linear.
const MAX_STEPS: usize = 24;

/// Whether all live loops of the function end.
pub(super) fn termination(facts: FunctionFacts<'_>) -> Termination {
    let module = facts.analysis.module();
    let Some((body, flow)) = facts.analysis.program().body(facts.func) else {
        return Termination::Unknown;
    };
    if !flow.cfg.has_cycle() {
        return Termination::Certain;
    }
    // A function that plainly spins is more likely meant to than to be undefined.
    if !facts.may_return() && !facts.may_unwind() {
        return Termination::Unknown;
    }
    let loops = Loops::new(body, &flow.cfg, &flow.dominators);
    let must_progress =
        module.attrs(module.function(facts.func).attrs).has(AttrFlags::MUST_PROGRESS);
    let unproven =
        |promised| if promised { Termination::UnlessInteracting } else { Termination::Unknown };
    let mut result =
        if loops.is_reducible() { Termination::Certain } else { unproven(must_progress) };
    for &header in loops.headers() {
        let sources = facts.live_predecessors(header).map(|(from, _)| from);
        let latches: SmallVec<[Block; 2]> =
            sources.filter(|&from| loops.contains(header, from)).collect();
        let cycle = Cycle { facts, loops: &loops, dominators: &flow.dominators, header };
        if !latches.is_empty() && !cycle.has_counter(&latches) {
            let is_marked = || latches.iter().all(|&latch| cycle.promises_progress(latch));
            result = result.max(unproven(must_progress || is_marked()));
        }
        if result == Termination::Unknown {
            break;
        }
    }
    result
}

/// The headers of the natural `loops` that may go round for ever without interacting with anything.
pub fn endless_loops<'a>(
    facts: FunctionFacts<'a>,
    loops: &'a Loops,
) -> impl Iterator<Item = Block> + 'a {
    let module = facts.analysis.module();
    let must_progress =
        module.attrs(module.function(facts.func).attrs).has(AttrFlags::MUST_PROGRESS);
    loops.headers().iter().copied().filter(move |&header| {
        let Some((_, flow)) = facts.analysis.program().body(facts.func) else { return true };
        let sources = facts.live_predecessors(header).map(|(from, _)| from);
        let latches: SmallVec<[Block; 2]> =
            sources.filter(|&from| loops.contains(header, from)).collect();
        let cycle = Cycle { facts, loops, dominators: &flow.dominators, header };
        !must_progress
            && !latches.iter().all(|&latch| cycle.promises_progress(latch))
            && !cycle.has_counter(&latches)
    })
}

/// One natural loop.
struct Cycle<'c> {
    facts: FunctionFacts<'c>,
    loops: &'c Loops,
    dominators: &'c Dominators,
    header: Block,
}

/// The addition of a constant.
struct Step {
    from: Node,
    flags: InstFlags,
    amount: u128,
}

impl Cycle<'_> {
    fn promises_progress(&self, latch: Block) -> bool {
        let (module, body) = (self.facts.analysis.module(), self.facts.body);
        let is_promise = |item: &MetadataItem| {
            matches!(*item, MetadataItem::Node(node) if module.short_metadata_tuple(node).is_some_and(|words| {
                matches!(&words[..], [MetadataItem::String(word)] if word == b"llvm.loop.mustprogress")
            }))
        };
        // A branch that closes two loops does not say which its metadata is about.
        self.loops.innermost(latch) == Some(self.header)
            && module
                .attachment(body.attachments(body.terminator(latch)), "llvm.loop")
                .and_then(|node| module.short_metadata_tuple(node))
                .is_some_and(|items| items.iter().skip(1).any(is_promise))
    }

    fn has_counter(&self, latches: &[Block]) -> bool {
        let last = latches.iter().copied().reduce(|a, b| self.dominators.common(a, b));
        let above = |&block: &Block| {
            if block == self.header { None } else { self.dominators.immediate(block) }
        };
        let mut on_every_round = std::iter::successors(last, above).take(MAX_STEPS);
        on_every_round.any(|block| self.tests_counter(block)) || self.tests_counter(self.header)
    }

    fn tests_counter(&self, block: Block) -> bool {
        let graph = self.facts.graph;
        let branch = graph.block_end(block);
        let (Op::Branch, &[condition]) = (graph.node(branch).op, graph.operands(branch)) else {
            return false;
        };
        let condition = self.original(condition);
        let (Op::Compare(predicate, _), &[left, right]) =
            (graph.node(condition).op, graph.operands(condition))
        else {
            return false;
        };
        let stays = |&next: &Block| self.loops.contains(self.header, next);
        let goes_on_if = match self.facts.body.successors(block) {
            [yes, no] if stays(yes) && !stays(no) => predicate,
            [yes, no] if !stays(yes) && stays(no) => predicate.inverse(),
            _ => return false,
        };
        self.runs_out(left, goes_on_if, right) || self.runs_out(right, goes_on_if.swapped(), left)
    }

    /// Whether a loop that goes on only while `tested predicate bound` holds must end.
    fn runs_out(&self, tested: Node, predicate: IntPredicate, bound: Node) -> bool {
        let graph = self.facts.graph;
        let mut node = self.original(tested);
        let is_cast = matches!(graph.node(node).op, Op::Cast(..));
        if is_cast {
            node = self.original(graph.operands(node)[0]);
        }
        let counter = self.as_step(node).map_or(node, |step| self.original(step.from));
        let Some(step) = self.step_of(counter) else { return false };
        self.never_wraps(&step)
            || (!is_cast && step.amount % 2 == 1 && self.can_fail(predicate, bound))
    }

    /// How `counter` changes on every way round, if it is a phi of the header.
    fn step_of(&self, counter: Node) -> Option<Step> {
        let data = self.facts.graph.node(counter);
        if data.op != Op::Phi
            || data.block != self.header
            || self.facts.fact(counter).doubts.contains(Doubts::INCLUDES_UNDEF)
            || self.facts.graph.operands(counter).len() > MAX_STEPS
        {
            return None;
        }
        let inside = |&(from, _): &(Block, Node)| self.loops.contains(self.header, from);
        let mut next =
            self.facts.live_operands(counter).filter(inside).map(|(_, node)| self.original(node));
        let first = next.next()?;
        let step = self.as_step(first)?;
        (next.all(|other| other == first) && self.original(step.from) == counter).then_some(step)
    }

    fn as_step(&self, node: Node) -> Option<Step> {
        let graph = self.facts.graph;
        let (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), flags), &[left, right]) =
            (graph.node(node).op, graph.operands(node))
        else {
            return None;
        };
        let constant = |node: Node| {
            let fact = self.facts.fact(node);
            fact.as_integer()
                .filter(|&amount| amount != 0 && !fact.doubts.contains(Doubts::INCLUDES_UNDEF))
        };
        let (from, amount) = match (constant(right), constant(left)) {
            (Some(amount), _) => (left, amount),
            (None, Some(amount)) if op == BinaryOp::Add => (right, amount),
            _ => return None,
        };
        Some(Step { from, flags, amount })
    }

    /// Whether some value is out of the counter's reach, in such a way that it cannot step over it.
    fn never_wraps(&self, step: &Step) -> bool {
        if step.flags.intersects(InstFlags::NSW | InstFlags::NUW) {
            return true;
        }
        let Some(range) = self.range(step.from) else { return false };
        let width = range.width();
        let negated = truncate(step.amount.wrapping_neg(), width);
        let stride = step.amount.min(negated);
        // Going all the way round, it would land in any gap that is as wide as its stride.
        let gap =
            range.half_open().map_or(0, |(first, end)| truncate(first.wrapping_sub(end), width));
        gap >= stride
    }

    /// Whether some value of the left side makes the comparison false on any round.
    fn can_fail(&self, predicate: IntPredicate, bound: Node) -> bool {
        let Some(range) = self.range(bound) else { return false };
        let ones: u128 = truncate(u128::MAX, range.width());
        let sign: u128 = 1 << (range.width() - 1);
        match predicate {
            IntPredicate::Ult | IntPredicate::Ugt | IntPredicate::Slt | IntPredicate::Sgt => true,
            IntPredicate::Ule => !range.contains(ones),
            IntPredicate::Uge => !range.contains(0),
            IntPredicate::Sle => !range.contains(sign - 1),
            IntPredicate::Sge => !range.contains(sign),
            IntPredicate::Eq | IntPredicate::Ne => {
                let source = self.original(bound);
                let block = self.facts.graph.node(source).block;
                range.as_constant().is_some()
                    || (source != Node::UNKNOWN && !self.loops.contains(self.header, block))
            }
            _ => false,
        }
    }

    fn range(&self, node: Node) -> Option<ConstantRange> {
        let width = tracked_width(self.facts.analysis.module(), self.facts.ty(node))?;
        let fact = self.facts.fact(node);
        (!fact.doubts.contains(Doubts::INCLUDES_UNDEF)).then(|| fact.integers(width).range())
    }

    /// The node that `node` is only a narrower name for.
    fn original(&self, node: Node) -> Node {
        let graph = self.facts.graph;
        let wider = |&node: &Node| {
            matches!(graph.node(node).op, Op::Refine(_) | Op::Restrict(_))
                .then(|| graph.operands(node)[0])
        };
        std::iter::successors(Some(node), wider).take(MAX_STEPS).last().unwrap_or(node)
    }
}
