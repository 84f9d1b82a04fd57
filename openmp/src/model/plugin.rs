//! Answers the engine's questions from a model.

use std::sync::Arc;

use attributor_core::{Bracket, Callee, HiddenState, Properties, Read, Spawn, Term, Touch, Write};
use attributor_ir::Module;

use super::Model;
use super::description::{Description, Effect, Entry};
use super::document::listing;

/// The state with this index in a model.
pub(super) struct ModelledState {
    pub(super) model: Arc<Model>,
    pub(super) index: usize,
}

/// How a declaration relates to a model.
enum Binding<'m> {
    Unlisted,
    Bound(&'m Entry),
    OtherSignature(&'m Entry),
    OtherTarget(&'m Entry),
}

impl ModelledState {
    fn target(&self, module: &Module) -> Option<&Description> {
        self.model.targets.iter().find(|target| target.applies_to(module.triple()))
    }

    fn bind(&self, callee: &Callee<'_>) -> Binding<'_> {
        let name = callee.name();
        let Some(target) = self.target(callee.module()) else {
            let entry = self.model.any_target().entry_for(name);
            return entry.map_or(Binding::Unlisted, Binding::OtherTarget);
        };
        let Some(entry) = target.entry_for(name) else { return Binding::Unlisted };
        let matches = entry.signatures.iter().any(|signature| callee.is(name, &signature.text));
        if matches || entry.signatures.is_empty() {
            Binding::Bound(entry)
        } else {
            Binding::OtherSignature(entry)
        }
    }

    fn is_restored_by_calls(&self) -> bool {
        self.model.any_target().states[self.index].properties.restored_by_calls
    }

    fn effect(&self, callee: &Callee<'_>) -> Option<&Effect> {
        let Binding::Bound(entry) = self.bind(callee) else { return None };
        Some(&entry.effects[self.index])
    }
}

impl HiddenState for ModelledState {
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        match self.bind(callee) {
            Binding::Unlisted => Touch::Unknown,
            Binding::OtherSignature(_) | Binding::OtherTarget(_) => Touch::ReadsAndWrites,
            Binding::Bound(entry) => match &entry.effects[self.index] {
                Effect { touch: Some(touch), .. } => *touch,
                effect if effect.gets_or_sets() => Touch::Unknown,
                Effect { bracket: Some(Bracket::Close(_)), .. } => Touch::Unknown,
                _ if entry.self_contained => Touch::No,
                // To name a write here would keep the call from being deleted.
                _ if entry.may_be_removed() && !self.is_restored_by_calls() => Touch::Unknown,
                _ if entry.is_always_removable() => Touch::Unknown,
                // The exemptions are for strangers, and this function is the runtime's own.
                _ => Touch::ReadsAndWrites,
            },
        }
    }

    fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
        let effect = self.effect(callee)?;
        let Some(protector) = &effect.clobbered_until else { return effect.write.clone() };
        let value = Term::State(protector.clone()).select(Term::Current, Term::Unknown);
        Some(Write::new(value).removable_if(0))
    }

    fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
        self.effect(callee)?.read.clone()
    }

    fn properties(&self, module: &Module) -> Properties {
        if let Some(target) = self.target(module) {
            return target.states[self.index].properties.clone();
        }
        let mut nothing_known = Properties::default();
        nothing_known.name = self.model.any_target().states[self.index].properties.name.clone();
        nothing_known
    }

    fn is_self_contained(&self, callee: &Callee<'_>) -> bool {
        matches!(self.bind(callee), Binding::Bound(entry) if entry.self_contained)
    }

    fn bracket(&self, callee: &Callee<'_>) -> Option<Bracket> {
        self.effect(callee)?.bracket
    }

    fn spawns(&self, callee: &Callee<'_>) -> Option<Spawn> {
        self.effect(callee)?.spawn.clone()
    }

    fn warning(&self, callee: &Callee<'_>) -> Option<String> {
        // The first state speaks for the model, so that the user hears it once.
        if self.index != 0 {
            return None;
        }
        let name = callee.name();
        match self.bind(callee) {
            Binding::OtherSignature(entry) => Some(format!(
                "`{name}` is declared as `{}` but its model has the signature {}; \
                 its calls are left alone",
                callee.signature(),
                listing(entry.signatures.iter().map(|signature| signature.text.as_str())),
            )),
            Binding::OtherTarget(entry) if entry.effects.iter().any(Effect::gets_or_sets) => {
                Some(format!(
                    "the model of `{name}` has no target for the triple \"{}\"; \
                     its calls are left alone",
                    callee.module().triple(),
                ))
            }
            Binding::Unlisted | Binding::Bound(_) | Binding::OtherTarget(_) => None,
        }
    }
}
