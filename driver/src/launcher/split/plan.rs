//! Which jobs of a command are split.

use std::io::{self, IsTerminal};
use std::path::Path;

use super::obstacles;
use crate::launcher::Obstacle;
use crate::launcher::flags::Flags;
use crate::launcher::job::{FrontEnd, Job};
use crate::launcher::listing::Listing;
use crate::response_file;

const LANGUAGES: &[&str] = &["c", "c++", "cpp-output", "c++-cpp-output", "f95", "f95-cpp-input"];

pub(super) enum Step {
    /// Runs as it is: the linker, say.
    Plain(Job),
    /// Ends with its source, and has `-x`, `-o` and a flag that generates code.
    Compile(FrontEnd, Job),
}

pub(super) struct Plan {
    /// The compiler's major version, which is LLVM's.
    pub(super) version: u32,
    /// What the driver has to say.
    pub(super) messages: String,
    pub(super) steps: Vec<Step>,
    /// The sources that plain steps compile, each with the reason.
    pub(super) unoptimized: Vec<(String, &'static str)>,
}

impl Plan {
    pub(super) fn new(listing: &Listing, flags: &Flags) -> Result<Self, Obstacle> {
        let mut flags = flags.clone();
        for file in &listing.configuration {
            let words = response_file::configuration(file);
            flags.extend(&words.map_err(|error| Obstacle::Unsupported(error.to_string()))?);
        }
        obstacles::check_command(&flags)?;
        if !listing.is_exact {
            return Err("it is not UTF-8".into());
        }
        let mut plan = Self::of_jobs(listing)?;
        // The driver chose no colour, having seen a pipe where the user has a terminal.
        let mut flags = flags.iter().filter_map(|word| word.strip_prefix("-f"));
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

    fn of_jobs(listing: &Listing) -> Result<Self, Obstacle> {
        let mut plan = Self {
            version: listing.compiler.version,
            messages: listing.messages.clone(),
            steps: Vec::new(),
            unoptimized: Vec::new(),
        };
        for job in &listing.jobs {
            plan.add(job.clone())?;
        }
        let is_split = plan.steps.iter().any(|step| matches!(step, Step::Compile(..)));
        match plan.unoptimized.first() {
            Some(&(_, reason)) if !is_split => Err(reason.into()),
            _ => Ok(plan),
        }
    }

    fn add(&mut self, job: Job) -> Result<(), Obstacle> {
        let Some(front_end) = job.front_end() else {
            self.steps.push(Step::Plain(job));
            return Ok(());
        };
        obstacles::check_job(&job, self.version)?;
        let is_known = job.value("-x").is_some_and(|language| LANGUAGES.contains(&language));
        let unknown = (!is_known).then_some("its language is not C, C++ or Fortran");
        match job.reason_not_to_optimize().or(unknown) {
            Some(reason) => {
                self.unoptimized.push((job.source().to_owned(), reason));
                self.steps.push(Step::Plain(job));
            }
            None => self.steps.push(Step::Compile(front_end, job)),
        }
        Ok(())
    }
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
        let listing = Listing::parse(&listing)?;
        listing.require_optimization()?;
        Plan::of_jobs(&listing)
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
