//! The present name of each variable and of each tested value, during the walk down the dominator tree.
//!
//! A name holds in the subtree in which it was given. Each change is logged, and undone when the walk
//! leaves that subtree.

use cranelift_entity::PrimaryMap;

use super::node::Node;

/// A change to take back, with the old node.
enum Undo {
    Version(u32, Node),
    Narrowest(Node, Node),
}

#[derive(Clone, Copy)]
struct Names {
    /// The node that this one is a narrower name for, or else itself.
    original: Node,
    /// For an original: its name at this point.
    narrowest: Node,
}

/// A point to which [`Renaming::roll_back`] can return.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

/// The names at one point. SSA variables are numbered: the hidden variables first, and then the cells.
#[derive(Default)]
pub(super) struct Renaming {
    versions: Vec<Node>,
    /// The variables from this one on got no phis, so their versions mean nothing.
    first_lost: Option<u32>,
    names: PrimaryMap<Node, Names>,
    undo: Vec<Undo>,
}

impl Renaming {
    /// Forgets everything, and keeps the memory.
    pub(super) fn clear(&mut self) {
        self.versions.clear();
        self.first_lost = None;
        self.names.clear();
        self.undo.clear();
    }

    /// Adds the next node, as its own name.
    #[inline]
    pub(super) fn add_node(&mut self) -> Node {
        let node = self.names.next_key();
        self.names.push(Names { original: node, narrowest: node })
    }

    /// Adds the next variable, with its version on entry.
    pub(super) fn add_variable(&mut self, version: Node) {
        self.versions.push(version);
    }

    pub(super) fn give_up_from(&mut self, variable: u32) {
        self.first_lost = Some(variable);
    }

    /// The narrowest name that `node` has at this point.
    #[inline]
    pub(super) fn renamed(&self, node: Node) -> Node {
        self.names[self.original(node)].narrowest
    }

    /// The node that `node` is a name for.
    #[inline]
    pub(super) fn original(&self, node: Node) -> Node {
        self.names[node].original
    }

    /// Notes that `narrower` is a name for `node`.
    pub(super) fn alias(&mut self, narrower: Node, node: Node) {
        self.names[narrower].original = self.original(node);
    }

    /// Makes `narrower` the name of `node` from here down.
    pub(super) fn rename(&mut self, node: Node, narrower: Node) {
        let original = self.original(node);
        self.alias(narrower, original);
        let old = std::mem::replace(&mut self.names[original].narrowest, narrower);
        self.undo.push(Undo::Narrowest(original, old));
    }

    /// The version of a variable at this point, unless it was given up.
    #[inline]
    pub(super) fn version(&self, variable: u32) -> Option<Node> {
        if self.first_lost.is_some_and(|first| variable >= first) {
            return None;
        }
        Some(self.renamed(self.last_definition(variable)))
    }

    /// The node that a variable was last defined as.
    #[inline]
    pub(super) fn last_definition(&self, variable: u32) -> Node {
        self.versions[variable as usize]
    }

    /// The versions of the first `count` variables, which must never be given up.
    pub(super) fn first_versions(&self, count: usize) -> impl Iterator<Item = Node> {
        self.versions[..count].iter().map(|&version| self.renamed(version))
    }

    /// Makes `version` that of `variable` from here down.
    pub(super) fn define(&mut self, variable: u32, version: Node) {
        let old = std::mem::replace(&mut self.versions[variable as usize], version);
        self.undo.push(Undo::Version(variable, old));
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.undo.len())
    }

    /// Takes back every name that was given since `mark`.
    pub(super) fn roll_back(&mut self, mark: Mark) {
        for undo in self.undo.drain(mark.0..).rev() {
            match undo {
                Undo::Version(variable, old) => self.versions[variable as usize] = old,
                Undo::Narrowest(original, old) => self.names[original].narrowest = old,
            }
        }
    }
}
