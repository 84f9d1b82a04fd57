//! The grammar of the command line. `docs/command-line.md` is the manual.

mod configure;
mod in_build;
mod opt_spellings;
mod passes;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum, ValueHint, value_parser};
use regex_lite::Regex;

use crate::response_file::{self, Quoting};
use crate::{FactsFormat, IcvSemantics};
pub(crate) use in_build::{Cc, Route, SERVE_COMMAND, Serve, Stage};
use opt_spellings::OptSpellings;

/// The variable whose words are read as the first options of `attributor cc`.
pub(crate) const FLAGS_VARIABLE: &str = "ATTRIBUTOR_FLAGS";

/// Set when ccache runs this program as its prefix command, which has no room for the word `cc`.
pub(crate) const PREFIX_VARIABLE: &str = "ATTRIBUTOR_IS_CCACHE_PREFIX";

const EXAMPLES: &str = "\
Examples:
  clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c && attributor a.ll --diff
  make CC=\"attributor cc clang\"
  attributor --whole-program a.bc b.bc -o all.bc

Exit status: 0 done, 1 bad input or I/O, 2 bad usage.";

/// An interprocedural optimizer for LLVM IR
#[derive(Parser)]
#[command(
    name = "attributor",
    version,
    after_help = EXAMPLES,
    args_conflicts_with_subcommands = true,
    args_override_self = true
)]
pub(crate) struct CommandLine {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) optimize: Optimize,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print what is known about a module, and change nothing
    Facts(Facts),
    /// Compile through the optimizer, as in CC="attributor cc clang"
    Cc(Cc),
    /// Print the path of a plugin for COMPILER's LLVM, for -fpass-plugin= and --load-pass-plugin
    PassPlugin(Cc),
    #[command(name = SERVE_COMMAND, hide = true)]
    Serve(Serve),
    /// Sum up the remark files of a build: what was done, and what is most worth fixing
    Report(Report),
    /// Show the shipped hidden-state models, or validate a model file
    #[command(subcommand)]
    Model(ModelCommand),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Subcommand)]
