//! Which jobs a compiler command stands for, and which of them the optimizer can sit in.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::Stdio;

use super::invocation::Invocation;
use super::job::Job;
use super::obstacles::{self, Obstacle};
use crate::llvm::version_after;
use crate::{response_file, signals};

const OLDEST_VERSION: u32 = 14;
const REFUSED: &str = "the compiler does not list its jobs";

/// The options with which a job names files that its back end writes, besides `-o`.
pub(super) const SIDE_OUTPUTS: [&str; 3] =
    ["-split-dwarf-output", "-opt-record-file", "-stack-usage-file"];

/// The flags that make a job generate code.
pub(super) const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];

const LANGUAGES: &[&str] = &["c", "c++", "cpp-output", "c++-cpp-output", "f95", "f95-cpp-input"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FrontEnd {
    Clang,
    Flang,
}

pub(super) enum Step {
    /// Runs as it is: the linker, say.
    Plain(Job),
    /// Ends with its source, and has `-x`, `-o` and one of [`ACTIONS`].
    Compile(FrontEnd, Job),
}

pub(super) struct Plan {
    /// The compiler's major version, which is LLVM's.
    pub(super) version: u32,
    /// What the driver has to say, such as warnings about unused flags.
    pub(super) messages: String,
    pub(super) steps: Vec<Step>,
    /// The sources that plain steps compile, each with the reason.
    pub(super) unoptimized: Vec<(String, &'static str)>,
}

impl Plan {
    /// Asks the compiler.
    pub(super) fn ask(invocation: &Invocation, scratch: &Path) -> Result<Self, Obstacle> {
        let mut compiler = invocation.dry_run();
        // The driver names its temporary objects after TMPDIR, so they go when `scratch` does.
        compiler.env("TMPDIR", scratch);
        // A wrapper such as mpicc may have ccache behind it, which would cache the listing.
        compiler.env("CCACHE_DISABLE", "1");
        let answer = signals::output_of(&mut compiler, Stdio::null())
            .map_err(|error| Obstacle::Unsupported(format!("it does not start: {error}")))?;
        if !answer.status.success() {
            return Err(REFUSED.into());
        }
        let listing = String::from_utf8(answer.stderr).map_err(|_| "it is not UTF-8")?;
        let mut flags = invocation.words.clone();
        for file in listing.lines().filter_map(|line| line.strip_prefix("Configuration file: ")) {
            let words = response_file::configuration(Path::new(file))
                .map_err(|error| Obstacle::Unsupported(error.to_string()))?;
            obstacles::check_driver_flags(&words)?;
            flags.extend(words);
        }
        let mut plan = Self::parse(&listing)?;
        // The driver chose no colour, having seen a pipe where the user has a terminal.
        let mut flags = flags.iter().filter_map(|word| word.to_str()?.strip_prefix("-f"));
        let wants_color = io::stderr().is_terminal()
            && anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
            && !flags.any(|flag| flag.contains("color") && !flag.ends_with("=auto"));
        for step in &mut plan.steps {
            let Step::Compile(_, job) = step else { continue };
            if !Path::new(job.source()).is_file() {
                return Err("a source is not a regular file".into());
            }
            if wants_color {
                job.add(&["-fcolor-diagnostics"]);
            }
        }
        Ok(plan)
    }

    /// The files that the jobs name with `-o`.
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.jobs().filter_map(|job| job.value("-o")).map(Path::new)
    }

    /// The files that the jobs write, and the existing ones that they name.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let options = SIDE_OUTPUTS.into_iter().chain(["-dependency-file"]);
        let written =
            self.jobs().flat_map(move |job| options.clone().flat_map(|it| job.values(it)));
        let existing = self.jobs().flat_map(Job::words).filter(|word| Path::new(word).is_file());
        self.outputs().chain(written.chain(existing).map(Path::new))
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.steps.iter().map(|(Step::Plain(job) | Step::Compile(_, job))| job)
    }

    fn parse(listing: &str) -> Result<Self, Obstacle> {
        let is_banner =
            |line: &&str| line.contains("lang version ") || line.contains("flang-new version ");
        let banner = listing.lines().find(is_banner).ok_or("the compiler is not clang or flang")?;
        if banner.starts_with("Apple") {
            return Err("the version of Apple's clang does not tell its LLVM's".into());
        }
        let first_version = banner.split('(').next().unwrap_or(banner);
        let version = version_after(first_version.as_bytes(), " version ");
        let version = version.filter(|&version| version >= OLDEST_VERSION);
        let version =
            version.ok_or(&*format!("the compiler is older than LLVM {OLDEST_VERSION}"))?;

        let mut plan =
            Self { version, messages: String::new(), steps: Vec::new(), unoptimized: Vec::new() };
        for line in listing.lines().filter(|&line| line != banner && !is_preamble(line)) {
            if line.starts_with(" \"") {
                plan.add(Job::parse(line).ok_or("the compiler's jobs cannot be read")?)?;
            } else if line.contains("error: ") {
                // Older drivers exit with 0 under `-###` whatever they find.
                return Err(REFUSED.into());
            } else {
                plan.messages.extend([line, "\n"]);
            }
        }
        if plan.steps.iter().any(|step| matches!(step, Step::Compile(..))) {
            return Ok(plan);
        }
        Err(match plan.unoptimized.first() {
            Some(&(_, reason)) => reason.into(),
            None => Obstacle::NoCompilation("it compiles no source to code".to_owned()),
        })
    }

    fn add(&mut self, mut job: Job) -> Result<(), Obstacle> {
        // These record the driver's command line, which the user wrote without `-###`.
        for option in ["-dwarf-debug-flags", "-record-command-line"] {
            if let Some(recorded) = job.value(option).map(|line| line.replace(" -###", "")) {
                job.set_value(option, &recorded);
            }
        }
        let front_end = match job.words().next() {
            Some("-cc1") => Some(FrontEnd::Clang),
            Some("-fc1") => Some(FrontEnd::Flang),
            _ => None,
        };
        let generates_code = ACTIONS.iter().any(|action| job.has(action)) && job.has("-o");
        let front_end = match front_end {
            Some(front_end) if generates_code => front_end,
            _ => {
                self.steps.push(Step::Plain(job));
                return Ok(());
            }
        };
        obstacles::check_job(&job, self.version)?;
        match reason_not_to_optimize(&job) {
            Some(reason) => {
                self.unoptimized.push((job.source().to_owned(), reason));
                self.steps.push(Step::Plain(job));
            }
            None => self.steps.push(Step::Compile(front_end, job)),
        }
        Ok(())
    }
}

