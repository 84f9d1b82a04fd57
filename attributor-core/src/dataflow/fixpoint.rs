//! The worklist algorithm over the blocks of one function.
//!
//! States start at their best and are only joined, so each block is visited again at most once for
//! each step by which a state next to it gets worse. The lattice must have a finite height: these
//! solves do not draw on the [`Budget`](crate::Budget).

use std::collections::VecDeque;

use attributor_ir::Block;
use cranelift_entity::{EntitySet, SecondaryMap};

use super::LiveCode;
use crate::Bounded;

/// The state at the start of each block. A dead block has the best state.
pub type BlockStates<S> = SecondaryMap<Block, S>;

/// Solves a forward problem, in which the function starts in the state `entry`.
///
/// `through_block` turns the state at the start of a block into that at its end. `along_edge` may
/// then refine it for the successor with the given index, as a branch's condition allows. Both must
/// be monotone. Each live block is visited, and its last visit gets its final state.
///
/// ```
/// use attributor_core::dataflow::{Reachable, forward};
/// use attributor_core::{Arena, Holds, Program};
/// use attributor_ir::Module;
///
/// let module = Module::parse(
///     "define void @f(i1 %c) {
///      entry: br i1 %c, label %calls, label %end
///      calls: call void @f(i1 false)  br label %end
///      end:   ret void
///      }",
/// )?;
/// let arena = Arena::default();
/// let program = Program::new(&module, &arena);
/// let (func, body) = module.bodies().next().unwrap();
///
/// // Where has no path made a call yet?
/// let states = forward(
///     &Reachable::of(&program, func).unwrap(),
///     Holds(true),
///     |block, Holds(so_far)| {
///         Holds(so_far && body.block_insts(block).all(|inst| body.call(inst).is_none()))
///     },
///     |_, _, state| state,
/// );
/// assert!(body.blocks().map(|block| states[block].0).eq([true, true, false]));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub fn forward<S: Bounded>(
    code: &impl LiveCode,
    entry: S,
    mut through_block: impl FnMut(Block, S) -> S,
    mut along_edge: impl FnMut(Block, usize, S) -> S,
) -> BlockStates<S> {
    let mut states: BlockStates<S> = best_states(code);
    states[Block::ENTRY] = entry;
    let mut worklist = Worklist::new(code, code.body().blocks());
    while let Some(block) = worklist.pop() {
        let at_end = through_block(block, states[block].clone());
        for (index, target) in code.live_targets(block) {
            if states[target].join(&along_edge(block, index, at_end.clone())).is_changed() {
                worklist.push(target);
            }
        }
    }
    states
}

/// Solves a backward problem.
///
/// `through_block` turns the state at the end of a block into that at its start, and must be
/// monotone. A block without live successors ends in the best state, so it is `through_block` that
/// says what a return means. Each live block is visited, and its last visit gets its final state.
pub fn backward<S: Bounded>(
    code: &impl LiveCode,
    mut through_block: impl FnMut(Block, S) -> S,
) -> BlockStates<S> {
    let mut states: BlockStates<S> = best_states(code);
    // Joined one edge at a time, so that a change behind one case of a switch does not visit them all.
    let mut at_ends: BlockStates<S> = best_states(code);
    let postorder = code.body().control_flow().cfg.reverse_postorder().iter().rev();
    let mut worklist = Worklist::new(code, postorder.copied());
    while let Some(block) = worklist.pop() {
        if states[block].join(&through_block(block, at_ends[block].clone())).is_changed() {
            for source in code.live_sources(block) {
                if at_ends[source].join(&states[block]).is_changed() {
                    worklist.push(source);
                }
            }
        }
    }
    states
}

fn best_states<S: Bounded>(code: &impl LiveCode) -> BlockStates<S> {
    let mut states = SecondaryMap::with_default(S::best());
    states.resize(code.body().block_count());
    states
}

/// A queue that holds each block at most once.
struct Worklist {
    queue: VecDeque<Block>,
    queued: EntitySet<Block>,
}

impl Worklist {
    /// Starts with the live ones of `blocks`.
    fn new(code: &impl LiveCode, blocks: impl Iterator<Item = Block>) -> Self {
        let count = code.body().block_count();
        let mut worklist =
            Self { queue: VecDeque::with_capacity(count), queued: EntitySet::with_capacity(count) };
        blocks.filter(|&block| code.is_block_live(block)).for_each(|block| worklist.push(block));
        worklist
    }

    fn push(&mut self, block: Block) {
        if self.queued.insert(block) {
            self.queue.push_back(block);
        }
    }

    fn pop(&mut self) -> Option<Block> {
        let block = self.queue.pop_front()?;
        self.queued.remove(block);
        Some(block)
    }
}
