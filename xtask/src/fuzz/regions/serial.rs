//! Code that one thread runs: regions side by side, and what stands between them.

use super::memory::{Access, Who};
use super::program::Generator;

/// Whole regions in C that chance would not make. Each has two forms, as `WAY` is 0 or 1.
const IDIOMS: [&str; 7] = [
    // A sibling of the forking thread changes a capture while the nested region runs.
    include_str!("idioms/handshake.c"),
    // The team reads what one thread has for itself.
    include_str!("idioms/publication.c"),
    // Clauses copy between the threads.
    include_str!("idioms/broadcast.c"),
    // The linker replaces a helper that runs a region.
    include_str!("idioms/replaced.c"),
    // A loop's bounds change in memory between its runs.
    include_str!("idioms/bounds.c"),
    // An array has a second name, whose origin is out of sight.
    include_str!("idioms/concealed.c"),
    // A reduction variable points into itself.
    include_str!("idioms/combiner.c"),
];

impl Generator<'_> {
    /// A region, or a loop or a function with some, and perhaps serial code after it.
    pub(super) fn neighbours(&mut self) -> String {
        let several = |generator: &mut Self| {
            let first = generator.neighbours();
            let has_more = generator.fuel > 0 && generator.dice.percent(60);
            if has_more { first + &generator.neighbours() } else { first }
        };
        let may_nest = self.scope.rounds.len() < 2;
        let is_kernel = self.scope.sums.is_some();
        let regions = self.optional(|generator| match generator.dice.below(100) {
            0..14 if may_nest => generator.rounds(several),
            14..26 if is_kernel => generator.in_helper(several),
            26..30 => {
                let region = generator.parallel();
                generator.syntax.when("m > 1", &region)
            }
            30..32 => generator.teams(),
            _ => generator.parallel(),
        });
        if self.dice.percent(45) { regions + &self.optional(Self::between) } else { regions }
    }

    /// A loop that may not be entered.
    pub(super) fn rounds(&mut self, make: impl FnOnce(&mut Self) -> String) -> String {
        let counter = format!("r{}", self.scope.rounds.len());
        self.scope.rounds.push(counter.clone());
        let body = make(self);
        self.scope.rounds.pop();
        self.syntax.repeat(&counter, self.dice.pick(&["m", "m", "3"]), &body)
    }

    pub(super) fn team_clauses(&self) -> String {
        let sizes =
            [" num_threads(2)", " num_threads(3)", " num_threads(1)", " num_threads(m + 1)"];
        let bindings = [" proc_bind(close)", " proc_bind(spread)"];
        let conditions = [" if(n > 10)", " if(m > 1)"];
        let sometimes = |chance, clauses| self.dice.maybe(chance, self.dice.pick(clauses));
        [sometimes(60, &sizes), sometimes(20, &bindings), sometimes(35, &conditions)].concat()
    }

    /// A parallel region of any form.
    pub(super) fn parallel(&mut self) -> String {
        let clauses = if self.is_odd() { self.team_clauses() } else { self.usual_clauses.clone() };
        match self.dice.below(100) {
            0..20 if self.syntax.is_cxx() => self.library_loop(),
            0..55 if !self.watches_state => self.shared_loop("parallel for", &clauses, ""),
            _ => {
                let fuel = self.fuel;
                let region = self.region(&clauses);
                self.fuel = self.fuel.min(fuel.saturating_sub(1));
                region
            }
        }
    }

    fn teams(&mut self) -> String {
        let name = self.dice.pick(&["teams distribute parallel for", "teams distribute"]);
        self.shared_loop(name, " num_teams(2) thread_limit(2)", "")
    }

    pub(super) fn setter(&self) -> String {
        self.syntax.call(self.dice.pick(&[
            "omp_set_num_threads(1)",
            "omp_set_num_threads(2)",
            "omp_set_num_threads(3)",
            "omp_set_num_threads(m + 1)",
            "omp_set_max_active_levels(2)",
            "omp_set_max_active_levels(m)",
        ]))
    }

    /// What may stand between two outermost regions.
    fn between(&mut self) -> String {
        let (syntax, site) = (self.syntax, self.site("m", None));
        if self.watches_state && self.dice.percent(40) {
            return self.setter();
        }
        if !self.dice.percent(15 + self.oddness) {
            return self.serial_work();
        }
        match self.dice.below(10) {
            0 | 1 => self.setter(),
            2 => syntax.call(&format!("note({})", self.operand(&site))),
            3 => syntax.assign("fz_own", &syntax.masked("fz_own * 3 + n", 0xffff)),
            4 => self.in_helper(|inner| inner.shared_loop("for", "", "")),
            5 | 7 if !syntax.is_fortran() => {
                self.dice.pick(&IDIOMS).replace("WAY", self.dice.pick(&["0", "1"]))
            }
            6 if syntax.is_cxx() => {
                let [first, second] = [self.parallel(), self.parallel()];
                format!(
                    "try {{\n{first}throw_if(m == 2);\n{second}}} catch (int) {{\nnote(1);\n}}\n"
                )
            }
            _ => {
                let getter = self.getter(true);
                let place = self.scalar(&site, true, &Who::Primary);
                place.map(|place| self.update(&place, &getter)).unwrap_or_default()
            }
        }
    }

    fn block_copy(&mut self) -> Option<String> {
        let (site, arrays) = (self.site("m", None), self.scope.arrays.clone());
        let to = self.view(&site, &arrays, true, &Who::Primary)?.replace('@', "0");
        let from = self.view(&site, &arrays, false, &Who::Primary)?.replace('@', "m");
        Some(if self.syntax.is_fortran() {
            self.syntax.assign(&to.replace("(0 + 1)", "(1:n)"), &from.replace("1)", "1:m + n)"))
        } else {
            self.syntax.call(&format!("memmove(&{to}, &{from}, n * sizeof(int))"))
        })
    }

    /// Plain computation, in which any names may overlap in any way.
    pub(super) fn serial_work(&mut self) -> String {
        if let Some((swap, targets)) = self.scope.swap.clone()
            && self.dice.percent(50)
        {
            self.log.push(Access { targets, writes: true, who: Who::Primary });
            return swap;
        }
        match self.dice.below(10) {
            0..5 => {
                let site = self.site("m", None);
                let value = format!("{} + 1", self.operand(&site));
                let place = self.scalar(&site, true, &Who::Primary);
                place.map(|place| self.update(&place, &value)).unwrap_or_default()
            }
            5 if self.is_odd() => self.block_copy().unwrap_or_default(),
            5..7 => self.assignments(&self.site("m", None)),
            _ => {
                let body = self.assignments(&self.site("j", None));
                self.syntax.repeat("j", "n", &body)
            }
        }
    }
}
