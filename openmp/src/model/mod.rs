//! Model files: the hidden state of a runtime, described in TOML.
//!
//! A model is one more implementation of [`HiddenState`], so it can do nothing that a plugin written
//! in Rust cannot. `docs/model-format.md` describes the format.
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

mod annotations;
mod description;
mod document;
mod expression;
mod names;
mod plugin;
mod read_file;
mod read_function;
mod read_keys;
mod signature;
mod typing;

use std::sync::{Arc, LazyLock};

use attributor_core::HiddenState;
use attributor_ir::{Func, Module};

pub use annotations::{annotated_states, has_annotated_states};
use description::Description;
use document::Problem;
use plugin::{ModelledState, Part};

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
    /// Reads and checks a model file. It may name the states of the shipped models.
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        Models::default().parse(text)
    }

    /// The name and the text of each model that comes with this crate.
    pub fn shipped() -> impl Iterator<Item = (&'static str, &'static str)> {
        [
            ("cuda", include_str!("../../models/cuda.toml")),
            ("fenv", include_str!("../../models/fenv.toml")),
            ("mpi", include_str!("../../models/mpi.toml")),
            ("pthread", include_str!("../../models/pthread.toml")),
            ("tbb", include_str!("../../models/tbb.toml")),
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

    /// The names of its own pieces of state, in the order of the file.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        let own = self.any_target().states.iter().filter(|state| state.owner.is_none());
        own.map(|state| state.properties.name.as_str())
    }

    /// The other models' states that it speaks of, each as the name of the model and of the state.
    pub fn borrowed_states(&self) -> impl Iterator<Item = (&str, &str)> {
        let states = self.any_target().states.iter();
        states.filter_map(|state| Some((state.owner.as_deref()?, state.properties.name.as_str())))
    }

    /// What the file is allowed to say, but may not mean.
    pub fn doubts(&self) -> impl Iterator<Item = ModelError> {
        self.any_target().doubts.iter().map(|doubt| ModelError::new(&self.text, doubt.clone()))
    }

    /// Whether `module` declares one of its functions.
    pub fn matches(&self, module: &Module) -> bool {
        let is_listed =
            |func: Func| self.any_target().entry_for(&module.function_name(func)).is_some();
        module.functions().filter(|&func| module.function(func).is_declaration()).any(is_listed)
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
    /// Reads and checks a model file, which may name the states of these models and of the shipped ones.
    pub fn parse(&self, text: &str) -> Result<Model, ModelError> {
        static SHIPPED: LazyLock<Vec<Model>> = LazyLock::new(|| {
            let read = |(_, text)| read_file::read(text, &[]).expect("a shipped model is valid");
            Model::shipped().map(read).collect()
        });
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let names_shipped: bool =
            Model::shipped().any(|(name, _)| text.contains(&format!("{name}.")));
        let shipped: &[Model] = if names_shipped { &SHIPPED } else { &[] };
        let others: Vec<&Model> = self.models.iter().chain(shipped).collect();
        read_file::read(text, &others).map_err(|problem| ModelError::new(text, problem))
    }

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
        let mut parts: Vec<Part> = Vec::new();
        for model in self.models.into_iter().map(Arc::new) {
            let indices = 0..model.any_target().states.len();
            parts.extend(indices.map(|index| Part { model: Arc::clone(&model), index }));
        }
        let state_of = |part: &Part| {
            let state = &part.model.any_target().states[part.index];
            (state.owner.clone(), state.properties.name.clone())
        };
        let with_additions = |own: &Part| -> Box<dyn HiddenState> {
            let wanted = (own.model.name.clone(), state_of(own).1);
            let additions = parts.iter().filter(|it| wanted.0.is_some() && state_of(it) == wanted);
            Box::new(ModelledState { own: own.clone(), additions: additions.cloned().collect() })
        };
        parts.iter().filter(|it| state_of(it).0.is_none()).map(with_additions).collect()
    }
}
