//! The one place where passes leave their edits and remarks.

use std::any::Any;
use std::collections::BTreeSet;

use attributor_ir::{AttrOwner, AttrPosition, Func, IrAttribute, Module, Patch};

use crate::{Journal, Location, Position, Remark, RemarkKind, Topic};

/// A change that needs the whole module.
type ModuleEdit = Box<dyn FnOnce(&mut Module, &mut Journal)>;

/// Which round the passes are in; see [`Facts::round`](crate::Facts::round).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Round {
    /// None: the stage is `Prepare` or `Finish`.
    #[default]
    Outside,
    /// The first round over the whole module.
    First,
    /// A later one.
    Repeated,
    /// The last one that is allowed. A pass must make no edit that calls for a repeat.
    Last,
    /// A round over the functions that are [revisited](Rewrite::revisit) and their neighbours. All
    /// other definitions are opaque in it, and it is never repeated.
    Partial,
}

/// What passes have asked for. The [`Schedule`](crate::Schedule) writes the attributes first, then
/// applies the patches of bodies, and then makes the edits of the module in the order asked.
pub struct Edits<'a> {
    module: &'a Module,
    journal: &'a mut Journal,
    pub(crate) wanted: Wanted,
}

/// The part of [`Edits`] that outlives the borrow of the module.
#[derive(Default)]
pub(crate) struct Wanted {
    /// Empty, or one for each body in the order of the functions.
    patches: Vec<Patch>,
    attributes: Vec<(AttrOwner, AttrPosition, IrAttribute)>,
    module_edits: Vec<ModuleEdit>,
    pub(crate) revisits: BTreeSet<Func>,
    pub(crate) barred: BTreeSet<Func>,
    pub(crate) repeats_round: bool,
    pub(crate) warnings: Vec<String>,
    pub(crate) bequest: Option<Box<dyn Any>>,
}

impl<'a> Edits<'a> {
    /// No edits of `module` yet. Only a [`Schedule`](crate::Schedule) applies any, so a pass may make
    /// its own to see what other passes would do.
    pub fn new(module: &'a Module, journal: &'a mut Journal) -> Self {
        Self { module, journal, wanted: Wanted::default() }
    }

    /// Asks to make one rewrite at `at`, and records it with the remark `why`.
    ///
    /// It is refused if `--bisect` has run out, or if `at` is in a function that may not be edited.
    /// The program must be right after any prefix of the rewrites.
    pub fn rewrite(
        &mut self,
        topic: Topic,
        at: Position,
        why: impl FnOnce() -> String,
    ) -> Option<Rewrite<'_, 'a>> {
        let module = self.module;
        if at.function().is_some_and(|func| !module.is_editable(func)) {
            return None;
        }
        let is_permitted = self.journal.permit(topic, || (Location::of(module, at), why()));
        is_permitted.then_some(Rewrite { edits: self })
    }

    /// Records a remark that goes with no edit, such as why a rewrite was not made.
    pub fn remark(
        &mut self,
        kind: RemarkKind,
        topic: Topic,
        at: Position,
        message: impl FnOnce() -> String,
    ) {
        let module = self.module;
        self.journal.remark(|| Remark::new(kind, topic, Location::of(module, at), message()));
    }

    /// Tells the user something, whether or not remarks are wanted.
    pub fn warn(&mut self, warning: String) {
        self.wanted.warnings.push(warning);
    }

    /// Says that the edits so far add code or outdate facts anywhere in the module, so that all must
    /// be solved again before any function is annotated.
    pub fn repeat_round(&mut self) {
        self.wanted.repeats_round = true;
    }

    /// Like [`Rewrite::revisit`], for a rewrite that went through the journal.
    pub fn revisit(&mut self, func: Func) {
        self.wanted.revisits.insert(func);
    }

    /// Keeps `func` out of all partial rounds, because what may be done to it depends on code far away.
    pub fn never_revisit(&mut self, func: Func) {
        self.wanted.barred.insert(func);
    }

    /// The functions that are to be revisited, in order.
    pub fn revisits(&self) -> impl Iterator<Item = Func> {
        self.wanted.revisits.iter().copied()
    }

    /// Leaves `value` for the [facts](crate::Facts::inherit) that directly follow these edits, so that an
    /// analysis need only redo what they change. It does nothing in a round.
    pub fn bequeath(&mut self, value: impl Any) {
        self.wanted.bequest = Some(Box::new(value));
    }

    /// The record of rewrites, remarks and counters.
    pub fn journal(&mut self) -> &mut Journal {
        self.journal
    }

