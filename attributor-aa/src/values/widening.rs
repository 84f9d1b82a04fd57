//! Widening with thresholds.
//!
//! The range of a loop counter would grow by one in each pass round the loop, for as long as its type
//! allows. So a range that keeps growing jumps ahead instead: at first to the next *threshold*, a bound
//! that the program compares it with, and in the end to the limit of its type. No narrowing pass
//! follows, since the pi node behind the loop's test already cuts the range back inside the loop.

use std::sync::Arc;

use attributor_core::Change;
use attributor_ir::BinaryOp;
use smallvec::SmallVec;

use super::instance::{Instance, NodeFacts};
use crate::fact::{Fact, Values};
use crate::fact_pool::{FactId, FactPool};
use crate::graph::{Graph, Node, Op};

/// How often a range may grow before it is widened: round a loop, and elsewhere, where growth usually
/// just means another call site.
const PATIENCE_IN_LOOPS: u8 = 1;
const PATIENCE_ELSEWHERE: u8 = 10;
/// How often it may then stop at a threshold.
const THRESHOLD_STEPS: u8 = 8;
/// How many users are searched for thresholds.
const MAX_SEARCHED: usize = 48;

/// Whether a fact that has grown from `before` to `now` could go on growing many more times.
#[inline]
pub(super) fn may_grow_for_long(before: &Fact, now: &Fact, cap: usize) -> bool {
    match (&before.values, &now.values) {
        (_, Values::Anything) => false,
        // A set can only grow as far as its cap.
        (_, Values::Integers(now)) if now.has_at_most(cap) => false,
        (Values::Integers(_) | Values::Fields(_), _) => now.values != before.values,
        _ => false,
    }
}

/// Counts that the fact of `node` has grown from `previous`, and widens it if that was once too often.
pub(super) fn count_growth(
    graph: &Graph,
    instance: &mut Instance,
    pool: &mut FactPool,
    node: Node,
    previous: FactId,
) -> Change {
    let changes = &mut instance.nodes[node].changes;
    *changes = changes.saturating_add(1);
    let patience = if graph.node(node).is_phi() { PATIENCE_IN_LOOPS } else { PATIENCE_ELSEWHERE };
    let Some(step) = changes.checked_sub(patience) else { return Change::Unchanged };
    let thresholds = if step < THRESHOLD_STEPS {
        thresholds(graph, instance.facts(pool), node)
    } else {
        SmallVec::new()
    };
    let grown = instance.fact(node);
    let mut fact = pool[grown].clone();
    let previous = &pool[previous].values;
    if let (Values::Fields(fields), Values::Fields(before)) = (&mut fact.values, previous) {
        for (field, before) in Arc::make_mut(fields).iter_mut().zip(before.iter()) {
            field.widen(&before.values, &[], pool.cap);
        }
    }
    fact.widen(previous, &thresholds, pool.cap);
    instance.nodes[node].fact = pool.intern(fact);
    Change::when(instance.fact(node) != grown)
}

/// The bounds with which `node`, or something computed from it, is compared or masked.
fn thresholds(graph: &Graph, facts: NodeFacts<'_>, node: Node) -> SmallVec<[u128; 16]> {
    let mut thresholds = SmallVec::new();
    let mut found: SmallVec<[Node; MAX_SEARCHED]> = smallvec::smallvec![node];
    let mut searched = 0;
    while let Some(&current) = found.get(searched) {
        searched += 1;
        for (user, position) in graph.users(current).take(MAX_SEARCHED) {
            let op = graph.node(user).op;
            if let Op::Compare(..) | Op::Binary(BinaryOp::URem | BinaryOp::SRem | BinaryOp::And, _) =
                op
                && let Values::Integers(bound) =
                    &facts.of(graph.operands(user)[1 - position as usize]).values
                && let Some((low, high)) = bound.range().signed_bounds()
            {
                for bound in [low as u128, high as u128] {
                    thresholds.extend([bound.wrapping_sub(1), bound, bound.wrapping_add(1)]);
                }
            }
            let is_close = matches!(
                op,
                Op::Binary(BinaryOp::Add | BinaryOp::Sub, _)
                    | Op::Cast(..)
                    | Op::Refine(_)
                    | Op::Phi
            );
            if is_close && found.len() < MAX_SEARCHED && !found.contains(&user) {
                found.push(user);
            }
        }
    }
    thresholds
}
