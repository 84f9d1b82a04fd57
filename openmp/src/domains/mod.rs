//! Execution domains: which threads of a team can be running a block.
//!
//! **The fact.** A block is `primary` if every path to it passes a test that the thread number is 0,
//! and `one` if every path passes a test that lets one thread through. A function starts with what
//! all its call sites share.
//!
//! **Why it is sound.** A frame stays on its thread, and the thread's number changes only inside a
//! region. So the body of a region or task inherits nothing, and the code after a serialized region
//! forgets what was tested inside it. Where a call may switch fibers, one thread still runs the code
//! after it, but that need not be thread 0.
//!
//! **Why it ends.** Each block's domain can get worse three times.

mod conditions;
mod domain;
mod roles;

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::dataflow::{self, BlockStates};
use attributor_core::{Attribute, Deduced, Facts, Key, Order, Position, Query, Solver};
use attributor_ir::{Block, Func, Inst};
use hashbrown::HashMap;

use self::conditions::{Tests, find_tests};
pub use self::domain::Domain;
pub(crate) use self::roles::{Role, Roles};
use crate::StateView;
use crate::icv::{Icv, TABLE};

/// The execution domain of every block.
pub struct Domains {
    /// For each function that was solved, the domain at the start of each block.
    blocks: HashMap<Func, BlockStates<Domain>>,
    pub(crate) calls: Vec<DomainCall>,
}

/// A live call that has a role, and who runs it.
#[derive(Clone, Copy)]
pub(crate) struct DomainCall {
    pub(crate) func: Func,
    pub(crate) inst: Inst,
    pub(crate) role: Role,
    pub(crate) domain: Domain,
}

impl Deduced for Domains {
    fn deduce(facts: &Facts<'_>) -> Self {
        let functions: Vec<Func> = facts.module().bodies().map(|(func, _)| func).collect();
        Self::solve(facts, Roles::new(facts.module()), &functions)
    }
}

impl Domains {
    /// Solves `functions`. They must include the callers of each whose callers are all known.
    pub(crate) fn solve(facts: &Facts<'_>, roles: Roles<'_>, functions: &[Func]) -> Self {
        let thread_number = StateView::named(facts, TABLE[Icv::ThreadNum].name);
        let mut domains = Self { blocks: HashMap::new(), calls: Vec::new() };
        if thread_number.is_none() && !roles.matter() {
            return domains;
        }
        let analysis = &Analysis::of(facts);
        let mut solver = Solver::new(analysis.program());
        let mut attribute = DomainAttribute {
            analysis,
            roles,
            thread_number,
            entries: solver.add_pushed(),
            found: HashMap::new(),
        };
        let key = solver.add(&mut attribute);
        functions.iter().for_each(|&func| solver.seed(key, Position::Function(func)));
        let solution = solver.solve();
        for &func in
            functions.iter().filter(|&&func| solution.is_final(key, Position::Function(func)))
        {
            if let Some(Found { blocks, calls, .. }) = attribute.found.remove(&func) {
                domains.blocks.insert(func, blocks);
                let is_understood =
                    |call: &DomainCall| call.role != Role::ThreadNumber || thread_number.is_some();
                domains.calls.extend(calls.into_iter().filter(is_understood));
            }
        }
        domains
    }

    /// Which threads may enter `block`.
    pub fn of(&self, func: Func, block: Block) -> Domain {
        self.blocks.get(&func).map_or(Domain::Any, |blocks| blocks[block])
    }
}

/// What is known about one function.
struct Found {
    tests: Tests,
    blocks: BlockStates<Domain>,
    calls: Vec<DomainCall>,
}

struct DomainAttribute<'a> {
    analysis: &'a Analysis<'a>,
    roles: Roles<'a>,
    thread_number: Option<StateView<'a>>,
    /// What the call sites of each function share.
    entries: Key<Domain>,
    found: HashMap<Func, Found>,
}

impl Attribute for DomainAttribute<'_> {
    type State = Domain;

    fn update(&mut self, position: Position, query: &mut Query<'_, Domain>) -> Domain {
        let Some(func) = position.function() else { return Domain::Any };
        let graph = query.program().call_graph();
        let entry = if graph.has_unknown_callers(func) {
            Domain::Any
        } else {
            *query.get(self.entries, position)
        };
        let Some(facts) = self.analysis.function(func) else {
            if self.analysis.is_live(position) {
                for call in graph.calls(func) {
                    query.push(self.entries, Position::Function(call.callee), &Domain::Any);
                }
            }
            return Domain::Any;
        };
        let tests = match self.found.remove(&func) {
            Some(earlier) => earlier.tests,
            None => find_tests(&self.roles, self.thread_number.map(StateView::variable), &facts),
        };
        let blocks = dataflow::forward(
            &facts,
            entry,
            |block, domain| self.cross(&facts, block, domain, |_, _| {}),
            |block, index, domain| tests.get(&(block, index)).map_or(domain, |&it| it.min(domain)),
        );
        let mut calls: Vec<DomainCall> = Vec::new();
        for (block, &at_start) in blocks.iter() {
            self.cross(&facts, block, at_start, |inst, domain| {
                for call in graph.calls_at(func, inst) {
                    if !graph.has_unknown_callers(call.callee) {
                        let inherited = if call.is_callback() { Domain::Any } else { domain };
                        query.push(self.entries, Position::Function(call.callee), &inherited);
                    }
                }
                if let Some(role) = self.roles.of(&facts, inst) {
                    calls.push(DomainCall { func, inst, role, domain });
                }
            });
        }
        query.spend(facts.body().block_count() as u64);
        self.found.insert(func, Found { tests, blocks, calls });
        entry
    }

    fn order(&self) -> Order {
        Order::CallersFirst
    }
}

impl DomainAttribute<'_> {
    /// Whether the call `inst` may return on another thread.
    fn may_migrate(&self, func: Func, inst: Inst) -> bool {
        self.thread_number.is_some_and(|number| {
            let used = number.use_at(func, inst);
            !number.properties().restored_by_calls && (used.writes || used.unwind_writes)
        })
    }

    /// The domain at the end of `block`. `visit` gets each call that runs, with the domain in which it runs.
    fn cross(
        &self,
        facts: &FunctionFacts<'_>,
        block: Block,
        mut domain: Domain,
        mut visit: impl FnMut(Inst, Domain),
    ) -> Domain {
        if domain == Domain::Unreached {
            return domain;
        }
        // Compilers open and close a scope in one block, unless its body can throw.
        let mut saved: Vec<Domain> = Vec::new();
        for inst in
            facts.live_insts_in(block).filter(|&inst| facts.body().inst(inst).opcode.is_call())
        {
            visit(inst, domain);
            match self.roles.of(facts, inst) {
                Some(Role::Opens) => saved.push(std::mem::replace(&mut domain, Domain::Any)),
                Some(Role::Closes) => domain = saved.pop().unwrap_or(Domain::Any),
                Some(Role::Suspends) => domain = Domain::Any,
                _ if domain == Domain::Primary && self.may_migrate(facts.func(), inst) => {
                    domain = Domain::One;
                }
                _ => {}
            }
        }
        domain
    }
}
