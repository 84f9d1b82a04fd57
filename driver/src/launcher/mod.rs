//! `attributor cc`: a compiler command with the optimizer in it.
//!
//! There are two routes. `with_plugin` loads a pass plugin into the compiler. Where that cannot be
//! built, `split` runs the compiler's front end and back end as two jobs.
//!
//! Whatever goes wrong, the way out is the same: run the user's command as it stands. Errors in the
//! program thus come from the compiler itself, once and with its own exit status. If that command
//! succeeds, the fault was ours, and a warning says so.

mod ccache;
mod flags;
mod invocation;
mod job;
mod link;
mod listing;
mod split;
mod with_plugin;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use crate::cli::{Cc, Route};
use crate::error::{Error, Result};
use crate::in_build::Subject;
use crate::plugin::{self, Retry, Shim};
use crate::remark_files::RemarkFiles;
use crate::scratch::Scratch;
use crate::session::Session;
use crate::{output, same_file};
use flags::Flags;
use invocation::{Invocation, real_program};
use link::Link;
use listing::Listing;

/// Why a command runs as it is.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    /// It generates no code, so nothing is lost.
    #[error("{0}")]
    NoCompilation(String),
    /// It may compile something, which then is not optimized.
    #[error("{0}")]
    Unsupported(String),
    /// No command of this compiler can be optimized.
    #[error("{0}")]
    ForeignCompiler(String),
}

impl From<&str> for Obstacle {
    fn from(reason: &str) -> Self {
        Self::Unsupported(reason.to_owned())
    }
}

/// Why a command was not built through the optimizer.
enum Failure {
    /// The command is to be passed through.
    Obstacle(Obstacle),
    /// Our own step failed.
    Optimizer(Error),
    /// A job failed, through our fault or the program's.
    Compiler(Error),
    /// Compiling without the optimizer would not help.
    Fatal(Error),
}

/// One command of a build.
struct Launch<'a> {
    options: &'a Cc,
    session: &'a Session<'a>,
    invocation: Invocation,
    flags: Flags,
}

pub(crate) fn run(options: &Cc, session: &Session<'_>) -> Result<ExitCode> {
    let invocation = Invocation::new(&options.command)?;
    if let Some(variables) = ccache::variables(options) {
        session.console.detail("handing the command to ccache, which calls back on a miss");
        return invocation.replace_us(&variables).map(exit_code);
    }
    let mut flags = Flags::default();
    flags.extend(&invocation.words[1..]);
    let launch = Launch { options, session, invocation, flags };
    let mut remarks = RemarkFiles::new(session.settings)?;
    let mut outputs: Vec<PathBuf> = launch.flags.output.iter().map(PathBuf::from).collect();
    let status = match launch.attempt(&mut remarks, &mut outputs) {
        Ok(status) => status,
        Err(Failure::Obstacle(obstacle)) => launch.pass_through(&obstacle, &remarks)?,
        Err(Failure::Fatal(error)) => return Err(error),
        Err(Failure::Optimizer(error)) if options.strict => return Err(error),
        Err(Failure::Optimizer(error) | Failure::Compiler(error)) => {
            launch.fall_back(error, &outputs, &remarks)?
        }
    };
    Ok(exit_code(status))
}