pub(crate) enum ModelCommand {
    /// List the models that --model knows by name
    List,
    /// Print a shipped model
    Show {
        /// Its name
        name: String,
    },
    /// Validate model files
    Check {
        /// The files
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct Optimize {
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUTPUT")]
    pub(crate) output: Option<PathBuf>,
    /// Write text, whatever the input and the name of the output
    #[arg(short = 'S')]
    pub(crate) text: bool,
    /// Write no IR
    #[arg(long)]
    pub(crate) disable_output: bool,
    /// Print what changed; the IR is then written only with -o
    #[arg(long)]
    pub(crate) diff: bool,
    /// Write every function in LLVM's layout, edited or not
    #[arg(long)]
    pub(crate) reprint: bool,
    #[command(flatten)]
    pub(crate) inputs: Inputs,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

#[derive(Args)]
pub(crate) struct Facts {
    /// How to print
    #[arg(long, default_value = "text", value_parser = facts_format())]
    pub(crate) format: FactsFormat,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "OUTPUT")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) inputs: Inputs,
    #[command(flatten)]
    pub(crate) settings: Settings,
}

#[derive(Args)]
pub(crate) struct Report {
    /// What --remarks-output wrote: files, or folders to search for *.opt.yaml
    #[arg(value_name = "DIR", required = true, value_hint = ValueHint::AnyPath)]
    pub(crate) paths: Vec<PathBuf>,
    /// How to print
    #[arg(long, default_value = "text")]
    pub(crate) format: ReportFormat,
    /// List everything, and not only what fits on one screen
    #[arg(long)]
    pub(crate) all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ReportFormat {
    Text,
    Json,
}

/// Where the module comes from.
#[derive(Args)]
pub(crate) struct Inputs {
    /// LLVM IR, as text or bitcode; several need --whole-program [default: standard input]
    #[arg(value_name = "INPUT")]
    pub(crate) paths: Vec<PathBuf>,
    /// Link the inputs, and assume that only `main` and the exports are used from outside
    #[arg(long)]
    pub(crate) whole_program: bool,
    /// Keep this symbol visible under --whole-program; repeatable
    #[arg(long = "export", value_name = "NAME", requires = "whole_program")]
    pub(crate) exports: Vec<String>,
    /// Take llvm-dis, llvm-as and llvm-link from this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) llvm_bin: Option<PathBuf>,
}

/// What every command that runs the pipeline accepts.
#[derive(Args)]
pub(crate) struct Settings {
    #[command(flatten)]
    pub(crate) tuning: Tuning,
    #[command(flatten)]
    pub(crate) reporting: Reporting,
    #[command(flatten)]
    pub(crate) opt: OptSpellings,
}

#[derive(Args)]
#[command(next_help_heading = "Optimizing")]
pub(crate) struct Tuning {
    /// Any of values, attributes, heap-to-stack, signatures, hidden-state and openmp, with commas; or none [default: all]
    #[arg(long, value_name = "LIST", value_parser = passes::parse)]
    pub(crate) passes: Option<BTreeSet<String>>,
    /// Add a model of a runtime's hidden state; repeatable. OpenMP's is always on
    #[arg(long = "model", value_name = "NAME|FILE")]
    pub(crate) models: Vec<PathBuf>,
    /// What may be assumed of the OpenMP runtime; strict assumes nothing [default: strict]
    #[arg(long, value_name = "MODE", value_parser = icv_semantics())]
    pub(crate) icv_semantics: Option<IcvSemantics>,
    /// Wrap definitions that the linker may replace, so that their bodies can be annotated
    #[arg(long)]
    pub(crate) shallow_wrappers: bool,
    /// How far call-site contexts follow an argument; 0 turns them off
    #[arg(long, value_name = "N")]
    pub(crate) context_depth: Option<u32>,
    /// The most constants in the set of a value
    #[arg(long, value_name = "N", alias = "attributor-max-potential-values")]
    pub(crate) max_potential_values: Option<usize>,
    /// The most solver steps; what is unsolved by then is taken to be unknown
    #[arg(long, value_name = "STEPS")]
    pub(crate) budget: Option<u64>,
    /// Make only the first N rewrites
    #[arg(long, value_name = "N")]
    pub(crate) bisect: Option<u64>,
    /// Insert run-time checks of the deduced facts instead of optimizing
    #[arg(long)]
    pub(crate) check_facts: bool,
    /// Write the spellings of this major version of LLVM [default: inferred]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(14..))]
    pub(crate) llvm_version: Option<u32>,
    /// The most threads to use [default: up to 4, by the size of the input]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(next_help_heading = "Reporting")]
pub(crate) struct Reporting {
    /// Show what was done, what was not and why
    #[arg(
        long,
        value_name = "WHICH",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "important"
    )]
    pub(crate) remarks: Option<WhichRemarks>,
    /// Write the remarks as LLVM's YAML
    #[arg(long, value_name = "FILE", alias = "pass-remarks-output")]
    pub(crate) remarks_output: Option<PathBuf>,
    /// Print counters on standard error
    #[arg(long)]
    pub(crate) stats: bool,
    /// Print the time of each phase on standard error
    #[arg(long)]
    pub(crate) time_phases: bool,
    /// Say which tools run, and why a command is passed through
    #[arg(long)]
    pub(crate) verbose: bool,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub(crate) color: ColorChoice,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum WhichRemarks {
    /// Runtime calls, regions and warnings, once for each place; the default
    Important,
    /// Also folded values, attributes and repeats
    All,
}

fn icv_semantics() -> impl TypedValueParser<Value = IcvSemantics> {
    PossibleValuesParser::new(["strict", "runtime", "spec"]).map(|name| match &*name {
        "spec" => IcvSemantics::Spec,
        "strict" => IcvSemantics::Strict,
        _ => IcvSemantics::Runtime,
    })
}

fn facts_format() -> impl TypedValueParser<Value = FactsFormat> {
    PossibleValuesParser::new(["text", "json", "dot", "graph"]).map(|name| match &*name {
        "json" => FactsFormat::Json,
        "dot" => FactsFormat::Dot,
        "graph" => FactsFormat::Graph,
        _ => FactsFormat::Text,
    })
}

fn regex(pattern: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(pattern)
}

/// `words`, with each response file replaced by what it holds.
fn expand(words: &[OsString]) -> clap::error::Result<Vec<OsString>> {
    let expanded = response_file::expand(words, Quoting::Posix);
    let invalid = |error| clap::Error::raw(clap::error::ErrorKind::Io, format!("{error}\n"));
    expanded.map(|expanded| expanded.words).map_err(invalid)
}

impl CommandLine {
    /// Parses `words`, the first of which names the program. `flags` is [`FLAGS_VARIABLE`]'s value.
    pub(crate) fn read(mut words: Vec<OsString>, flags: Option<&str>) -> clap::error::Result<Self> {
        let is_launcher = |words: &[OsString]| {
            words.get(1).is_some_and(|word| word == "cc" || word == "pass-plugin")
        };
        if !is_launcher(&words) {
            let options = words.iter().take_while(|word| *word != "--").count();
            words.splice(..options, expand(&words[..options])?);
        }
        if !is_launcher(&words) {
            opt_spellings::double_dashes(&mut words);
            return Self::try_parse_from(words);
        }
        let flags = shell_words::split(flags.unwrap_or_default()).map_err(|error| {
            let message = format!("cannot read {FLAGS_VARIABLE}: {error}\n");
            clap::Error::raw(clap::error::ErrorKind::InvalidValue, message)
        })?;
        let mut flags: Vec<OsString> = flags.into_iter().map(OsString::from).collect();
        opt_spellings::double_dashes(&mut flags);
        words.splice(2..2, flags);
        loop {
            let mut line = Self::try_parse_from(&words)?;
            let Some(Command::Cc(cc) | Command::PassPlugin(cc)) = &mut line.command else {
                return Ok(line);
            };
            // A response file in the compiler's place may hold more of our options. Later ones are its own.
            let compiler = words.len() - cc.command.len();
            let expanded = expand(&cc.command[..1])?;
            if expanded == cc.command[..1] {
                cc.own_words = words[2..compiler].to_vec();
                return Ok(line);
            }
            words.splice(compiler..=compiler, expanded);
        }
    }

