//! Replaces a load by the value that was stored.
//!
//! That is done where calls hide it from LLVM: in memory that callees are lent, in heap objects, and
//! behind sole parameters. A plain variable is left to LLVM's own promotion, unless it holds a
//! parameter, which may then turn out to be unused.

use std::cell::OnceCell;

use attributor_core::{Edits, Facts, Journal, Location, Pass, Position, Topic};
use attributor_ir::{Inst, NewConst, Operand, Patch, Value};

use super::VALUES;
use crate::fact::Fact;
use crate::graph::{Graph, Node, Op, Slot};
use crate::pointers::{Object, UseKind};
use crate::{Analysis, Equalities, FunctionFacts, may_rewrite};

const FORWARDED: Topic = Topic::new(VALUES, "loads-forwarded").routine();

/// Forwards stores to loads across calls.
pub struct ForwardLoads;

impl Pass for ForwardLoads {
    fn name(&self) -> &'static str {
        "forward-loads"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (analysis, module) = (Analysis::of(facts), facts.module());
        let (patches, journal) = edits.patches();
        journal.for_each(patches, |patch, journal| {
            let func = patch.func();
            if let Some(function) = analysis.function(func)
                && may_rewrite(module, func)
                && !module.is_sanitized(func)
            {
                forward(function, patch, journal);
            }
        });
    }
}

fn forward(function: FunctionFacts<'_>, patch: &mut Patch, journal: &mut Journal) {
    let (analysis, func) = (function.analysis, function.func);
    let equalities: OnceCell<Equalities> = OnceCell::new();
    for (load, known) in candidates(function) {
        let node: Node = function.node(Value::Inst(load));
        let leader: Node = known
            .unwrap_or_else(|| equalities.get_or_init(|| Equalities::new(&function)).leader(node));
        let stored: Option<Value> = value_before(function, leader, load);
        let is_unset: bool = matches!(function.graph.node(leader).op, Op::Constant(_))
            && *function.fact(leader) == Fact::UNDEF;
        let describe = || {
            let why = if is_unset {
                "nothing has been stored here"
            } else {
                "this reads a value that is already there"
            };
            (Location::new(analysis.module(), func, Some(load)), why.to_owned())
        };
        if (is_unset || stored.is_some())
            && !analysis.feeds_constancy_test(Position::Floating(func, load))
            && journal.permit(FORWARDED, describe)
        {
            let with: Operand = match stored {
                Some(value) => value.into(),
                None => patch.constant(NewConst::Undef(function.body.inst(load).ty)).into(),
            };
            patch.replace(Value::Inst(load), with);
        }
    }
}

/// The undecided loads that are worth a look, each with the node that it equals if that is known.
fn candidates(function: FunctionFacts<'_>) -> Vec<(Inst, Option<Node>)> {
    let (module, results) = (function.analysis.module(), &function.analysis.results);
    let (pointers, cells) =
        (results.pointers.of(function.func), &results.cells[function.func.index()]);
    if cells.all().is_empty() {
        return Vec::new();
    }
    let lent: Vec<Object> = pointers.lent_allocas(module, function.body);
    // Only with debug records can the editor describe a variable whose alloca goes.
    let may_promote: bool = module.dialect().version >= 19;
    // A captured pointer may be `restrict` in a caller. LLVM's GVN takes that promise round a loop of
    // calls once it sees the accesses that are based on it.
    let graph = function.analysis.program().call_graph();
    let has_callback: bool = graph.calls(function.func).iter().any(|site| site.is_callback());
    let mut loads: Vec<(Inst, Option<Node>)> = Vec::new();
    for found in pointers.uses.iter().filter(|found| matches!(found.kind, UseKind::Load(_))) {
        let node: Node = function.node(Value::Inst(found.inst));
        let fact: &Fact = function.fact(node);
        let known: Option<Node> = match found.origin.object {
            _ if has_callback
                && module.is_pointer(function.ty(node))
                && pointers.origins.spilled_in(function.body.operands(found.inst)[0]).is_none() =>
            {
                continue;
            }
            Some(Object::Heap(_)) => None,
            Some(object @ Object::Argument(_)) if cells.is_written(object) => None,
            Some(object @ Object::Alloca(_))
                if lent.binary_search(&object).is_ok() || *fact == Fact::UNDEF =>
            {
                None
            }
            Some(Object::Alloca(_)) if may_promote && let Some(position) = fact.equals => {
                Some(Graph::parameter(position.into()))
            }
            _ => continue,
        };
        if loads.last().is_none_or(|&(last, _)| last != found.inst)
            && function.is_undecided(found.inst)
        {
            loads.push((found.inst, known));
        }
    }
    loads
}

/// The argument or instruction that `node` stands for, if `load` may use it in place of its result.
fn value_before(function: FunctionFacts<'_>, node: Node, load: Inst) -> Option<Value> {
    let (body, data) = (function.body, function.graph.node(node));
    let (_, flow) = function.analysis.program().body(function.func)?;
    if data.ty != body.inst(load).ty {
        return None;
    }
    match data.op {
        Op::Parameter(position) => match function.graph.layout.input_at(position)? {
            Slot::Argument(index) => Some(Value::Arg(index.into())),
            _ => None,
        },
        Op::Constant(_) => None,
        _ => {
            // Equal nodes dominate along live edges only, and the dead ones may have to stay.
            let (source, block) = (body.inst(data.inst), body.inst(load).block);
            let dominates: bool = match source.block == block {
                true => data.inst < load,
                false => flow.dominators.dominates(source.block, block),
            };
            let is_result: bool = function.node(Value::Inst(data.inst)) == node;
            (is_result && dominates && !source.opcode.is_terminator())
                .then_some(Value::Inst(data.inst))
        }
    }
}
