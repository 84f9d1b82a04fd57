//! Execution domains: which threads of a team can be running a block.
//!
//! **The fact.** A block is `primary` if every path to it passes a test that the thread number is 0,
//! and `one` if every path passes a test that lets one thread through. A function starts with what
//! all its call sites share.
//!
//! **Why it is sound.** A frame stays on its thread, and the thread's number changes only inside a
//! region. So the body of a region or task inherits nothing, and the code after a serialized region
//! forgets what was tested inside it.
//!
//! **Why it ends.** Each block's domain can get worse three times.

use attributor_aa::{
    Analysis, Definition, Equalities, FunctionFacts, Node, is_editable, returns_twice,
};
use attributor_core::{
    Attribute, Bounded, Callee, Change, Journal, Key, Lattice, Location, Order, Position, Query,
    Solver, Topic, Variable,
};
use attributor_ir::{
    BinaryOp, Block, CastOp, Func, GlobalKind, Inst, InstFlags, IntPredicate, Module, Opcode,
    Operand, Patch, Type, Value,
};
use hashbrown::HashMap;

use crate::Descriptions;
use crate::icv::{Entry, Icv, Routine, TABLE};

const FOLDED: Topic = Topic::new("openmp", "thread-numbers-folded");

/// How far a condition is taken apart.
const MAX_DEPTH: u32 = 6;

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

/// A call that matters to domains.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It returns the thread's number.
    ThreadNumber,
    /// It returns the thread's index in a GPU block, whose thread 0 has the number 0.
    HardwareIndex,
    /// It returns 1 on one thread and 0 on the others.
    Chooses,
    /// It returns -1 on the thread that runs a kernel's sequential code.
    StartsKernel,
    Opens,
    Closes,
    Suspends,
}

fn role_of(callee: &Callee<'_>) -> Option<Role> {
    Some(match (Routine::of(callee), callee.name()) {
        (Routine::Getter(Icv::ThreadNum, _), _) => Role::ThreadNumber,
        (Routine::Entry(Entry::Single | Entry::Masked), _) => Role::Chooses,
        (Routine::Entry(Entry::BeginSerialized | Entry::BeginUndeferred), _) => Role::Opens,
        (Routine::Entry(Entry::EndSerialized | Entry::EndUndeferred), _) => Role::Closes,
        (_, "llvm.nvvm.read.ptx.sreg.tid.x" | "llvm.amdgcn.workitem.id.x") => Role::HardwareIndex,
        (_, name) if name.starts_with("llvm.coro.") => Role::Suspends,
        _ => return None,
    })
}

/// The execution domain of every block.
pub struct Domains {
    /// For each function that was solved, by block: the domain at its start.
    blocks: HashMap<Func, Vec<Domain>>,
    /// The calls for the thread number that only thread 0 runs.
    zeros: Vec<(Func, Inst)>,
}

impl Domains {
    /// Solves the domains. `analysis` must have followed the state that `descriptions` has.
    pub fn new(analysis: &Analysis<'_>, descriptions: &Descriptions<'_>) -> Self {
        let module = analysis.module();
        let role = |func: Func| match Callee::new(module, func) {
            Some(callee) if callee.name() != "__kmpc_target_init" => role_of(&callee),
            _ => (module.function_name(func) == "__kmpc_target_init").then_some(Role::StartsKernel),
        };
        let roles: HashMap<Func, Role> =
            module.functions().filter_map(|func| Some((func, role(func)?))).collect();
        let thread_number = descriptions
            .states()
            .find(|(_, name)| *name == TABLE[Icv::ThreadNum].name)
            .map(|(v, _)| v);
        let mut domains = Self { blocks: HashMap::new(), zeros: Vec::new() };
        if thread_number.is_none()
            && roles
                .values()
                .all(|role| matches!(role, Role::Opens | Role::Closes | Role::Suspends))
        {
            return domains;
        }
        let mut solver = Solver::new(analysis.program());
        solver.set_budget(analysis.options().budget);
        let mut attribute = DomainAttribute {
            analysis,
            roles,
            thread_number,
            entries: solver.add_pushed(),
            found: HashMap::new(),
        };
        let key = solver.add(&mut attribute);
        module.bodies().for_each(|(func, _)| solver.seed(key, Position::Function(func)));
        let solution = solver.solve();
        for (func, _) in
            module.bodies().filter(|&(func, _)| solution.is_final(key, Position::Function(func)))
        {
            if let Some(Found { blocks, zeros, .. }) = attribute.found.remove(&func) {
                domains.blocks.insert(func, blocks);
                domains.zeros.extend(
                    zeros.into_iter().filter(|_| thread_number.is_some()).map(|inst| (func, inst)),
                );
            }
        }
        domains
    }

    /// Which threads may enter `block`.
    pub fn of(&self, func: Func, block: Block) -> Domain {
        self.blocks.get(&func).map_or(Domain::Any, |blocks| blocks[block.index()])
    }