    /// The patch of every body in the order of the functions, and the journal, which must
    /// [permit](Journal::permit) each rewrite.
    pub fn patches(&mut self) -> (&mut [Patch], &mut Journal) {
        if self.wanted.patches.is_empty() {
            self.wanted.patches = self.module.bodies().map(|(func, _)| Patch::new(func)).collect();
        }
        (&mut self.wanted.patches, self.journal)
    }

    /// Calls `work` with the patch of each body, on all threads. It returns the functions to revisit.
    pub fn for_each_body(&mut self, work: impl Fn(&mut Patch, &mut Journal) -> Vec<Func> + Sync) {
        let revisits = std::sync::Mutex::new(std::mem::take(&mut self.wanted.revisits));
        let (patches, journal) = self.patches();
        journal.for_each(patches, |patch, journal| {
            let found = work(patch, journal);
            if !found.is_empty() {
                revisits.lock().expect("nothing panics under the lock").extend(found);
            }
        });
        self.wanted.revisits = revisits.into_inner().expect("nothing panics under the lock");
    }

    /// Has `edit` change the module once the patches have been applied, which makes the ids of their
    /// blocks and instructions stale. It must ask the journal that it gets to permit each rewrite.
    pub fn edit_module(&mut self, edit: impl FnOnce(&mut Module, &mut Journal) + 'static) {
        self.wanted.module_edits.push(Box::new(edit));
    }
}

/// One permitted rewrite; see [`Edits::rewrite`].
pub struct Rewrite<'r, 'a> {
    edits: &'r mut Edits<'a>,
}

impl Rewrite<'_, '_> {
    /// The patch of the body of `func`.
    ///
    /// # Panics
    ///
    /// If `func` has no body.
    pub fn body(&mut self, func: Func) -> &mut Patch {
        let (patches, _) = self.edits.patches();
        let index = patches.binary_search_by_key(&func, Patch::func);
        &mut patches[index.expect("only a function with a body has a patch")]
    }

    /// Writes `attribute` at `position`, unless what is there says as much, or it does not fit the
    /// position or the module's dialect.
    ///
    /// # Panics
    ///
    /// If `position` is not on a function or on a call.
    pub fn annotate(&mut self, position: Position, attribute: IrAttribute) {
        let (owner, place) = match position {
            Position::Function(func) => (func.into(), AttrPosition::Function),
            Position::Returned(func) => (func.into(), AttrPosition::Result),
            Position::Argument(func, index) => (func.into(), AttrPosition::Parameter(index)),
            Position::CallSite(func, inst) => (AttrOwner::Call(func, inst), AttrPosition::Function),
            Position::CallSiteResult(func, inst) => {
                (AttrOwner::Call(func, inst), AttrPosition::Result)
            }
            Position::CallSiteArgument(func, inst, index) => {
                (AttrOwner::Call(func, inst), AttrPosition::Parameter(index))
            }
            _ => panic!("{position:?} cannot have attributes"),
        };
        self.edits.wanted.attributes.push((owner, place, attribute));
    }

    /// Changes the module as a whole, once the patches have been applied.
    pub fn module(&mut self, edit: impl FnOnce(&mut Module) + 'static) {
        self.edits.edit_module(|module, _| edit(module));
    }

    /// Says that after this rewrite more may be known about `func`. It is solved again together with
    /// its neighbours in the call graph, and no other code.
    pub fn revisit(&mut self, func: Func) {
        self.edits.revisit(func);
    }
}

impl Wanted {
    /// Whether there is no edit to make and no warning to give.
    pub(crate) fn is_empty(&self) -> bool {
        self.patches.iter().all(Patch::is_empty)
            && self.attributes.is_empty()
            && self.module_edits.is_empty()
            && self.warnings.is_empty()
    }

    /// Makes the edits, and returns the functions whose bodies the patches changed.
    pub(crate) fn apply(&mut self, module: &mut Module, journal: &mut Journal) -> Vec<Func> {
        for (owner, position, attribute) in self.attributes.drain(..) {
            module.annotate(owner, position, &attribute);
        }
        let patches = std::mem::take(&mut self.patches);
        let functions: Vec<Func> = patches.iter().map(Patch::func).collect();
        let mut changed: Vec<Func> = Vec::new();
        for (func, applied) in functions.into_iter().zip(module.apply_all(patches)) {
            journal.count_removed(applied);
            if applied.changed {
                changed.push(func);
            }
        }
        for edit in self.module_edits.drain(..) {
            edit(module, journal);
        }
        changed
    }
}