fn is_preamble(line: &str) -> bool {
    let starts =
        ["Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)"];
    starts.iter().any(|start| line.starts_with(start)) || line.contains("onfiguration file")
}

fn reason_not_to_optimize(job: &Job) -> Option<&'static str> {
    if matches!(job.word_starting_with("-O"), None | Some("-O0")) {
        return Some("it does not optimize (-O0)");
    }
    let is_known = job.value("-x").is_some_and(|language| LANGUAGES.contains(&language));
    if is_known { None } else { Some("its language is not C, C++ or Fortran") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(jobs: &[&str]) -> Result<Plan, Obstacle> {
        let mut listing =
            "Some clang version 19.1.7 (3)\nTarget: x\nclang: warning: w\n".to_owned();
        for job in jobs {
            listing += &format!(" \"{}\"\n", job.replace(' ', "\" \""));
        }
        Plan::parse(&listing)
    }

    #[test]
    fn only_optimized_sources_are_split() {
        let plan = plan(&[
            "clang -cc1 -emit-obj -O2 -o a.o -x c a.c",
            "clang -cc1 -emit-obj -O2 -o b.o -x ir b.ll",
            "ld a.o b.o",
        ]);
        let plan = plan.unwrap();
        assert_eq!((plan.version, &*plan.messages), (19, "clang: warning: w\n"));
        assert!(matches!(plan.steps[..], [Step::Compile(..), Step::Plain(_), Step::Plain(_)]));
        assert!(matches!(&plan.unoptimized[..], [(source, _)] if source == "b.ll"));
    }

    #[test]
    fn each_refusal_has_its_reason() {
        for (job, reason) in [
            ("ld a.o", "compiles no source"),
            ("clang -cc1 -emit-obj -O2 -O0 -o a.o -x c a.c", "-O0"),
            ("clang -cc1 -emit-pch -O2 -o a.pch -x c-header a.h", "compiles no source"),
            ("clang -cc1 -emit-obj -O2 -aux-triple nvptx64 -o a.o -x c a.c", "offloads"),
            ("clang -cc1 -S -O2 -exception-model=sjlj -o a.s -x c a.c", "-exception-model=sjlj"),
        ] {
            assert!(plan(&[job]).is_err_and(|found| found.to_string().contains(reason)), "{job}");
        }
    }
}
