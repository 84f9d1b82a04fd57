//! Where LLVM's inliner may take a function's code.
//!
//! Some claims about memory hold for one call of a function. LLVM's GVN follows a pointer round a loop
//! with its scopes, past the declaration that ends them. So such a claim is safe only on code that
//! cannot be inlined, together with that function, into a loop. A broker's callback never is.

use std::collections::BTreeSet;

use attributor_core::Program;
use attributor_ir::{AttrFlags, CallSite, Func};

/// How many callers are followed.
const MOST_STEPS: usize = 256;
/// The most calls of one function, by brokers too, among which its callers are sought.
const MOST_CALLS: usize = 1024;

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
            // Tail recursion becomes a loop too, also once LLVM has resolved an unknown call.
            let may_join_loop: bool = graph.is_recursive(func)
                || !module.attrs(module.function(func).attrs).has(AttrFlags::NO_INLINE);
            let all: &[CallSite] = graph.callers(func);
            let is_open: bool =
                graph.has_unknown_callers(func) || may_join_loop && all.len() > MOST_CALLS;
            let mut calls = all.iter().take(MOST_CALLS).filter(|it| !it.is_callback()).peekable();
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
