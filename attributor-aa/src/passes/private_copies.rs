//! Which ODR functions are worth a private copy.
//!
//! The linker may pick another, less refined copy of an ODR function, so callers may learn from its
//! body only if they call a private copy. A trial analysis believes every ODR body. Walking back from
//! each rewrite that it would allow finds the calls that the rewrite rests on, and those get a copy.
//! The real analysis then starts afresh, so a mistake here can cost size or a gain, never correctness.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Position, Stage, Topic};
use attributor_ir::{Exactness, Func, Inst, Linkage, Module, Opcode, Patch, Value};
use hashbrown::{HashMap, HashSet};

use super::VALUES;
use crate::fact::Values;
use crate::graph::{Node, Op, Outputs};
use crate::{Analysis, FunctionFacts, Options, Trust, may_rewrite};

const COPIED: Topic = Topic::new("values", "private-copies").routine();

/// The most instructions in a function that is copied only to fold a value. One this small is inlined
/// later anyway.
const MAX_SIZE_FOR_VALUES: usize = 60;

/// Points calls of ODR functions at private copies, where that enables a rewrite.
#[derive(Default)]
pub struct PrivateCopies {
    clients: Vec<Box<dyn CopyClient>>,
}

/// Another pass whose rewrites can need copies.
pub trait CopyClient: Send + Sync {
    /// The group of that pass.
    fn group(&self) -> &'static str;

    /// Whether the body of any ODR function may matter to it.
    fn may_want_copies(&self, facts: &Facts<'_>) -> bool;

    /// Asks `planner` for the copies that it needs. `trial` believes every ODR body.
    fn want_copies(&self, trial: &Facts<'_>, planner: &mut CopyPlanner<'_>);
}

impl PrivateCopies {
    /// Also makes the copies that `client` asks for.
    #[must_use]
    pub fn with_client(mut self, client: impl CopyClient + 'static) -> Self {
        self.clients.push(Box::new(client));
        self
    }
}

impl Pass for PrivateCopies {
    fn name(&self) -> &'static str {
        "copies"
    }

    fn groups(&self) -> Vec<&'static str> {
        self.clients.iter().map(|client| client.group()).chain([VALUES]).collect()
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let clients = self.clients.iter().map(Box::as_ref);
        let clients: Vec<&dyn CopyClient> =
            clients.filter(|it| facts.runs(it.group()) && it.may_want_copies(facts)).collect();
        if !CopyPlanner::has_candidates(facts.module(), !clients.is_empty()) {
            return;
        }
        let options = Options { trust: Trust::AsIfCopied, ..facts.setting() };
        let plan = facts.trial(facts.settings().with(options), |trial| {
            let analysis = Analysis::of(trial);
            let mut planner = CopyPlanner::new(&analysis);
            if facts.runs(VALUES) {
                planner.want_folded_values();
            }
            clients.iter().for_each(|client| client.want_copies(trial, &mut planner));
            planner.finish()
        });
        edits.edit_module(|module, journal| plan.apply(module, journal));
    }
}

/// Collects the calls that should go to a private copy.
pub struct CopyPlanner<'r> {
    trial: &'r Analysis<'r>,
    calls: HashSet<(Func, Inst)>,
    /// The ODR functions that some call in `calls` goes to.
    copied: HashSet<Func>,
}

/// The calls to redirect, each with its caller and its callee. Those of one callee are together.
#[derive(Debug, Default)]
pub(super) struct CopyPlan(pub(super) Vec<(Func, Inst, Func)>);

/// Whether `func` is like the `atoi` and `tolower` that the C library's headers put into any module.
/// They hand on what the library says, and are not worth a second solve.
fn is_library_shim(module: &Module, func: Func) -> bool {
    let is_outside = |callee: Func| {
        module.function(callee).is_declaration() && module.intrinsic(callee).is_none()
    };
    module.symbol_of(func).linkage == Linkage::AvailableExternally
        && module.function(func).body().is_some_and(|body| {
            body.insts().filter_map(|inst| module.callee(&body.call(inst)?)).any(is_outside)
        })
}

