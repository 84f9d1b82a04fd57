//! Finding what every step budget gives, without trying each.
//!
//! A solver looks at its budget only between updates, and one update can take hundreds of steps. A
//! result includes the steps taken, so two budgets with equal results stopped at the same point, as
//! does each budget between them.

use std::collections::BTreeMap;

/// Budgets up to this are all tried, for the sake of the small solvers that report no steps.
const ALL_UP_TO: u64 = 32;

/// Each result of `run` with the first budget that gives it, from 0 until one `is_complete`.
pub(super) fn distinct_results<T: PartialEq, E>(
    run: impl Fn(u64) -> Result<T, E>,
    is_complete: impl Fn(&T) -> bool,
) -> Result<Vec<(u64, T)>, E> {
    let mut results = BTreeMap::from([(0, run(0)?)]);
    let (mut last, mut gaps) = (0, Vec::new());
    while last < ALL_UP_TO || !is_complete(&results[&last]) {
        let next = if last < ALL_UP_TO { last + 1 } else { last * 2 };
        results.insert(next, run(next)?);
        gaps.push((last, next));
        last = next;
    }
    while let Some((low, high)) = gaps.pop() {
        if high - low > 1 && results[&low] != results[&high] {
            let middle = low.midpoint(high);
            results.insert(middle, run(middle)?);
            gaps.extend([(low, middle), (middle, high)]);
        }
    }
    let mut results: Vec<(u64, T)> = results.into_iter().collect();
    results.dedup_by(|later, earlier| later.1 == earlier.1);
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stopping_point_is_found() {
        let stops = [0, 3, 40, 41, 700, 5000];
        let run = |budget| Ok::<_, ()>(stops.into_iter().find(|&stop| stop >= budget));
        let results = distinct_results(run, Option::is_none).unwrap();
        let budgets: Vec<u64> = results.iter().map(|&(budget, _)| budget).collect();
        assert_eq!(budgets, [0, 1, 4, 41, 42, 701, 5001]);
    }
}
