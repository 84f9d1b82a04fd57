//! One program alone: the careful verdict on it, the rewrite that breaks it, and a smaller source.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::build::{Build, Builder, Workshop};
use super::compare;
use super::program::Recipe;
use crate::fuzz::case::{Fault, Verdict};
use crate::project;

/// More rewrites than any generated program gets.
const MOST_REWRITES: u64 = 1 << 12;

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) recipe: Recipe,
    pub(super) build: Build,
    pub(super) environments: Vec<String>,
}

impl Trial {
    pub(super) fn name(&self) -> String {
        format!("regions-{}", self.recipe.seed)
    }

    pub(super) fn flags(&self) -> String {
        let Build { language, cflags, flags } = &self.build;
        [&flags[..], &[language.compiler_name()], &cflags[..]].concat().join(" ")
    }

    pub(super) fn original(&self) -> String {
        Recipe { racy: false, ..self.recipe.clone() }.generate().source
    }

    /// The source that the launcher gets.
    pub(super) fn optimized(&self) -> String {
        self.recipe.generate().source
    }

    /// An error is a fault of the tools or of the generator.
    pub(super) fn judge(&self, workshop: &Workshop<'_>) -> Result<Verdict> {
        let build = |source, builder| workshop.build(&self.file(source), &self.build, builder);
        let (original, _) = build(self.original(), Builder::Plain)?;
        let verdict = match build(self.optimized(), Builder::Launcher) {
            Ok((ours, _)) => compare(self, original.program(0), ours.program(0))?,
            Err(error) => Verdict::Failed(Fault::Crash, format!("{error:#}")),
        };
        if matches!(verdict, Verdict::Failed(..)) {
            let Ok((alone, _)) = build(self.original(), Builder::Compiler) else {
                return Ok(Verdict::Unusable("LLVM alone fails on the original".to_owned()));
            };
            if !matches!(compare(self, original.program(0), alone.program(0))?, Verdict::Passed) {
                return Ok(Verdict::Unusable("LLVM alone changes the original".to_owned()));
            }
        }
        Ok(verdict)
    }

    fn fails(&self, workshop: &Workshop<'_>) -> Result<bool> {
        Ok(matches!(self.judge(workshop)?, Verdict::Failed(..)))
    }

    fn file(&self, source: String) -> String {
        self.build.join(&[source])
    }

    fn folder(&self) -> Result<PathBuf> {
        Ok(crate::fuzz::folder()?.join(self.name()))
    }

    pub(super) fn save(&self) -> Result<PathBuf> {
        let folder = self.folder()?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        project::write(&folder.join(self.build.file_name()), self.file(self.optimized()))?;
        let mut settings = format!("build: attributor cc {} -fopenmp\n", self.flags());
        settings.extend(self.environments.iter().map(|words| format!("env: {words}\n")));
        project::write(&folder.join("settings.txt"), settings)?;
        Ok(folder)
    }

    /// Keeps the whole file in which a saved program failed.
    pub(super) fn save_batch(&self, file: &str) -> Result<()> {
        self.save_as("batch", file)
    }

    fn save_as(&self, stem: &str, file: &str) -> Result<()> {
        project::write(&self.folder()?.join(self.build.file_name().replace("source", stem)), file)
    }

    /// Reduces a saved failure for `seconds`, and says which rewrite causes it.
    pub(super) fn explain(&self, workshop: &Workshop<'_>, seconds: u32) -> Result<String> {
        let deadline = Instant::now() + Duration::from_secs(seconds.into());
        let mut smallest = self.clone();
        for statement in 0..self.recipe.generate().statements {
            let mut smaller = smallest.clone();
            smaller.recipe.omitted.insert(statement);
            let is_worth_trying =
                Instant::now() < deadline && smaller.original() != smallest.original();
            if is_worth_trying && smaller.fails(workshop)? {
                smallest = smaller;
            }
        }
        self.save_as("reduced", &self.file(smallest.original()))?;
        let cause = smallest.bisect(workshop)?;
        project::write(&self.folder()?.join("cause.txt"), format!("{cause}\n"))?;
        Ok(cause)
    }

    fn bisect(&self, workshop: &Workshop<'_>) -> Result<String> {
        let limited = |rewrites: u64| {
            let mut trial = self.clone();
            trial.build.flags.push(format!("--bisect={rewrites}"));
            trial
        };
        if limited(0).fails(workshop)? {
            return Ok("the reduced program fails with no rewrite at all".to_owned());
        }
        let (mut good, mut bad) = (0, 32);
        while !limited(bad).fails(workshop)? {
            if bad >= MOST_REWRITES {
                return Ok("the reduced program does not fail under --bisect".to_owned());
            }
            (good, bad) = (bad, bad * 4);
        }
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            if limited(middle).fails(workshop)? { bad = middle } else { good = middle }
        }
        let mut cause = format!("the reduced program first fails with --bisect {bad}");
        let file = self.file(self.original());
        let build = |rewrites| workshop.build(&file, &limited(rewrites).build, Builder::Launcher);
        if let (Ok((_, before)), Ok((_, after))) = (build(good), build(bad)) {
            let mut grown: Vec<&str> = after.0.iter().map(|(name, _)| name.as_str()).collect();
            grown.retain(|name| after.total(name) > before.total(name));
            grown.sort_unstable();
            grown.dedup();
            cause += &format!(", which raises {}", grown.join(", "));
        }
        Ok(cause)
    }
}
