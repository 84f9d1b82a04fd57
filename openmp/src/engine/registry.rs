//! The list of plugins.

use std::sync::Arc;

use attributor_core::{Facts, HiddenState};

/// The group of the passes about a runtime's getters and setters.
pub const HIDDEN_STATE: &str = "hidden-state";

/// Makes the plugins for a module.
type Source = Arc<dyn Fn(&Facts<'_>) -> Vec<Arc<dyn HiddenState>> + Send + Sync>;

/// The plugins that describe hidden state.
#[derive(Clone, Default)]
pub struct Registry {
    sources: Vec<Source>,
    /// The groups besides [`HIDDEN_STATE`] whose passes need the state to be followed.
    client_groups: Vec<&'static str>,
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

    /// Has the state followed whenever the passes of `group` run. It always is for the group
    /// [`HIDDEN_STATE`].
    pub fn follow_for(&mut self, group: &'static str) {
        self.client_groups.push(group);
    }

    /// Whether it has no plugin.
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// Adds the plugins and the groups of `other`.
    pub fn extend(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.client_groups.extend(&other.client_groups);
    }

    /// Whether some pass that runs needs the state to be followed.
    pub(super) fn is_needed(&self, facts: &Facts<'_>) -> bool {
        facts.runs(HIDDEN_STATE) || self.client_groups.iter().any(|group| facts.runs(group))
    }

    pub(super) fn states(&self, facts: &Facts<'_>) -> Vec<Arc<dyn HiddenState>> {
        self.sources.iter().flat_map(|source| source(facts)).collect()
    }
}
