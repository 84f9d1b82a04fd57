//! Hidden state, as a pass of another crate sees it.

use attributor_core::{
    Arena, Budget, Callee, Facts, Groups, HiddenState, Journal, Read, Schedule, Settings,
    StepLimit, Term, Touch, Write,
};
use attributor_ir::{Module, Printing};
use attributor_openmp::passes::accessors::RewriteAccessors;
use attributor_openmp::{Registry, StateView};

struct Level;

impl HiddenState for Level {
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        if callee.is("flush", "void ()") { Touch::Reads } else { Touch::Unknown }
    }

    fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
        callee.is("set", "void (i32)").then(|| Write::new(Term::Argument(0)))
    }

    fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
        callee.is("get", "i32 ()").then(Read::default)
    }
}

/// Only the end of a chain of calls shows that `@main` must not return 1.
const PROGRAM: &str = "
declare void @set(i32)
declare i32 @get()
declare void @flush() nounwind
declare void @unknown()
define i32 @main() {
  call void @set(i32 1)
  call void @outer()
  %level = call i32 @get()
  ret i32 %level
}
define void @outer() { call void @inner()  ret void }
define void @inner() { call void @flush()  call void @set(i32 2)  ret void }
define void @bystander() { call void @flush()  call void @unknown()  ret void }
";

fn settings(mut registry: Registry) -> Settings {
    let mut settings = Settings::default();
    registry.add_state(Box::new(Level));
    registry.install(&mut settings);
    settings
}

fn followed_states(settings: Settings, budget: Option<u64>) -> usize {
    let module = Module::parse(PROGRAM).unwrap();
    let arena = Arena::default();
    let facts = Facts::new(&module, &arena, settings).with_budget(Budget::new(budget).into());
    StateView::all(&facts).count()
}

#[test]
fn a_view_says_what_each_instruction_does() {
    let module = Module::parse(PROGRAM).unwrap();
    let arena = Arena::default();
    let facts = Facts::new(&module, &arena, settings(Registry::default()));
    let level = StateView::all(&facts).next().unwrap();
    let uses = |name: &str| -> Vec<[bool; 3]> {
        let uses = level.uses_in(module.find_function(name).unwrap());
        uses.map(|(_, used)| [used.reads, used.writes, used.accesses]).collect()
    };
    assert_eq!(uses("main"), [[false, true, true], [true, true, true], [true, false, true]]);
    assert_eq!(uses("bystander"), [[true, false, false], [true, true, false]]);
    assert!(StateView::named(&facts, "another").is_none());
}

#[test]
fn state_is_followed_only_for_the_groups_that_ask() {
    let only_mine = |registry: Registry| settings(registry).with(Groups::only(["mine"]));
    assert_eq!(followed_states(only_mine(Registry::default()), None), 0);
    let mut registry = Registry::default();
    registry.follow_for("mine");
    assert_eq!(followed_states(only_mine(registry), None), 1);
}

#[test]
fn no_state_is_followed_with_unfinished_summaries() {
    assert_eq!(followed_states(settings(Registry::default()), Some(3)), 0);
    assert_eq!(followed_states(settings(Registry::default()), Some(100)), 1);
}

#[test]
fn every_budget_gives_the_right_level_or_keeps_the_getter() {
    let optimized = |budget: u64| {
        let mut module = Module::parse(PROGRAM).unwrap();
        let mut schedule = Schedule::default();
        schedule.add(RewriteAccessors);
        let settings = settings(Registry::default()).with(StepLimit(Some(budget)));
        schedule.run(&mut module, &settings, &mut Journal::default());
        String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).into_owned()
    };
    for budget in 0..200 {
        let text = optimized(budget);
        let keeps_calls = text.contains("ret i32 %level") && text.contains("@set(i32 2)");
        assert!(text.contains("@set(i32 1)"), "budget {budget}:\n{text}");
        assert!(keeps_calls || text.contains("ret i32 2"), "budget {budget}:\n{text}");
    }
    assert!(optimized(0).contains("ret i32 %level"));
    assert!(optimized(199).contains("ret i32 2"));
}
