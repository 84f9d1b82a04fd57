//! OpenMP's constructs, each of which changes what the code inside it may do.

use super::{Context, Generator, Rights, Semantics, State};

/// Copies keep a task from reading variables that change or die before it runs. The globals do
/// neither, and clang crashes on copying a static one.
const TASK: &str =
    "#pragma omp task default(firstprivate) shared(never, fz_zero, meddling_streams)";

impl Context {
    /// Enters a block that other threads may run: nothing outside it may be written or jumped to.
    fn enter_region(&mut self) {
        self.rights -= Rights::ALONE | Rights::THROW | Rights::BARRIER;
        self.is_outermost = false;
        self.variables.iter_mut().for_each(|variable| variable.is_assignable = false);
    }

    /// Enters a block that any thread of the team may be the one to run.
    fn enter_anonymous_region(&mut self) {
        self.enter_region();
        self.rights -= Rights::THREAD_NUMBER | Rights::THREAD_STATE;
    }
}

impl Generator<'_> {
    /// Writes a parallel region. The caller has claimed the right to fork.
    fn team(&mut self, directive: &str, write: impl FnOnce(&mut Self)) {
        self.line(format!("#pragma omp {directive}"));
        let outer_needs = self.needs;
        self.needs = Rights::empty();
        let adjust = |context: &mut Context| {
            context.enter_region();
            context.rights.set(Rights::FORK, context.rights.contains(Rights::FORK_TWICE));
            context.rights -= Rights::FORK_TWICE;
            context.rights |= Rights::THREAD_NUMBER | Rights::BARRIER;
            context.repeats *= 6;
        };
        self.block("", adjust, write);
        // What the region itself grants is no demand on the function's callers.
        let forks_again = self.needs.contains(Rights::FORK);
        self.needs = outer_needs | (self.needs - Rights::THREAD_NUMBER - Rights::BARRIER);
        if forks_again {
            self.needs |= Rights::FORK_TWICE;
        }
    }

    /// Regions of one thread inside each other, in which libomp saves and restores only some ICVs.
    /// They take no threads, so they need no right to fork. The opt-ins assume such leaks away.
    pub(super) fn one_thread_nest(&mut self) {
        if self.semantics == Semantics::Default {
            self.one_thread_regions(self.dice.within(1..=3));
        }
    }

    fn one_thread_regions(&mut self, depth: i64) {
        self.line(format!("#pragma omp parallel {}", self.dice.pick(&["if(0)", "num_threads(1)"])));
        self.block("", Context::enter_region, |this| {
            this.statements(this.dice.below(3));
            if depth > 1 {
                this.one_thread_regions(depth - 1);
            }
        });
        self.observe_state();
    }

    /// A region that has no effect, perhaps only once dead code is gone. Its clauses must not reach
    /// the next one.
    fn idle_team(&mut self, directive: &str) {
        self.team(directive, |this| {
            this.context.rights -= Rights::ACT;
            if this.dice.percent(50) {
                let (name, number) = (this.fresh("me"), this.call_getter("omp_get_thread_num"));
                this.line(format!("int {name} = {number};\nif (never) tally(0, {name});"));
            } else {
                this.statements(this.dice.below(3));
            }
        });
        if self.dice.percent(70) {
            self.team("parallel", |this| this.observe("omp_get_num_threads()"));
        }
    }

    pub(super) fn parallel(&mut self) {
        let clause = match self.dice.below(13) {
            0 | 1 => " if(0)".to_owned(),
            2 => " num_threads(1)".to_owned(),
            3 | 4 => format!(" if({})", self.condition()),
            5 | 6 => format!(" num_threads({})", self.dice.within(2..=3)),
            7 => " proc_bind(close)".to_owned(),
            8 => format!(" num_threads(({} & 1) + 2)", self.value()),
            // A call stands between the clause and its region.
            9 => " num_threads(3) if(conceal(a) > 1)".to_owned(),
            _ => String::new(),
        };
        if !self.claim(Rights::FORK) {
            return;
        }
        let directive = format!("parallel{clause}");
        match self.dice.below(10) {
            0 | 1 if self.dice.percent(50) => self.idle_team(&directive),
            0 | 1 => self.idle_team(&format!("parallel num_threads({})", self.dice.within(1..=4))),
            // A region whose only effect may be on a variable.
            2 | 3 => {
                let result = self.fresh("result");
                self.line(format!("int {result} = 1;"));
                self.team(&directive, |this| {
                    this.statements(this.dice.below(2));
                    let value = this.value();
                    this.line(this.dice.pick(&[
                        "#pragma omp master",
                        "#pragma omp atomic",
                        "#pragma omp critical",
                    ]));
                    this.line(format!("{result} += ({value});"));
                });
                self.observe(&result);
            }
            4 | 5 => self.team(&directive, |this| {
                this.some_threads();
                this.statements(this.dice.below(2));
            }),
            _ => self.team(&directive, |this| this.statements(1 + this.dice.below(4))),
        }
        if self.dice.percent(50) {
            self.observe_state();
        }
    }

    pub(super) fn task(&mut self) {
        let clause =
            self.dice.pick(&["", "", " if(0)", " if(0) final(1)", " final(1)", " if(a > 1)"]);
        self.line(format!("{TASK}{clause}"));
        let is_undeferred = clause.contains("if(0)");
        let adjust =
            if is_undeferred { Context::enter_region } else { Context::enter_anonymous_region };
        self.block("", adjust, Self::few_statements);
        if self.dice.percent(50) {
            self.observe_state();
        }
    }

    /// Code for one thread of the team, and near misses of that.
    pub(super) fn some_threads(&mut self) {
        let body = |this: &mut Self| {
            if this.claim(Rights::THREAD_NUMBER) {
                this.observe("omp_get_thread_num()");
            }
            // A team that one thread starts has several threads again.
            if this.dice.percent(30) && this.claim(Rights::FORK) {
                let directive = this.dice.pick(&["parallel", "parallel num_threads(2)"]);
                this.team(directive, |this| {
                    this.observe("omp_get_thread_num()");
                    this.statements(this.dice.below(2));
                });
            }
            this.few_statements();
        };
        match self.dice.below(10) {
            // What the chosen thread sets stays with it, so the block runs in a task of its own.
            0 | 1 if self.claim(Rights::BARRIER) => {
                self.line(format!("#pragma omp single{}", self.dice.maybe(30, " nowait")));
                self.block("", Context::enter_anonymous_region, |this| {
                    this.observe_state();
                    this.line(format!("{TASK} if(0)"));
                    this.block("", |_| {}, Self::few_statements);
                });
            }
            // These need no barrier, but like one they may not be directly inside a task.
            2..=4 if self.claim(Rights::THREAD_NUMBER | Rights::BARRIER) => {
                let directive = self.dice.pick(&[
                    "master",
                    "master",
                    "masked",
                    "masked filter(1)",
                    "masked filter(a & 1)",
                ]);
                self.line(format!("#pragma omp {directive}"));
                self.block("", Context::enter_region, body);
            }
            _ if self.claim(Rights::THREAD_NUMBER) => {
                let test = self.thread_test();
                self.conditional(&format!("if ({test}) "), body);
                if self.dice.percent(40) {
                    self.conditional("else ", body);
                }
            }
            _ => {}
        }
    }

    /// A condition on the thread's number, often by way of a flag that hides it from the analysis
    /// of values.
    fn thread_test(&self) -> String {
        let test = self.dice.weighted(&[
            (6, self.dice.pick(&["N == 0", "0 == N", "!N", "N < 1"])),
            (3, self.dice.pick(&["N != 0", "N >= 0", "N == 1", "N < 2"])),
            (1, self.dice.pick(&["N == 0 || a > 1", "N == 0 && a > 1"])),
        ]);
        let flagged = self.dice.weighted(&[
            (3, "T"),
            (6, self.dice.pick(&["(T) == 1", "(T) > 0", "(T) ? true : false"])),
            (2, self.dice.pick(&["(T) == 0", "(T) != 1", "(T) >= 0", "(T) ? false : true"])),
        ]);
        flagged.replace('T', test).replace('N', "omp_get_thread_num()")
    }

    pub(super) fn wait(&mut self) {
        if self.dice.percent(60) && self.claim(Rights::BARRIER) {
            self.line("#pragma omp barrier");
        } else {
            self.line(format!(
                "#pragma omp {}",
                self.dice.pick(&["taskwait", "taskyield", "flush"])
            ));
        }
    }

    /// Constructs that are deterministic only outside all others.
    pub(super) fn special_region(&mut self) {
        if !self.claim(Rights::ALONE | Rights::ACT | Rights::FORK) {
            return;
        }
        match self.dice.below(5) {
            0 | 1 => {
                let clause =
                    self.dice.pick(&["", " num_teams(2)", " num_teams(1) thread_limit(2)"]);
                self.line(format!("#pragma omp teams{clause}"));
                let adjust = |context: &mut Context| {
                    context.enter_anonymous_region();
                    context.rights -= Rights::FORK_TWICE;
                };
                // The opt-ins assume that what one region sets does not reach the next.
                let most = if self.semantics == Semantics::Default { 2 } else { 1 };
                self.block("", adjust, |this| {
                    for _ in 0..this.dice.within(1..=most) {
                        this.team("parallel", Self::few_statements);
                    }
                });
                // The size of the next team depends on what the setters do to libomp's pool.
                if self.dice.percent(40) {
                    self.write(State::Threads);
                    self.write(State::Threads);
                    self.team("parallel", |this| this.observe("omp_get_num_threads()"));
                }
            }
            // A loop that reads the schedule with no getter.
            2 => {
                self.line(format!("omp_set_schedule(1, {});", self.dice.within(1..=3)));
                self.line("#pragma omp parallel for schedule(runtime) num_threads(2)");
                self.line("for (int i = 0; i < 8; i++)");
                self.observe("i * 4 + omp_get_thread_num()");
                self.write(State::Schedule);
            }
            // One thread writes what all of them share.
            3 => self.team("parallel", |this| {
                this.observe("omp_get_max_teams()");
                this.line("#pragma omp barrier\n#pragma omp single");
                this.line(format!("omp_set_num_teams({});", this.dice.within(1..=3)));
                this.observe("omp_get_max_teams()");
            }),
            // With no device, this is a plain call.
            _ => {
                self.line("#pragma omp target");
                self.block("", Context::enter_region, |this| {
                    this.observe_state();
                    this.write(this.state());
                    if this.dice.percent(30) {
                        this.team("parallel", Self::observe_state);
                    }
                });
            }
        }
        self.observe_state();
    }
}
