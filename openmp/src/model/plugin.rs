//! Answers the engine's questions from a model.

use std::sync::Arc;

use attributor_core::{Bracket, Callee, HiddenState, Properties, Read, Spawn, Term, Touch, Write};
use attributor_ir::Module;

use super::Model;
use super::description::{Description, Effect, Entry, State};
use super::document::listing;
use super::names::is_cpp;

/// The state with this index in a model.
#[derive(Clone)]
pub(super) struct Part {
    pub(super) model: Arc<Model>,
    pub(super) index: usize,
}

/// A state as its own model describes it, and as those do that add functions to it.
pub(super) struct ModelledState {
    pub(super) own: Part,
    pub(super) additions: Vec<Part>,
}

/// How a declaration relates to a model.
enum Binding<'m> {
    Unlisted,
    Bound(&'m Entry, &'m Effect),
    OtherSignature(&'m Entry),
    OtherTarget(&'m Entry),
}

impl Part {
    fn target(&self, module: &Module) -> Option<&Description> {
        self.model.targets.iter().find(|target| target.applies_to(module.triple()))
    }

    /// Also says how closely the name matches.
    fn bind(&self, callee: &Callee<'_>) -> Option<(Binding<'_>, usize)> {
        let target: Option<&Description> = self.target(callee.module());
        let (entry, closeness) =
            target.unwrap_or(self.model.any_target()).entry_for(callee.name())?;
        let effect: &Effect = &entry.effects[self.index];
        let is_own: bool = self.model.any_target().states[self.index].owner.is_none();
        let matches: bool = entry.signatures.iter().any(|it| callee.is(callee.name(), &it.text));
        let binding = match target {
            None => Binding::OtherTarget(entry),
            Some(_) if matches || entry.signatures.is_empty() => Binding::Bound(entry, effect),
            Some(_) => Binding::OtherSignature(entry),
        };
        (is_own || effect.is_stated()).then_some((binding, closeness))
    }
}

impl ModelledState {
    fn bind(&self, callee: &Callee<'_>) -> Binding<'_> {
        // Without a target the state has no meaning that others could add to.
        let additions =
            self.additions.iter().filter(|_| self.own.target(callee.module()).is_some());
        let added = additions.filter_map(|part| part.bind(callee)).max_by_key(|it| it.1);
        match (self.own.bind(callee), added) {
            (Some((exact, usize::MAX)), None | Some((_, ..usize::MAX))) => exact,
            (own, added) => added.or(own).map_or(Binding::Unlisted, |(binding, _)| binding),
        }
    }

    fn state(&self) -> &State {
        &self.own.model.any_target().states[self.own.index]
    }

    fn effect(&self, callee: &Callee<'_>) -> Option<&Effect> {
        let Binding::Bound(_, effect) = self.bind(callee) else { return None };
        Some(effect)
    }
}

impl HiddenState for ModelledState {
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        match self.bind(callee) {
            Binding::Unlisted => Touch::Unknown,
            Binding::OtherSignature(_) | Binding::OtherTarget(_) => Touch::ReadsAndWrites,
            Binding::Bound(entry, effect) => match effect {
                Effect { touch: Some(touch), .. } => *touch,
                effect if effect.gets_or_sets() => Touch::Unknown,
                Effect { bracket: Some(Bracket::Close(_)), .. } => Touch::Unknown,
                _ if entry.self_contained => Touch::No,
                // To name a write here would keep the call from being deleted.
                _ if entry.may_be_removed() && !self.state().properties.restored_by_calls => {
                    Touch::Unknown
                }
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
        if let Some(target) = self.own.target(module) {
            return target.states[self.own.index].properties.clone();
        }
        let mut nothing_known = Properties::default();
        nothing_known.name = self.state().properties.name.clone();
        nothing_known
    }

    fn is_self_contained(&self, callee: &Callee<'_>) -> bool {
        matches!(self.bind(callee), Binding::Bound(entry, _) if entry.self_contained)
    }

    fn bracket(&self, callee: &Callee<'_>) -> Option<Bracket> {
        self.effect(callee)?.bracket
    }

    fn spawns(&self, callee: &Callee<'_>) -> Option<Spawn> {
        self.effect(callee)?.spawn.clone()
    }

    fn getter_for_checks(&self, module: &Module) -> Option<(String, String)> {
        let target: &Description =
            self.own.target(module).filter(|_| !module.dialect().typed_pointers)?;
        target.names.iter().find_map(|name| {
            let entry: &Entry = &target.entries[target.entry_by_name[&name.text]];
            let [signature] = &entry.signatures[..] else { return None };
            let only_gets: bool =
                entry.is_always_removable() && entry.effects.iter().all(|it| it.write.is_none());
            let is_symbol: bool = !is_cpp(&name.text) && !name.text.ends_with('*');
            (only_gets && is_symbol && entry.effects[self.own.index].read.is_some())
                .then(|| (name.text.clone(), signature.text.clone()))
        })
    }

    fn warning(&self, callee: &Callee<'_>) -> Option<String> {
        // The first state speaks for the model, so that the user hears it once.
        if self.own.index != 0 && self.additions.is_empty() {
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
            Binding::Unlisted | Binding::Bound(..) | Binding::OtherTarget(_) => None,
        }
    }
}
