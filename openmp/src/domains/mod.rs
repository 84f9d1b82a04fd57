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
mod roles;

use attributor_aa::{Analysis, FunctionFacts};
use attributor_core::internals::Variable;
use attributor_core::{
    Attribute, Bounded, Change, Deduced, Facts, Key, Lattice, Order, Position, Query, Solver,
};
use attributor_ir::{Block, Func, Inst};
use hashbrown::HashMap;

use self::conditions::{Tests, find_tests};
pub(crate) use self::roles::{Role, Roles};
use crate::engine::Tracker;
use crate::icv::{Icv, TABLE};

/// Which threads of each team may run some code, from the fewest to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Domain {
    /// None: the code is dead.
    Unreached,
    /// Thread 0.
    Primary,
    /// One thread.
    One,
    /// Any of them.
    Any,
}

impl Lattice for Domain {
    fn join(&mut self, other: &Self) -> Change {
        Change::when(std::mem::replace(self, *other.max(self)) < *other)
    }
}

impl Bounded for Domain {
    fn best() -> Self {
        Self::Unreached
    }

    fn worst() -> Self {
        Self::Any
    }
}

/// The execution domain of every block.
pub struct Domains {
    /// For each function that was solved, by block: the domain at its start.
    blocks: HashMap<Func, Vec<Domain>>,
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
        Self::solve(&Analysis::of(facts), facts.get(), Roles::new(facts.module()), &functions)
    }
}

impl Domains {
    /// Solves `functions`. They must include the callers of each whose callers are all known.
    pub(crate) fn solve(
        analysis: &Analysis<'_>,
        tracker: &Tracker,
        roles: Roles<'_>,
        functions: &[Func],
    ) -> Self {
        let thread_number = tracker.descriptions.variable(TABLE[Icv::ThreadNum].name);
        let mut domains = Self { blocks: HashMap::new(), calls: Vec::new() };
        if thread_number.is_none() && !roles.matter() {
            return domains;
        }
        let mut solver = Solver::new(analysis.program());
        let mut attribute = DomainAttribute {
            analysis,
            tracker,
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
        self.blocks.get(&func).map_or(Domain::Any, |blocks| blocks[block.index()])
    }
}

/// What is known about one function.
struct Found {
    tests: Tests,
    blocks: Vec<Domain>,
    calls: Vec<DomainCall>,
}

struct DomainAttribute<'a> {
    analysis: &'a Analysis<'a>,
    tracker: &'a Tracker,
    roles: Roles<'a>,
    thread_number: Option<Variable>,
    /// What the call sites of each function share.
    entries: Key<Domain>,
    found: HashMap<Func, Found>,
}

impl Attribute for DomainAttribute<'_> {
    type State = Domain;

    fn update(&mut self, position: Position, query: &mut Query<'_, Domain>) -> Domain {
        let (graph, Some(func)) = (query.program().call_graph(), position.function()) else {
            return Domain::Any;
        };
        let entry = if graph.has_unknown_callers(func) {
            Domain::Any
        } else {
            *query.get(self.entries, position)
        };
        let Some(facts) = self.analysis.function(func) else {
            for call in graph.calls(func).iter().filter(|_| self.analysis.is_live(position)) {
                query.push(self.entries, Position::Function(call.callee), &Domain::Any);
            }
            return Domain::Any;
        };
        let tests = self.found.remove(&func).map_or_else(
            || find_tests(&self.roles, self.thread_number, &facts),
            |found| found.tests,
        );
        let mut found = Found {
            tests,
            blocks: vec![Domain::Unreached; facts.body().block_count()],
            calls: Vec::new(),
        };
        found.blocks[0] = entry;
        let mut pending = vec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            let at_end = self.cross(&facts, block, found.blocks[block.index()], |_, _| {});
            for (index, &next) in facts.body().successors(block).iter().enumerate() {
                let on_edge =
                    found.tests.get(&(block, index)).map_or(at_end, |&tested| tested.min(at_end));
                if facts.is_edge_live(block, index)
                    && found.blocks[next.index()].join(&on_edge).is_changed()
                {
                    pending.push(next);
                }
            }
        }
        for block in
            facts.body().blocks().filter(|block| found.blocks[block.index()] != Domain::Unreached)
        {
            self.cross(&facts, block, found.blocks[block.index()], |inst, domain| {
                for call in graph
                    .calls_at(func, inst)
                    .iter()
                    .filter(|call| !graph.has_unknown_callers(call.callee))
                {
                    query.push(
                        self.entries,
                        Position::Function(call.callee),
                        if call.is_callback() { &Domain::Any } else { &domain },
                    );
                }
                let role = self.roles.of(&facts, inst);
                found.calls.extend(role.map(|role| DomainCall { func, inst, role, domain }));
            });
        }
        query.spend(facts.body().block_count() as u64);
        self.found.insert(func, found);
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
            !self.tracker.descriptions.properties[number.index()].restored_by_calls
                && self.tracker.may_write(func, inst, number)
        })
    }

    /// The domain at the end of `block`. `visit` gets each call with the domain in which it runs.
    fn cross(
        &self,
        facts: &FunctionFacts<'_>,
        block: Block,
        mut domain: Domain,
        mut visit: impl FnMut(Inst, Domain),
    ) -> Domain {
        // Compilers open and close a scope in one block, unless its body can throw.
        let mut saved: Vec<Domain> = Vec::new();
        for inst in
            facts.live_insts_in(block).filter(|&inst| facts.body().inst(inst).opcode.is_call())
        {
            visit(inst, domain);
            match self.roles.of(facts, inst).filter(|_| domain != Domain::Unreached) {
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
