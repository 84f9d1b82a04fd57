//! Solves properties together, so that each body is read once for all of them.

use std::any::Any;
use std::sync::OnceLock;

use attributor_core::{Budget, Deduced, Facts, Position};
use attributor_ir::{Func, Module};
use rayon::prelude::*;

use super::gather::{Gathering, KnownCall};
use super::must_execute::EarlyUses;
use super::states::Solved;
use super::uses::{Extent, FunctionUses};
use super::{Align, Dereferenceable, FloatClasses, NoUndef, NonNull, ValueProperty};
use crate::per_function::map_functions;
use crate::{Analysis, Effects, FunctionFacts};

/// The early uses of so many functions are kept at a time.
const BATCH: usize = 256;

/// A [`Solved`] whose property is hidden.
type AnySolved = Box<dyn Any + Send>;

/// The solution of `P`, which is solved now if it has not been.
pub(super) fn solved<'m, P: ValueProperty>(facts: &Facts<'m>) -> &'m Solved<P> {
    let find = |solutions: &'m [AnySolved]| solutions.iter().find_map(|it| it.downcast_ref());
    find(&facts.get::<BuiltIn>().0)
        .or_else(|| find(&facts.get::<Alone<P>>().0))
        .expect("a property is solved when it is asked for")
}

/// The properties that every run asks for.
struct BuiltIn(Vec<AnySolved>);

impl Deduced for BuiltIn {
    fn deduce(facts: &Facts<'_>) -> Self {
        let all = [
            start::<NonNull>,
            start::<NoUndef>,
            start::<Align>,
            start::<Dereferenceable>,
            start::<FloatClasses>,
        ];
        // Of these, only alignment is ever asked about an address.
        let extent_in = |function: FunctionFacts<'_>| {
            let mut accesses = function.body.insts().map(|it| Align::weak_access(function, it));
            if accesses.any(|it| it.is_some()) { Extent::All } else { Extent::Passed }
        };
        Self(solve_together(facts, all.map(|start| start(facts)).into(), extent_in))
    }
}

/// Any other property.
struct Alone<P>(Vec<AnySolved>, std::marker::PhantomData<P>);

impl<P: ValueProperty> Deduced for Alone<P> {
    fn deduce(facts: &Facts<'_>) -> Self {
        Self(
            solve_together(facts, vec![start::<P>(facts)], |_| Extent::All),
            std::marker::PhantomData,
        )
    }
}

/// By function index: its place among the functions whose uses count, callees first except round a
/// cycle. The others come last.
pub(super) struct Ranks(pub(super) Vec<u32>);

impl Ranks {
    pub(super) fn is_solved(&self, func: Func) -> bool {
        self.0[func.index()] != u32::MAX
    }
}

impl Deduced for Ranks {
    fn deduce(facts: &Facts<'_>) -> Self {
        let mut ranks: Vec<u32> = vec![u32::MAX; facts.module().function_count()];
        for (rank, func) in (0..).zip(Effects::of(facts).solved_functions()) {
            ranks[func.index()] = rank;
        }
        Self(ranks)
    }
}

/// A [`Gathering`] whose property is hidden.
trait AnyGathering: Send + Sync {
    fn read_parameters(&mut self, function: FunctionFacts<'_>, early: Option<&EarlyUses>);
    fn read_body(&self, function: FunctionFacts<'_>, uses: &FunctionUses, calls: &[KnownCall]);
    fn read_unsolved(&self, module: &Module, calls: &[KnownCall]);
    fn solve(self: Box<Self>, analysis: &Analysis<'_>, budget: &Budget) -> AnySolved;
}

impl<P: ValueProperty> AnyGathering for Gathering<P> {
    fn read_parameters(&mut self, function: FunctionFacts<'_>, early: Option<&EarlyUses>) {
        Gathering::read_parameters(self, function, early);
    }

    fn read_body(&self, function: FunctionFacts<'_>, uses: &FunctionUses, calls: &[KnownCall]) {
        Gathering::read_body(self, function, uses, calls);
    }

    fn read_unsolved(&self, module: &Module, calls: &[KnownCall]) {
        Gathering::read_unsolved(self, module, calls);
    }

    fn solve(self: Box<Self>, analysis: &Analysis<'_>, budget: &Budget) -> AnySolved {
        let (equations, at_entry) = self.finish();
        let (states, answers) = equations.solve(analysis, budget);
        Box::new(Solved::<P> { states, at_entry, answers, bodies: OnceLock::new() })
    }
}

fn start<P: ValueProperty>(facts: &Facts<'_>) -> Box<dyn AnyGathering> {
    Box::new(Gathering::<P>::new(facts.program()))
}

fn solve_together(
    facts: &Facts<'_>,
    mut properties: Vec<Box<dyn AnyGathering>>,
    extent_in: fn(FunctionFacts<'_>) -> Extent,
) -> Vec<AnySolved> {
    let (effects, ranks) = (Effects::of(facts), facts.get::<Ranks>());
    let (analysis, program, module) = (&effects.analysis, facts.program(), facts.module());
    for batch in effects.solved_functions().chunks(BATCH) {
        let with_early_uses = |&func: &Func| {
            let function =
                analysis.function(func).filter(|_| !module.function(func).parameters.is_empty())?;
            Some((function, EarlyUses::new(&effects, function, &ranks.0)))
        };
        let read: Vec<(FunctionFacts<'_>, EarlyUses)> =
            batch.par_iter().filter_map(with_early_uses).collect();
        properties.par_iter_mut().for_each(|property| {
            read.iter()
                .for_each(|(function, early)| property.read_parameters(*function, Some(early)));
        });
    }
    for function in analysis.functions().filter(|it| !ranks.is_solved(it.func)) {
        properties.iter_mut().for_each(|it| it.read_parameters(function, None));
    }
    map_functions(program, |(uses, calls): &mut (FunctionUses, Vec<KnownCall>), func| {
        calls.clear();
        let Some(function) = analysis.function(func) else {
            let is_live: bool = analysis.is_live(Position::Function(func));
            calls.extend(KnownCall::all_in(program, func, |_| is_live));
            return properties.iter().for_each(|it| it.read_unsolved(module, calls));
        };
        calls.extend(KnownCall::all_in(program, func, |inst| function.is_live(inst)));
        let uses: &FunctionUses = if ranks.is_solved(func) {
            uses.read(function, &ranks.0, extent_in(function));
            uses
        } else {
            FunctionUses::NONE
        };
        properties.iter().for_each(|it| it.read_body(function, uses, calls));
    });
    program.solve_apart(properties, |it, budget| it.solve(analysis, budget))
}