    /// Adds the edits that replace the thread number by 0 in primary code, and says whether there are any.
    ///
    /// `patches` must be sorted by function.
    pub fn fold_thread_numbers(
        &self,
        analysis: &Analysis<'_>,
        patches: &mut [Patch],
        journal: &mut Journal,
    ) -> bool {
        let (module, before) = (analysis.module(), journal.rewrites());
        for &(func, inst) in self.zeros.iter().filter(|&&(func, _)| is_editable(module, func)) {
            let (Some(facts), Ok(index)) =
                (analysis.function(func), patches.binary_search_by_key(&func, Patch::func))
            else {
                continue;
            };
            let describe = || {
                (
                    Location::new(module, func, Some(inst)),
                    "only thread 0 runs this, so its number is 0".to_owned(),
                )
            };
            if facts.constant(facts.node(Value::Inst(inst))).is_none()
                && !facts.body().inst(inst).flags.contains(InstFlags::MUSTTAIL)
                && journal.permit(FOLDED, describe)
            {
                patches[index].replace(Value::Inst(inst), Operand::Int(Type::I32, 0));
                patches[index].discard(inst);
            }
        }
        journal.rewrites() > before
    }
}

/// What is known about one function.
struct Found {
    /// By block and successor: the domain that taking the edge guarantees.
    tests: HashMap<(Block, usize), Domain>,
    blocks: Vec<Domain>,
    zeros: Vec<Inst>,
}

struct DomainAttribute<'a> {
    analysis: &'a Analysis<'a>,
    roles: HashMap<Func, Role>,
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
        let tests =
            self.found.remove(&func).map_or_else(|| self.find_tests(&facts), |found| found.tests);
        let mut found = Found {
            tests,
            blocks: vec![Domain::Unreached; facts.body().block_count()],
            zeros: Vec::new(),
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
                if domain == Domain::Primary && self.role(&facts, inst) == Some(Role::ThreadNumber)
                {
                    found.zeros.push(inst);
                }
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
    fn role(&self, facts: &FunctionFacts<'_>, inst: Inst) -> Option<Role> {
        let (module, call) = (self.analysis.module(), facts.body().call(inst)?);
        if returns_twice(module, &call) {
            Some(Role::Suspends)
        } else {
            self.roles.get(&module.callee(&call)?).copied()
        }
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
            match self.role(facts, inst).filter(|_| domain != Domain::Unreached) {
                Some(Role::Opens) => saved.push(std::mem::replace(&mut domain, Domain::Any)),
                Some(Role::Closes) => domain = saved.pop().unwrap_or(Domain::Any),
                Some(Role::Suspends) => domain = Domain::Any,
                _ => {}
            }
        }
        domain
    }

    fn find_tests(&self, facts: &FunctionFacts<'_>) -> HashMap<(Block, usize), Domain> {
        let (body, mut tests) = (facts.body(), HashMap::new());
        let tracks =
            self.thread_number.is_some_and(|variable| facts.entry_version(variable).is_some());
        if !tracks && !facts.live_insts().any(|inst| self.role(facts, inst).is_some()) {
            return tests;
        }
        let classes = Equalities::new(facts);
        for block in body.blocks().filter(|&block| facts.is_block_live(block)) {
            let number =
                self.thread_number.and_then(|variable| facts.version_at_end(block, variable));
            let test = Test {
                attribute: self,
                facts,
                classes: &classes,
                number: number.map(|node| classes.leader(node)),
            };
            let (terminator, module) = (body.terminator(block), self.analysis.module());
            let Some((&tested, cases)) = body.operands(terminator).split_first() else { continue };
            let case = |value: &Value| {
                if let Value::Const(case) = value { module.signed_integer(*case) } else { None }
            };
            for successor in 0..body.targets(terminator).len() {
                let domain = match (body.inst(terminator).opcode, successor) {
                    (Opcode::Br, _) => {
                        test.condition(facts.node(tested), successor == 0, MAX_DEPTH)
                    }
                    (Opcode::Switch, 0) => {
                        let ruled_out = cases.iter().filter_map(case);
                        ruled_out
                            .map(|case| {
                                test.relation(facts.node(tested), IntPredicate::Ne, case, MAX_DEPTH)
                            })
                            .min()
                            .unwrap_or(Domain::Any)
                    }
                    (Opcode::Switch, _) => case(&cases[successor - 1])
                        .map_or(Domain::Any, |case| {
                            test.relation(facts.node(tested), IntPredicate::Eq, case, MAX_DEPTH)
                        }),
                    _ => Domain::Any,
                };
                if domain != Domain::Any {
                    tests.insert((block, successor), domain);
                }
            }
        }
        tests
    }
}

/// Reads the condition at the end of one block.
struct Test<'t> {
    attribute: &'t DomainAttribute<'t>,
    facts: &'t FunctionFacts<'t>,
    classes: &'t Equalities,
    /// The class of the thread number there.
    number: Option<Node>,
}

