//! The whole command line, as a library entry.

use std::env;
use std::process::ExitCode;

use attributor_aa::passes::FactCheck;
use attributor_aa::properties::ValueProperty;
use attributor_core::{CallSimplifier, HiddenState, Pass};
use clap::CommandFactory;

use crate::cli::{Command, CommandLine, FLAGS_VARIABLE, PREFIX_VARIABLE, SERVE_COMMAND};
use crate::console::Console;
use crate::error::Result;
use crate::session::Session;
use crate::{Pipeline, commands, launcher, logging, models, output, plugin, signals, summary};

/// The `attributor` command, to which a crate can add plugins, passes and simplifiers of its own.
///
/// A crate that describes the state of its own runtime needs only this to become a tool:
///
/// ```no_run
/// use std::process::ExitCode;
///
/// use attributor_core::{Callee, HiddenState, Read, Term, Touch, Write};
///
/// struct Level;
///
/// impl HiddenState for Level {
///     fn touches(&self, _: &Callee<'_>) -> Touch {
///         Touch::Unknown
///     }
///
///     fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
///         callee.is("rt_set_level", "void (i32)").then(|| Write::new(Term::Argument(0)))
///     }
///
///     fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
///         callee.is("rt_get_level", "i32 ()").then(Read::default)
///     }
/// }
///
/// fn main() -> ExitCode {
///     attributor_driver::Driver::new().with_plugin(Level).main()
/// }
/// ```
#[derive(Default)]
pub struct Driver {
    pipeline: Pipeline,
}

impl Driver {
    /// The command as it ships.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also tracks the state that `plugin` describes.
    #[must_use]
    pub fn with_plugin(mut self, plugin: impl HiddenState + 'static) -> Self {
        self.pipeline.add_plugin(Box::new(plugin));
        self
    }

    /// Also runs `pass`, after the built-in passes of its stage. `--passes` takes its groups.
    #[must_use]
    pub fn with_pass(mut self, pass: impl Pass + 'static) -> Self {
        self.pipeline.add_pass(pass);
        self
    }

    /// Also deduces the property `P`, and writes its attributes. `--passes` takes its name.
    #[must_use]
    pub fn with_property<P: ValueProperty>(mut self) -> Self {
        self.pipeline.add_property::<P>();
        self
    }

    /// Also asks `simplifier` what calls return.
    #[must_use]
    pub fn with_simplifier(mut self, simplifier: impl CallSimplifier + 'static) -> Self {
        self.pipeline.add_simplifier(simplifier);
        self
    }

    /// Also makes the checks of `check`, under `--check-facts`.
    #[must_use]
    pub fn with_check(mut self, check: impl FactCheck + 'static) -> Self {
        self.pipeline.add_check(check);
        self
    }

    /// Does what the arguments of the process ask, and returns its exit status.
    ///
    /// This is meant to be all of `fn main`. It sets up rayon's global pool, handles signals, leaves
    /// memory unfreed, and under `cc` may replace the process with the compiler.
    #[must_use]
    pub fn main(self) -> ExitCode {
        let flags = env::var_os(FLAGS_VARIABLE).map(|flags| flags.to_string_lossy().into_owned());
        let mut words: Vec<_> = env::args_os().collect();
        if env::var_os(PREFIX_VARIABLE).is_some()
            && words.get(1).is_some_and(|word| word != SERVE_COMMAND)
        {
            words.insert(1, "cc".into());
        }
        let line = match CommandLine::read(words, flags.as_deref()) {
            Ok(line) => line,
            Err(message) => {
                message.print().ok();
                return ExitCode::from(if message.use_stderr() { 2 } else { 0 });
            }
        };
        let console = Console::new(line.color(), line.is_verbose());
        logging::start(console);
        let outcome = self.run(&line, console);
        signals::halt_if_signalled();
        outcome.unwrap_or_else(|error| {
            console.error(&error);
            error.exit_code()
        })
    }

    fn run(self, line: &CommandLine, console: Console) -> Result<ExitCode> {
        let session = |settings| Session::new(settings, self.pipeline.clone(), console);
        match &line.command {
            None => commands::optimize(&line.optimize, &session(&line.optimize.settings)?)?,
            Some(Command::Facts(facts)) => commands::facts(facts, &session(&facts.settings)?)?,
            Some(Command::Cc(cc)) => return launcher::run(cc, &session(&cc.settings)?),
            Some(Command::PassPlugin(cc)) => plugin::print_path(cc, &session(&cc.settings)?)?,
            Some(Command::Serve(request)) => return plugin::serve::run(request, self.pipeline),
            Some(Command::Report(report)) => summary::run(report, &self.pipeline)?,
            Some(Command::Model(command)) => models::run(command)?,
            Some(Command::Completions { shell }) => {
                // The generator panics if it cannot write, as to a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(
                    *shell,
                    &mut CommandLine::command(),
                    "attributor",
                    &mut script,
                );
                output::write(None, |out| out.write_all(&script))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
