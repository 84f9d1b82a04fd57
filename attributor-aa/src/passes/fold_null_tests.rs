//! Folds the comparisons with null of pointers that [`NonNull`] proves are not null.
//!
//! The proof may rest on an access that only follows the test. It then holds on every way from the
//! function's entry, whatever the test gives, so a test that guards its access is never folded.
//!
//! A fold changes only runs in which the pointer is poison, or that are sure to reach undefined
//! behaviour. So the attributes that were deduced before it still hold after it, and each fold is
//! right whether or not the others are made.

use attributor_core::{Edits, Facts, Journal, Location, Pass, Position, Stage, Topic};
use attributor_ir::{Inst, Opcode, Operand, Patch, Value};
use cranelift_entity::EntitySet;

use super::ATTRIBUTES;
use crate::properties::{NonNull, NullTest, Property, ValueProperty};
use crate::{Analysis, FunctionFacts, may_rewrite};

const FOLDED: Topic = Topic::new("attributes", "null-tests-folded").routine();

/// Folds `icmp eq` and `icmp ne` of a non-null pointer and null, and the branches on them.
pub struct FoldNullTests;

impl Pass for FoldNullTests {
    fn name(&self) -> &'static str {
        "fold-null-tests"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    /// Properties are solved only in the round that annotates.
    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let analysis = Analysis::of(facts);
        let non_null = Property::<NonNull>::of(facts);
        edits.for_each_body(|patch, journal| {
            let func = patch.func();
            let Some(function) = analysis.function(func) else { return Vec::new() };
            // Where null is valid or a sanitizer watches, a test is there to be made.
            if !may_rewrite(module, func) || !NonNull::trusts_uses_in(module, func) {
                return Vec::new();
            }
            let folded = fold_tests(function, &non_null, patch, journal);
            if folded.is_empty() {
                return Vec::new();
            }
            fold_branches(function, &folded, patch);
            if reaches_another_body(function, &folded) { vec![func] } else { Vec::new() }
        });
    }
}

/// Returns the tests that were folded, in order.
fn fold_tests(
    function: FunctionFacts<'_>,
    non_null: &Property<'_, NonNull>,
    patch: &mut Patch,
    journal: &mut Journal,
) -> Vec<NullTest> {
    let (analysis, func) = (function.analysis, function.func);
    let mut folded: Vec<NullTest> = Vec::new();
    for test in NullTest::undecided_in(function) {
        let describe = || {
            let message = "the pointer that this tests is never null".to_owned();
            (Location::new(analysis.module(), func, Some(test.inst)), message)
        };
        if non_null.at_operand(func, test.inst, test.pointer).0
            && !analysis.feeds_constancy_test(Position::Floating(func, test.inst))
            && journal.permit(FOLDED, describe)
        {
            let result = Operand::Int(function.body.inst(test.inst).ty, test.if_non_null.into());
            patch.replace(Value::Inst(test.inst), result);
            folded.push(test);
        }
    }
    folded
}

fn fold_branches(function: FunctionFacts<'_>, folded: &[NullTest], patch: &mut Patch) {
    let body = function.body;
    for block in body.blocks() {
        let branch = body.terminator(block);
        // A branch with a dead edge is left to `FoldValues`.
        if body.inst(branch).opcode == Opcode::Br
            && let &[Value::Inst(condition)] = body.operands(branch)
            && let Ok(index) = folded.binary_search_by_key(&condition, |test| test.inst)
            && function.is_edge_live(block, 0)
            && function.is_edge_live(block, 1)
        {
            let taken = if folded[index].if_non_null { 0 } else { 1 };
            patch.branch_to(branch, body.targets(branch)[taken]);
        }
    }
}

/// Whether a folded test, or a cast of one, is returned or passed to a function of this module. Only
/// then is solving again worth its time: LLVM folds what stays within the function.
fn reaches_another_body(function: FunctionFacts<'_>, folded: &[NullTest]) -> bool {
    let (module, body) = (function.analysis.module(), function.body);
    let has_callers = !function.analysis.program().call_graph().callers(function.func).is_empty();
    let mut constants: EntitySet<Inst> = EntitySet::with_capacity(body.inst_count());
    for test in folded {
        constants.insert(test.inst);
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
