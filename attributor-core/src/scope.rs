//! Chooses the functions of a partial round.

use std::collections::{BTreeSet, VecDeque};

use attributor_ir::{Func, Mentions, Module};
use hashbrown::HashSet;

/// How many instructions may be solved for the sake of one revisited function, besides its own.
const ALLOWANCE: usize = 300;

/// The revisited functions, and as many of those nearest to each in the call graph as its allowance
/// pays for. Code that is not connected to them has no say in it.
pub(crate) struct Scope(HashSet<Func>);

impl Scope {
    /// The scope around `revisits`, without any of `barred`.
    pub(crate) fn new(
        module: &Module,
        mentions: &Mentions,
        revisits: &BTreeSet<Func>,
        barred: &BTreeSet<Func>,
    ) -> Self {
        let search = Search { module, mentions, barred };
        Self(revisits.difference(barred).flat_map(|&start| search.around(start)).collect())
    }

    pub(crate) fn contains(&self, func: Func) -> bool {
        self.0.contains(&func)
    }

    /// The functions outside the scope that call `func` or take its address.
    pub(crate) fn users_outside(
        &self,
        module: &Module,
        mentions: &Mentions,
        func: Func,
    ) -> impl Iterator<Item = Func> {
        let users = mentions.naming(module.function(func).global).iter().copied();
        users.filter(|&user| !self.contains(user))
    }
}

struct Search<'a> {
    module: &'a Module,
    mentions: &'a Mentions,
    barred: &'a BTreeSet<Func>,
}

impl Search<'_> {
    /// `start`, and the functions that its allowance pays for, breadth first.
    fn around(&self, start: Func) -> HashSet<Func> {
        let mut chosen: HashSet<Func> = HashSet::from([start]);
        let mut pending: VecDeque<Func> = VecDeque::from([start]);
        let mut left: usize = ALLOWANCE;
        while let Some(func) = pending.pop_front() {
            for next in neighbours(self.module, self.mentions, func) {
                if left == 0 {
                    return chosen;
                }
                let size: usize = self.module.length_of(next);
                if size <= left && !self.barred.contains(&next) && chosen.insert(next) {
                    left -= size;
                    pending.push_back(next);
                } else {
                    // A mere look is charged too, or a helper with many callers would cost each of
                    // them a walk over all the others.
                    left -= 1;
                }
            }
        }
        chosen
    }
}

/// The definitions that `func` names, then those that name it.
fn neighbours(module: &Module, mentions: &Mentions, func: Func) -> impl Iterator<Item = Func> {
    let named = mentions.named_by(func).iter().filter_map(|&global| module.as_function(global));
    let defined = named.filter(|&callee| module.function(callee).body().is_some());
    defined.chain(mentions.naming(module.function(func).global).iter().copied())
}
