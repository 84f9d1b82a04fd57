//! The list of plugins, and the call simplifier that speaks for them.

use std::sync::Arc;

use attributor_core::internals::Transfers;
use attributor_core::{Broker, CallSimplifier, Facts, HiddenState, Settings, Simplifiers};
use attributor_ir::Func;

use super::{Descriptions, Tracker};

/// Makes the plugins for a module.
type Source = Arc<dyn Fn(&Facts<'_>) -> Vec<Arc<dyn HiddenState>> + Send + Sync>;

/// The plugins that describe hidden state.
#[derive(Clone, Default)]
pub struct Registry {
    sources: Vec<Source>,
}

impl Registry {
    /// Adds one piece of hidden state.
    pub fn add_state(&mut self, state: Box<dyn HiddenState>) {
        let state: Arc<dyn HiddenState> = state.into();
        self.sources.push(Arc::new(move |_| vec![state.clone()]));
    }

    /// Adds pieces of state that depend on the module or on the settings. `make` may not ask for any
    /// analysis.
    pub fn add_states(&mut self, make: fn(&Facts<'_>) -> Vec<Box<dyn HiddenState>>) {
        self.sources.push(Arc::new(move |facts| make(facts).into_iter().map(Arc::from).collect()));
    }

    /// Adds the plugins of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
    }

    /// Makes value analysis follow this state under `settings`.
    pub fn install(self, settings: &mut Settings) {
        let mut simplifiers: Simplifiers = settings.get();
        simplifiers.add(Engine);
        settings.set(simplifiers);
        settings.set(self);
    }

    pub(super) fn states(&self, facts: &Facts<'_>) -> Vec<Arc<dyn HiddenState>> {
        self.sources.iter().flat_map(|source| source(facts)).collect()
    }
}

/// Turns what the plugins say into transfers.
struct Engine;

impl CallSimplifier for Engine {
    fn broker(&self, facts: &Facts<'_>, func: Func) -> Option<Broker> {
        Descriptions::of_module(facts).broker(func)
    }

    fn transfers<'f>(&self, facts: &'f Facts<'_>) -> Option<&'f dyn Transfers> {
        Some(facts.get::<Tracker>())
    }

    fn simplifies_calls(&self) -> bool {
        false
    }
}
