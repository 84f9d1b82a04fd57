//! What a model file says for one target, with its constants filled in.

use attributor_core::{Bracket, Properties, Read, Spawn, Term, Touch, Write};
use hashbrown::HashMap;

use super::signature::{Signature, ValueType};

#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    /// Patterns for the target triples that this applies to.
    pub(super) triples: Vec<String>,
    pub(super) states: Vec<State>,
    pub(super) entries: Vec<Entry>,
    /// Every function name and pattern, in the order of the file.
    pub(super) names: Vec<FunctionName>,
    /// The index in `entries` for each of `names`.
    pub(super) entry_by_name: HashMap<String, usize>,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) properties: Properties,
    /// Declared, or inferred once all functions have been read.
    pub(super) ty: Option<ValueType>,
    /// Whether its getters and setters take a key. The first of them decides.
    pub(super) keyed: Option<bool>,
    /// Where its `range` is in the file.
    pub(super) range_offset: usize,
}

#[derive(Clone, Debug)]
pub(super) struct FunctionName {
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

    /// The entry with exactly this name, or else the one with the longest pattern that matches.
    pub(super) fn entry_for(&self, name: &str) -> Option<&Entry> {
        let by_pattern = || {
            let patterns = self.names.iter().map(|listed| listed.text.as_str());
            let matching = patterns
                .filter(|text| text.strip_suffix('*').is_some_and(|stem| name.starts_with(stem)));
            self.entry_by_name.get(matching.max_by_key(|text| text.len())?)
        };
        self.entry_by_name.get(name).or_else(by_pattern).map(|&index| &self.entries[index])
    }

    /// The first name in both descriptions that one owns while the other says it touches its state.
    pub(super) fn first_conflict(&self, other: &Self) -> Option<&FunctionName> {
        self.names.iter().find(|name| {
            let ours = &self.entries[self.entry_by_name[&name.text]];
            other.entry_by_name.get(&name.text).is_some_and(|&index| {
                let theirs = &other.entries[index];
                (ours.owns() && theirs.touches()) || (theirs.owns() && ours.touches())
            })
        })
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