pub(super) fn is_odr(module: &Module, func: Func) -> bool {
    module.exactness(module.function(func).global) == Exactness::Equivalent
}

impl<'r> CopyPlanner<'r> {
    /// Whether a trial could find anything in `module`. Unless any body may matter, as it does for
    /// hidden state, that takes a small ODR function which returns an integer.
    fn has_candidates(module: &Module, any_body_matters: bool) -> bool {
        let may_fold = |func: Func| {
            module.integer_width(module.function(func).result_type).is_some()
                && size(module, func) <= MAX_SIZE_FOR_VALUES
                && !is_library_shim(module, func)
        };
        module.bodies().any(|(func, _)| {
            is_odr(module, func)
                && may_rewrite(module, func)
                && (any_body_matters || may_fold(func))
        })
    }

    fn new(trial: &'r Analysis<'r>) -> Self {
        Self { trial, calls: HashSet::new(), copied: HashSet::new() }
    }

    /// Asks for the small copies that would fold a comparison, a case of a switch or the result of a call.
    ///
    /// A fold inside an ODR function counts only if it does not rest on that function's arguments.
    fn want_folded_values(&mut self) {
        let module = self.trial.module();
        for facts in self.trial.functions().filter(|facts| may_rewrite(module, facts.func)) {
            for inst in facts.live_insts() {
                let node = facts.node(Value::Inst(inst));
                let is_root = match facts.graph.node(node).op {
                    Op::Compare(..) => true,
                    Op::Call(index) => facts.graph.calls[index as usize].outputs == Outputs::Used,
                    _ => false,
                };
                if is_root
                    && facts.fact(node).as_integer().is_some()
                    && !self.trial.feeds_constancy_test(Position::Floating(facts.func, inst))
                {
                    self.trace(facts, node);
                }
            }
            for block in facts.body.blocks().filter(|&block| facts.is_block_live(block)) {
                let end = facts.graph.block_end(block);
                // A dead default gains little: for an enum it is `unreachable` already.
                let mut cases = 1..facts.body.successors(block).len();
                if facts.graph.node(end).op == Op::Switch
                    && cases.any(|case| !facts.is_edge_live(block, case))
                {
                    self.trace(facts, facts.graph.operands(end)[0]);
                }
            }
        }
    }

