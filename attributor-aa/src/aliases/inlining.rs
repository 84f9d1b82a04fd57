//! Where LLVM's inliner may take a function's code.
//!
//! Some claims about memory hold for one call of a function. LLVM's GVN follows a pointer round a loop
//! with its scopes, past the declaration that ends them. So such a claim is safe only on code that
//! cannot be inlined, together with that function, into a loop. A broker's callback never is.

use std::collections::BTreeSet;

use attributor_core::Program;
use attributor_ir::{AttrFlags, Func};

/// How many callers are followed.
const MOST_STEPS: usize = 256;

/// The functions that may take some code along when they are inlined.
pub struct Carriers {
    known: BTreeSet<Func>,
    is_complete: bool,
}

impl Carriers {
    /// Those of the code in `func`.
    pub fn of(program: &Program<'_>, func: Func) -> Self {
        let (module, graph) = (program.module(), program.call_graph());
        let mut carriers = Self { known: BTreeSet::new(), is_complete: true };
        let mut pending: Vec<Func> = vec![func];
        for _ in 0..MOST_STEPS {
            let Some(func) = pending.pop() else { return carriers };
            let mut calls = graph.direct_callers(func).peekable();
            let is_open: bool = graph.has_unknown_callers(func);
            // Tail recursion becomes a loop too, also once LLVM has resolved an unknown call.
            let may_join_loop: bool = graph.is_recursive(func)
                || !module.attrs(module.function(func).attrs).has(AttrFlags::NO_INLINE);
            if (is_open || calls.peek().is_some() && may_join_loop) && carriers.known.insert(func) {
                carriers.is_complete &= !is_open;
                pending.extend(calls.take(MOST_STEPS).map(|call| call.caller));
            }
        }
        Self { is_complete: false, ..carriers }
    }

    /// Whether the code stays where it is.
    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Whether `func` may be one.
    pub(super) fn may_include(&self, func: Func) -> bool {
        !self.is_complete || self.known.contains(&func)
    }
}
