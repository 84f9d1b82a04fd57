//! Chooses the functions of a partial round.

use std::collections::{BTreeSet, VecDeque};

use attributor_ir::{Func, Mentions, Module};

/// How many instructions may be solved for the sake of one revisited function, besides its own.
const ALLOWANCE: usize = 1_000;

/// The revisited functions, and as many of those nearest to each in the call graph as its allowance
/// pays for. Code that is not connected to them has no say in it.
pub(crate) struct Scope {
    /// By function index.
    is_member: Vec<bool>,
}

impl Scope {
    /// The scope around `revisits`, without any of `barred`.
    pub(crate) fn new(
        module: &Module,
        mentions: &Mentions,
        revisits: &BTreeSet<Func>,
        barred: &BTreeSet<Func>,
    ) -> Self {
        let mut scope = Self { is_member: vec![false; module.function_count()] };
        for &start in revisits.difference(barred) {
            let (mut seen, mut left) = (BTreeSet::from([start]), ALLOWANCE);
            let mut pending: VecDeque<Func> = VecDeque::from([start]);
            while let Some(func) = pending.pop_front() {
                scope.is_member[func.index()] = true;
                for next in neighbours(module, mentions, func) {
                    if !barred.contains(&next)
                        && seen.insert(next)
                        && let Some(rest) = left.checked_sub(size_up_to(module, next, left + 1))
                    {
                        left = rest;
                        pending.push_back(next);
                    }
                }
            }
        }
        scope
    }

    pub(crate) fn contains(&self, func: Func) -> bool {
        self.is_member[func.index()]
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

/// The definitions that `func` names, then those that name it.
fn neighbours(module: &Module, mentions: &Mentions, func: Func) -> impl Iterator<Item = Func> {
    let named = mentions.named_by(func).iter().filter_map(|&global| module.as_function(global));
    let defined = named.filter(|&callee| module.function(callee).body().is_some());
    defined.chain(mentions.naming(module.function(func).global).iter().copied())
}

/// The instructions of `func`, counted no further than `limit`. Debug information does not count, so
/// that `-g` changes no code.
fn size_up_to(module: &Module, func: Func, limit: usize) -> usize {
    module.function(func).body().map_or(0, |body| {
        body.insts().filter(|&inst| !body.inst(inst).is_debug()).take(limit).count()
    })
}
