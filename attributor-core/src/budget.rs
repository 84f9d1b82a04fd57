//! The steps that all solves of one run may take together.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::Journal;

const STEPS_PER_INSTRUCTION: u64 = 500;
const SPARE_STEPS: u64 = 1_000_000;

/// A count of solver steps, with a limit. Every [`Solver`](crate::Solver) draws on that of its
/// [`Program`](crate::Program).
///
/// The default limit is in proportion to the size of the first program that is solved.
#[derive(Debug, Default)]
pub struct Budget {
    limit: OnceLock<u64>,
    spent: AtomicU64,
    has_run_out: AtomicBool,
}

impl Budget {
    /// A budget of `limit` steps; `None` gives the default.
    pub fn new(limit: Option<u64>) -> Self {
        Self { limit: limit.map(OnceLock::from).unwrap_or_default(), ..Self::default() }
    }

    /// The steps taken so far.
    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    /// Whether some solve was cut short.
    pub fn has_run_out(&self) -> bool {
        self.has_run_out.load(Relaxed)
    }

    /// Adds the steps to the statistics.
    pub fn count(&self, journal: &mut Journal) {
        journal.count("solver-steps", self.spent());
        journal.count("budget-spent", self.has_run_out().into());
    }

    /// A budget with the same limit, of which nothing is spent.
    pub(crate) fn fresh(&self) -> Self {
        Self::new(self.limit.get().copied())
    }

    /// The steps that a solve of a program of this size may take.
    pub(crate) fn left(&self, size: usize) -> u64 {
        let usual = || SPARE_STEPS + STEPS_PER_INSTRUCTION * size as u64;
        self.limit.get_or_init(usual).saturating_sub(self.spent())
    }

    pub(crate) fn charge(&self, steps: u64, was_cut_short: bool) {
        self.spent.fetch_add(steps, Relaxed);
        self.has_run_out.fetch_or(was_cut_short, Relaxed);
    }
}
