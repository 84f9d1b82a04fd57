//! The pieces of hidden state, and the expressions and statements that read and write them.

use super::{Generator, Rights, Semantics, Variable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Threads,
    Dynamic,
    ActiveLevels,
    Schedule,
    Device,
    Teams,
    TeamsThreadLimit,
    Allocator,
    Rounding,
}

impl State {
    pub(super) const WEIGHTS: [(usize, Self); 9] = [
        (10, Self::Threads),
        (2, Self::Dynamic),
        (3, Self::ActiveLevels),
        (2, Self::Schedule),
        (2, Self::Device),
        (1, Self::Teams),
        (1, Self::TeamsThreadLimit),
        (1, Self::Allocator),
        (3, Self::Rounding),
    ];

    fn setter_and_getter(self) -> (&'static str, &'static str) {
        match self {
            Self::Threads => ("omp_set_num_threads", "omp_get_max_threads"),
            Self::Dynamic => ("omp_set_dynamic", "omp_get_dynamic"),
            Self::ActiveLevels => ("omp_set_max_active_levels", "omp_get_max_active_levels"),
            Self::Schedule => ("omp_set_schedule", "omp_get_schedule"),
            Self::Device => ("omp_set_default_device", "omp_get_default_device"),
            Self::Teams => ("omp_set_num_teams", "omp_get_max_teams"),
            Self::TeamsThreadLimit => ("omp_set_teams_thread_limit", "omp_get_teams_thread_limit"),
            Self::Allocator => ("omp_set_default_allocator", "omp_get_default_allocator"),
            Self::Rounding => ("fesetround", "fegetround"),
        }
    }

    fn has_fortran_names(self) -> bool {
        matches!(self, Self::Threads | Self::Dynamic | Self::ActiveLevels | Self::Device)
    }

    fn rights_to_read(self) -> Rights {
        match self {
            Self::Allocator | Self::Rounding => Rights::THREAD_STATE,
            _ => Rights::empty(),
        }
    }

    /// The action with which the harness's `meddle` writes this state, or writes nothing.
    pub(super) fn meddling(self) -> usize {
        let written = [Self::Threads, Self::ActiveLevels, Self::Device, Self::Schedule];
        written.iter().position(|&state| state == self).unwrap_or(written.len())
    }
}

