//! Which bodies name which globals.

use rayon::prelude::*;

use super::Lists;
use crate::{Func, Global, Module};

/// The globals that each body names, in a call or otherwise. Debug information does not count.
///
/// It is much cheaper than a [`CallGraph`](super::CallGraph). An edit of any body makes it stale.
#[derive(Clone, Debug)]
pub struct Mentions {
    /// By function index.
    named: Vec<Vec<Global>>,
    /// By global index.
    naming: Lists<Func>,
}

impl Mentions {
    /// Scans every body of `module`.
    pub fn new(module: &Module) -> Self {
        let named_by = |index: usize| {
            let mut named: Vec<Global> = Vec::new();
            module.visit_named(Func(index as u32), &mut |global| named.push(global));
            named.sort_unstable();
            named.dedup();
            named
        };
        let named: Vec<Vec<Global>> =
            (0..module.function_count()).into_par_iter().map(named_by).collect();
        let mut pairs: Vec<(u32, Func)> = Vec::new();
        for (func, _) in module.bodies() {
            pairs.extend(named[func.index()].iter().map(|global| (global.0, func)));
        }
        Self { naming: Lists::new(module.global_count(), &pairs), named }
    }

    /// The globals that the body of `func` names, in order.
    pub fn named_by(&self, func: Func) -> &[Global] {
        &self.named[func.index()]
    }

    /// The functions whose bodies name `global`, in order.
    pub fn naming(&self, global: Global) -> &[Func] {
        self.naming.get(global.index())
    }
}
