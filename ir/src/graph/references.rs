//! Which globals a constant or another global names.

use hashbrown::HashSet;

use crate::{Const, Global, GlobalKind, Module};

impl Module {
    /// Calls `visit` at least once for each global that `constant` or any part of it names.
    ///
    /// The function of a `blockaddress` counts. Initializers and aliasees are not followed.
    pub fn visit_globals(&self, constant: Const, visit: &mut impl FnMut(Global)) {
        let kind = &self.constant(constant).kind;
        if kind.parts().is_empty() {
            return kind.named_global().into_iter().for_each(visit);
        }
        let (mut seen, mut pending) = (HashSet::new(), Vec::new());
        let mut next = Some(constant);
        while let Some(constant) = next {
            let kind = &self.constant(constant).kind;
            if let Some(global) = kind.named_global() {
                visit(global);
            }
            for &part in kind.parts() {
                let kind = &self.constant(part).kind;
                if let Some(global) = kind.named_global() {
                    visit(global);
                } else if !kind.parts().is_empty() && seen.insert(part) {
                    pending.push(part);
                }
            }
            next = pending.pop();
        }
    }

    /// The constants in the definition of `global`, apart from those in a function's body.
    pub(crate) fn header_constants(&self, global: Global) -> impl Iterator<Item = Const> + use<> {
        let constants = match &self.global(global).kind {
            GlobalKind::Function(func) => {
                let function = self.function(*func);
                [function.personality, function.prefix, function.prologue]
            }
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
            GlobalKind::Opaque => [None; 3],
        };
        constants.into_iter().flatten()
    }
}
