//! The ways in which a file of programs is built, and the environments in which they run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::fuzz::case::Tools;
use crate::fuzz::dice::Dice;
use crate::fuzz::execute::{Executable, Harness, rename};
use crate::llvm::CURRENT;
use crate::native::Language;
use crate::optimizer::Stats;
use crate::process::Run;
use crate::project;

/// This many seeds in a row have one language and one way of building, and so can share a file.
pub(super) const BLOCK: u64 = 20;

const WRAPPED: [&str; 11] = [
    "fork_call",
    "fork_call_if",
    "barrier",
    "cancel_barrier",
    "end_reduce",
    "copyprivate",
    "single",
    "dispatch_next_4",
    "dispatch_next_4u",
    "dispatch_next_8",
    "dispatch_next_8u",
];
const SANITIZER: &str = "-fsanitize=thread";

/// The two lists have no common factor in their lengths, so in time all their pairs occur.
const LANGUAGES: [Language; 10] = {
    use Language::{C, Cxx, Fortran};
    [C, Cxx, C, Fortran, Cxx, C, C, Cxx, C, Cxx]
};
/// Flags of the compiler, and of the launcher.
const VARIATIONS: [(&str, &str); 17] = [
    ("-O2", ""),
    ("-O2", ""),
    ("-O2 -fsanitize=thread", ""),
    ("-O2", ""),
    ("-O2 -g", ""),
    ("-O2", "--route split"),
    ("-O2 -flto", ""),
    ("-O2", "--check-facts"),
    ("-O3", ""),
    ("-O2", ""),
    ("-O2 -march=native", ""),
    ("-O2", ""),
    ("-O2 -fno-strict-aliasing", ""),
    ("-O2", ""),
    ("-O2 -g", "--route split"),
    ("-O2", ""),
    ("-O2 -fno-inline", ""),
];

#[derive(Clone)]
pub(super) struct Build {
    pub(super) language: Language,
    pub(super) cflags: Vec<String>,
    pub(super) flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Builder {
    /// The compiler alone at `-O0`, which is quick and says what the source means.
    Plain,
    /// The compiler alone, with the flags of the build.
    Compiler,
    Launcher,
}

/// What builds need beside the programs.
pub(super) struct Workshop<'a> {
    tools: &'a Tools,
    skew: PathBuf,
    /// The tool that tells ThreadSanitizer how libomp orders threads.
    archer: PathBuf,
}

impl Build {
    pub(super) fn of_seed(seed: u64, language: Option<Language>) -> Self {
        let block = seed / BLOCK;
        let language = language.unwrap_or(LANGUAGES[(block % LANGUAGES.len() as u64) as usize]);
        let (cflags, flags) = VARIATIONS[(block % VARIATIONS.len() as u64) as usize];
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let mut build = Self { language, cflags: words(cflags), flags: words(flags) };
        if language == Language::Fortran {
            build.cflags.retain(|flag| !flag.starts_with("-f") || flag == "-flto");
        }
        build
    }

    /// The same build under ThreadSanitizer, if its compiler has that.
    pub(super) fn sanitized(mut self) -> Self {
        if self.language != Language::Fortran && !self.is_sanitized() {
            self.cflags.push(SANITIZER.to_owned());
        }
        self
    }

    pub(super) fn is_sanitized(&self) -> bool {
        self.cflags.iter().any(|flag| flag == SANITIZER)
    }

    pub(super) fn file_name(&self) -> &'static str {
        match self.language {
            Language::C => "source.c",
            Language::Cxx => "source.cpp",
            Language::Fortran => "source.f90",
        }
    }

    /// One file with the prelude and all the programs.
    pub(super) fn join(&self, programs: &[String]) -> String {
        let mut file = match self.language {
            Language::C | Language::Cxx => include_str!("prelude.h"),
            Language::Fortran => include_str!("prelude.f90"),
        }
        .to_owned();
        for (unit, program) in programs.iter().enumerate() {
            file += &format!("\n{}", rename(program, unit));
        }
        file
    }

    /// The runs of a program. Those that differ only in `SKEW` must all do the same.
    pub(super) fn environments(&self, seed: u64) -> Vec<String> {
        let dice = Dice::new(!seed);
        let settings = [
            dice.maybe(70, "OMP_CANCELLATION=true "),
            dice.maybe(40, "OMP_MAX_ACTIVE_LEVELS=2 "),
            dice.maybe(15, "KMP_SCHEDULE=static,balanced "),
        ]
        .concat();
        let last = dice.pick(&["3", "3 SKEW=up,0", "3 SKEW=up,1", "3 SKEW=down,1"]);
        let skewed = ["1", "2 SKEW=up", "2 SKEW=down,0", "3 SKEW=down", last];
        let runs: &[&str] = if self.is_sanitized() { &["1", "2", "3"] } else { &skewed };
        // With so few threads, libomp would never call a combiner. It waits in there, so no skew.
        let runs = runs.iter().chain(&["3 KMP_FORCE_REDUCTION=tree"]);
        runs.map(|run| format!("{settings}OMP_NUM_THREADS={run}")).collect()
    }
}

impl<'a> Workshop<'a> {
    pub(super) fn prepare(tools: &'a Tools, folder: &Path) -> Result<Self> {
        let skew = Harness::compile_once(folder, "skew", include_str!("skew.cpp"))?;
        Ok(Self { tools, skew, archer: CURRENT.bin_dir()?.join("../lib/libarcher_static.a") })
    }

    /// Builds a file from [`Build::join`]. The statistics are empty unless the launcher builds.
    pub(super) fn build(
        &self,
        file: &str,
        build: &Build,
        builder: Builder,
    ) -> Result<(Executable, Stats)> {
        let work = TempDir::new()?;
        project::write(&work.path().join(build.file_name()), file)?;
        let mut command = match builder {
            Builder::Plain | Builder::Compiler => build.language.compiler(),
            Builder::Launcher => {
                let flags = [&build.flags[..], &["--stats".to_owned()]].concat();
                self.tools.optimizer.launcher(&flags, build.language)
            }
        };
        command.current_dir(&work).args(["-w", "-fopenmp", "-fuse-ld=lld", "-o", "programs"]);
        if builder != Builder::Plain {
            command.args(&build.cflags);
        } else if build.is_sanitized() {
            command.arg(SANITIZER);
        }
        command.arg(build.file_name()).arg(self.tools.harness.object()).arg(&self.skew);
        command.args(["-lstdc++", "-lm", "-Wl,--export-dynamic-symbol=???main"]);
        if build.is_sanitized() {
            // Archer looks for the sanitizer's functions. The harness has its own `operator new[]`.
            command.args(["-rdynamic", "-fno-sanitize-link-c++-runtime"]);
            command.arg("-Wl,--whole-archive").arg(&self.archer).arg("-Wl,--no-whole-archive");
            let real = |name| format!("-Wl,--defsym=__real___kmpc_{name}=0");
            command.args(WRAPPED.map(real));
        } else {
            command.args(WRAPPED.map(|name| format!("-Wl,--wrap=__kmpc_{name}")));
        }
        let stats = Stats::parse(&command.succeed()?.stderr);
        Ok((Executable::in_folder(work), stats))
    }
}
