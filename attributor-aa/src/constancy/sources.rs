//! What can flow into a test, and sets of that.

use attributor_ir::{Func, Inst, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashSet;
use rustc_hash::FxBuildHasher;

use super::memory::Place;
use crate::graph::Node;

/// Something in a function that flows into a test.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// An argument, a result, or the choice that a terminator makes.
    Value(Value),
    /// A node, which also stands for memory and hidden state.
    Node(Node),
    /// What is in a place, whoever has written it.
    Read(Place),
    /// What the function and its callees write to a place, in no particular order.
    Written(Place),
    /// What the function returns.
    Result,
}

/// Sources in any function. One test can pin most of an interpreter, so the usual ones are bits.
#[derive(Default)]
pub(super) struct Sources(SecondaryMap<Func, Option<Box<InFunction>>>);

#[derive(Clone, Default)]
struct InFunction {
    insts: EntitySet<Inst>,
    nodes: EntitySet<Node>,
    others: HashSet<Source, FxBuildHasher>,
}

impl Sources {
    /// Says whether `source` is new.
    #[inline]
    pub(super) fn insert(&mut self, func: Func, source: Source) -> bool {
        let known: &mut InFunction = self.0[func].get_or_insert_default();
        match source {
            Source::Value(Value::Inst(inst)) => known.insts.insert(inst),
            Source::Node(node) => known.nodes.insert(node),
            _ => known.others.insert(source),
        }
    }

    #[inline]
    pub(super) fn contains(&self, func: Func, source: Source) -> bool {
        self.0[func].as_ref().is_some_and(|known| match source {
            Source::Value(Value::Inst(inst)) => known.insts.contains(inst),
            Source::Node(node) => known.nodes.contains(node),
            _ => known.others.contains(&source),
        })
    }

    /// Whether there is any source in `func`.
    #[inline]
    pub(super) fn has_any(&self, func: Func) -> bool {
        self.0[func].is_some()
    }

    /// The functions that have any.
    pub(super) fn functions(&self) -> impl Iterator<Item = Func> {
        self.0.keys().filter(|&func| self.has_any(func))
    }

    /// The instructions among them.
    pub(super) fn insts(&self) -> impl Iterator<Item = (Func, Inst)> {
        let functions = self.0.iter().filter_map(|(func, known)| Some((func, known.as_ref()?)));
        functions.flat_map(|(func, known)| known.insts.iter().map(move |inst| (func, inst)))
    }
}
