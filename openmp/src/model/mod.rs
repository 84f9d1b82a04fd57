//! Model files: the hidden state of a runtime, described in TOML.
//!
//! A model is one more implementation of [`HiddenState`], so it can do nothing that a plugin written
//! in Rust cannot. `docs/plugins.md` describes the format.
//!
//! ```
//! use attributor_openmp::model::{Model, Models};
//!
//! let model = Model::parse(
//!     r#"
//!     version = 1
//!
//!     [state.level]
//!     scope = "thread"
//!
//!     [[function]]
//!     name = "rt_set_level"
//!     signature = "void (i32)"
//!     writes = { state = "level", value = "arg0 >= 0 ? arg0 : old" }
//!
//!     [[function]]
//!     name = "rt_get_level"
//!     signature = "i32 ()"
//!     returns = "level"
//!     "#,
//! )?;
//! let mut models = Models::default();
//! models.add(model)?;
//! assert_eq!(models.into_states().len(), 1);
//! # Ok::<(), attributor_openmp::model::ModelError>(())
//! ```

mod description;
mod document;
mod expression;
mod plugin;
mod read_file;
mod read_function;
mod signature;
mod typing;

use std::sync::Arc;

use attributor_core::HiddenState;

use description::Description;
use document::Problem;
use plugin::ModelledState;

/// What is wrong with a model file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ModelError {
    /// What is wrong.
    pub message: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
}

impl ModelError {
    fn new(text: &str, problem: Problem) -> Self {
        let before = &text[..text.floor_char_boundary(problem.offset)];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self {
            message: problem.message,
            line: before.matches('\n').count() + 1,
            column: last_line.chars().count() + 1,
        }
    }
}

/// A model file that has passed every check.
#[derive(Clone, Debug)]
pub struct Model {
    text: String,
    name: Option<String>,
    description: Option<String>,
    /// The file as read with the constants of each target. There is at least one.
    targets: Vec<Description>,
}

impl Model {
    /// Reads and checks a model file.
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        read_file::read(text).map_err(|problem| ModelError::new(text, problem))
    }

    /// The name and the text of each model that comes with this crate.
    pub fn shipped() -> impl Iterator<Item = (&'static str, &'static str)> {
        [
            ("cuda", include_str!("../../models/cuda.toml")),
            ("fenv", include_str!("../../models/fenv.toml")),
            ("mpi", include_str!("../../models/mpi.toml")),
        ]
        .into_iter()
    }

    /// The name that the file gives itself.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What the file says that it describes.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// The names of its pieces of state, in the order of the file.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        self.any_target().states.iter().map(|state| state.properties.name.as_str())
    }

    /// The names of its functions, in the order of the file. A pattern ends in `*`.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.any_target().names.iter().map(|name| name.text.as_str())
    }

    /// For what is the same on all targets: everything but the values of constants.
    fn any_target(&self) -> &Description {
        &self.targets[0]
    }
}

/// Models that do not contradict each other.
#[derive(Debug, Default)]
pub struct Models {
    models: Vec<Model>,
}

impl Models {
    /// Adds a model. Adding the same text again does nothing.
    ///
    /// It is an error, placed in `model`, if one model owns a function and another says that the
    /// function touches its state too.
    pub fn add(&mut self, model: Model) -> Result<(), ModelError> {
        if self.models.iter().any(|earlier| earlier.text == model.text) {
            return Ok(());
        }
        for earlier in &self.models {
            let Some(name) = model.any_target().first_conflict(earlier.any_target()) else {
                continue;
            };
            let other = match earlier.name() {
                Some(name) => format!("the model `{name}`"),
                None => "an earlier model".to_owned(),
            };
            let message = format!(
                "{other} also describes `{}`; a function can belong to only one model",
                name.text
            );
            return Err(ModelError::new(&model.text, Problem { offset: name.offset, message }));
        }
        self.models.push(model);
        Ok(())
    }

    /// One plugin for each piece of state of each model.
    pub fn into_states(self) -> Vec<Box<dyn HiddenState>> {
        let mut states: Vec<Box<dyn HiddenState>> = Vec::new();
        for model in self.models.into_iter().map(Arc::new) {
            for index in 0..model.any_target().states.len() {
                states.push(Box::new(ModelledState { model: Arc::clone(&model), index }));
            }
        }
        states
    }
}