impl Generator<'_> {
    pub(super) fn state(&self) -> State {
        self.dice.pick(&self.states)
    }

    pub(super) fn rights_to_write(&self, state: State) -> Rights {
        match state {
            State::Teams | State::TeamsThreadLimit => Rights::ACT | Rights::ALONE,
            // The opt-ins assume that it is not set two regions deep, where libomp may let it out.
            State::Device if self.semantics != Semantics::Default => Rights::ACT | Rights::FORK,
            _ => Rights::ACT | state.rights_to_read(),
        }
    }

    /// Defines functions that only call a getter.
    pub(super) fn helpers(&mut self) {
        let getters = ["omp_get_thread_num", "omp_get_num_threads", "omp_get_level"];
        let own = self.state().setter_and_getter().1;
        for getter in getters.into_iter().chain((own != "omp_get_schedule").then_some(own)) {
            if self.dice.percent(50) {
                let linkage =
                    self.dice.pick(&["static", "inline", "", "NOINLINE", "static NOINLINE"]);
                let reading = self.dice.maybe(30, " + fz_zero");
                self.line(format!("{linkage} int fz_{getter}() {{ return {getter}(){reading}; }}"));
                self.helped.push(getter);
            }
        }
    }

    pub(super) fn call_getter(&self, getter: &str) -> String {
        let is_helped = self.helped.contains(&getter) && self.dice.percent(40);
        format!("{}{getter}()", if is_helped { "fz_" } else { "" })
    }

    pub(super) fn declare(&mut self, value: &str, is_small: bool, saves: Option<State>) -> String {
        let name = self.fresh("v");
        self.line(format!("int {name} = {value};"));
        let is_assignable = saves.is_none();
        self.context.variables.push(Variable {
            name: name.clone(),
            is_small,
            saves,
            is_assignable,
        });
        name
    }

    /// An expression that is at most 4, and at least 1 if arguments must be valid.
    pub(super) fn small(&mut self) -> String {
        let is_spec = self.semantics == Semantics::Spec;
        match self.dice.below(10) {
            0 if !is_spec => self.dice.within(-2..=0).to_string(),
            1 => format!("({} & 3){}", self.value(), if is_spec { " + 1" } else { "" }),
            2 => format!("({} ? {} : 2)", self.condition(), self.dice.within(1..=4)),
            3..=5 => match self.dice.recent(&self.context.variables, |it| it.is_small) {
                Some(variable) => variable.name,
                None => "1".to_owned(),
            },
            _ => self.dice.within(1..=4).to_string(),
        }
    }

    /// An expression without side effects.
    pub(super) fn value(&mut self) -> String {
        match self.dice.below(12) {
            0..=3 => self.read(self.state()),
            4 | 5 => self.query(),
            6 => self.dice.within(0..=4).to_string(),
            7 if self.context.is_outermost => self.dice.pick(&["*p", "shared"]).to_owned(),
            _ => self.variable(),
        }
    }

    fn variable(&self) -> String {
        self.dice.recent(&self.context.variables, |_| true).map_or("0".to_owned(), |it| it.name)
    }

    pub(super) fn condition(&mut self) -> String {
        let operator = self.dice.pick(&["==", "==", "!=", "<", ">", ">=", "<="]);
        format!("{} {operator} {}", self.value(), self.dice.pick(&[0, 0, 1, 1, 2, 2, 3, 4]))
    }

    /// An expression that reads `state`, where that is allowed.
    pub(super) fn read(&mut self, state: State) -> String {
        if !self.claim(state.rights_to_read()) {
            return self.variable();
        }
        let (_, getter) = state.setter_and_getter();
        match state {
            State::Schedule => {
                let result = self.dice.pick(&["kind", "chunk", "kind * 8 + chunk"]);
                format!("({{ int kind = 7, chunk = 7; {getter}(&kind, &chunk); {result}; }})")
            }
            State::ActiveLevels if self.dice.percent(20) => "omp_get_nested()".to_owned(),
            State::Allocator => format!("(int){}", self.call_getter(getter)),
            State::Rounding if self.dice.percent(30) => {
                let number = self.variable();
                let rounded = self.dice.pick(&[
                    "lrint(N + 0.5)",
                    "((float)(N | 1 << 26 | 1) > (N | 1 << 26 | 1) + 0.0)",
                ]);
                format!("(int){}", rounded.replace('N', &format!("({number} & 7)")))
            }
            State::Rounding => format!("({} / ROUNDING(1))", self.call_getter(getter)),
            _ if state.has_fortran_names() && self.dice.percent(10) => format!("{getter}_()"),
            _ => self.call_getter(getter),
        }
    }

    /// An expression that reads state which has no setter.
    pub(super) fn query(&mut self) -> String {
        let key = if self.dice.percent(60) {
            self.dice.within(-1..=2).to_string()
        } else {
            self.variable()
        };
        let name = match self.dice.below(12) {
            0..=2 if self.claim(Rights::THREAD_NUMBER) => "get_thread_num",
            3 if self.claim(Rights::THREAD_NUMBER | Rights::THREAD_STATE) => {
                return format!("omp_get_ancestor_thread_num({key})");
            }
            4 | 5 => return format!("omp_get_team_size({key})"),
            6 | 7 => self.dice.pick(&[
                "get_cancellation",
                "get_proc_bind",
                "get_thread_limit",
                "get_max_task_priority",
                "get_team_num",
                "get_num_teams",
            ]),
            _ => self.dice.pick(&[
                "get_num_threads",
                "get_level",
                "get_active_level",
                "in_parallel",
                "in_final",
            ]),
        };
        self.call_getter(&format!("omp_{name}"))
    }

    /// Sets `state` to a new value, or to one that was saved.
    pub(super) fn write(&mut self, state: State) {
        let saved = self.dice.recent(&self.context.variables, |it| it.saves == Some(state));
        let argument = match saved {
            Some(saved) if self.dice.percent(40) => saved.name,
            _ => self.argument(state),
        };
        self.write_value(state, &argument);
    }

    fn argument(&mut self, state: State) -> String {
        let (small, may_be_invalid) = (self.small(), self.semantics != Semantics::Spec);
        match state {
            State::Dynamic if !may_be_invalid || self.dice.percent(60) => format!("({small}) & 1"),
            State::ActiveLevels if may_be_invalid && self.dice.percent(8) => "300".to_owned(),
            State::Allocator => format!("({small}) & 7"),
            State::Rounding if self.dice.percent(15) => small,
            State::Rounding => format!("ROUNDING(({small}) & 3)"),
            _ => small,
        }
    }

    pub(super) fn write_value(&mut self, state: State, argument: &str) {
        if !self.claim(self.rights_to_write(state)) {
            return;
        }
        let (setter, _) = state.setter_and_getter();
        match state {
            State::Schedule => {
                let kinds = ["1", "2", "3", "2", "4", "9", "0", "(int)0x80000002"];
                let kind = self.dice.pick(if self.semantics == Semantics::Spec {
                    &kinds[..3]
                } else {
                    &kinds
                });
                self.line(format!("{setter}({kind}, {argument});"));
            }
            State::ActiveLevels if self.dice.percent(15) => {
                self.line(format!("omp_set_nested({});", self.dice.below(2)));
            }
            State::Rounding if self.dice.percent(25) => {
                self.observe(&format!("{setter}({argument}) != 0"))
            }
            _ if state.has_fortran_names() && self.dice.percent(10) => {
                self.line(format!("{{ int argument = {argument}; {setter}_(&argument); }}"));
            }
            _ => self.line(format!("{setter}({argument});")),
        }
    }

    /// Saves a state, changes it, does something, and restores it.
    pub(super) fn save_and_restore(&mut self) {
        let state = self.state();
        if !self.claim(self.rights_to_write(state)) {
            return;
        }
        let (setter, getter) = state.setter_and_getter();
        let name = self.fresh("saved");
        let restore = match state {
            State::Schedule => {
                self.line(format!("int {name}, {name}_chunk; {getter}(&{name}, &{name}_chunk);"));
                format!("{setter}({name}, {name}_chunk);")
            }
            State::Rounding if self.dice.percent(30) => {
                self.line(format!("long {name}[8]; fegetenv({name});"));
                format!("fesetenv({name});")
            }
            // Its getter gives 0 while nothing is set, and 0 is not a valid argument.
            State::Teams | State::TeamsThreadLimit if self.semantics == Semantics::Spec => return,
            _ => format!(
                "{setter}({});",
                self.declare(&format!("{getter}()"), state == State::Threads, Some(state))
            ),
        };
        if self.dice.percent(85) {
            self.write(state);
        }
        self.statements(self.dice.below(3));
        self.line(restore);
    }

    /// An atomic addition, which reads the rounding mode although it is no call.
    pub(super) fn round_atomically(&mut self) {
        if !self.claim(self.rights_to_write(State::Rounding)) {
            return;
        }
        let sum = self.fresh("sum");
        self.line(format!("double {sum} = 1;"));
        self.write(State::Rounding);
        self.line(self.dice.pick(&[
            format!("#pragma omp atomic\n{sum} += 0x1p-60;"),
            format!("__atomic_fetch_add(&{sum}, 0x1p-60, __ATOMIC_RELAXED);"),
            format!("__atomic_fetch_sub(&{sum}, 0x1p-60, __ATOMIC_RELAXED);"),
        ]));
        self.write(State::Rounding);
        self.observe(&format!("(int)__builtin_bit_cast(long, {sum})"));
    }

    /// Splits work by the number of threads, which is thus a divisor, a stride or a loop's bound.
    pub(super) fn divide_work(&mut self) {
        if self.dice.percent(70) {
            self.write(State::Threads);
        }
        let mut parts = self.read(State::Threads);
        if self.dice.percent(40) {
            parts = self.declare(&parts, false, Some(State::Threads));
        }
        let (sum, ty) = (self.fresh("sum"), self.dice.pick(&["int", "unsigned", "long"]));
        let work = self.dice.pick(&[
            "i = 0; i < 9; i++) S += (i + a) % N",
            "i = 0; i < 9; i++) S += (7 * i - 9) / N",
            "i = 0; i < N; i++) S += i + 1",
            "i = 0; i < 9; i += N) S += i",
        ]);
        self.line(format!("int {sum} = 0;"));
        self.line(format!("for ({ty} {};", work.replace('S', &sum).replace('N', &parts)));
        self.observe(&sum);
    }

    /// Changes state in a way that no setter shows.
    pub(super) fn meddle(&mut self) {
        let (state, argument) = (self.state(), self.small());
        if self.dice.percent(12) && self.claim(Rights::ACT | Rights::ALONE) {
            let setting = self.dice.pick(&[
                "OMP_NUM_THREADS=3",
                "OMP_CANCELLATION=true",
                "OMP_MAX_TASK_PRIORITY=2",
            ]);
            self.line(format!("kmp_set_defaults(\"{setting}\");"));
        } else if self.dice.percent(10) && self.claim(Rights::ACT | Rights::ALONE) {
            let calls = [
                "kmp_set_library_serial();",
                "kmp_set_library_throughput();",
                "omp_pause_resource_all(1);",
                "omp_pause_resource_all(2);",
            ];
            self.line(self.dice.pick(&calls));
        } else if state == State::Rounding && self.claim(self.rights_to_write(state)) {
            self.observe(&format!("meddle_with_rounding({argument})"));
        } else if self.claim(self.rights_to_write(state)) {
            let action =
                if self.dice.percent(70) { state.meddling() } else { State::Rounding.meddling() };
            self.line(format!("meddle({action}, {argument});"));
        }
    }
}
