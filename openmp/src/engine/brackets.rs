//! Pairs each call that closes a scope with the call that opened it.
//!
//! This is a forward problem, whose state is the stack of open scopes. All paths to a block must
//! bring the same stack.

use attributor_core::dataflow::{self, LiveCode, Reachable};
use attributor_core::{Bracket, Flat};
use attributor_ir::{Block, Inst, Opcode};
use hashbrown::HashMap;

/// For each closing call of a function, its opening call.
pub(super) type Pairs = HashMap<Inst, Inst>;

/// A stack of open scopes, named by its top.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stack {
    Empty,
    OpenedBy(Inst),
}

/// What an opening call has pushed.
struct Scope {
    kind: u32,
    outer: Stack,
}

/// `None` unless the brackets of `code` nest properly on every path that returns.
pub(super) fn pair(
    code: &Reachable<'_>,
    bracket: impl Fn(Inst) -> Option<Bracket>,
) -> Option<Pairs> {
    let body = code.body();
    let mut pairing = Pairing { code, bracket, scopes: HashMap::new(), pairs: Pairs::new() };
    let mut is_broken = false;
    let through_block = |block: Block, state: Flat<Stack>| {
        let Flat::One(stack) = state else { return state };
        let at_end = pairing.cross(block, stack);
        is_broken |= at_end.is_none();
        at_end.map_or(Flat::Many, Flat::One)
    };
    let stacks = dataflow::forward(code, Flat::One(Stack::Empty), through_block, |_, _, it| it);
    let is_ambiguous = |block: Block| stacks[block] == Flat::Many && !pairing.is_dead_end(block);
    if is_broken || body.blocks().any(is_ambiguous) {
        return None;
    }
    Some(pairing.pairs)
}

struct Pairing<'a, B> {
    code: &'a Reachable<'a>,
    bracket: B,
    /// By opening call.
    scopes: HashMap<Inst, Scope>,
    pairs: Pairs,
}

impl<B: Fn(Inst) -> Option<Bracket>> Pairing<'_, B> {
    /// The stack at the end of `block`. `None` if it closes a scope that is not the innermost, or
    /// leaves the function with one open.
    fn cross(&mut self, block: Block, mut stack: Stack) -> Option<Stack> {
        let body = self.code.body();
        for inst in body.block_insts(block) {
            match (self.bracket)(inst) {
                Some(Bracket::Open(kind)) => {
                    self.scopes.insert(inst, Scope { kind, outer: stack });
                    stack = Stack::OpenedBy(inst);
                }
                Some(Bracket::Close(kind)) => {
                    let Stack::OpenedBy(opening) = stack else { return None };
                    let scope = &self.scopes[&opening];
                    if scope.kind != kind {
                        return None;
                    }
                    self.pairs.insert(inst, opening);
                    stack = scope.outer;
                }
                _ => {}
            }
        }
        let exits =
            matches!(body.inst(body.terminator(block)).opcode, Opcode::Ret | Opcode::Resume);
        if exits && stack != Stack::Empty { None } else { Some(stack) }
    }

    /// Whether the stack does not matter in `block`. Exception paths from inside and outside a scope
    /// share the block that ends the program.
    fn is_dead_end(&self, block: Block) -> bool {
        let body = self.code.body();
        body.inst(body.terminator(block)).opcode == Opcode::Unreachable
            && body.block_insts(block).all(|inst| (self.bracket)(inst).is_none())
    }
}
