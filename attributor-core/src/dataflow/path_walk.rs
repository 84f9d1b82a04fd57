//! A depth-first walk along the paths from an instruction, with a limit on its length.

use attributor_ir::{Block, Func, Inst};
use hashbrown::HashSet;

use super::LiveCode;

/// The steps of a [`PathWalk`] ran out, so some path has not been seen to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLong;

/// What a [`PathWalk`] has come to, and in which function.
#[derive(Clone, Copy, Debug)]
pub enum Visit<C> {
    /// A live instruction. Those that only carry debug information are passed over, at no cost.
    Inst(C, Inst),
    /// The start of the function, which only a backward walk reaches.
    Entry(C),
}

/// Visits the instructions that may run after a place, or before it.
///
/// The caller takes one [`Visit`] at a time, and may [end the path](Self::end_path) there. To leave
/// the function it [starts](Self::start_at) new paths at the call sites. Paths that meet go on as one,
/// so what the caller decides must not depend on the way by which it came.
///
/// ```
/// use attributor_core::dataflow::{PathWalk, Reachable, Visit};
/// use attributor_core::{Arena, Program};
/// use attributor_ir::{Module, Opcode};
///
/// let module = Module::parse(
///     "define void @f(ptr %p, i1 %c) {
///      entry: store i8 0, ptr %p  br i1 %c, label %again, label %end
///      again: store i8 1, ptr %p  br label %end
///      end:   ret void
///      }",
/// )?;
/// let arena = Arena::default();
/// let program = Program::new(&module, &arena);
/// let (func, body) = module.bodies().next().unwrap();
///
/// // Can the function return after its first store, with no other store in between?
/// let mut walk = PathWalk::forward(100);
/// walk.start_at(Reachable::of(&program, func).unwrap(), body.insts().next().unwrap());
/// let mut returns = false;
/// while let Some(Visit::Inst(_, inst)) = walk.advance().expect("100 steps are enough") {
///     match body.inst(inst).opcode {
///         Opcode::Store => walk.end_path(),
///         Opcode::Ret => returns = true,
///         _ => {}
///     }
/// }
/// assert!(returns);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct PathWalk<C> {
    direction: Direction,
    steps_left: usize,
    current: Option<Cursor<C>>,
    pending: Vec<Cursor<C>>,
    /// Where paths have begun. A block that holds a start may still be entered, as round a loop.
    seen: HashSet<(Func, Block, Option<Inst>)>,
}

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}

/// A place in a block.
#[derive(Clone, Copy)]
struct Cursor<C> {
    code: C,
    block: Block,
    /// The instruction just passed; `None` where an edge has led into the block.
    passed: Option<Inst>,
}

impl<C: LiveCode + Copy> PathWalk<C> {
    /// A walk in the order of execution, which visits at most `limit` instructions.
    pub fn forward(limit: usize) -> Self {
        Self::new(Direction::Forward, limit)
    }

    /// A walk against the order of execution, which visits at most `limit` instructions.
    pub fn backward(limit: usize) -> Self {
        Self::new(Direction::Backward, limit)
    }

    fn new(direction: Direction, steps_left: usize) -> Self {
        Self { direction, steps_left, current: None, pending: Vec::new(), seen: HashSet::new() }
    }

    /// Adds the paths that leave `inst`, if it is live. It is visited only if one of them comes back.
    pub fn start_at(&mut self, code: C, inst: Inst) {
        if code.is_live(inst) {
            let block = code.body().inst(inst).block;
            self.pending.push(Cursor { code, block, passed: Some(inst) });
        }
    }

    /// The next visit, or `None` once every path has ended.
    ///
    /// # Errors
    ///
    /// If an instruction is left to visit, and no step.
    pub fn advance(&mut self) -> Result<Option<Visit<C>>, TooLong> {
        while let Some(cursor) = self.current.take().or_else(|| self.next_path()) {
            let Cursor { code, block, .. } = cursor;
            if let Some(inst) = self.next_inst(&cursor) {
                // No path leads past a call that never returns.
                if !code.is_live(inst) {
                    continue;
                }
                self.spend()?;
                self.current = Some(Cursor { passed: Some(inst), ..cursor });
                return Ok(Some(Visit::Inst(code, inst)));
            }
            let enter = |block: Block| Cursor { code, block, passed: None };
            let before: usize = self.pending.len();
            match self.direction {
                Direction::Forward => {
                    self.pending.extend(code.live_targets(block).map(|(_, target)| enter(target)));
                }
                Direction::Backward if block == Block::ENTRY => {
                    return Ok(Some(Visit::Entry(code)));
                }
                Direction::Backward => self.pending.extend(code.live_sources(block).map(enter)),
            }
            // Many walks may come to one wide switch or join, and end at once behind it.
            self.steps_left =
                self.steps_left.saturating_sub((self.pending.len() - before).saturating_sub(2));
        }
        Ok(None)
    }

    /// Goes no further on the path of the last visit.
    pub fn end_path(&mut self) {
        self.current = None;
    }

    /// Takes one step for work that the caller does on the way.
    ///
    /// # Errors
    ///
    /// If none is left.
    pub fn spend(&mut self) -> Result<(), TooLong> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(TooLong)?;
        Ok(())
    }

    /// How many more steps it may take.
    pub fn steps_left(&self) -> usize {
        self.steps_left
    }

    fn next_path(&mut self) -> Option<Cursor<C>> {
        loop {
            let cursor = self.pending.pop()?;
            if self.seen.insert((cursor.code.func(), cursor.block, cursor.passed)) {
                return Some(cursor);
            }
        }
    }

    /// The instruction that comes next in the block of `cursor`.
    fn next_inst(&self, cursor: &Cursor<C>) -> Option<Inst> {
        let body = cursor.code.body();
        let is_code = |&inst: &Inst| !body.inst(inst).is_debug();
        match (self.direction, cursor.passed) {
            (Direction::Forward, None) => body.block_insts(cursor.block).find(is_code),
            (Direction::Forward, Some(passed)) => body.insts_after(passed).find(is_code),
            (Direction::Backward, None) => Some(body.terminator(cursor.block)),
            (Direction::Backward, Some(passed)) => body.insts_before(passed).rfind(is_code),
        }
    }
}