    /// The colour that the user chose.
    pub(crate) fn color(&self) -> ColorChoice {
        self.settings().reporting.color
    }

    /// Whether the user asked for a running commentary.
    pub(crate) fn is_verbose(&self) -> bool {
        self.settings().reporting.verbose
    }

    fn settings(&self) -> &Settings {
        match &self.command {
            Some(Command::Facts(facts)) => &facts.settings,
            Some(Command::Cc(cc) | Command::PassPlugin(cc)) => &cc.settings,
            Some(
                Command::Report(_)
                | Command::Model(_)
                | Command::Serve(_)
                | Command::Completions { .. },
            )
            | None => &self.optimize.settings,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    fn launcher(line: &str, flags: &str) -> Cc {
        let words = line.split(' ').map(OsString::from).collect();
        match CommandLine::read(words, Some(flags)).unwrap().command {
            Some(Command::Cc(cc)) => cc,
            _ => panic!("`{line}` is not the launcher"),
        }
    }

    #[test]
    fn the_grammar_is_consistent() {
        CommandLine::command().debug_assert();
    }

    #[test]
    fn everything_after_the_compiler_is_the_compiler_s() {
        let cc = launcher("attributor cc --strict clang --verbose -o a -- --help", "");
        assert!(cc.strict && !cc.settings.reporting.verbose);
        assert_eq!(cc.command, ["clang", "--verbose", "-o", "a", "--", "--help"]);
    }

    #[test]
    fn the_command_line_overrides_the_variable() {
        let cc = launcher("attributor cc --passes none clang", "--passes values --model 'a b'");
        assert_eq!(cc.settings.tuning.passes, Some(BTreeSet::new()));
        assert_eq!(cc.settings.tuning.models, [PathBuf::from("a b")]);
    }
}
