//! Guesses whether bounds differ in each round of a loop. A wrong guess costs only speed.

use attributor_ir::{Block, Body, Inst, Loops, Opcode, Value};
use hashbrown::HashSet;

/// How many instructions are looked at.
const MOST_INSTRUCTIONS: usize = 64;

/// Whether one of `values` is computed or loaded from a counter of the loop of `header`.
pub(super) fn follows_counter(body: &Body, loops: &Loops, header: Block, values: &[Value]) -> bool {
    let mut seen: HashSet<Inst> = HashSet::new();
    let mut pending: Vec<Value> = values.to_vec();
    while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_INSTRUCTIONS) {
        let Value::Inst(inst) = value else { continue };
        let data = body.inst(inst);
        if !loops.contains(header, data.block) || !seen.insert(inst) {
            continue;
        }
        if data.opcode == Opcode::Phi && data.block == header && is_counter(body, inst) {
            return true;
        }
        pending.extend(body.operands(inst).iter().take(MOST_INSTRUCTIONS));
    }
    false
}

/// Whether `phi` receives the result of arithmetic on itself.
fn is_counter(body: &Body, phi: Inst) -> bool {
    body.operands(phi).iter().take(MOST_INSTRUCTIONS).any(|&incoming| {
        let Value::Inst(next) = incoming else { return false };
        matches!(body.inst(next).opcode, Opcode::Binary(_) | Opcode::GetElementPtr)
            && body.operands(next).contains(&Value::Inst(phi))
    })
}
