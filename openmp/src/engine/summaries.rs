//! A summary of what each function may do to the hidden variables.
//!
//! The summary ignores values and the order of instructions. It lets the many functions that call no
//! getter or setter go without SSA variables. Its sets only grow, so the solve ends.

use attributor_core::dataflow::{self, BlockStates, LiveCode, Reachable};
use attributor_core::{Attribute, Holds, Position, Program, Query, Solver, Stop};
use attributor_ir::{Block, Func, Opcode};
use cranelift_entity::SecondaryMap;

use super::mod_ref::{InstModRef, ModRef};

/// The summary of each function, given the instructions that matter in each.
///
/// `None` if the budget ran out. No summary is then used, not even a finished one. The worst state
/// would be true of an abandoned function, but `accesses` also decides which variables a function
/// follows, and the transfers rest on a search of all that follow one for unpaired brackets. With no
/// summaries no variable is followed, and every call of a runtime is an unknown call, which is always
/// sound. Nothing is lost, since value analysis comes next and would find no steps left.
pub(super) fn summarise(
    program: &Program<'_>,
    insts: &SecondaryMap<Func, Vec<InstModRef>>,
) -> Option<SecondaryMap<Func, ModRef>> {
    let module = program.module();
    let defined = || module.bodies().map(|(func, _)| func);
    let mut never_returns = SecondaryMap::with_default(BlockStates::with_default(Holds(false)));
    never_returns.resize(module.function_count());
    for code in defined().filter_map(|func| Reachable::of(program, func)) {
        if !insts[code.func()].is_empty() {
            never_returns[code.func()] = blocks_that_never_return(&code);
        }
    }
    let mut attribute = Summariser { insts, never_returns };
    let mut solver = Solver::new(program);
    let key = solver.add(&mut attribute);
    defined().for_each(|func| solver.seed(key, Position::Function(func)));
    let solution = solver.solve();
    if solution.stop() != Stop::Fixpoint {
        return None;
    }
    let mut summaries = SecondaryMap::with_default(ModRef::UNSEEN);
    summaries.resize(module.function_count());
    for func in defined() {
        summaries[func] = *solution.get(key, Position::Function(func))?;
    }
    Some(summaries)
}

fn blocks_that_never_return(code: &Reachable<'_>) -> BlockStates<Holds> {
    let body = code.body();
    dataflow::backward(code, |block: Block, Holds(never_after)| {
        Holds(never_after && body.inst(body.terminator(block)).opcode != Opcode::Ret)
    })
}

struct Summariser<'a> {
    insts: &'a SecondaryMap<Func, Vec<InstModRef>>,
    never_returns: SecondaryMap<Func, BlockStates<Holds>>,
}

impl Attribute for Summariser<'_> {
    type State = ModRef;

    fn update(&mut self, position: Position, query: &mut Query<'_, ModRef>) -> ModRef {
        let program = query.program();
        let Some(func) = position.function() else { return ModRef::UNSEEN };
        let Some((body, _)) = program.body(func) else { return ModRef::UNSEEN };
        let may_return = |block: Block| !self.never_returns[func][block].0;
        let mut summary = ModRef::default();
        for local in &self.insts[func] {
            let mod_ref = local.resolve(|callee| *query.own(Position::Function(callee)));
            let data = body.inst(local.inst);
            let (next, pad) = match *body.targets(local.inst) {
                [normal, pad] if data.opcode == Opcode::Invoke => (normal, Some(pad)),
                _ => (data.block, None),
            };
            if may_return(next) {
                summary.writes |= mod_ref.writes;
            }
            if pad.is_some_and(may_return) {
                summary.writes |= mod_ref.unwind_writes;
            }
            summary.reads |= mod_ref.reads;
            summary.unwind_writes |= mod_ref.writes | mod_ref.unwind_writes;
            summary.accesses |= mod_ref.accesses;
        }
        // A callback, and a callee whose body is not trusted, are still told the state on entry.
        for call in program.call_graph().calls(func) {
            if program.body(call.callee).is_some() {
                summary.accesses |= query.own(Position::Function(call.callee)).accesses;
            }
        }
        summary
    }
}
