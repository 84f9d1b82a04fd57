//! `cargo xtask corpus --check`: the optimizer on real programs.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Corpus, Module};
use crate::native::{self, Level, Toolchain};
use crate::optimizer::{Optimizer, Stats};
use crate::process::{Run, SHORT_LIMIT};
use crate::project;
use crate::report::{Tally, all_of, require_same};

/// Statistics with one of these words in their name measure input or effort, not rewrites.
const NOT_REWRITES: [&str; 3] = ["bytes", "time", "steps"];

pub(super) fn run(
    corpus: &Corpus,
    modules: &[Module],
    optimizer: &Optimizer,
    levels: &[Level],
) -> ExitCode {
    let mut tally = Tally::default();
    tally.check_all(modules, Module::to_string, |&module| {
        check_module(corpus, module, optimizer, levels).inspect(|()| println!("ok {module}"))
    });
    if modules.contains(&Module::Sqlite) && modules.contains(&Module::SqliteG) {
        tally.check_all(
            &[(Module::Sqlite, Module::SqliteG)],
            |(plain, debug)| format!("{plain} and {debug} get the same rewrites"),
            |&(plain, debug)| {
                let stats = |module| optimizer.run(&corpus.path(module), &["--stats"]);
                require_same_rewrites(&stats(plain)?.stats, &stats(debug)?.stats)
            },
        );
    }
    tally.finish()
}

/// A false fact aborts the program, and the checks must not change what it prints.
pub(super) fn run_with_checked_facts(
    corpus: &Corpus,
    modules: &[Module],
    optimizer: &Optimizer,
) -> ExitCode {
    let mut tally = Tally::default();
    tally.check_all(modules, Module::to_string, |&module| {
        let path = corpus.path(module);
        let checked = optimizer.run(&path, &["--check-facts", "--stats"])?;
        module.llvm().verify(&checked.ir)?;
        let counts = checked.stats.0.iter().filter(|(name, _)| name.starts_with("checks-"));
        let count: u64 = counts.map(|&(_, count)| count).sum();
        let Some(language) = module.program_language() else {
            println!("ok {module}: {count} checks are valid IR, with no main to run them");
            return Ok(());
        };
        let toolchain = Toolchain { llvm: module.llvm(), language, link: Vec::new() };
        let actual = output(&toolchain, &checked.ir, Level::O0)?;
        require_same(&expected_output(module, &toolchain, &project::read(&path)?)?, &actual)?;
        println!("ok {module}: none of {count} checks failed");
        Ok(())
    });
    tally.finish()
}

fn check_module(
    corpus: &Corpus,
    module: Module,
    optimizer: &Optimizer,
    levels: &[Level],
) -> Result<()> {
    let path = corpus.path(module);
    let optimized = optimizer.run(&path, &["--stats"])?;
    module.llvm().verify(&optimized.ir)?;

    let mut results = vec![optimized.stats.require_no_opaque_function()];
    for flags in [&[][..], &["--threads", "1"], &["--threads", "2"]] {
        let again = optimizer.run(&path, flags);
        let same = again.and_then(|again| require_same(&optimized.ir, &again.ir));
        results.push(same.with_context(|| format!("another run, with {flags:?}")));
    }
    if let Some(language) = module.program_language() {
        let toolchain = Toolchain { llvm: module.llvm(), language, link: Vec::new() };
        let expected = expected_output(module, &toolchain, &project::read(&path)?)
            .context("the unoptimized program")?;
        for &level in levels {
            let actual = output(&toolchain, &optimized.ir, level);
            let same = actual.and_then(|actual| require_same(&expected, &actual));
            results.push(same.with_context(|| format!("the program built at -{level:?}")));
        }
    }
    all_of(results)
}

fn output(toolchain: &Toolchain, ir: &[u8], level: Level) -> Result<Vec<u8>> {
    let work = TempDir::new()?;
    let program = toolchain.build(ir, level, work.path())?;
    Ok(native::launch(&program, SHORT_LIMIT).current_dir(work.path()).succeed()?.stdout)
}

/// What the unoptimized module prints. It is kept under a hash of the module, so never stale.
fn expected_output(module: Module, toolchain: &Toolchain, ir: &[u8]) -> Result<Vec<u8>> {
    let mut hasher = DefaultHasher::new();
    ir.hash(&mut hasher);
    let folder = project::target_dir()?.join("corpus-expected");
    let cached = folder.join(format!("{module}-{:016x}.txt", hasher.finish()));
    if !cached.exists() {
        let printed = output(toolchain, ir, Level::O0)?;
        ensure!(!printed.is_empty(), "it prints nothing to compare");
        fs::create_dir_all(folder)?;
        project::write_atomically(&cached, printed)?;
    }
    project::read(&cached)
}

/// Debug information must change no decision.
fn require_same_rewrites(plain: &Stats, debug: &Stats) -> Result<()> {
    let mut names: Vec<&str> = plain.0.iter().chain(&debug.0).map(|(name, _)| &**name).collect();
    names.retain(|name| !name.split('-').any(|word| NOT_REWRITES.contains(&word)));
    names.sort_unstable();
    names.dedup();
    all_of(names.into_iter().map(|name| {
        let (plain, debug) = (plain.get(name).unwrap_or(0), debug.get(name).unwrap_or(0));
        ensure!(plain == debug, "{name}: {plain} without -g, {debug} with it");
        Ok(())
    }))
}
