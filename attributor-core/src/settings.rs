//! What analyses and passes are told from outside.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;

/// At most one value of each type. Each crate defines the types of its own settings, so this crate
/// names none of them.
#[derive(Clone, Default)]
pub struct Settings(Vec<Arc<dyn Any + Send + Sync>>);

impl Settings {
    /// Makes `value` the setting of its type.
    pub fn set<T: Any + Send + Sync>(&mut self, value: T) {
        self.0.retain(|old| !old.is::<T>());
        self.0.push(Arc::new(value));
    }

    /// These settings, with `value` as the one of its type.
    #[must_use]
    pub fn with<T: Any + Send + Sync>(&self, value: T) -> Self {
        let mut settings = self.clone();
        settings.set(value);
        settings
    }

    /// The setting of type `T`, or else its default.
    pub fn get<T: Any + Clone + Default>(&self) -> T {
        self.0.iter().find_map(|value| value.downcast_ref::<T>()).cloned().unwrap_or_default()
    }
}

/// The setting that says which [groups](crate::Pass::groups) of passes run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Groups {
    /// Every pass runs.
    #[default]
    All,
    /// Only the passes in these groups run.
    Only(BTreeSet<String>),
}

impl Groups {
    /// Only the groups with these names.
    pub fn only<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        Self::Only(names.into_iter().map(str::to_owned).collect())
    }

    /// Whether the passes of `group` run.
    pub fn contains(&self, group: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(group),
        }
    }

    /// Whether no pass runs.
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(names) if names.is_empty())
    }
}
