//! Applies patches.

use rayon::prelude::*;

use super::compact::Compacted;
use super::draft::Draft;
use super::interned::Interned;
use crate::{AttrFlags, Definition, Edited, Func, Module, Patch};

/// How many patches are prepared before their bodies replace the old ones. It bounds the memory that
/// holding both takes.
const BATCH_SIZE: usize = 256;

/// What a patch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// Whether the function has a new body, which makes its old block and instruction ids stale.
    pub changed: bool,
    /// How many instructions went, not counting debug information.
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
    pub fn apply(&mut self, patch: Patch) -> Applied {
        let mut interned = Interned::default();
        self.intern_for(&patch, &mut interned);
        let prepared = self.prepare(&patch, &interned);
        self.commit(patch.func(), prepared)
    }

    /// Applies patches of different functions, on the threads of the current `rayon` pool.
    ///
    /// # Panics
    ///
    /// If two patches are for the same function, or as [`Module::apply`] does.
    pub fn apply_all(&mut self, patches: Vec<Patch>) -> Vec<Applied> {
        let mut is_patched = vec![false; self.function_count()];
        let mut interned = Interned::default();
        for patch in patches.iter().filter(|patch| !patch.is_empty()) {
            let is_repeat = std::mem::replace(&mut is_patched[patch.func().index()], true);
            assert!(!is_repeat, "the first patch of a function makes the ids of the second stale");
            self.intern_for(patch, &mut interned);
        }
        let mut results = Vec::with_capacity(patches.len());
        for batch in patches.chunks(BATCH_SIZE) {
            let prepared: Vec<_> =
                batch.par_iter().map(|patch| self.prepare(patch, &interned)).collect();
            for (patch, prepared) in batch.iter().zip(prepared) {
                results.push(self.commit(patch.func(), prepared));
            }
        }
        results
    }

    /// The new body, unless nothing changes.
    fn prepare(&self, patch: &Patch, interned: &Interned) -> Option<Compacted> {
        let func = patch.func();
        if patch.is_empty() || !self.is_editable(func) {
            return None;
        }
        let cleans_up = patch.removes_dead_code;
        let mut draft = Draft::new(self, interned, func, self.function(func).body()?);
        draft.add_new_code(&patch.new_insts)?;
        draft.edit_values(&patch.edits);
        draft.edit_control(patch);
        draft.lay_out();
        draft.match_phis_to_edges();
        if cleans_up {
            draft.fold_phis();
        }
        draft.substitute();

        let mut liveness = draft.mark(cleans_up);
        let merges = match cleans_up {
            true => draft.find_merges(&liveness.is_live),
            false => vec![false; draft.blocks.len()],
        };
        let changed = draft.changed
            || draft.gains_or_loses_code(&liveness.is_live)
            || (cleans_up && (merges.contains(&true) || draft.has_unreachable_code()));
        changed.then(|| {
            draft.describe_dead_variables(&mut liveness);
            draft.compact(&liveness.is_live, &merges)
        })
    }

    fn commit(&mut self, func: Func, prepared: Option<Compacted>) -> Applied {
        let Some(compacted) = prepared else { return Applied::default() };
        let applied = compacted.applied;
        let function = &mut self.functions[func.index()];
        function.definition = Definition::Body(compacted.into_body(&mut self.context));
        function.edited = Edited::Everything;
        applied
    }
}
