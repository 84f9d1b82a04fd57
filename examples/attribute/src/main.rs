//! A new abstract attribute: which declared functions each function may reach by direct calls.

use std::collections::BTreeSet;
use std::error::Error;
use std::{env, fs};

use attributor_core::{
    Arena, Attribute, Bounded, Change, Lattice, Position, Program, Query, Solver,
};
use attributor_ir::{Exactness, Func, Module};

/// The state. It starts empty and can only grow, so the solve ends.
#[derive(Clone)]
enum Reached {
    Only(BTreeSet<Func>),
    Anything,
}

impl Lattice for Reached {
    fn join(&mut self, other: &Self) -> Change {
        match (&mut *self, other) {
            (Self::Anything, _) => Change::Unchanged,
            (Self::Only(mine), Self::Only(theirs)) => {
                let before = mine.len();
                mine.extend(theirs);
                Change::when(mine.len() != before)
            }
            (Self::Only(_), Self::Anything) => {
                *self = Self::Anything;
                Change::Changed
            }
        }
    }
}

impl Bounded for Reached {
    fn best() -> Self {
        Self::Only(BTreeSet::new())
    }

    fn worst() -> Self {
        Self::Anything
    }
}

struct ReachedDeclarations;

impl Attribute for ReachedDeclarations {
    type State = Reached;

    fn update(&mut self, position: Position, query: &mut Query<'_, Reached>) -> Reached {
        let module = query.program().module();
        let Position::Function(func) = position else { return Reached::Anything };
        let function = module.function(func);
        if function.is_declaration() {
            return Reached::Only([func].into());
        }
        // The linker may replace a body that is not exact.
        let is_exact = module.exactness(function.global) == Exactness::Exact;
        let Some(body) = function.body().filter(|_| is_exact) else { return Reached::Anything };

        let mut reached = Reached::best();
        for call in body.insts().filter_map(|inst| body.call(inst)) {
            let Some(callee) = module.callee(&call) else { return Reached::Anything };
            // Reading a state subscribes to it, so recursion needs no care here.
            let _ = reached.join(query.own(Position::Function(callee)));
        }
        reached
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: example-attribute FILE.ll")?;
    let module = Module::parse(fs::read(path)?)?;
    let arena = Arena::default();
    let program = Program::new(&module, &arena);

    let mut attribute = ReachedDeclarations;
    let mut solver = Solver::new(&program);
    let key = solver.add(&mut attribute);
    for (func, _) in module.bodies() {
        solver.seed(key, Position::Function(func));
    }
    let solution = solver.solve();

    for (func, _) in module.bodies() {
        let name = module.function_name(func);
        match solution.get(key, Position::Function(func)) {
            Some(Reached::Only(reached)) => {
                let names: Vec<_> = reached.iter().map(|&f| module.function_name(f)).collect();
                println!("{name} reaches only [{}]", names.join(", "));
            }
            Some(Reached::Anything) | None => println!("{name} may reach anything"),
        }
    }
    Ok(())
}
