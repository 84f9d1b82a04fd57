//! Folds the tests that a property decides: comparisons with null of pointers that are [`NonNull`],
//! and tests of floating-point values whose [`FloatClasses`] leave one answer.
//!
//! The proof may rest on an access that only follows the test. It then holds on every way from the
//! function's entry, whatever the test gives, so a test that guards its access is never folded.
//!
//! A fold changes only runs in which the value is poison, or that are sure to reach undefined
//! behaviour. So the attributes that were deduced before it still hold after it, and each fold is
//! right whether or not the others are made.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Position, Stage, Topic};
use attributor_ir::{Inst, Opcode, Operand, Patch, Value};
use cranelift_entity::EntitySet;

use super::ATTRIBUTES;
use crate::properties::{FloatClasses, FloatTest, NonNull, NullTest, Property};
use crate::{Analysis, FunctionFacts, may_rewrite};

const NULL_TEST: Topic = Topic::new(ATTRIBUTES, "null-tests-folded").routine();
const FLOAT_TEST: Topic = Topic::new(ATTRIBUTES, "float-tests-folded").routine();

/// A test with its result.
type Decided = (Inst, bool);

/// Folds the tests that properties decide, and the branches on them.
pub struct FoldTests;

impl Pass for FoldTests {
    fn name(&self) -> &'static str {
        "fold-tests"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    /// Properties are solved only in the round that annotates.
    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let analysis = Analysis::of(facts);
        let (non_null, classes) = (Property::of(facts), Property::of(facts));
        edits.for_each_body(|patch, journal| {
            let func = patch.func();
            let function = analysis.function(func).filter(|_| may_rewrite(analysis.module(), func));
            let Some(function) = function else { return Vec::new() };
            let mut folded: Vec<Decided> = Vec::new();
            for test in null_tests(function, &non_null) {
                let why = "the pointer that this tests is never null";
                folded.extend(fold(function, test, (NULL_TEST, why), patch, journal));
            }
            for test in float_tests(function, &classes) {
                let why = "the classes of the numbers that this tests leave one answer";
                folded.extend(fold(function, test, (FLOAT_TEST, why), patch, journal));
            }
            if folded.is_empty() {
                return Vec::new();
            }
            folded.sort_unstable();
            fold_branches(function, &folded, patch);
            if reaches_another_body(function, &folded) { vec![func] } else { Vec::new() }
        });
    }
}

fn null_tests(function: FunctionFacts<'_>, non_null: &Property<'_, NonNull>) -> Vec<Decided> {
    let decided = non_null.answers(function.func).iter().filter(|answer| answer.state.0);
    let tests = decided.filter_map(|answer| NullTest::new(function, answer.user));
    tests.map(|test| (test.inst, test.if_non_null)).collect()
}

fn float_tests(function: FunctionFacts<'_>, classes: &Property<'_, FloatClasses>) -> Vec<Decided> {
    let tests = classes.answers(function.func).chunk_by(|a, b| a.user == b.user);
    let decided = tests.filter_map(|operands| {
        let test = FloatTest { inst: operands[0].user };
        Some((test.inst, test.decide(function, |index| operands[index].state)?))
    });
    decided.collect()
}

/// Replaces a test by its result, if that is permitted.
fn fold(
    function: FunctionFacts<'_>,
    (test, result): Decided,
    (topic, why): (Topic, &str),
    patch: &mut Patch,
    journal: &mut Journal,
) -> Option<Decided> {
    let (analysis, func) = (function.analysis, function.func);
    let describe = || (Location::new(analysis.module(), func, Some(test)), why.to_owned());
    if analysis.feeds_constancy_test(Position::Floating(func, test))
        || !journal.permit(topic, describe)
    {
        return None;
    }
    patch.replace(Value::Inst(test), Operand::Int(function.body.inst(test).ty, result.into()));
    Some((test, result))
}

fn fold_branches(function: FunctionFacts<'_>, folded: &[Decided], patch: &mut Patch) {
    let body = function.body;
    for block in body.blocks() {
        let branch = body.terminator(block);
        // A branch with a dead edge is left to `FoldValues`.
        if body.inst(branch).opcode == Opcode::Br
            && let &[Value::Inst(condition)] = body.operands(branch)
            && let Ok(index) = folded.binary_search_by_key(&condition, |&(test, _)| test)
            && function.is_edge_live(block, 0)
            && function.is_edge_live(block, 1)
        {
            let taken = if folded[index].1 { 0 } else { 1 };
            patch.branch_to(branch, body.targets(branch)[taken]);
        }
    }
}

/// Whether a folded test, or a cast of one, is returned or passed to a function of this module. Only
/// then is solving again worth its time: LLVM folds what stays within the function.
fn reaches_another_body(function: FunctionFacts<'_>, folded: &[Decided]) -> bool {
    let (module, body) = (function.analysis.module(), function.body);
    let has_callers = !function.analysis.program().call_graph().callers(function.func).is_empty();
    let mut constants: EntitySet<Inst> = EntitySet::with_capacity(body.inst_count());
    for &(test, _) in folded {
        constants.insert(test);
    }
    for inst in function.live_insts() {
        let is_constant =
            |value: &Value| matches!(*value, Value::Inst(it) if constants.contains(it));
        if !body.operands(inst).iter().any(is_constant) {
            continue;
        }
        match body.inst(inst).opcode {
            Opcode::Cast(_) => _ = constants.insert(inst),
            Opcode::Ret if has_callers => return true,
            _ => {
                let callee = body.call(inst).and_then(|call| module.callee(&call));
                if callee.is_some_and(|callee| may_rewrite(module, callee)) {
                    return true;
                }
            }
        }
    }
    false
}
