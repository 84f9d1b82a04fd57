//! The generator's state, and the assignments that all constructs are filled with.
//!
//! Every access goes into a log. One that would race with another of its own statement is not made,
//! and [`super::team`] puts barriers between the statements that would race. Values are masked, so
//! nothing overflows, and most assignments mix in the old value, so a wrong one lasts to the end.

use std::collections::BTreeSet;

use super::layout::Layout;
use super::memory::{Access, Place, Scope, Targets, Who, any_race};
use super::syntax::{Syntax, indent};
use super::{c, fortran};
use crate::fuzz::dice::Dice;
use crate::native::Language;

/// How often a place is drawn before the generator does without.
const TRIES: usize = 5;
/// No loop has a larger index.
const LAST_INDEX: i64 = 42;

/// Everything that decides a program's text.
#[derive(Clone)]
pub(super) struct Recipe {
    pub(super) seed: u64,
    pub(super) language: Language,
    /// The numbers of the statements to leave out. The rest stays as it is, and free of races.
    pub(super) omitted: BTreeSet<usize>,
    /// Whether to leave out the barriers that are needed, to see that the checks notice.
    pub(super) racy: bool,
}

pub(super) struct Program {
    /// Its entry is `fz_main`, and it needs the prelude of its language.
    pub(super) source: String,
    pub(super) statements: usize,
}

/// Where an assignment stands.
#[derive(Clone)]
pub(super) struct Site {
    /// The index of the arrays, which is at least `start`.
    pub(super) index: String,
    pub(super) start: i64,
    /// How the values of the index are dealt to the threads, unless one thread has them all.
    pub(super) partition: Option<String>,
    /// Where the accesses of the same statement start in the log.
    pub(super) since: usize,
    /// Whether the same thread gets here in every run, so that it may ask for its number.
    pub(super) fixed_thread: bool,
}

impl Site {
    fn everyone(&self) -> Who {
        if self.partition.is_some() { Who::Any } else { Who::Primary }
    }
}

pub(super) struct Generator<'a> {
    pub(super) recipe: &'a Recipe,
    pub(super) dice: Dice,
    pub(super) syntax: Syntax,
    pub(super) scope: Scope,
    pub(super) log: Vec<Access>,
    /// The functions that the kernel calls, callees first.
    pub(super) helpers: String,
    /// The regions round the current statement.
    pub(super) level: usize,
    /// How many more loops and regions the program should get.
    pub(super) fuel: usize,
    /// The chance of each departure from the plain code that the rewrites look for.
    pub(super) oddness: usize,
    /// Whether setters and getters are common.
    pub(super) watches_state: bool,
    /// The clauses of most regions, and the schedule of most loops.
    pub(super) usual_clauses: String,
    pub(super) usual_schedule: &'static str,
    statements: usize,
    helper_count: usize,
}

impl Recipe {
    pub(super) fn generate(&self) -> Program {
        let (dice, syntax) = (Dice::new(self.seed), Syntax(self.language));
        let layout = Layout::choose(&dice);
        let frame = syntax.either::<fn(&Layout, &Dice, Syntax) -> _>(c::frame, fortran::frame);
        let (text, scope): (String, Scope) = frame(&layout, &dice, syntax);
        let mut generator = Generator {
            recipe: self,
            syntax,
            scope,
            log: Vec::new(),
            helpers: String::new(),
            level: 0,
            fuel: 3 + dice.below(3),
            oddness: dice.pick(&[4, 10, 20, 35]),
            watches_state: dice.percent(8),
            usual_clauses: String::new(),
            usual_schedule: dice.weighted(&[
                (5, " schedule(static)"),
                (3, ""),
                (2, " schedule(static, 3)"),
            ]),
            statements: 0,
            helper_count: 0,
            dice,
        };
        if generator.dice.percent(25) {
            generator.usual_clauses = generator.team_clauses();
        }
        let mut body = String::new();
        while generator.fuel > 0 {
            body += &generator.neighbours();
        }
        let source =
            text.replace("<helpers>", &generator.helpers).replace("<body>", &indent(&body));
        Program { source, statements: generator.statements }
    }
}

