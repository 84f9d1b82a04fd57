//! Simplifiers, passes, analyses and checks from outside, in the whole pipeline.

use attributor_aa::passes::{CheckSite, FactCheck};
use attributor_core::{
    CallSimplifier, Deduced, Edits, Facts, Groups, Journal, Pass, Position, Round, Simplification,
    Stage, Term, Topic,
};
use attributor_driver::{IcvSemantics, Pipeline};
use attributor_ir::{
    AttrFlags, BinaryOp, Func, Inst, IntPredicate, IrAttribute, Module, Operand, Printing, Type,
    Value,
};

fn optimize_with(pipeline: &Pipeline, text: &str, journal: &mut Journal) -> String {
    let mut module = Module::parse(text).unwrap();
    assert_eq!(pipeline.run(&mut module, journal).warnings, Vec::<String>::new());
    let output = String::from_utf8(module.to_bytes(Printing::Lossless)).unwrap();
    Module::parse(output.as_str()).unwrap_or_else(|error| panic!("{error} in\n{output}"));
    output
}

fn optimize(pipeline: &Pipeline, text: &str) -> String {
    optimize_with(pipeline, text, &mut Journal::default())
}

fn counter(journal: &Journal, name: &str) -> u64 {
    journal.counters().find(|&(found, _)| found == name).map_or(0, |(_, count)| count)
}

/// `twice(x)` only doubles `x`. `noisy_twice(x)` may do anything besides.
struct Twice;

impl CallSimplifier for Twice {
    fn simplify(&self, facts: &Facts<'_>, caller: Func, inst: Inst) -> Option<Simplification> {
        let callee = facts.runtime_callee(caller, inst)?;
        let doubled = Term::Argument(0).binary(BinaryOp::Mul, 2);
        if callee.is("twice", "i32 (i32)") {
            return Some(Simplification::pure(doubled));
        }
        callee.is("noisy_twice", "i32 (i32)").then(|| Simplification::new(doubled))
    }
}

fn with_twice() -> Pipeline {
    let mut pipeline = Pipeline::default();
    pipeline.icv_semantics = IcvSemantics::Runtime;
    pipeline.add_simplifier(Twice);
    pipeline
}

#[test]
fn a_simplifier_and_openmp_state_feed_each_other() {
    let text = "
        declare void @omp_set_num_threads(i32)
        declare i32 @omp_get_max_threads()
        declare i32 @twice(i32)
        define i32 @f() {
          %four = call i32 @twice(i32 2)
          call void @omp_set_num_threads(i32 %four)
          %threads = call i32 @omp_get_max_threads()
          %eight = call i32 @twice(i32 %threads)
          ret i32 %eight
        }";
    let output = optimize(&with_twice(), text);
    assert!(output.contains("call void @omp_set_num_threads(i32 4)"), "{output}");
    assert!(output.contains("ret i32 8") && !output.contains("call i32"), "{output}");
}

#[test]
fn a_simplified_call_that_is_not_pure_may_change_openmp_state() {
    let text = "
        declare void @omp_set_num_threads(i32)
        declare i32 @omp_get_max_threads()
        declare i32 @noisy_twice(i32)
        define i32 @f() {
          call void @omp_set_num_threads(i32 4)
          %six = call i32 @noisy_twice(i32 3)
          %threads = call i32 @omp_get_max_threads()
          %sum = add i32 %threads, %six
          ret i32 %sum
        }";
    let output = optimize(&with_twice(), text);
    assert!(output.contains("call i32 @noisy_twice(i32 3)"), "{output}");
    assert!(output.contains("add i32 %threads, 6"), "{output}");
}

/// Deletes the first instruction of `@f` and makes its uses 21, which renumbers the others.
struct ReplaceFirst;

impl Pass for ReplaceFirst {
    fn name(&self) -> &'static str {
        "replace-first"
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (func, body) = facts.module().bodies().next().unwrap();
        let first = body.insts().next().unwrap();
        let topic = Topic::new("replace-first", "replaced");
        if facts.round() == Round::First
            && let Some(mut rewrite) =
                edits.rewrite(topic, Position::Floating(func, first), String::new)
        {
            rewrite.body(func).replace(Value::Inst(first), Operand::Int(Type::I32, 21));
            rewrite.body(func).delete(first);
            edits.repeat_round();
        }
    }
}