impl Test<'_> {
    fn constant(&self, node: Node) -> Option<i128> {
        let (low, high) = self.facts.range(node)?.signed_bounds()?;
        (low == high).then_some(low)
    }

    /// The threads for which `condition` can have the value `holds`.
    fn condition(&self, condition: Node, holds: bool, depth: u32) -> Domain {
        let Some(depth) = depth.checked_sub(1) else { return Domain::Any };
        let both =
            |a: Domain, b: Domain, all_hold: bool| if all_hold { a.min(b) } else { a.max(b) };
        let part = |node: Node, holds: bool| match self.constant(node) {
            Some(value) if (value != 0) != holds => Domain::Unreached,
            _ => self.condition(node, holds, depth),
        };
        match self.facts.definition(self.classes.leader(condition)) {
            Definition::Compare(predicate, [left, right]) => {
                let predicate = if holds { predicate } else { predicate.inverse() };
                let against = |subject, predicate, bound| {
                    Some(self.relation(subject, predicate, self.constant(bound)?, depth))
                };
                against(left, predicate, right)
                    .or_else(|| against(right, predicate.swapped(), left))
                    .unwrap_or(Domain::Any)
            }
            Definition::Binary(op @ (BinaryOp::And | BinaryOp::Or), [a, b]) => {
                both(part(a, holds), part(b, holds), holds == (op == BinaryOp::And))
            }
            Definition::Binary(BinaryOp::Xor, [a, b]) if self.constant(b) == Some(-1) => {
                part(a, !holds)
            }
            Definition::Select([test, a, b]) => {
                part(test, true).min(part(a, holds)).max(part(test, false).min(part(b, holds)))
            }
            Definition::Cast(CastOp::Trunc, wide, _) => {
                match self.facts.definition(self.classes.leader(wide)) {
                    Definition::Cast(CastOp::ZExt, flag, _) if self.facts.ty(flag) == Type::I1 => {
                        part(flag, holds)
                    }
                    _ => Domain::Any,
                }
            }
            _ => Domain::Any,
        }
        .max(Domain::Primary)
    }

    /// The threads for which `subject predicate bound` can hold.
    fn relation(&self, subject: Node, predicate: IntPredicate, bound: i128, depth: u32) -> Domain {
        use IntPredicate::{Eq, Ne, Sgt, Sle, Slt, Ugt, Ule, Ult};
        let subject = self.classes.leader(subject);
        let is_zero = matches!((predicate, bound), (Eq | Ule | Sle, 0) | (Ult | Slt, 1));
        let is_one = matches!((predicate, bound), (Ne | Ugt | Sgt, 0) | (Eq, 1));
        let definition = self.facts.definition(subject);
        let source = match definition {
            Definition::Other(inst) if self.facts.node(Value::Inst(inst)) == subject => {
                self.attribute.role(self.facts, inst).zip(Some(inst))
            }
            _ => None,
        };
        match (definition, source) {
            _ if depth == 0 => Domain::Any,
            _ if is_zero && Some(subject) == self.number => Domain::Primary,
            (_, Some((Role::HardwareIndex, _))) if is_zero => Domain::Primary,
            (_, Some((Role::Chooses, _))) if is_one => Domain::One,
            (_, Some((Role::StartsKernel, inst)))
                if (predicate, bound) == (Eq, -1) && self.is_generic_kernel(inst) =>
            {
                Domain::Primary
            }
            (Definition::Cast(CastOp::ZExt, flag, _), _)
                if self.facts.ty(flag) == Type::I1 && (is_zero || is_one) =>
            {
                let chosen =
                    if is_one && self.is_masked(subject) { Domain::One } else { Domain::Any };
                self.condition(flag, is_one, depth - 1).min(chosen)
            }
            (Definition::Cast(CastOp::ZExt | CastOp::SExt, narrow, _), _)
                if is_zero && self.facts.ty(narrow) != Type::I1 =>
            {
                self.relation(narrow, predicate, bound, depth - 1)
            }
            _ => Domain::Any,
        }
    }

    /// Whether `result` is that of `__kmpc_masked`, which the plugin gives as a comparison.
    fn is_masked(&self, result: Node) -> bool {
        let inst = self.facts.source(result);
        self.attribute.role(self.facts, inst) == Some(Role::Chooses)
            && self.facts.node(Value::Inst(inst)) == result
    }

    fn is_generic_kernel(&self, start: Inst) -> bool {
        const GENERIC_MODE: u128 = 1;
        let module: &Module = self.attribute.analysis.module();
        let mode = || match *self.facts.body().call(start)?.arguments {
            [_, Value::Const(mode), ..] if module.constant(mode).ty == Type::I8 => {
                module.integer(mode)
            }
            // From LLVM 18 on, the mode is the third field of the kernel's configuration.
            [Value::Const(mut environment), ..] => {
                while let [cast] = *module.constant(environment).kind.parts() {
                    environment = cast;
                }
                let GlobalKind::Variable(variable) =
                    &module.global(module.addressed_global(environment)?).kind
                else {
                    return None;
                };
                let configuration = *module.constant(variable.initializer?).kind.parts().first()?;
                module.integer(*module.constant(configuration).kind.parts().get(2)?)
            }
            _ => None,
        };
        mode() == Some(GENERIC_MODE)
    }
}
