//! Which objects each pointer may point into, across the calls and the callbacks of a module.
//!
//! This is Andersen's analysis: inclusion-based, with fields, and without flow or context. Sets only
//! grow and are bounded, so it ends. Whatever it cannot follow *escapes*: a pointer that is given to
//! unknown code or becomes an integer. An unknown pointer may point into any object that has escaped,
//! and into no other. Two objects are different memory for all threads, with these exceptions:
//!
//! - What a `noalias` parameter points to is an object of its own while the function runs. The
//!   LangRef lets it overlap another only where neither is written. It keeps that name only if no
//!   pointer to it can outlast the call.
//! - What an allocator's wrapper returns is one object inside that call, and another afterwards.
//! - Freed memory comes back as another object, with the allocator's call between the two uses.

mod calls;
pub(crate) mod clients;
mod footprints;
pub(crate) mod inlining;
mod islands;
mod memory;
mod plan;
pub(crate) mod scopes;
mod solve;
mod targets;
pub(crate) mod unchanged;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use attributor_core::{Deduced, Facts, Program};
use attributor_ir::{Func, Value};
use cranelift_entity::SecondaryMap;

use self::footprints::Bytes;
pub use self::footprints::Footprint;
use self::memory::{Kind, ObjectData};
use self::plan::Plan;
use self::solve::{Parameter, Solution, may_be_restricted};
use self::targets::{Object, Targets};
use self::unchanged::Handover;

/// Where pointers may point, and so what instructions and calls may touch.
pub struct Aliases<'a> {
    program: &'a Program<'a>,
    /// Without one, every pointer is unknown.
    solution: Option<&'a Solution>,
    /// What a call of each function touches.
    functions: Cow<'a, SecondaryMap<Func, Footprint>>,
    concurrent_writes: &'a SecondaryMap<Func, Bytes>,
    /// By the index of the function, once they are asked for.
    handovers: &'a [OnceCell<Vec<Handover>>],
}

/// What [`Aliases`] borrows.
struct Solved {
    solution: Option<Solution>,
    functions: SecondaryMap<Func, Footprint>,
    concurrent_writes: SecondaryMap<Func, Bytes>,
    handovers: Vec<OnceCell<Vec<Handover>>>,
}

impl Deduced for Solved {
    fn deduce(facts: &Facts<'_>) -> Self {
        let program = facts.program();
        let plan = Plan::new(program);
        let mut solution = Solution::new(program, &plan, &BTreeSet::new());
        // A restricted object hides what its callers know, so it is used where they know less.
        let vague = solution.as_ref().map(|it| vague_parameters(program, it)).unwrap_or_default();
        if !vague.is_empty() {
            solution = Solution::new(program, &plan, &vague);
        }
        let mut aliases = Aliases {
            program,
            solution: solution.as_ref(),
            functions: Cow::default(),
            concurrent_writes: &SecondaryMap::new(),
            handovers: &[],
        };
        aliases.summarise_functions();
        let concurrent_writes = aliases.concurrent_writes();
        let handovers = (0..program.module().function_count()).map(|_| OnceCell::new()).collect();
        Self { functions: aliases.functions.into_owned(), concurrent_writes, solution, handovers }
    }
}

/// The `noalias` parameters whose arguments are not known to be different from the others.
fn vague_parameters(program: &Program<'_>, solution: &Solution) -> BTreeSet<Parameter> {
    let mut vague: BTreeSet<Parameter> = BTreeSet::new();
    for (func, _) in program.module().bodies().filter(|&(func, _)| !solution.open.contains(func)) {
        let parameters: &[Targets] = &solution.functions[func].parameters;
        let mut all: Vec<Object> = parameters.iter().flat_map(Targets::iter).collect();
        all.sort_unstable();
        let is_shared = |object: Object| {
            all.get(all.partition_point(|&it| it < object) + 1) == Some(&object)
                || solution.memory.objects[object].has_escaped
        };
        for (index, targets) in parameters.iter().enumerate() {
            if may_be_restricted(program, (func, index))
                && (targets.unknown || targets.iter().any(is_shared))
            {
                vague.insert((func, index));
            }
        }
    }
    vague
}

impl<'a> Aliases<'a> {
    /// The analysis of the module of `facts`.
    pub fn of(facts: &'a Facts<'_>) -> Self {
        let Solved { solution, functions, concurrent_writes, handovers } = facts.get::<Solved>();
        Self {
            program: facts.program(),
            solution: solution.as_ref(),
            functions: Cow::Borrowed(functions),
            concurrent_writes,
            handovers,
        }
    }

    /// Whether the two pointers may point into the same memory, where that is also written, within
    /// one call of `func`.
    pub fn may_alias(&self, func: Func, one: Value, other: Value) -> bool {
        let (one, other) = (self.targets(func, one), self.targets(func, other));
        (one.unknown && other.unknown)
            || one.iter().any(|object| self.may_reach(&other, object))
            || other.iter().any(|object| self.may_reach(&one, object))
    }

    fn may_reach(&self, pointer: &Targets, object: Object) -> bool {
        (pointer.unknown && self.object(object).has_escaped)
            || pointer.iter().any(|it| it == object)
    }

    /// The solver's answer, with what cannot be relied on made unknown.
    fn targets(&self, func: Func, pointer: Value) -> Targets {
        let Some(solution) = self.solution else { return Targets::UNKNOWN };
        let mut targets = solution.targets(self.program.module(), func, pointer);
        let count: usize = targets.objects.len();
        targets.objects.retain(|&mut (object, _)| {
            let data = self.object(object);
            !(data.has_leaked && matches!(data.kind, Kind::Restricted(_)))
        });
        targets.unknown |= count == 0 || targets.objects.len() < count;
        targets
    }

    fn object(&self, object: Object) -> &'a ObjectData {
        &self.solution.expect("only a solution has objects").memory.objects[object]
    }
}
