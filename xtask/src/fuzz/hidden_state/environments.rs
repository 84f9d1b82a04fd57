//! The settings of libomp under which a program runs.

use super::{Generator, Semantics, State};

/// Makes some getters pin their caller to one CPU.
const BINDING: &str = "OMP_PROC_BIND=true OMP_PLACES=threads";
/// Settings under which every mode must be right.
const ORDINARY: [&str; 11] = [
    "OMP_SCHEDULE=guided,3 OMP_DEFAULT_DEVICE=2",
    "OMP_MAX_ACTIVE_LEVELS=2 OMP_CANCELLATION=true OMP_NUM_TEAMS=2",
    "OMP_MAX_ACTIVE_LEVELS=0 OMP_MAX_TASK_PRIORITY=5",
    "OMP_MAX_ACTIVE_LEVELS=3 OMP_TEAMS_THREAD_LIMIT=2",
    "OMP_PROC_BIND=spread,close",
    BINDING,
    "OMP_PLACES=cores",
    "OMP_DYNAMIC=true",
    "OMP_ALLOCATOR=omp_large_cap_mem_alloc",
    "KMP_LIBRARY=serial",
    "KMP_HOT_TEAMS_MODE=1 KMP_HOT_TEAMS_MAX_LEVEL=2",
];
const THREAD_LIMITS: [&str; 2] = ["OMP_THREAD_LIMIT=2", "OMP_THREAD_LIMIT=3"];
/// Settings under which a number of threads does not read back as it was set.
const OVERRIDES: [&str; 5] = [
    "KMP_DEVICE_THREAD_LIMIT=2",
    "KMP_DEVICE_THREAD_LIMIT=1",
    "KMP_ALL_THREADS=3",
    "KMP_NESTING_MODE=1",
    "KMP_NESTING_MODE=2",
];
/// Lists that are long enough for an inner value to leak out of a one-thread region.
const LONG_LISTS: [&str; 4] = ["3,2,4", "1,2,3", "1,1,3,5", "2,1,4"];
/// Prints a line for each thread that starts. They are all alike, so their order does not matter.
const SHOW_TEAMS: &str = "OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=started";

impl Generator<'_> {
    pub(super) fn environments(&self) -> Vec<String> {
        let dice = self.dice;
        let (threads, ordinary) = (|| dice.pick(&["1", "2", "3"]), || dice.pick(&ORDINARY));
        let settings = if self.semantics == Semantics::Default {
            let any = [&ORDINARY[..], &THREAD_LIMITS, &OVERRIDES, &[SHOW_TEAMS]].concat();
            vec![
                (dice.pick(&LONG_LISTS), dice.maybe(30, dice.pick(&any))),
                (dice.maybe(60, threads()), dice.pick(&OVERRIDES)),
                (threads(), dice.pick(&[ordinary(), dice.pick(&THREAD_LIMITS), BINDING])),
                (dice.pick(&["", "2", "3,2"]), dice.pick(&any)),
            ]
        } else {
            // The opt-ins assume that no team follows `teams` under a limit on threads.
            let may_limit = !self.text.contains("#pragma omp teams") && dice.percent(20);
            let third = if may_limit { dice.pick(&THREAD_LIMITS) } else { ordinary() };
            vec![("3,2", ""), ("2", ""), (threads(), third)]
        };
        settings.into_iter().map(|(threads, other)| self.environment(threads, other)).collect()
    }

    fn environment(&self, threads: &str, other: &str) -> String {
        let least = if self.semantics == Semantics::Spec { 1 } else { -1 };
        let mut words = vec![format!("INPUT={}", self.dice.within(least..=4))];
        if !threads.is_empty() {
            words.push(format!("OMP_NUM_THREADS={threads}"));
        }
        if !other.is_empty() {
            words.push(other.to_owned());
        }
        // By default the size of a team follows the machine's load, and few runs give a verdict.
        let is_dynamic = self.states.contains(&State::Dynamic) || other.contains("OMP_DYNAMIC");
        if is_dynamic && self.dice.percent(75) {
            // Each region draws from a fixed series of random numbers, and the opt-ins delete some.
            let is_random = self.dice.percent(50) && self.semantics == Semantics::Default;
            let mode = if is_random { "random" } else { "thread_limit" };
            words.push(format!("KMP_DYNAMIC_MODE={mode}"));
        }
        // Finding out the machine's topology takes longer than most of these programs run.
        let needs_topology = ["BIND", "PLACES", "NESTING"].iter().any(|it| other.contains(it));
        if !needs_topology && self.dice.percent(70) {
            words.push("KMP_AFFINITY=disabled".to_owned());
        }
        words.join(" ")
    }
}
