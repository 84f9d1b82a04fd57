//! The budget bounds the work inside one function too.

use std::fmt::Write;

use attributor_aa::{Analysis, Options};
use attributor_core::{Arena, Budget, Position, Program};
use attributor_ir::Module;

/// Each way round the loop changes one more phi, and each change runs down a long chain.
fn slow_module(size: usize) -> Module {
    let mut text = "define i32 @f(i1 %c) {\nentry:\n br label %loop\nloop:\n".to_owned();
    text += " %p0 = phi i32 [0, %entry], [1, %loop]\n";
    for i in 1..=size {
        writeln!(text, " %p{i} = phi i32 [0, %entry], [%q{}, %loop]", i - 1).unwrap();
    }
    text += " %s0 = add i32 %p0, 0\n";
    for i in 1..=size {
        writeln!(text, " %s{i} = add i32 %s{}, %p{i}", i - 1).unwrap();
    }
    for i in 0..size {
        writeln!(text, " %q{i} = add i32 %p{i}, 0").unwrap();
    }
    writeln!(text, " br i1 %c, label %loop, label %exit\nexit:\n ret i32 %s{size}\n}}").unwrap();
    Module::parse(text).unwrap()
}

#[test]
fn a_slow_function_is_cut_short_and_nothing_is_claimed_about_it() {
    let (module, arena) = (slow_module(200), Arena::default());
    let returned = Position::Returned(module.find_function("f").unwrap());
    let solve = |limit| {
        let program = Program::new(&module, &arena).with_budget(Budget::new(limit).into());
        let range = Analysis::new(&program, &Options::default()).range(returned);
        let budget = program.budget();
        (budget.has_run_out(), range.and_then(|it| it.unsigned_bounds()), budget.spent())
    };
    let (ran_out, bounds, steps) = solve(None);
    assert_eq!((ran_out, bounds), (false, Some((0, 201))));
    assert!(steps > 10_000, "{steps}");
    let (ran_out, bounds, steps) = solve(Some(2_000));
    assert_eq!((ran_out, bounds), (true, None));
    assert!(steps < 3_000, "{steps}");
}
