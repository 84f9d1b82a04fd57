//! `cargo xtask test-builds`: the optimizer among real compilers, build systems and debuggers.
//!
//! Each test is a script in `tests/builds`, since what it checks is what a user would type. A line
//! `# routes: plugin split` in it has it run once on each of those routes.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::corpus::{self, Corpus};
use crate::process::{LONG_LIMIT, Run, ending, limited};
use crate::report::Tally;
use crate::{optimizer, packages, project};

const MOST_LINES_SHOWN: usize = 30;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the scripts whose names contain one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Also build Lua through the launcher; this downloads its sources
    #[arg(long)]
    corpus: bool,
    #[command(flatten)]
    location: corpus::Location,
    #[command(flatten)]
    optimizer: optimizer::Choice,
}

pub(crate) fn run(options: &Options) -> Result<ExitCode> {
    packages::require()?;
    let here = project::root().join("tests/builds");
    let mut scripts = project::files_under(&here)?;
    scripts.retain(|script| {
        let folder = script.parent().and_then(|folder| folder.strip_prefix(&here).ok());
        let name = script.file_name().unwrap_or_default().to_string_lossy();
        project::has_extension(script, "sh")
            && folder.is_some_and(|it| it == "" || (options.corpus && it == "corpus"))
            && (options.filters.is_empty() || options.filters.iter().any(|it| name.contains(it)))
    });
    ensure!(!scripts.is_empty(), "no script matches");
    let lua = options.corpus.then(|| Corpus::at(&options.location)?.sources()).transpose()?;
    let setting = Setting {
        optimizer: options.optimizer.build("dev", LONG_LIMIT)?,
        lua: lua.map(|sources| sources.lua_folder()),
        here,
    };
    let mut trials: Vec<Trial> = Vec::new();
    for script in scripts {
        let text = project::read_text(&script)?;
        let routes = text.lines().find_map(|line| line.strip_prefix("# routes: "));
        for route in routes.unwrap_or_default().split(' ') {
            trials.push(Trial { script: script.clone(), route: route.to_owned() });
        }
    }
    let name = |trial: &Trial| format!("{} {}", project::short_name(&trial.script), trial.route);
    let mut tally = Tally::default();
    tally.check_all(&trials, name, |trial| setting.check(trial));
    Ok(tally.finish())
}

struct Trial {
    script: PathBuf,
    /// What `attributor cc` is pinned to. Empty if it chooses for itself.
    route: String,
}

struct Setting {
    optimizer: optimizer::Optimizer,
    here: PathBuf,
    lua: Option<PathBuf>,
}

impl Setting {
    fn check(&self, Trial { script, route }: &Trial) -> Result<()> {
        let scratch = TempDir::new()?;
        let [bin, work, temporary] = ["bin", "work", "tmp"].map(|name| scratch.path().join(name));
        [&bin, &work, &temporary].into_iter().try_for_each(fs::create_dir)?;
        std::os::unix::fs::symlink(&self.optimizer.path, bin.join("attributor"))?;
        let path = env::var_os("PATH").context("there is no PATH")?;

        let mut bash = limited("bash", LONG_LIMIT);
        bash.args(["-c", r#"exec 2>&1; source "$HERE/support/prelude.sh"; source "$0""#])
            .arg(script);
        bash.current_dir(work).env("TMPDIR", &temporary);
        bash.env("PATH", env::join_paths([bin].into_iter().chain(env::split_paths(&path)))?);
        bash.env("HERE", &self.here).env("ROOT", project::root());
        bash.env("ROUTE", route).env("XDG_CACHE_HOME", &self.optimizer.cache);
        bash.envs(self.lua.iter().map(|folder| ("LUA", folder)));
        for variable in ["ATTRIBUTOR_FLAGS", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "MAKEFLAGS"]
        {
            bash.env_remove(variable);
        }
        let done = bash.capture()?;

        let log = String::from_utf8_lossy(&done.stdout);
        let lines: Vec<&str> = log.lines().collect();
        let tail = lines[lines.len().saturating_sub(MOST_LINES_SHOWN)..].join("\n");
        ensure!(done.status.success(), "{}\n{tail}", ending(done.status));
        let left = fs::read_dir(temporary)?.next().transpose()?.map(|entry| entry.file_name());
        ensure!(left.is_none(), "a temporary file is left: {left:?}");
        Ok(())
    }
}