    /// Follows a known value back to its sources, and keeps the calls on the way if all are cheap.
    fn trace(&mut self, start: FunctionFacts<'r>, root: Node) {
        const MAX_TRACED: usize = 200;
        let module = self.trial.module();
        let mut pending: Vec<(FunctionFacts<'r>, Node)> = vec![(start, root)];
        let mut calls: Vec<(Func, Inst, Func)> = Vec::new();
        let mut seen: HashSet<(Func, Node)> = HashSet::new();
        while let Some((facts, node)) = pending.pop() {
            let says_nothing = matches!(
                facts.fact(node).values,
                Values::Anything | Values::NonNull | Values::NoneDefined
            );
            if says_nothing || !seen.insert((facts.func, node)) {
                continue;
            }
            let data = facts.graph.node(node);
            let rests_on_callers = matches!(data.op, Op::Parameter(_))
                && facts.func == start.func
                && is_odr(module, facts.func);
            if seen.len() > MAX_TRACED || rests_on_callers {
                return;
            }
            if let Some(call) = facts.graph.as_call(node) {
                let Some(callee) = call.follows else { continue };
                if is_odr(module, callee) {
                    if size(module, callee) > MAX_SIZE_FOR_VALUES {
                        return;
                    }
                    calls.push((facts.func, data.inst, callee));
                }
                let Some(inner) = self.trial.function(callee) else { continue };
                // A context may know more than these shared facts, so every call inside may matter.
                if is_odr(module, callee) && seen.insert((callee, Node::UNKNOWN)) {
                    let used = inner.live_call_nodes();
                    pending.extend(used.map(|(_, call)| (inner, call)));
                    calls.extend(small_calls_in(inner));
                }
            }
            pending.extend(facts.graph.operands(node).iter().map(|&operand| (facts, operand)));
        }
        calls.into_iter().for_each(|(caller, inst, callee)| self.add(caller, inst, callee));
    }

    fn add(&mut self, caller: Func, inst: Inst, callee: Func) {
        self.calls.insert((caller, inst));
        self.copied.insert(callee);
    }

    /// Asks for a copy for the call `inst` in `caller`, if it goes to an ODR function.
    pub fn want_call(&mut self, caller: Func, inst: Inst) {
        let module = self.trial.module();
        let call = module.function(caller).body().and_then(|body| body.call(inst));
        if let Some(callee) =
            call.and_then(|call| module.callee(&call)).filter(|&f| is_odr(module, f))
        {
            self.add(caller, inst, callee);
        }
    }

    /// The plan, in an order that does not depend on hashing.
    fn finish(self) -> CopyPlan {
        let module = self.trial.module();
        let graph = self.trial.program().call_graph();
        let mut calls: Vec<(Func, Inst, Func)> = Vec::new();
        for callee in
            module.functions().filter(|func| self.copied.contains(func) && module.can_copy(*func))
        {
            let sites = graph.direct_callers(callee);
            let wanted = sites.filter(|site| self.calls.contains(&(site.caller, site.inst)));
            calls.extend(wanted.map(|site| (site.caller, site.inst, callee)));
        }
        calls.retain(|&(caller, _, _)| may_rewrite(module, caller));
        CopyPlan(calls)
    }
}

pub(super) fn size(module: &Module, func: Func) -> usize {
    let counts = |data: &attributor_ir::InstData| {
        !data.is_debug() && !matches!(data.opcode, Opcode::Alloca | Opcode::Load | Opcode::Store)
    };
    module
        .function(func)
        .body()
        .map_or(0, |body| body.insts().filter(|&inst| counts(body.inst(inst))).count())
}

/// The live calls in a function whose results are used and whose callees are small ODR functions.
fn small_calls_in(facts: FunctionFacts<'_>) -> impl Iterator<Item = (Func, Inst, Func)> {
    let module = facts.analysis.module();
    facts.live_call_nodes().filter_map(move |(inst, node)| {
        let call = facts.graph.as_call(node)?;
        let callee = call.follows?;
        let is_wanted = call.outputs == Outputs::Used
            && is_odr(module, callee)
            && size(module, callee) <= MAX_SIZE_FOR_VALUES;
        is_wanted.then_some((facts.func, inst, callee))
    })
}

impl CopyPlan {
    /// Makes the copies and points the calls at them. Uses of an address keep the symbol.
    pub(super) fn apply(self, module: &mut Module, journal: &mut Journal) {
        let mut copies: HashMap<Func, Func> = HashMap::new();
        for calls in self.0.chunk_by(|a, b| a.2 == b.2) {
            let (caller, inst, callee) = calls[0];
            let describe = || {
                let message =
                    format!("calls of {} go to a private copy", module.function_name(callee));
                (Location::new(module, caller, Some(inst)), message)
            };
            if journal.permit(COPIED, describe) {
                copies.extend(module.private_copy(callee).map(|copy| (callee, copy)));
            }
        }
        // A copy has the same instruction ids as its original, and needs the same redirections.
        let mut redirections: Vec<(Func, Inst, Func)> = Vec::new();
        for (caller, inst, callee) in self.0 {
            let Some(&copy) = copies.get(&callee) else { continue };
            redirections.push((caller, inst, copy));
            if let Some(&copied_caller) = copies.get(&caller) {
                redirections.push((copied_caller, inst, copy));
            }
        }
        redirections.sort_unstable();
        let patch_for = |calls: &[(Func, Inst, Func)]| {
            let mut patch = Patch::new(calls[0].0);
            calls.iter().for_each(|&(_, inst, copy)| patch.redirect(inst, copy));
            patch
        };
        module.apply_all(redirections.chunk_by(|a, b| a.0 == b.0).map(patch_for).collect());
    }
}
