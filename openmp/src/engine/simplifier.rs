//! The call simplifier that speaks for the plugins.

use attributor_core::internals::Transfers;
use attributor_core::{Broker, CallSimplifier, Facts, Settings, Simplifiers};
use attributor_ir::Func;

use super::descriptions::Descriptions;
use super::registry::Registry;
use super::tracking::Tracker;

impl Registry {
    /// Makes value analysis follow this state under `settings`.
    pub fn install(self, settings: &mut Settings) {
        let mut simplifiers: Simplifiers = settings.get();
        simplifiers.add(Engine);
        settings.set(simplifiers);
        settings.set(self);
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
