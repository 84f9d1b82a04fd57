//! Code that shows when the runtime starts.
//!
//! libomp starts in stages, at the first call that needs each. It reads the environment and the
//! affinity mask then, and may pin the caller. So a getter that is added, moved or deleted shows.

use super::Generator;
use crate::fuzz::dice::Action;

const SETTINGS: [(&str, &str); 9] = [
    ("OMP_NUM_THREADS", "4"),
    ("OMP_NUM_THREADS", "1"),
    ("OMP_NUM_THREADS", "2,3"),
    ("OMP_MAX_ACTIVE_LEVELS", "3"),
    ("OMP_DEFAULT_DEVICE", "1"),
    ("OMP_SCHEDULE", "dynamic,2"),
    ("OMP_CANCELLATION", "true"),
    ("OMP_THREAD_LIMIT", "3"),
    ("KMP_DEVICE_THREAD_LIMIT", "2"),
];
/// What shows each of the [`SETTINGS`], and the affinity mask of the moment when libomp started.
const WITNESSES: [&str; 7] = [
    "omp_get_max_threads()",
    "omp_get_max_active_levels()",
    "omp_get_default_device()",
    "({ int kind, chunk; omp_get_schedule(&kind, &chunk); kind; })",
    "omp_get_cancellation()",
    "omp_get_thread_limit()",
    "omp_get_num_procs()",
];

impl Generator<'_> {
    /// The first statements of a program. They have no construct, because clang starts the runtime
    /// on entry to most functions that have one.
    pub(super) fn start_up(&mut self) {
        let choices: [Action<Self>; 9] = [
            (6, Self::unused_getter),
            (6, Self::getter_that_may_not_run),
            (2, Self::getters_in_both_branches),
            (5, Self::change_environment),
            (1, |this| this.line("keep_one_cpu();")),
            (3, |this| this.write(this.state())),
            (2, Self::observe_state),
            (1, Self::call_something),
            (1, |this| this.observe("omp_get_thread_num()")),
        ];
        for _ in 0..self.dice.within(1..=4) {
            self.dice.weighted(&choices)(self);
            if self.dice.percent(50) {
                self.observe("usable_cpus()");
            }
        }
        if self.dice.percent(70) {
            self.change_environment();
        }
    }

    /// Shows which settings the runtime started with.
    pub(super) fn observe_start_up(&mut self) {
        for witness in WITNESSES {
            self.observe(witness);
        }
    }

    fn change_environment(&mut self) {
        let (name, value) = self.dice.pick(&SETTINGS);
        self.line(format!("setenv(\"{name}\", \"{value}\", 1);"));
    }

    fn any_getter(&mut self) -> String {
        match self.dice.below(8) {
            0 => "omp_get_num_procs()".to_owned(),
            1 | 2 => self.query(),
            _ => self.read(self.state()),
        }
    }

    /// A getter whose result has no use, or only one in dead code.
    pub(super) fn unused_getter(&mut self) {
        let (name, getter) = (self.fresh("unused"), self.any_getter());
        self.line(format!("int {name} = {getter};"));
        if self.dice.percent(60) {
            self.line(format!("if (never) tally(0, {name});"));
        }
    }

    /// A getter in a loop that may not be entered, or under a guard that may never hold.
    pub(super) fn getter_that_may_not_run(&mut self) {
        let (sum, getter) = (self.fresh("sum"), self.any_getter());
        let rarely = self.dice.pick(&["fz_zero", "fz_zero", "(a > 2)"]);
        let (bound, term) = if self.dice.percent(50) {
            (rarely, getter)
        } else {
            ("fz_zero + 3", format!("{rarely} ? {getter} : 1"))
        };
        self.line(format!("int {sum} = 0;"));
        self.line(format!("for (int i = 0; i < {bound}; i++) {sum} += {term};"));
        self.observe(&sum);
    }

    /// Equal getters that could be merged above something that must come first.
    fn getters_in_both_branches(&mut self) {
        let getter = self.any_getter();
        for head in ["if (a > 1) ", "else "] {
            self.conditional(head, |this| {
                if this.dice.percent(50) {
                    this.change_environment();
                } else {
                    this.observe("usable_cpus()");
                }
                this.observe(&getter);
            });
        }
    }
}