#[test]
fn a_simplifier_is_asked_afresh_in_each_round() {
    // In the second round, `@other` has the id that `@twice` had in the first.
    let text = "
        declare i32 @other(i32)
        declare i32 @twice(i32)
        define i32 @f() {
          %first = call i32 @other(i32 0)
          %doubled = call i32 @twice(i32 %first)
          %kept = call i32 @other(i32 1)
          %sum = add i32 %kept, %doubled
          ret i32 %sum
        }";
    let mut pipeline = with_twice();
    pipeline.add_pass(ReplaceFirst);
    let output = optimize(&pipeline, text);
    assert!(output.contains("%kept = call i32 @other(i32 1)"), "{output}");
    assert!(output.contains("add i32 %kept, 42") && !output.contains("%doubled"), "{output}");
}

fn invoking(callee: &str) -> String {
    format!(
        "declare i32 @{callee}(i32)
         declare i32 @personality(...)
         define i32 @f() personality ptr @personality {{
           %six = invoke i32 @{callee}(i32 3) to label %done unwind label %pad
         done:
           ret i32 %six
         pad:
           %caught = landingpad {{ ptr, i32 }} cleanup
           ret i32 -1
         }}"
    )
}

#[test]
fn a_pure_invoke_is_deleted_with_its_pad() {
    let output = optimize(&with_twice(), &invoking("twice"));
    assert!(output.contains("ret i32 6"), "{output}");
    assert!(!output.contains("@twice(i32 3)") && !output.contains("landingpad"), "{output}");
}

#[test]
fn another_invoke_gives_its_result_and_stays() {
    let output = optimize(&with_twice(), &invoking("noisy_twice"));
    assert!(output.contains("ret i32 6") && output.contains("ret i32 -1"), "{output}");
    assert!(output.contains("invoke i32 @noisy_twice(i32 3)"), "{output}");
}

#[test]
fn each_prefix_of_a_simplifier_s_rewrites_returns_the_same() {
    let text = "
        declare i32 @twice(i32)
        define i32 @f() {
          %six = call i32 @twice(i32 3)
          %twelve = call i32 @twice(i32 %six)
          ret i32 %twelve
        }";
    let pipeline = with_twice();
    let mut whole = Journal::default();
    let finished = optimize_with(&pipeline, text, &mut whole);
    assert_eq!(counter(&whole, "calls-simplified"), 2);
    for limit in 0..=whole.rewrites() {
        let mut journal = Journal::default().with_limit(limit);
        let output = optimize_with(&pipeline, text, &mut journal);
        assert_eq!(journal.rewrites(), limit);
        assert_eq!(output == text, limit == 0, "{output}");
        assert!(limit < whole.rewrites() || output == finished, "{output}");
        assert!(!output.contains("poison"), "{output}");
        assert!(optimize(&pipeline, &output).contains("ret i32 12"), "{output}");
    }
}

/// Says of each call of `@copy` that it does not unwind, and that its pointers are good.
struct AnnotateCopies;

impl Pass for AnnotateCopies {
    fn name(&self) -> &'static str {
        "annotate-copies"
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let topic = Topic::new("annotate-copies", "copies-annotated");
        for (func, body) in facts.module().bodies() {
            for inst in body.insts() {
                let call = Position::CallSite(func, inst);
                if facts.runtime_callee(func, inst).is_some_and(|it| it.is("copy", "ptr (ptr)"))
                    && let Some(mut rewrite) = edits.rewrite(topic, call, String::new)
                {
                    rewrite.annotate(call, IrAttribute::Flags(AttrFlags::NO_UNWIND));
                    rewrite.annotate(Position::CallSiteResult(func, inst), IrAttribute::Align(16));
                    let argument = Position::CallSiteArgument(func, inst, 0);
                    rewrite.annotate(argument, IrAttribute::Dereferenceable(8));
                }
            }
        }
    }
}

