//! The solver, as a crate with its own attributes sees it.

use attributor_core::{
    Arena, Attribute, Budget, Flat, Holds, Key, Position, Program, Query, Solver, Stop,
};
use attributor_ir::Module;

/// Holds for a function that reaches no declaration.
struct StaysInModule;

impl Attribute for StaysInModule {
    type State = Holds;

    fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
        let (func, program) = (position.function().unwrap(), query.program());
        let mut calls = program.call_graph().calls(func).iter();
        let defined = program.body(func).is_some();
        Holds(defined && calls.all(|call| query.own(Position::Function(call.callee)).0))
    }
}

/// Tells each callee who calls it.
struct Announce(Key<Flat<usize>>);

impl Attribute for Announce {
    type State = Holds;

    fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
        let func = position.function().unwrap();
        for call in query.program().call_graph().calls(func) {
            query.push(self.0, Position::Function(call.callee), &Flat::One(func.index()));
        }
        Holds(true)
    }
}

/// A cycle of `length` functions, the last of which also calls `last_calls`.
fn cycle(length: usize, last_calls: &str) -> Module {
    let mut text = String::from("declare void @outside()\n");
    for index in 0..length {
        let extra = if index + 1 == length { last_calls } else { "f0" };
        let next = (index + 1) % length;
        text += &format!(
            "define void @f{index}() {{ call void @f{next}() call void @{extra}() ret void }}\n"
        );
    }
    Module::parse(text).unwrap()
}

fn stays_in_module(module: &Module, budget: Option<u64>) -> (bool, Stop) {
    let arena = Arena::default();
    let program = Program::new(module, &arena).with_budget(Budget::new(budget).into());
    let start = Position::Function(module.find_function("f0").unwrap());
    let mut attribute = StaysInModule;
    let mut solver = Solver::new(&program);
    let key = solver.add(&mut attribute);
    solver.seed(key, start);
    let solution = solver.solve();
    (solution.get(key, start).unwrap().0, solution.stop())
}

#[test]
fn a_long_cycle_is_solved_optimistically_on_a_flat_stack() {
    assert_eq!(stays_in_module(&cycle(20_000, "f0"), None), (true, Stop::Fixpoint));
    assert_eq!(stays_in_module(&cycle(20_000, "outside"), None), (false, Stop::Fixpoint));
}

#[test]
fn no_budget_leaves_an_optimistic_state_behind() {
    let module = cycle(9, "outside");
    let results: Vec<_> = (0..40).map(|steps| stays_in_module(&module, Some(steps))).collect();
    assert!(results.iter().all(|&(holds, _)| !holds));
    assert_eq!((results[0].1, results[39].1), (Stop::BudgetSpent, Stop::Fixpoint));
}

#[test]
fn a_pushed_state_falls_when_a_pusher_is_abandoned() {
    let text = "declare void @g() define void @a() { call void @g() ret void }
                define void @b() { call void @g() ret void }";
    let module = Module::parse(text).unwrap();
    let arena = Arena::default();
    let program = Program::new(&module, &arena).with_budget(Budget::new(Some(1)).into());
    let at = |name| Position::Function(module.find_function(name).unwrap());
    let mut solver = Solver::new(&program);
    let callers = solver.add_pushed();
    let mut attribute = Announce(callers);
    let key = solver.add(&mut attribute);
    solver.seed(key, at("a"));
    solver.seed(key, at("b"));
    assert_eq!(solver.solve().get(callers, at("g")), Some(&Flat::Many));
}

/// Holds for a function that is called, directly, only by functions that stay in the module.
struct HasQuietCallers(Key<Holds>);

impl Attribute for HasQuietCallers {
    type State = Holds;

    fn update(&mut self, position: Position, query: &mut Query<'_, Holds>) -> Holds {
        let mut callers = query.program().call_graph().callers(position.function().unwrap()).iter();
        Holds(callers.all(|call| query.get(self.0, Position::Function(call.caller)).0))
    }
}

#[test]
fn one_attribute_reads_another_in_the_same_solver() {
    let text = "declare void @outside()
                define void @quiet() { call void @a() ret void }
                define void @loud() { call void @b() call void @later() ret void }
                define void @later() { call void @outside() ret void }
                define void @a() { ret void }
                define void @b() { ret void }";
    let module = Module::parse(text).unwrap();
    let arena = Arena::default();
    let program = Program::new(&module, &arena);
    let at = |name| Position::Function(module.find_function(name).unwrap());
    let mut first = StaysInModule;
    let mut solver = Solver::new(&program);
    let stays = solver.add(&mut first);
    let mut second = HasQuietCallers(stays);
    let key = solver.add(&mut second);
    solver.seed(key, at("a"));
    solver.seed(key, at("b"));
    let solution = solver.solve();
    assert_eq!(solution.get(key, at("a")), Some(&Holds(true)));
    assert_eq!(solution.get(key, at("b")), Some(&Holds(false)));
    assert_eq!(solution.get(stays, at("later")), Some(&Holds(false)));
}

#[test]
fn solves_of_one_program_share_its_budget() {
    let (module, arena) = (cycle(9, "f0"), Arena::default());
    let program = Program::new(&module, &arena).with_budget(Budget::new(Some(12)).into());
    let start = Position::Function(module.find_function("f0").unwrap());
    let solve = || Solver::solve_one(&program, &mut StaysInModule, [start]).get(start).unwrap().0;
    assert!(solve() && !program.budget().has_run_out());
    assert!(!solve() && program.budget().has_run_out());
    assert_eq!(program.budget().spent(), 12);
}

#[test]
fn solves_that_run_side_by_side_get_equal_shares() {
    let (module, arena) = (cycle(9, "f0"), Arena::default());
    let start = Position::Function(module.find_function("f0").unwrap());
    let solve_twice = |limit| {
        let program = Program::new(&module, &arena).with_budget(Budget::new(Some(limit)).into());
        let stops = program.solve_apart(vec![StaysInModule, StaysInModule], |mut it, budget| {
            let mut solver = Solver::with_budget(&program, budget);
            let key = solver.add(&mut it);
            solver.seed(key, start);
            solver.solve().stop()
        });
        (stops, program.budget().spent(), program.budget().has_run_out())
    };
    assert_eq!(solve_twice(100), (vec![Stop::Fixpoint; 2], 18, false));
    assert_eq!(solve_twice(12), (vec![Stop::BudgetSpent; 2], 12, true));
}
