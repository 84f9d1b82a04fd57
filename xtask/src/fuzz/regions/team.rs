//! The statements of a parallel region, and the barriers between them.
//!
//! A barrier comes wherever a statement would race with one since the last barrier. Elsewhere it is
//! spare, and chance decides between it and `nowait`.

use super::memory::{Access, Who, any_race};
use super::program::Generator;

const THREAD: &str = "omp_get_thread_num()";

/// A statement that all threads of the team meet.
struct Step {
    text: String,
    /// Its accesses that may come before any barrier of its own, and those that may come after all.
    first: Vec<Access>,
    last: Vec<Access>,
    /// What stands in its text where `nowait` or a barrier will go.
    mark: String,
    /// Whether the mark is among the clauses of a construct that ends with a barrier.
    takes_nowait: bool,
}

impl Generator<'_> {
    pub(super) fn region(&mut self, clauses: &str) -> String {
        let syntax = self.syntax;
        let (mut clauses, mut body) = (clauses.to_owned(), String::new());
        self.level += 1;
        match self.dice.below(600 / self.oddness) {
            0 if self.level == 1 => {
                clauses += " copyin(fz_own)";
                body = syntax.assign("fz_own", &format!("fz_own + {THREAD} + 1"));
                body += &self.everyone_notes("fz_own");
            }
            1 | 2 => clauses += " firstprivate(m)",
            // A thread that is still leaving an earlier barrier would see the request too early.
            3 if self.level == 1 => body = self.cancelled_loop(),
            4 if self.level == 1 => {
                // Flang's threads do not all leave at the barrier if only one cancels.
                let thread = syntax.either(THREAD, "0");
                let cancel = syntax.directive(&format!("cancel parallel if({thread} + 2 == m)"));
                body = self.everyone_notes("1") + &cancel + &syntax.directive("barrier");
            }
            _ => {}
        }
        if self.watches_state && self.level == 1 && self.dice.percent(70) {
            body += &self.optional(|generator| generator.everyone_notes(&generator.getter(true)));
        }
        let count = 1 + self.dice.below(4);
        body += &self.steps(count, false).text;
        if self.watches_state && self.dice.percent(40) {
            body += &self.optional(|generator| generator.setter());
        }
        self.level -= 1;
        syntax.construct("parallel", &clauses, "", &body)
    }

    /// Each thread of an outermost team records `value` apart from all else that the region touches.
    fn everyone_notes(&self, value: &str) -> String {
        self.syntax.call(&format!("note_thread({value})"))
    }

    /// Statements with the barriers that they need, also from the last to the first if they repeat.
    fn steps(&mut self, count: usize, repeats: bool) -> Step {
        let (mut text, mut first, mut pending) = (String::new(), Vec::new(), Vec::new());
        let mut has_waited = false;
        let mut step = self.step();
        for left in (0..count).rev() {
            if !has_waited {
                first.extend_from_slice(&step.first);
            }
            pending.extend_from_slice(&step.last);
            let next = (left > 0 && (self.fuel > 0 || self.dice.percent(50))).then(|| self.step());
            let is_needed = match &next {
                Some(next) => any_race(&pending, &next.first),
                None => repeats && any_race(&pending, &first),
            };
            let is_spare = self.dice.percent(if step.takes_nowait { 75 } else { 30 });
            if is_needed || is_spare {
                has_waited = true;
                pending.clear();
            }
            text += &self.close(&step, if is_needed { !self.recipe.racy } else { is_spare });
            let Some(next) = next else { break };
            step = next;
        }
        Step { text, first, last: pending, mark: String::new(), takes_nowait: false }
    }

    /// The text of a step, with or without a barrier at its end.
    fn close(&mut self, step: &Step, waits: bool) -> String {
        let is_explicit = self.dice.percent(15) || !step.takes_nowait;
        let has_construct = step.text.contains(&step.mark) || self.helpers.contains(&step.mark);
        let is_explicit = is_explicit || !has_construct;
        let clause = if waits && !is_explicit { "" } else { " nowait" };
        self.helpers = self.helpers.replace(&step.mark, clause);
        let mut text = step.text.replace(&step.mark, clause);
        if waits && is_explicit {
            text += &self.syntax.directive("barrier");
        }
        text
    }

    fn step(&mut self) -> Step {
        let (since, mark) = (self.log.len(), format!("<wait {}>", self.next_statement().0));
        let (syntax, odd) = (self.syntax, self.oddness / 4);
        let may_nest = usize::from(self.scope.rounds.len() < 2 && self.fuel > 0);
        let kinds = [
            (45, Kind::Loop),
            (6, Kind::Orphan),
            (10 * may_nest, Kind::Rounds),
            (8, Kind::Single),
            (7, Kind::Master),
            (8, Kind::Everyone),
            (odd, Kind::Addition),
            (odd, Kind::Sections),
            (odd, Kind::Tasks),
            (odd / 2, Kind::Nested),
        ];
        let (kind, mut ends) = (self.dice.weighted(&kinds), None);
        let text = self.optional(|generator| match kind {
            Kind::Loop => generator.shared_loop("for", "", &mark),
            Kind::Orphan => generator.in_helper(|inner| inner.shared_loop("for", "", &mark)),
            Kind::Rounds => generator.rounds(|inner| {
                let count = 1 + inner.dice.below(3);
                let body = inner.steps(count, true);
                ends = Some((body.first, body.last));
                body.text
            }),
            Kind::Single => syntax.construct("single", "", &mark, &generator.alone(&Who::Any)),
            Kind::Master => {
                let body = generator.alone(&Who::Primary);
                match generator.dice.below(4) {
                    0 => syntax.when(&format!("{THREAD} == 0"), &body),
                    1 => syntax.construct("masked", "", "", &body),
                    _ => syntax.construct("master", "", "", &body),
                }
            }
            Kind::Everyone => {
                let mut site = generator.site(THREAD, Some("threads"));
                site.fixed_thread = true;
                generator.assignments(&site)
            }
            Kind::Addition => generator.shared_addition(&generator.site(THREAD, Some("threads"))),
            Kind::Sections => generator.sections(&mark),
            Kind::Tasks => generator.tasks(&mark),
            Kind::Nested => generator.nested_in_each_thread(),
        });
        let all = || self.log[since..].to_vec();
        let (first, last) = ends.unwrap_or_else(|| (all(), all()));
        let takes_nowait =
            matches!(kind, Kind::Loop | Kind::Orphan | Kind::Single | Kind::Sections | Kind::Tasks);
        Step { text, first, last, mark, takes_nowait }
    }

    /// Code for one thread of the team.
    fn alone(&mut self, who: &Who) -> String {
        let since = self.log.len();
        let text = if self.level == 1 && self.dice.percent(self.oddness / 2) {
            self.parallel()
        } else {
            self.serial_work()
        };
        self.attribute(since, who);
        text
    }

    fn sections(&mut self, mark: &str) -> String {
        let (syntax, since) = (self.syntax, self.log.len());
        let (first, middle) = (self.alone(&Who::Any), self.log.len());
        let second = self.alone(&Who::Any);
        let parts = if any_race(&self.log[since..middle], &self.log[middle..]) {
            vec![first + &second]
        } else {
            vec![first, second]
        };
        let section = |part: &String| {
            syntax.directive("section") + &syntax.either(format!("{{\n{part}}}\n"), part.clone())
        };
        syntax.construct("sections", "", mark, &parts.iter().map(section).collect::<String>())
    }

    /// Tasks that one thread creates, and that may be pending until the next barrier.
    fn tasks(&mut self, mark: &str) -> String {
        let (syntax, since) = (self.syntax, self.log.len());
        let create = |generator: &mut Self| {
            if generator.dice.percent(25) && !syntax.is_fortran() {
                let clauses = format!(" num_tasks(3){}", generator.dice.maybe(60, " nogroup"));
                return generator.shared_loop("taskloop", &clauses, "");
            }
            let clauses = generator.dice.pick(&["", "", "", " if(m > 1)", " untied"]);
            let clauses = syntax.either(clauses, "");
            syntax.construct("task", clauses, "", &generator.serial_work())
        };
        let mut body = create(self);
        match self.dice.below(5) {
            0 => body = body + &syntax.directive("taskwait") + &self.serial_work(),
            1 => body = syntax.construct("taskgroup", "", "", &body) + &self.serial_work(),
            _ => {}
        }
        self.attribute(since, &Who::Any);
        if self.dice.percent(40) {
            syntax.construct("master", "", "", &body)
        } else {
            syntax.construct("single", "", mark, &body)
        }
    }

    /// A region that every thread forks, so that the teams run side by side.
    fn nested_in_each_thread(&mut self) -> String {
        let site = self.site("m", Some("all teams"));
        let addition = self.shared_addition(&site);
        for access in &mut self.log[site.since..] {
            if matches!(access.who, Who::Owner { .. }) {
                access.who = Who::Any;
            }
        }
        self.syntax.construct("parallel", " num_threads(2)", "", &addition)
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Loop,
    /// A loop in a function that the region calls.
    Orphan,
    Rounds,
    Single,
    Master,
    /// Each thread writes the element with its number.
    Everyone,
    Addition,
    Sections,
    Tasks,
    Nested,
}