#[test]
fn a_pass_writes_attributes_on_a_call_that_other_edits_renumber() {
    let text = "
        declare ptr @copy(ptr)
        define ptr @f(ptr %p) {
          %unused = add i32 1, 2
          %copy = call ptr @copy(ptr %p)
          ret ptr %copy
        }";
    let mut pipeline = Pipeline::default();
    pipeline.add_pass(AnnotateCopies);
    let output = optimize(&pipeline, text);
    assert!(output.contains("call align 16 ptr @copy(ptr dereferenceable(8) %p) #"), "{output}");
    assert!(output.contains("{ nounwind }") && !output.contains("%unused"), "{output}");
    assert!(output.contains("declare ptr @copy(ptr)\n"), "{output}");

    pipeline.groups = Groups::only(["values"]);
    assert!(optimize(&pipeline, text).contains("call ptr @copy(ptr %p)\n"));
}

/// Adds to the counter `inherited` what it inherits, and then makes an edit that may leave 1.
struct Heir {
    bequeaths: bool,
}

impl Pass for Heir {
    fn name(&self) -> &'static str {
        "heir"
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        assert_eq!(facts.inherit::<u8>(), None);
        edits.journal().count("inherited", facts.inherit::<u64>().unwrap_or(0));
        if self.bequeaths {
            edits.bequeath(1_u64);
        }
        edits.edit_module(|_, _| {});
    }
}

#[test]
fn a_bequest_reaches_only_the_facts_after_its_own_edits() {
    let (mut pipeline, mut journal) = (Pipeline::default(), Journal::default());
    for bequeaths in [true, false, false] {
        pipeline.add_pass(Heir { bequeaths });
    }
    optimize_with(&pipeline, "define void @f() { ret void }", &mut journal);
    assert_eq!(counter(&journal, "inherited"), 1);
}

struct Hen;
struct Egg;

impl Deduced for Hen {
    fn deduce(facts: &Facts<'_>) -> Self {
        facts.get::<Egg>();
        Self
    }
}

impl Deduced for Egg {
    fn deduce(facts: &Facts<'_>) -> Self {
        facts.get::<Hen>();
        Self
    }
}

impl Pass for Hen {
    fn name(&self) -> &'static str {
        "hen"
    }

    fn run(&self, facts: &Facts<'_>, _: &mut Edits<'_>) {
        facts.get::<Self>();
    }
}

#[test]
#[should_panic(expected = "rests on itself: extensions::Hen -> extensions::Egg -> extensions::Hen")]
fn a_cycle_of_analyses_panics_with_their_names() {
    let mut pipeline = Pipeline::default();
    pipeline.add_pass(Hen);
    optimize(&pipeline, "define void @f() { ret void }");
}

struct ArgumentsAreNotSeven;

impl FactCheck for ArgumentsAreNotSeven {
    fn check_value(&self, _: &Facts<'_>, at: Position, value: Value, site: &mut CheckSite<'_>) {
        if matches!(at, Position::Argument(..)) {
            let seven = Operand::Int(Type::I32, 7);
            let holds = site.code().icmp(IntPredicate::Ne, value.into(), seven);
            site.require(holds, "checks-seven", "it is not seven".to_owned());
        }
    }
}

#[test]
fn an_outside_check_joins_the_built_in_ones() {
    let mut pipeline = Pipeline::default();
    pipeline.check_facts = true;
    pipeline.add_check(ArgumentsAreNotSeven);
    let mut journal = Journal::default();
    let output = optimize_with(&pipeline, "define void @f(i32 %x) { ret void }", &mut journal);
    assert!(output.contains("icmp ne i32 %x, 7") && output.contains("it is not seven"), "{output}");
    assert_eq!((counter(&journal, "checks-seven"), counter(&journal, "checks-norecurse")), (1, 1));
}

#[test]
fn no_facts_are_checked_where_a_variable_hides_abort() {
    let text = "@abort = global i32 0\ndefine void @f() { ret void }";
    let mut module = Module::parse(text).unwrap();
    let mut pipeline = Pipeline::default();
    pipeline.check_facts = true;
    let report = pipeline.run(&mut module, &mut Journal::default());
    assert_eq!(report.warnings, ["no facts are checked: @abort is not a function here"]);
    assert_eq!(module.to_bytes(Printing::Lossless), text.as_bytes());
}