impl Launch<'_> {
    /// Builds through the optimizer, and lists the files that the command is to make in `outputs`.
    /// No temporary file outlives this function.
    fn attempt(
        &self,
        remarks: &mut RemarkFiles,
        outputs: &mut Vec<PathBuf>,
    ) -> Result<ExitStatus, Failure> {
        if let Some(flag) = self.flags.that_generates_no_code() {
            return Err(Failure::Obstacle(Obstacle::NoCompilation(format!("it has `{flag}`"))));
        }
        if let Some(plugin) = self.plugin_without_asking(remarks) {
            return with_plugin::run(self, &plugin, remarks);
        }
        let scratch = Scratch::new().map_err(Failure::Optimizer)?;
        let listing = Listing::ask(&self.invocation, scratch.path()).map_err(Failure::Obstacle)?;
        let link = Link::find(self, &listing, remarks).map_err(Failure::Fatal)?;
        if link.is_none() {
            listing.require_optimization().map_err(Failure::Obstacle)?;
        }
        outputs.extend(listing.outputs().map(Path::to_owned));
        let models = self.options.settings.tuning.models.iter().map(PathBuf::as_path);
        same_file::keep_remarks_apart(remarks.file(), listing.files().chain(models))
            .map_err(Failure::Fatal)?;
        if let Some(link) = link {
            return link.run(self, listing, &scratch, remarks).map(|()| ExitStatus::default());
        }
        if let Some(plugin) = self.plugin(&listing, remarks)? {
            return with_plugin::run(self, &plugin, remarks);
        }
        split::run(self, &listing, &scratch, remarks)?;
        Ok(ExitStatus::default())
    }

    /// Asking a compiler for its jobs costs a tenth of a small file's time. Most commands of a build
    /// need not: they are plain compilations, by a compiler whose plugin is there.
    fn plugin_without_asking(&self, remarks: &RemarkFiles) -> Option<PathBuf> {
        if self.options.route == Some(Route::Split)
            || remarks.file().is_some()
            || !self.flags.only_compile_and_optimize()
        {
            return None;
        }
        let shim = Shim::built_for(&real_program(&self.invocation.words[0])?)?;
        self.plugin_from(&shim, remarks).ok()
    }

    /// The plugin, unless the route is to be the split job.
    fn plugin(&self, listing: &Listing, remarks: &RemarkFiles) -> Result<Option<PathBuf>, Failure> {
        let console = self.session.console;
        let route = self.options.route;
        if route == Some(Route::Split) {
            console.detail("route: split");
            return Ok(None);
        }
        let shim = Shim::of(&listing.compiler, Retry::Never, console);
        match shim.and_then(|shim| self.plugin_from(&shim, remarks)) {
            Ok(plugin) => Ok(Some(plugin)),
            Err(error) if route == Some(Route::Plugin) => Err(Failure::Fatal(error)),
            Err(error) => {
                console.detail(&format!("route: split, because of this: {error}"));
                Ok(None)
            }
        }
    }

    fn plugin_from(&self, shim: &Shim, remarks: &RemarkFiles) -> Result<PathBuf> {
        let plugin = plugin::path(shim, self.options, remarks.folder())?;
        self.session.console.detail("route: plugin");
        Ok(plugin)
    }

    fn subject(&self, source: &str) -> Subject {
        Subject::source(source, self.flags.output.as_deref())
    }

    fn pass_through(&self, obstacle: &Obstacle, remarks: &RemarkFiles) -> Result<ExitStatus> {
        let console = self.session.console;
        console.detail(&format!("passing the command through: {obstacle}"));
        let is_strict = self.options.strict;
        let warns = match obstacle {
            Obstacle::NoCompilation(_) => return self.invocation.replace_us(&[]),
            Obstacle::Unsupported(_) => is_strict,
            // autoconf takes any warning for the failure of some of its tests.
            Obstacle::ForeignCompiler(_) => {
                self.flags.sources().any(|source| is_strict || !source.starts_with("conftest."))
            }
        };
        self.record_pass_through(&obstacle.to_string(), remarks)?;
        if !warns {
            return self.invocation.replace_us(&[]);
        }
        let status = self.invocation.wait_for(&[])?;
        if status.success() {
            let program = self.invocation.words[0].display();
            console.warning(&format!("{program} ran without attributor: {obstacle}"));
        }
        Ok(status)
    }

    /// Runs the command as it is, after `error` has ended the attempt.
    fn fall_back(
        &self,
        error: Error,
        outputs: &[PathBuf],
        remarks: &RemarkFiles,
    ) -> Result<ExitStatus> {
        let console = self.session.console;
        console.detail("a step failed, so the command runs as it is");
        let status = self.invocation.wait_for(&[])?;
        if !status.success() {
            return Ok(status);
        }
        if self.options.strict {
            // The next `make` would take what the compiler just wrote for a success.
            let files = outputs.iter().filter_map(|path| output::named_file(Some(path)));
            for file in files.filter(|file| file.is_file() && !file.is_symlink()) {
                fs::remove_file(file).ok();
            }
            return Err(error);
        }
        console.warning(&format!("compiled without attributor, because of this: {error}"));
        // The cause may be that the remarks cannot be written.
        self.record_pass_through("the optimizer failed", remarks).ok();
        Ok(status)
    }

    fn record_pass_through(&self, reason: &str, remarks: &RemarkFiles) -> Result<()> {
        let mut sources = self.flags.sources();
        sources.try_for_each(|source| remarks.passed_through(&self.subject(source), reason))
    }
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code();
    #[cfg(unix)]
    let code = code.or_else(|| Some(128 + std::os::unix::process::ExitStatusExt::signal(&status)?));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
