//! The record of what was rewritten, what was not, and why.

use std::collections::BTreeMap;

use attributor_ir::{Applied, Func, Inst, Module, SourceLocation};
use rayon::prelude::*;

use crate::loop_depth::LoopDepths;
use crate::{Facts, Position};

/// A kind of rewrite or observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topic {
    /// The pass that it belongs to.
    pub pass: &'static str,
    /// Its name in remarks and statistics.
    pub name: &'static str,
    /// Whether it is so common that only `--remarks=all` shows it.
    pub is_routine: bool,
}

impl Topic {
    /// The topic `name` of the pass `pass`.
    pub const fn new(pass: &'static str, name: &'static str) -> Self {
        Self { pass, name, is_routine: false }
    }

    /// Marks it as so common that only `--remarks=all` shows it.
    #[must_use]
    pub const fn routine(self) -> Self {
        Self { is_routine: true, ..self }
    }
}

/// What a remark reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemarkKind {
    /// A rewrite that was made.
    Passed,
    /// A rewrite that was not made.
    Missed,
    /// A fact.
    Analysis,
    /// A likely mistake in the program.
    Warning,
}

/// Where a remark points. It stays valid when the module changes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name of the function.
    pub function: String,
    /// The line in the IR that was read, if it is about an instruction.
    pub ir_line: Option<u32>,
    /// The place in the source, if there is debug information.
    pub source: Option<SourceLocation>,
    ids: Ids,
}

/// The ids of a place, which hold only until the next edit. So they take no part in comparisons.
#[derive(Clone, Copy, Debug, Eq)]
struct Ids(Option<(Func, Option<Inst>)>);

impl PartialEq for Ids {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Location {
    /// The place of `position`.
    pub fn of(module: &Module, position: Position) -> Self {
        match (position, position.function()) {
            (_, Some(func)) => Self::new(module, func, position.inst()),
            (Position::Global(global), _) => {
                let function = module.display_name(module.global(global).name).into_owned();
                Self { function, ir_line: None, source: None, ids: Ids(None) }
            }
            (_, None) => unreachable!("every other position is in a function"),
        }
    }

    /// The place of `inst` in `func`, or of `func` itself.
    pub fn new(module: &Module, func: Func, inst: Option<Inst>) -> Self {
        Self {
            function: module.function_name(func).into_owned(),
            ir_line: inst.map(|inst| module.source_line(func, inst)),
            source: inst.and_then(|inst| module.debug_location(func, inst)),
            ids: Ids(Some((func, inst))),
        }
    }
}

/// A second place that explains a remark.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// What happens there.
    pub message: String,
    /// The place.
    pub location: Location,
}

impl Note {
    /// A note that says `message` about `location`.
    pub fn new(location: Location, message: String) -> Self {
        Self { message, location }
    }
}

/// One thing that the optimizer did, did not do, or found.
///
/// A miss should say what blocks it and what would help:
///
/// ```
/// use attributor_core::{Journal, Location, Remark, Topic};
/// use attributor_ir::Module;
///
/// const KEPT: Topic = Topic::new("locks", "lock-kept");
///
/// let module = Module::parse("define void @f() { ret void }")?;
/// let place = Location::new(&module, module.find_function("f").unwrap(), None);
/// let mut journal = Journal::default().with_remarks();
/// journal.remark(|| {
///     Remark::missed(KEPT, place, "this lock stays: other threads may see it")
///         .blocked_by("a lock that is global")
///         .with_advice("make the lock a local variable")
/// });
/// assert_eq!(journal.remarks()[0].blocker.as_deref(), Some("a lock that is global"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    /// What it reports.
    pub kind: RemarkKind,
    /// What it is about.
    pub topic: Topic,
    /// The text for people.
    pub message: String,
    /// The place.
    pub location: Location,
    /// What else explains it.
    pub notes: Vec<Note>,
    /// What stands in the way. `attributor report` groups misses by it.
    pub blocker: Option<String>,
    /// What the programmer could change.
    pub advice: Option<String>,
    /// How many loops are round the place, with those round the calls that lead to it.
    ///
    /// The [`Schedule`](crate::Schedule) fills it in for each miss that a pass records while it runs.
    pub loop_depth: Option<u32>,
}

impl Remark {
    /// A remark without notes.
    pub fn new(kind: RemarkKind, topic: Topic, location: Location, message: String) -> Self {
        let notes: Vec<Note> = Vec::new();
        Self {
            kind,
            topic,
            message,
            location,
            notes,
            blocker: None,
            advice: None,
            loop_depth: None,
        }
    }

    /// A remark about a rewrite that was not made.
    pub fn missed(topic: Topic, location: Location, message: impl Into<String>) -> Self {
        Self::new(RemarkKind::Missed, topic, location, message.into())
    }

    /// Names what stands in the way, in words that can follow "blocked by". Misses that one change
    /// would cure should use the same words.
    #[must_use]
    pub fn blocked_by(self, blocker: impl Into<String>) -> Self {
        Self { blocker: Some(blocker.into()), ..self }
    }

