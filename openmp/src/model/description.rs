//! What a model file says for one target, with its constants filled in.

use attributor_core::{Bracket, Properties, Read, Spawn, Term, Touch, Write};
use hashbrown::HashMap;

use super::document::Problem;
use super::names;
use super::signature::{Signature, ValueType};

#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    /// The name of the model.
    pub(super) name: Option<String>,
    /// Patterns for the target triples that this applies to.
    pub(super) triples: Vec<String>,
    pub(super) states: Vec<State>,
    pub(super) entries: Vec<Entry>,
    /// Every function name and pattern, in the order of the file.
    pub(super) names: Vec<FunctionName>,
    /// The index in `entries` for each of `names`.
    pub(super) entry_by_name: HashMap<String, usize>,
    /// What is allowed, but may not be meant.
    pub(super) doubts: Vec<Problem>,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) properties: Properties,
    /// Declared, or inferred once all functions have been read.
    pub(super) ty: Option<ValueType>,
    /// How many parts the key of its getters and setters has. The first of them decides.
    pub(super) key_parts: Option<usize>,
    /// The name of the model that it belongs to, if that is another.
    pub(super) owner: Option<String>,
    /// Where its `range` is in the file.
    pub(super) range_offset: usize,
}

#[derive(Clone, Debug)]
pub(super) struct FunctionName {
    /// [Normalized](names::normalized).
    pub(super) text: String,
    pub(super) offset: usize,
}

/// One `[[function]]`.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// If there is none, any signature will do.
    pub(super) signatures: Vec<Signature>,
    pub(super) self_contained: bool,
    /// One for each state.
    pub(super) effects: Vec<Effect>,
}

/// What a function does with one state.
#[derive(Clone, Debug, Default)]
pub(super) struct Effect {
    /// From `preserves`, `reads` or `clobbers`.
    pub(super) touch: Option<Touch>,
    /// From `clobbers_until`: while the state with this name is 0, the call clobbers.
    pub(super) clobbered_until: Option<String>,
    pub(super) write: Option<Write>,
    pub(super) read: Option<Read>,
    pub(super) bracket: Option<Bracket>,
    pub(super) spawn: Option<Spawn>,
}

impl Effect {
    pub(super) fn gets_or_sets(&self) -> bool {
        self.write.is_some() || self.read.is_some()
    }

    /// Whether the entry names the state at all.
    pub(super) fn is_stated(&self) -> bool {
        self.touch.is_some()
            || self.gets_or_sets()
            || self.bracket.is_some()
            || self.spawn.is_some()
    }
}

impl State {
    /// What the file calls it.
    pub(super) fn name(&self) -> String {
        self.owner.iter().chain([&self.properties.name]).cloned().collect::<Vec<String>>().join(".")
    }
}

impl Entry {
    /// Whether it says what the function is, and not merely how it bears on the model's own state.
    fn owns(&self) -> bool {
        let defines = |e: &Effect| e.gets_or_sets() || e.bracket.is_some() || e.spawn.is_some();
        self.self_contained || self.effects.iter().any(defines)
    }

    /// Whether it is a getter or setter that does nothing else for some arguments.
    pub(super) fn may_be_removed(&self) -> bool {
        self.is_accessor_where(|removable| *removable != Term::Constant(0))
    }

    /// Whether it is a getter or setter that never does anything else.
    pub(super) fn is_always_removable(&self) -> bool {
        self.is_accessor_where(|removable| *removable == Term::Constant(1))
    }

    fn is_accessor_where(&self, accept: impl Fn(&Term) -> bool) -> bool {
        let is_accepted = |effect: &Effect| {
            effect.write.as_ref().is_none_or(|write| accept(&write.removable))
                && effect.read.as_ref().is_none_or(|read| read.removable)
        };
        self.effects.iter().any(Effect::gets_or_sets) && self.effects.iter().all(is_accepted)
    }

    fn touches(&self) -> bool {
        self.owns() || self.effects.iter().any(|effect| effect.touch != Some(Touch::No))
    }
}

impl Description {
    pub(super) fn applies_to(&self, triple: &str) -> bool {
        self.triples.iter().any(|pattern| matches_pattern(pattern, triple))
    }

    /// The entry with exactly this name, or else the one with the longest pattern that matches. The
    /// number is higher for a closer match.
    pub(super) fn entry_for(&self, symbol: &str) -> Option<(&Entry, usize)> {
        let has_cpp_names: bool = self.names.iter().any(|it| names::is_cpp(&it.text));
        let in_source: Vec<String> =
            if has_cpp_names { names::in_source(symbol) } else { Vec::new() };
        let spellings = || [symbol].into_iter().chain(in_source.iter().map(String::as_str));
        let by_pattern = || {
            let matches = |text: &&String| {
                text.strip_suffix('*')
                    .is_some_and(|stem| spellings().any(|it| it.starts_with(stem)))
            };
            let longest: &String =
                self.names.iter().map(|it| &it.text).filter(matches).max_by_key(|it| it.len())?;
            Some((self.entry_by_name.get(longest)?, longest.len()))
        };
        let exact = spellings().find_map(|it| Some((self.entry_by_name.get(it)?, usize::MAX)));
        exact.or_else(by_pattern).map(|(&index, closeness)| (&self.entries[index], closeness))
    }

    /// The first name in both descriptions that one owns while the other says it touches its state.
    pub(super) fn first_conflict(&self, other: &Self) -> Option<&FunctionName> {
        self.names.iter().find(|name| {
            let ours = &self.entries[self.entry_by_name[&name.text]];
            other.entry_by_name.get(&name.text).is_some_and(|&index| {
                let theirs = &other.entries[index];
                self.shares_a_state(ours, other, theirs)
                    || (ours.owns() && theirs.touches())
                    || (theirs.owns() && ours.touches())
            })
        })
    }

    /// Whether two entries for one function both speak of a state that one model has from the other.
    fn shares_a_state(&self, ours: &Entry, other: &Self, theirs: &Entry) -> bool {
        let stated = |description: &Self, entry: &Entry| -> Vec<(Option<String>, String)> {
            let states = description
                .states
                .iter()
                .zip(&entry.effects)
                .filter(|(_, effect)| effect.is_stated());
            states
                .map(|(state, _)| {
                    (
                        state.owner.clone().or(description.name.clone()),
                        state.properties.name.clone(),
                    )
                })
                .collect()
        };
        let borrows: bool = self.states.iter().chain(&other.states).any(|it| it.owner.is_some());
        borrows
            && stated(self, ours)
                .iter()
                .any(|it| it.0.is_some() && stated(other, theirs).contains(it))
    }
}

/// Whether `text` matches `pattern`, in which `*` stands for any run of characters.
fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    let after_middle = inner.and_then(|inner| {
        middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
    });
    after_middle.is_some()
}
