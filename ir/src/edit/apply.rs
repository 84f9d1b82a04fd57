//! Applies patches.

use rayon::prelude::*;

use super::compact::Compacted;
use super::draft::Draft;
use super::interned::Interned;
use crate::{AttrFlags, Body, Definition, Edited, Func, Module, Patch};

/// The bodies that one thread works in, for one function after another.
#[derive(Default)]
struct Workbench {
    draft: Body,
    result: Body,
}

/// What a patch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// Whether the function has a new body, which makes its old block and instruction ids stale.
    pub changed: bool,
    /// How many instructions were deleted, not counting debug information.
    pub instructions_removed: u32,
    /// How many blocks were dropped or merged into others.
    pub blocks_removed: u32,
}

impl Module {
    /// Whether the editor may touch `func`: it is not `optnone`, `naked` or opaque.
    pub fn is_editable(&self, func: Func) -> bool {
        let function = self.function(func);
        !function.is_opaque()
            && !self.attrs(function.attrs).has(AttrFlags::OPT_NONE | AttrFlags::NAKED)
    }

    /// Makes the edits of `patch`, and then drops the unreachable blocks.
    ///
    /// A function that is not [editable](Module::is_editable), or that the edits would leave the
    /// same, keeps its text byte for byte.
    ///
    /// # Panics
    ///
    /// If the patch has ids from another body.
    pub fn apply(&mut self, mut patch: Patch) -> Applied {
        let mut interned = Interned::default();
        self.prepare(&mut patch, &mut interned);
        let mut body = self.lend_body(&patch);
        let compacted = body
            .as_mut()
            .and_then(|body| self.rewrite(body, &patch, &interned, &mut Workbench::default()));
        self.commit(patch.func(), body, compacted)
    }

    /// Applies patches of different functions, on the threads of the current `rayon` pool.
    ///
    /// # Panics
    ///
    /// If two patches are for the same function, or as [`Module::apply`] does.
    pub fn apply_all(&mut self, mut patches: Vec<Patch>) -> Vec<Applied> {
        let mut is_patched = vec![false; self.function_count()];
        let mut interned = Interned::default();
        for patch in patches.iter_mut().filter(|patch| !patch.is_empty()) {
            let is_repeat = std::mem::replace(&mut is_patched[patch.func().index()], true);
            assert!(!is_repeat, "the first patch of a function makes the ids of the second stale");
            self.prepare(patch, &mut interned);
        }
        let mut bodies: Vec<_> = patches.iter().map(|patch| self.lend_body(patch)).collect();
        let outcomes: Vec<_> = (&mut bodies, &patches)
            .into_par_iter()
            .map_init(Workbench::default, |bench, (body, patch)| {
                self.rewrite(body.as_mut()?, patch, &interned, bench)
            })
            .collect();
        let results = patches.iter().zip(bodies).zip(outcomes);
        results.map(|((patch, body), outcome)| self.commit(patch.func(), body, outcome)).collect()
    }

    /// Does the part of the work that changes the module's tables. It empties a patch that is refused.
    fn prepare(&mut self, patch: &mut Patch, interned: &mut Interned) {
        let func = patch.func();
        if self.is_editable(func) && self.add_items(patch).is_ok() {
            self.intern_for(patch, interned);
            if self.type_new_code(patch, interned).is_some() {
                return;
            }
        }
        *patch = Patch::new(func);
    }

    /// Takes the body that `patch` may change, and leaves an empty one until the commit.
    fn lend_body(&mut self, patch: &Patch) -> Option<Body> {
        let may_change = !patch.is_empty() && self.is_editable(patch.func());
        match &mut self.functions[patch.func().index()].definition {
            Definition::Body(body) if may_change => Some(std::mem::take(body)),
            _ => None,
        }
    }

    /// Overwrites `body` with the patched one, unless nothing changes.
    fn rewrite(
        &self,
        body: &mut Body,
        patch: &Patch,
        interned: &Interned,
        bench: &mut Workbench,
    ) -> Option<Compacted> {
        let cleans_up = patch.removes_dead_code;
        let mut draft = Draft::new(self, interned, patch.func(), body, &mut bench.draft);
        draft.add_new_blocks(patch);
        draft.add_new_code(patch)?;
        draft.edit_values(&patch.edits);
        draft.edit_control(patch);
        draft.sort_insertions();
        draft.split_blocks(patch)?;
        draft.lay_out();
        draft.match_phis_to_edges();
        if cleans_up {
            draft.fold_phis();
        }
        draft.substitute();

        let mut liveness = draft.mark(cleans_up);
        let mut merges = match cleans_up {
            true => draft.find_merges(&liveness.is_live),
            false => vec![false; draft.blocks.len()],
        };
        let changed = draft.changed
            || draft.gains_or_loses_code(&liveness.is_live)
            || (cleans_up && (merges.contains(&true) || draft.has_unreachable_code()));
        if !changed {
            return None;
        }
        draft.merge_heads(patch, &mut merges);
        draft.describe_dead_variables(&mut liveness);
        let compacted = draft.compact(&liveness.is_live, &merges, &mut bench.result);
        let control_flow = std::mem::take(&mut body.control_flow);
        let keeps_edges: bool = body.has_same_edges(&bench.result);
        body.copy_from(&bench.result);
        if keeps_edges {
            body.control_flow = control_flow;
        }
        Some(compacted)
    }

    /// Gives back the body that was lent.
    fn commit(&mut self, func: Func, body: Option<Body>, outcome: Option<Compacted>) -> Applied {
        let Some(mut body) = body else { return Applied::default() };
        let function = &mut self.functions[func.index()];
        if let Some(compacted) = &outcome {
            compacted.fill_in_poison(&mut body, &mut self.context);
            function.edited = Edited::Everything;
        }
        function.definition = Definition::Body(body);
        outcome.map(|compacted| compacted.applied).unwrap_or_default()
    }
}
