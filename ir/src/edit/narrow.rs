//! Shows a part of a module as if it were all that could be read.

use crate::{Body, Definition, Func, Global, Mentions, Module};

impl Module {
    /// Gives `work` the module with only the bodies that `is_shown` selects.
    ///
    /// The other definitions are [opaque](crate::Function::is_opaque) meanwhile, and all that they
    /// name is [visible outside](Module::is_visible_outside). So whatever `work` deduces holds for the
    /// whole module, and all ids stay valid. `mentions` must be up to date.
    pub fn narrowed<R>(
        &mut self,
        mentions: &Mentions,
        is_shown: impl Fn(Func) -> bool,
        work: impl FnOnce(&Module) -> R,
    ) -> R {
        let is_exposed = |&global: &Global| {
            !self.global(global).named_by_opaque_text
                && !mentions.naming(global).iter().all(|&func| is_shown(func))
        };
        let exposed: Vec<Global> = self.globals().filter(is_exposed).collect();
        let mut hidden: Vec<(Func, Body)> = Vec::with_capacity(self.function_count());
        for (func, function) in (0..).map(Func).zip(&mut self.functions) {
            if let Definition::Body(body) = &mut function.definition
                && !is_shown(func)
            {
                hidden.push((func, std::mem::take(body)));
                function.definition = Definition::Opaque;
            }
        }
        self.set_named_by_opaque_text(&exposed, true);

        let result = work(self);

        self.set_named_by_opaque_text(&exposed, false);
        for (func, body) in hidden {
            self.functions[func.index()].definition = Definition::Body(body);
        }
        result
    }

    fn set_named_by_opaque_text(&mut self, globals: &[Global], is_named: bool) {
        for global in globals {
            self.globals[global.index()].named_by_opaque_text = is_named;
        }
    }
}
