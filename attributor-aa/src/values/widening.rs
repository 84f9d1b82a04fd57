//! Widening, which makes a growing range jump to a bound that the program tests.

use std::sync::Arc;

use attributor_ir::BinaryOp;
use smallvec::SmallVec;

use super::instance::SparseSolver;
use crate::fact::{Fact, Values, truncate};
use crate::fact_pool::FactId;
use crate::graph::{Node, Op};

/// How often a range may grow before it is widened: round a loop, and elsewhere, where growth usually
/// just means another call site.
const PATIENCE_IN_LOOPS: u8 = 1;
const PATIENCE_ELSEWHERE: u8 = 10;
/// How often it may then stop at a threshold.
const THRESHOLD_STEPS: u8 = 8;
/// How many users are searched for thresholds.
const MAX_SEARCHED: usize = 48;

impl SparseSolver<'_, '_, '_> {
    /// Widens the fact of `node`, which has grown from `previous`, so that it can change only a few times.
    #[inline]
    pub(super) fn limit_growth(&mut self, node: Node, previous: FactId) {
        let (now, before) = (self.fact(node), &self.shared.pool[previous].values);
        let may_go_on = match (before, &now.values) {
            (_, Values::Anything) => false,
            // A set can only grow as far as its cap.
            (_, Values::Integers(now)) if now.has_at_most(self.shared.pool.cap) => false,
            (Values::Integers(_) | Values::Fields(_), now) => now != before,
            _ => false,
        };
        if may_go_on {
            self.count_growth(node, previous);
        }
    }

    fn count_growth(&mut self, node: Node, previous: FactId) {
        let changes = &mut self.instance.nodes[node.index()].changes;
        *changes = changes.saturating_add(1);
        let patience =
            if self.graph.node(node).is_phi() { PATIENCE_IN_LOOPS } else { PATIENCE_ELSEWHERE };
        if let Some(step) = changes.checked_sub(patience) {
            let thresholds =
                if step < THRESHOLD_STEPS { self.thresholds(node) } else { SmallVec::new() };
            let mut fact = self.fact(node).clone();
            let (previous, cap) = (&self.shared.pool[previous].values, self.shared.pool.cap);
            if let (Values::Fields(fields), Values::Fields(before)) = (&mut fact.values, previous) {
                for (field, before) in Arc::make_mut(fields).iter_mut().zip(before.iter()) {
                    widen(field, &before.values, &[], cap);
                }
            }
            widen(&mut fact, previous, &thresholds, cap);
            self.instance.nodes[node.index()].fact = self.shared.pool.intern(fact);
        }
    }

    /// The bounds with which `node`, or something computed from it, is compared or masked.
    fn thresholds(&self, node: Node) -> SmallVec<[u128; 16]> {
        let mut thresholds = SmallVec::new();
        let mut found: SmallVec<[Node; MAX_SEARCHED]> = smallvec::smallvec![node];
        let mut searched = 0;
        while let Some(&current) = found.get(searched) {
            searched += 1;
            for (user, position) in self.graph.users(current).take(MAX_SEARCHED) {
                let op = self.graph.node(user).op;
                if let Op::Compare(..)
                | Op::Binary(BinaryOp::URem | BinaryOp::SRem | BinaryOp::And, _) = op
                    && let Values::Integers(bound) =
                        &self.fact(self.graph.operands(user)[1 - position as usize]).values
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
}

pub(super) fn widen(fact: &mut Fact, previous: &Values, thresholds: &[u128], cap: usize) {
    if let (Values::Integers(now), Values::Integers(before)) = (&fact.values, previous)
        && now != before
        && !now.has_at_most(cap)
    {
        let mut now = now.clone();
        let cut: SmallVec<[u128; 16]> =
            thresholds.iter().map(|&bound| truncate(bound, now.width())).collect();
        now.widen(before, &cut);
        *fact = Fact { equals: fact.equals, ..Fact::from_integers(now, fact.doubts) };
    }
}
