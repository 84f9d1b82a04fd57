//! Pairs each call that closes a scope with the call that opened it.

use attributor_core::{Bracket, Program};
use attributor_ir::{Block, Func, Inst, Opcode};
use hashbrown::HashMap;

/// For each closing call of a function, its opening call.
pub(crate) type Pairs = HashMap<Inst, Inst>;

/// `None` unless the brackets of `func` nest properly on every path that returns.
pub(crate) fn pair(
    program: &Program<'_>,
    func: Func,
    bracket: impl Fn(Inst) -> Option<Bracket>,
) -> Option<Pairs> {
    let (body, _) = program.body(func)?;
    let mut pairs = Pairs::new();
    // The stack of open scopes is named by its top; this gives each scope's kind and parent.
    let mut scopes: HashMap<Inst, (u32, Option<Inst>)> = HashMap::new();
    let mut on_entry: Vec<Option<Option<Inst>>> = vec![None; body.block_count()];
    let mut pending: Vec<(Block, Option<Inst>)> = vec![(Block::ENTRY, None)];
    while let Some((block, mut top)) = pending.pop() {
        // Exception paths from inside and outside a scope share the block that ends the program.
        let terminator = body.inst(body.terminator(block)).opcode;
        let is_dead_end = terminator == Opcode::Unreachable
            && body.block_insts(block).all(|inst| bracket(inst).is_none());
        match on_entry[block.index()].replace(top) {
            Some(known) if known != top && !is_dead_end => return None,
            Some(_) => continue,
            None => {}
        }
        for inst in body.block_insts(block) {
            match bracket(inst) {
                Some(Bracket::Open(kind)) => {
                    scopes.insert(inst, (kind, top.replace(inst)));
                }
                Some(Bracket::Close(kind)) => {
                    pairs.insert(inst, top?);
                    top = scopes.get(&top?).filter(|scope| scope.0 == kind)?.1;
                }
                _ => {}
            }
        }
        if top.is_some() && matches!(terminator, Opcode::Ret | Opcode::Resume) {
            return None;
        }
        pending.extend(body.successors(block).iter().map(|&successor| (successor, top)));
    }
    Some(pairs)
}
