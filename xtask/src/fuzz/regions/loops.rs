//! Loops whose iterations the threads share.

use super::memory::{Targets, Who};
use super::program::{Generator, Site};
use super::syntax::{Counting, indent};

/// Each operator in C and in Fortran, with the new value of `SUM`.
const REDUCTIONS: [[(&str, &str); 2]; 10] = [
    [("+", "SUM + TERM"), ("+", "SUM + TERM")],
    [("+", "TERM > 99 ? SUM + 1 : SUM"), ("+", "merge(SUM + 1, SUM, TERM > 99)")],
    [("*", "SUM * (1 - 2 * (TERM & 1))"), ("*", "SUM * (1 - 2 * iand(TERM, 1))")],
    [("max", "TERM > SUM ? TERM : SUM"), ("max", "max(SUM, TERM)")],
    [("min", "TERM < SUM ? TERM : SUM"), ("min", "min(SUM, TERM)")],
    [("^", "SUM ^ TERM"), ("ieor", "ieor(SUM, TERM)")],
    [("|", "SUM | 1 << (TERM & 15)"), ("ior", "ior(SUM, TERM)")],
    [("&", "SUM & ~(1 << (TERM & 15))"), ("iand", "iand(SUM, not(TERM))")],
    [("&&", "SUM && TERM"), ("+", "SUM - TERM")],
    [("mix", "SUM ^ TERM"), ("ieor", "ieor(TERM, SUM)")],
];

const OTHER_SCHEDULES: [&str; 9] = [
    "",
    " schedule(static)",
    " schedule(static, 1)",
    " schedule(static, 3)",
    " schedule(static, 4)",
    " schedule(static, m + 1)",
    " schedule(dynamic, 2)",
    " schedule(guided)",
    " schedule(runtime)",
];

/// How many iterations a loop has, at most 40.
struct Trips {
    count: String,
    /// Whether it is the same wherever the function spells it so.
    is_fixed: bool,
    is_positive: bool,
}