impl Generator<'_> {
    pub(super) fn is_odd(&self) -> bool {
        self.dice.percent(self.oddness)
    }

    pub(super) fn spend(&mut self) {
        self.fuel = self.fuel.saturating_sub(1);
    }

    /// Numbers a statement, and returns its number and whether the recipe keeps it.
    pub(super) fn next_statement(&mut self) -> (usize, bool) {
        self.statements += 1;
        (self.statements - 1, !self.recipe.omitted.contains(&(self.statements - 1)))
    }

    /// A statement that a reduction may leave out.
    pub(super) fn optional(&mut self, make: impl FnOnce(&mut Self) -> String) -> String {
        let ((_, is_kept), helpers) = (self.next_statement(), self.helpers.len());
        let text = make(self);
        if is_kept {
            return text;
        }
        self.helpers.truncate(helpers);
        String::new()
    }

    pub(super) fn site(&self, index: &str, partition: Option<&str>) -> Site {
        Site {
            index: index.to_owned(),
            start: 0,
            partition: partition.map(str::to_owned),
            since: self.log.len(),
            fixed_thread: false,
        }
    }

    /// Says who makes the accesses from `since` on, as the statements round them see it.
    pub(super) fn attribute(&mut self, since: usize, who: &Who) {
        for access in &mut self.log[since..] {
            access.who = who.clone();
        }
    }

    /// Logs an access, unless it races within its statement.
    pub(super) fn admit(&mut self, site: &Site, targets: Targets, writes: bool, who: Who) -> bool {
        let access = [Access { targets, writes, who }];
        let is_safe = !any_race(&self.log[site.since..], &access);
        if is_safe {
            self.log.extend(access);
        }
        is_safe
    }

    /// A view of one of `places` that may be accessed so.
    pub(super) fn view(
        &mut self,
        site: &Site,
        places: &[Place],
        writes: bool,
        who: &Who,
    ) -> Option<String> {
        (0..TRIES).find_map(|_| {
            let place = self.dice.pick(places);
            if writes && !place.writable || !self.admit(site, place.targets, writes, who.clone()) {
                return None;
            }
            let holder = |targets| Access { targets, writes: false, who: site.everyone() };
            self.log.extend(place.holder.map(holder));
            Some(self.dice.pick(&place.views))
        })
    }

    pub(super) fn scalar(&mut self, site: &Site, writes: bool, who: &Who) -> Option<String> {
        self.view(site, &self.scope.scalars.clone(), writes, who)
    }

    /// An element that the site's index selects.
    fn element(&mut self, site: &Site, writes: bool) -> Option<String> {
        let Site { index, start, .. } = site;
        let is_odd = self.is_odd() || site.partition.is_none() && self.dice.percent(40);
        let (reversed, shift) = match is_odd {
            true if self.dice.percent(30) => (true, 0),
            true => (false, self.dice.within(-start..=2)),
            false => (false, 0),
        };
        let (subscript, first) = match (reversed, shift) {
            (true, _) => (format!("{LAST_INDEX} - {index}"), LAST_INDEX - start),
            (false, 0) => (index.clone(), *start),
            (false, _) => (format!("{index} + ({shift})"), start + shift),
        };
        let owner = |partition| Who::Owner { partition, reversed, first };
        let who = site.partition.clone().map_or(Who::Primary, owner);
        Some(self.view(site, &self.scope.arrays.clone(), writes, &who)?.replace('@', &subscript))
    }

    /// An element that has nothing to do with the site's partition.
    fn any_element(&mut self, site: &Site, subscript: &str) -> Option<String> {
        let view = self.view(site, &self.scope.arrays.clone(), false, &site.everyone())?;
        Some(view.replace('@', subscript))
    }

    pub(super) fn getter(&self, fixed_thread: bool) -> String {
        let in_parallel = self.syntax.either("omp_in_parallel()", "merge(1, 0, omp_in_parallel())");
        let getters = [
            (3, "omp_get_max_threads()"),
            (2, "omp_get_num_threads()"),
            (2, "omp_get_level()"),
            (1, in_parallel),
            (4 * usize::from(fixed_thread), "omp_get_thread_num()"),
        ];
        self.dice.weighted(&getters).to_owned()
    }

    pub(super) fn operand(&mut self, site: &Site) -> String {
        let found = match self.dice.below(100) {
            0..55 => self.element(site, false),
            55..85 => self.scalar(site, false, &site.everyone()).map(|view| match self.is_odd() {
                true => format!("get({})", self.syntax.address(&view)),
                false => view,
            }),
            85..89 => self.dice.recent(&self.scope.rounds, |_| true),
            89..93 => self.dice.recent(&self.scope.constants, |_| true).map(str::to_owned),
            93 if !self.syntax.is_fortran() => {
                let place = self.dice.pick(&self.scope.scalars);
                let [one, other] = [0; 2].map(|_| self.dice.pick(&place.views));
                let is_shared = self.admit(site, place.targets, false, site.everyone());
                is_shared.then(|| format!("(&{one} == &{other})"))
            }
            _ if self.is_odd() => self.any_element(site, "m"),
            _ if self.is_odd() => Some(self.getter(site.fixed_thread)),
            _ => None,
        };
        found.unwrap_or_else(|| self.dice.pick(&[&site.index, "n", "7"]).to_owned())
    }

    /// Stores `value`, mostly mixed with what was there.
    pub(super) fn update(&self, place: &str, value: &str) -> String {
        let old = if self.dice.percent(80) { format!("{place} * 3 + ") } else { String::new() };
        let value = self.syntax.masked(&format!("{old}{value}"), 0xffff);
        if self.dice.percent(self.oddness / 2) {
            self.syntax.call(&format!("put({}, {value})", self.syntax.address(place)))
        } else {
            self.syntax.assign(place, &value)
        }
    }

    /// One or two assignments to elements. They often read one operand, which the first may change.
    pub(super) fn assignments(&mut self, site: &Site) -> String {
        if self.dice.percent(8)
            && let Some(call) = self.blend(site)
        {
            return call;
        }
        let places: Vec<String> =
            (0..=self.dice.below(2)).filter_map(|_| self.element(site, true)).collect();
        let shared = self.operand(site);
        let assign = |generator: &mut Self, place: &str| {
            if generator.dice.percent(8) {
                let term = generator.any_element(site, "k").unwrap_or_else(|| "k".to_owned());
                let update = generator.update(place, &format!("{shared} + {term}"));
                return generator.syntax.repeat("k", "m", &update);
            }
            let value = format!("{shared} + {} + 1", generator.operand(site));
            let update = generator.update(place, &value);
            if generator.dice.percent(8) {
                let condition = format!("{} > 0", generator.syntax.masked(&shared, 3));
                return generator.syntax.when(&condition, &update);
            }
            update
        };
        places.iter().map(|place| self.optional(|generator| assign(generator, place))).collect()
    }

    /// A call whose parameters exclude each other only for as long as it lasts.
    fn blend(&mut self, site: &Site) -> Option<String> {
        let mut argument = |writes| {
            let entry = self.log.len();
            let element = self.element(site, writes)?;
            Some((self.syntax.address(&element), self.log[entry].targets))
        };
        let ((place, written), (other, read)) = (argument(true)?, argument(false)?);
        (!written.overlaps(read)).then(|| self.syntax.call(&format!("blend({place}, {other})")))
    }

    /// An addition to a shared scalar, in any order among the threads.
    pub(super) fn shared_addition(&mut self, site: &Site) -> String {
        let who = self.dice.pick(&[Who::Atomic, Who::Critical]);
        let Some(sum) = self.scalar(site, true, &who) else { return String::new() };
        let term = self.operand(site);
        let addition =
            self.syntax.assign(&sum, &format!("{sum} + {}", self.syntax.masked(&term, 63)));
        match who {
            Who::Atomic => self.syntax.directive("atomic") + &addition,
            _ => self.syntax.construct("critical", "", "", &addition),
        }
    }

    /// Moves what `make` generates into a new function, and returns the call of that.
    pub(super) fn in_helper(&mut self, make: impl FnOnce(&mut Self) -> String) -> String {
        let syntax = self.syntax;
        // `restrict` cannot speak for the other threads that run the function.
        let exclusive = syntax.is_fortran() || self.level == 0 && self.dice.percent(40);
        let mut passed = vec![self.dice.pick(&self.scope.scalars)];
        for place in &self.scope.arrays {
            let is_apart = passed.iter().all(|other| !other.targets.overlaps(place.targets));
            if (is_apart || !exclusive) && (passed.len() < 3 || self.dice.percent(50)) {
                passed.push(place.clone());
            }
        }
        if passed.len() == 1 {
            return make(self);
        }
        let holder = |targets| Access { targets, writes: false, who: Who::Any };
        self.log.extend(passed.iter().filter_map(|place| place.holder).map(holder));

        let names: Vec<String> = (0..passed.len()).map(|number| format!("h{number}")).collect();
        let mut places = passed.iter().zip(&names).enumerate().map(|(number, (place, name))| {
            let view = match number {
                0 => syntax.either(format!("(*{name})"), name.clone()),
                _ => syntax.element(name),
            };
            Place { views: vec![view], argument: name.clone(), variable: None, ..place.clone() }
        });
        let scalars = places.next().into_iter().collect();
        let inner = Scope { scalars, arrays: places.collect(), ..Scope::default() };
        let outer = std::mem::replace(&mut self.scope, inner);
        let body = indent(&make(self));
        self.scope = outer;

        self.helper_count += 1;
        let name = format!("fz_helper{}", self.helper_count);
        self.helpers += &if syntax.is_fortran() {
            fortran::helper(&name, &names, &body)
        } else {
            c::helper(&name, &names, exclusive, &body, &self.dice)
        };
        let arguments: Vec<&str> = passed.iter().map(|place| place.argument.as_str()).collect();
        syntax.call(&format!("{name}(n, m, {})", arguments.join(", ")))
    }
}
