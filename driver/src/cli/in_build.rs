//! The grammar of the commands that sit in a build.

use std::ffi::OsString;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};

use super::Settings;
use crate::Turn;

/// The hidden command that a pass plugin runs.
pub(crate) const SERVE_COMMAND: &str = "serve-plugin";

#[derive(Args)]
#[command(after_help = "Options are also read from the variable ATTRIBUTOR_FLAGS.")]
pub(crate) struct Cc {
    /// Fail if the optimizer fails, and warn of each compilation that is passed through
    #[arg(long)]
    pub(crate) strict: bool,
    /// How `cc` gets into the compiler [default: plugin where that can be built]
    #[arg(long, value_name = "ROUTE")]
    pub(crate) route: Option<Route>,
    /// The compiler and its arguments
    #[arg(
        value_name = "COMPILER",
        required = true,
        trailing_var_arg = true,
        value_hint = ValueHint::CommandWithArguments
    )]
    pub(crate) command: Vec<OsString>,
    /// The words before the compiler, those of the variable included.
    #[arg(skip)]
    pub(crate) own_words: Vec<OsString>,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Route {
    /// Load a pass plugin into the compiler
    Plugin,
    /// Run the compiler's front end and back end as two jobs
    Split,
}

#[derive(Args)]
pub(crate) struct Serve {
    pub(crate) recipe: String,
    pub(crate) stage: Stage,
    #[arg(value_parser = turn())]
    pub(crate) turn: Turn,
    pub(crate) llvm_version: u32,
    pub(crate) source: OsString,
}

/// Where in a build a pass plugin has been called.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Stage {
    Compile,
    /// A compilation for link-time optimization.
    PreLink,
    /// A back end of ThinLTO.
    ThinLink,
    Link,
}

fn turn() -> impl TypedValueParser<Value = Turn> {
    PossibleValuesParser::new(["only", "first", "second"]).map(|name| match &*name {
        "first" => Turn::BeforeInlining,
        "second" => Turn::AfterInlining,
        _ => Turn::Only,
    })
}