    /// Says what the programmer could change. The message should not say it too.
    #[must_use]
    pub fn with_advice(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Ranks it as `depth` loops deep, where what is lost is not at the remark's own place.
    #[must_use]
    pub fn at_loop_depth(self, depth: u32) -> Self {
        Self { loop_depth: Some(depth), ..self }
    }

    /// Adds a second place that explains it.
    #[must_use]
    pub fn with_note(mut self, location: Location, message: impl Into<String>) -> Self {
        self.notes.push(Note::new(location, message.into()));
        self
    }
}

/// Counts rewrites, collects remarks, and stops the rewriting at a limit, for bisection.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    wants_remarks: bool,
    limit: Option<u64>,
    rewrites: u64,
    counters: BTreeMap<&'static str, u64>,
    remarks: Vec<Remark>,
}

impl Journal {
    /// Keeps remarks. They are not even formatted otherwise.
    pub fn with_remarks(self) -> Self {
        Self { wants_remarks: true, ..self }
    }

    /// Permits only the first `limit` rewrites.
    pub fn with_limit(self, limit: u64) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Whether remarks are kept.
    pub fn wants_remarks(&self) -> bool {
        self.wants_remarks
    }

    /// Whether rewrites are limited.
    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// Whether the limit has been reached.
    pub fn is_exhausted(&self) -> bool {
        self.limit.is_some_and(|limit| self.rewrites >= limit)
    }

    /// Asks to make one rewrite, and records it if the answer is yes.
    #[must_use]
    pub fn permit(&mut self, topic: Topic, describe: impl FnOnce() -> (Location, String)) -> bool {
        if self.is_exhausted() {
            return false;
        }
        self.rewrites += 1;
        self.count(topic.name, 1);
        tracing::debug!(topic = topic.name, "rewrite");
        self.remark(|| {
            let (location, message) = describe();
            Remark::new(RemarkKind::Passed, topic, location, message)
        });
        true
    }

    /// Records a remark.
    pub fn remark(&mut self, make: impl FnOnce() -> Remark) {
        if self.wants_remarks {
            self.remarks.push(make());
        }
    }

    /// Gives a loop depth to the misses from the index `first` on, which are about `facts`.
    pub(crate) fn fill_in_loop_depths(&mut self, first: usize, facts: &Facts<'_>) {
        for remark in self.remarks.iter_mut().skip(first) {
            if let (RemarkKind::Missed, None, Ids(Some((func, inst)))) =
                (remark.kind, remark.loop_depth, remark.location.ids)
            {
                remark.loop_depth = facts.get::<LoopDepths>().at(facts.module(), func, inst);
            }
        }
    }

    /// Adds `amount` to a statistic.
    pub fn count(&mut self, name: &'static str, amount: u64) {
        *self.counters.entry(name).or_default() += amount;
    }

    /// Adds what a patch removed to the statistics.
    pub fn count_removed(&mut self, applied: Applied) {
        self.count("instructions-deleted", applied.instructions_removed.into());
        self.count("blocks-deleted", applied.blocks_removed.into());
    }

    /// Does `work` for each item, and records it as if one came after another.
    ///
    /// Without a limit that happens on all threads, in journals that start empty.
    pub fn for_each<T: Send>(&mut self, items: &mut [T], work: impl Fn(&mut T, &mut Self) + Sync) {
        if self.is_limited() {
            return items.iter_mut().for_each(|item| work(item, self));
        }
        let empty = || Self { wants_remarks: self.wants_remarks, ..Self::default() };
        let record = |mut journal: Self, item: &mut T| {
            work(item, &mut journal);
            journal
        };
        let parts: Vec<Self> = items.par_iter_mut().fold(empty, record).collect();
        for part in parts {
            self.rewrites += part.rewrites;
            part.counters().for_each(|(name, count)| self.count(name, count));
            self.remarks.extend(part.remarks);
        }
    }

    /// The number of rewrites permitted.
    pub fn rewrites(&self) -> u64 {
        self.rewrites
    }

    /// The statistics, by name.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.counters.iter().map(|(&name, &count)| (name, count))
    }

    /// The remarks, in the order in which they were made.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_on_all_threads_is_recorded_in_order() {
        let module = Module::parse("define void @f() { ret void }").unwrap();
        let place = || Location::new(&module, module.find_function("f").unwrap(), None);
        for (journal, permitted) in
            [(Journal::default(), 1000), (Journal::default().with_limit(10), 10)]
        {
            let mut journal = journal.with_remarks();
            let mut items: Vec<(usize, bool)> = (0..1000).map(|number| (number, false)).collect();
            journal.for_each(&mut items, |(number, done), journal| {
                *done =
                    journal.permit(Topic::new("pass", "name"), || (place(), number.to_string()));
            });
            assert!(items.iter().all(|&(number, done)| done == (number < permitted)));
            assert!(
                journal
                    .remarks()
                    .iter()
                    .map(|it| it.message.parse::<usize>().unwrap())
                    .eq(0..permitted)
            );
            assert_eq!(journal.rewrites(), permitted as u64);
            assert!(journal.counters().eq([("name", permitted as u64)]));
        }
    }
}