impl Generator<'_> {
    /// A loop under the directive `name`. `closing` is where `nowait` may come.
    pub(super) fn shared_loop(&mut self, name: &str, clauses: &str, closing: &str) -> String {
        self.spend();
        let is_worksharing = matches!(name, "for" | "parallel for");
        let schedule = match is_worksharing {
            false => "",
            true if self.is_odd() => self.dice.pick(&OTHER_SCHEDULES),
            true => self.usual_schedule,
        };
        let mut site = self.site("i", Some("this loop"));
        let trips = self.trips(&site);
        let step = if self.dice.percent(self.oddness / 2) { self.dice.pick(&[-1, 2]) } else { 1 };
        site.start = if self.is_odd() { self.dice.within(1..=2) } else { 0 };
        let is_simd = is_worksharing && self.dice.percent(4);
        // OpenMP promises the same partition only to loops that ask for a static one, without simd.
        let is_repeatable = schedule.contains("static") && trips.is_fixed && !is_simd;
        site.partition = Some(format!("{schedule} {} {step}", trips.count));
        site.fixed_thread = is_repeatable;

        let (mut clauses, mut body) = (format!("{clauses}{schedule}"), String::new());
        let mut add = |(clause, statement): (String, String)| {
            clauses += &clause;
            body += &statement;
        };
        let reduces = name != "taskloop" && self.dice.percent(25);
        if reduces {
            for _ in 0..self.dice.pick(&[1, 1, 2]) {
                add(self.reduction(&site).unwrap_or_default());
            }
        }
        if is_worksharing && trips.is_positive && self.dice.percent(10) {
            add(self.last_private(&site).unwrap_or_default());
        }
        if !reduces || self.dice.percent(50) {
            body += &self.assignments(&site);
        }
        if !is_simd && self.dice.percent(self.oddness / 3) {
            body += &self.optional(|generator| generator.shared_addition(&site));
        }
        if !is_repeatable {
            self.attribute(site.since, &Who::Any);
        }

        let is_plain = trips.is_positive && step > 0;
        let c_type = self.dice.weighted(&[(8, "int"), (2, "long"), (is_plain.into(), "unsigned")]);
        let end = format!("{} + {}", trips.count, site.start);
        let counting = Counting { c_type, index: "i", start: site.start, end: &end, step };
        let name = format!("{name}{}", if is_simd { " simd" } else { "" });
        self.syntax.on_loop(&name, &clauses, closing, &self.syntax.count(&counting, &body))
    }

    fn trips(&mut self, site: &Site) -> Trips {
        let fixed = |count: &str, is_positive| Trips {
            count: count.to_owned(),
            is_fixed: true,
            is_positive,
        };
        let changing = |count| Trips { count, is_fixed: false, is_positive: false };
        if let Some(round) = self.scope.rounds.last()
            && self.dice.percent(20)
        {
            return changing(format!("n - 5 * {round}"));
        }
        if !self.is_odd() {
            return fixed("n", true);
        }
        match self.dice.below(5) {
            0 => fixed("24", true),
            1 => fixed("n - 1", false),
            2 => fixed("m * 8", false),
            _ => match self.scalar(site, false, &Who::Any) {
                Some(bound) => changing(self.syntax.masked(&bound, 31)),
                None => fixed("n / 2", false),
            },
        }
    }

    /// A variable for a clause, which the loop then touches in no other way.
    fn privatized(&mut self, site: &Site) -> Option<String> {
        let place = self.dice.pick(&self.scope.scalars);
        let variable = place.variable.filter(|_| place.writable)?;
        self.admit(site, place.targets, true, Who::Any).then_some(variable)
    }

    /// The clause, and the statement for the loop's body.
    fn reduction(&mut self, site: &Site) -> Option<(String, String)> {
        let syntax = self.syntax;
        let sums: Option<Targets> = self.scope.sums.filter(|_| self.dice.percent(30));
        let (operator, listed, sum, value) = if let Some(sums) = sums {
            self.admit(site, sums, true, Who::Any).then_some(())?;
            let bins = syntax.either(("bins[0:4]", "bins[i & 3]"), ("bins", "bins(iand(i, 3))"));
            let (listed, sum) = self.dice.pick(&[("total", "total"), bins]);
            ("+", listed.to_owned(), sum.to_owned(), "SUM + TERM")
        } else {
            let variable = self.privatized(site)?;
            let [c, fortran] = REDUCTIONS[self.dice.below(REDUCTIONS.len() + 4).saturating_sub(4)];
            let (operator, value) = syntax.either(c, fortran);
            (operator, variable.clone(), variable, value)
        };
        let term = syntax.masked(&self.operand(site), 255);
        let term = syntax.either(format!("(int){term}"), term);
        let value = value.replace("SUM", &sum).replace("TERM", &term);
        let statement = if sums.is_none() && self.is_odd() {
            syntax.call(&format!("put({}, {value})", syntax.address(&sum)))
        } else {
            syntax.assign(&sum, &value)
        };
        Some((format!(" reduction({operator}: {listed})"), statement))
    }

    fn last_private(&mut self, site: &Site) -> Option<(String, String)> {
        let variable = self.privatized(site)?;
        let value = format!("{} + i", self.operand(site));
        let statement = self.syntax.assign(&variable, &self.syntax.masked(&value, 0xffff));
        Some((format!(" lastprivate({variable})"), statement))
    }

    /// A loop of a header library, whose body is a closure.
    pub(super) fn library_loop(&mut self) -> String {
        self.spend();
        let site = self.site("i", Some("this loop"));
        let body = indent(&self.assignments(&site));
        let function = self.dice.pick(&["each_by_value", "each_by_reference", "each_in_object"]);
        format!("{function}(n, [{}](int i) {{\n{body}}});\n", self.dice.pick(&["&", "="]))
    }

    /// A search that at most one iteration ends.
    pub(super) fn cancelled_loop(&mut self) -> String {
        let (syntax, site) = (self.syntax, self.site("i", Some("this loop")));
        let found = self.scalar(&site, true, &Who::Any).map(|place| self.update(&place, "i"));
        let name = syntax.either("for", "do");
        let ending = found.unwrap_or_default() + &syntax.directive(&format!("cancel {name}"));
        let body = syntax.when("i == 5 * m", &ending)
            + &syntax.directive(&format!("cancellation point {name}"));
        syntax.on_loop("for", self.usual_schedule, "", &syntax.repeat("i", "n", &body))
    }
}
