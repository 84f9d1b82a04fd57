//! Commands that link bitcode: optimizing the whole program, once the linker has resolved it.
//!
//! lld loads the pass plugin. GNU ld and gold cannot, so `relink` has them write the program out.
//! Either way the command's jobs are run here, and what they print is held back, so that after a
//! failure the user's command can run as if nothing had happened.

mod arguments;
mod inputs;
mod lld;
mod native;
mod relink;
mod runner;
mod substitution;
mod trace;

use std::ffi::OsString;
use std::process::{Command, Stdio};

use super::job::Job;
use super::listing::Listing;
use super::with_plugin::Environment;
use super::{Failure, Launch, Obstacle};
use crate::error::Result;
use crate::in_build::Subject;
use crate::remark_files::RemarkFiles;
use crate::scratch::Scratch;
use crate::{Linking, Turn, output, signals};
use inputs::Wanted;
use runner::Runner;

/// With these the driver itself reports on its jobs, so it must be the one that runs them.
const DRIVER_REPORTS: [&str; 3] = ["-v", "-MJ", "-fproc-stat-report"];
/// Options of LLVM's linker plugin, and of lld, with which a link generates no program.
const NO_PROGRAM: [&str; 6] = [
    "emit-llvm",
    "emit-asm",
    "disable-output",
    "thinlto-index-only",
    "lto-emit-llvm",
    "lto-emit-asm",
];

/// A link of bitcode that can be optimized.
pub(super) struct Link {
    program: String,
    /// With those of response files.
    words: Vec<String>,
    method: Method,
    subject: Subject,
}

enum Method {
    /// Run lld with these further arguments.
    Plugin(Vec<String>),
    Relink(relink::Linker),
}

impl Link {
    /// The link that `listing` ends with, if it may have bitcode. If that cannot be optimized, the
    /// user is told why.
    pub(super) fn find(
        launch: &Launch<'_>,
        listing: &Listing,
        remarks: &RemarkFiles,
    ) -> Result<Option<Self>> {
        let Some(job) = listing.jobs.last().filter(|job| is_link(launch, job)) else {
            return Ok(None);
        };
        let file = job.value("-o").unwrap_or("a.out").to_owned();
        let subject = Subject {
            file,
            is_link: true,
            linking: Linking::Linked,
            turn: Turn::Only,
            variant: String::new(),
        };
        let words = arguments::expand(job);
        let known_words = words.as_ref().unwrap_or(&job.arguments);
        let mut choices =
            launch.flags.iter().filter(|it| it.starts_with("-flto") || *it == "-fno-lto");
        let asks_for_lto = choices.next_back().is_some_and(|it| it != "-fno-lto")
            || arguments::has(known_words, "plugin-opt");
        // lld needs no flag to take bitcode.
        if !asks_for_lto && !lld::is_named(&job.program) {
            return Ok(None);
        }
        let makes_bitcode = |job: &Job| job.has("-emit-llvm-bc") || job.has("-ffat-lto-objects");
        let has_bitcode = listing.compilations().any(makes_bitcode)
            || inputs::hold(known_words, Wanted::Bitcode)
            || (asks_for_lto && inputs::hold(known_words, Wanted::FatObject));
        if !has_bitcode {
            return Ok(None);
        }
        let link = words.and_then(|words| {
            check(launch, listing, &words)?;
            Ok((choose_method(launch, listing, job, &words, remarks)?, words))
        });
        match link {
            Ok((method, words)) => {
                Ok(Some(Self { program: job.program.clone(), words, method, subject }))
            }
            Err(reason) => tell_of_pass_through(launch, &subject, &reason, remarks).map(|()| None),
        }
    }

    /// Runs the jobs of `listing`, which ends with this link.
    pub(super) fn run(
        &self,
        launch: &Launch<'_>,
        mut listing: Listing,
        scratch: &Scratch,
        remarks: &mut RemarkFiles,
    ) -> Result<(), Failure> {
        listing.jobs.pop();
        let outcome = self.run_after(&listing, launch, scratch, remarks);
        if outcome.is_err() {
            // The cause may be that the remarks cannot be written.
            remarks.passed_through(&self.subject, "the link failed with the optimizer").ok();
        }
        outcome
    }

    fn run_after(
        &self,
        listing: &Listing,
        launch: &Launch<'_>,
        scratch: &Scratch,
        remarks: &mut RemarkFiles,
    ) -> Result<(), Failure> {
        let environment = Environment::new(launch, Some(&self.subject.file), remarks);
        let environment = environment.map_err(Failure::Optimizer)?;
        let mut runner = Runner {
            launch,
            scratch,
            variables: environment.variables.clone(),
            stdout: Vec::new(),
            stderr: Vec::new(),
        };
        runner.compile(listing, remarks)?;
        match &self.method {
            Method::Plugin(added) => {
                runner.run_aloud(&self.program, &[&self.words[..], added].concat())?;
            }
            Method::Relink(linker) => {
                match relink::run(self, *linker, &listing.compiler, &mut runner, remarks) {
                    Err(Failure::Obstacle(Obstacle::NoCompilation(reason))) => {
                        launch.session.console.detail(&format!("linking as usual: {reason}"));
                        runner.run_aloud(&self.program, &self.words)?;
                    }
                    Err(Failure::Obstacle(reason)) => {
                        runner.run_aloud(&self.program, &self.words)?;
                        tell_of_pass_through(launch, &self.subject, &reason.to_string(), remarks)
                            .map_err(Failure::Fatal)?;
                    }
                    outcome => outcome?,
                }
            }
        }
        environment.collect_remarks(remarks).map_err(Failure::Compiler)?;
        launch.session.console.raw(runner.stderr);
        output::write(None, |out| out.write_all(&runner.stdout)).map_err(Failure::Fatal)
    }
}

fn is_link(launch: &Launch<'_>, job: &Job) -> bool {
    let stops_early = ["-c", "-S", "--emit-static-lib"].iter().any(|flag| launch.flags.has(flag));
    let is_compiler = job.words().next().is_some_and(|it| it.starts_with("-cc1") || it == "-fc1");
    !stops_early && !is_compiler
}

/// Looks for what stands in the way with any linker.
fn check(launch: &Launch<'_>, listing: &Listing, words: &[String]) -> Result<(), String> {
    if !listing.is_exact {
        return Err("it is not UTF-8".to_owned());
    }
    let is_report = |flag: &&str| {
        DRIVER_REPORTS
            .iter()
            .any(|it| flag.strip_prefix(it).is_some_and(|rest| *it != "-v" || rest.is_empty()))
    };
    if let Some(flag) = launch.flags.iter().find(is_report) {
        return Err(format!("it has `{flag}`, which reports on the compiler's own jobs"));
    }
    let mut linker_flags = launch.flags.clone();
    linker_flags.extend(&words.iter().map(OsString::from).collect::<Vec<_>>());
    linker_flags.input_that_is_read_once().map_or(Ok(()), Err)?;

    let options = || {
        let own = words.iter().filter_map(|word| word.strip_prefix("--"));
        arguments::values(words, "plugin-opt").chain(own)
    };
    if let Some(option) = options().find(|it| NO_PROGRAM.iter().any(|name| it.starts_with(name))) {
        return Err(format!("with `{option}` it generates no program"));
    }
    let mut levels = words.iter().filter_map(|word| {
        let option = arguments::option(word)?;
        option.strip_prefix("plugin-opt=O").or_else(|| option.strip_prefix("lto-O"))
    });
    match levels.next_back() {
        Some("0") => Err("it does not optimize (-O0)".to_owned()),
        _ => Ok(()),
    }
}

fn choose_method(
    launch: &Launch<'_>,
    listing: &Listing,
    job: &Job,
    words: &[String],
    remarks: &RemarkFiles,
) -> Result<Method, String> {
    let banner = banner_of(&job.program, &[]).unwrap_or_default();
    if let Some(linker) = relink::Linker::with_banner(&banner) {
        return relink::check(words).map(|()| Method::Relink(linker));
    }
    let Some(release) = lld::release(&banner) else {
        return Err("the linker is not lld for ELF, GNU ld or gold".to_owned());
    };
    lld::arguments(launch, &listing.compiler, &job.program, release, words, remarks)
        .map(Method::Plugin)
}

/// The first line that `program` prints for `--version`, if it accepts `options`.
fn banner_of(program: &str, options: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(options).arg("--version").env("LC_ALL", "C");
    let answer = signals::output_of(&mut command, Stdio::null()).ok()?;
    let banner = String::from_utf8_lossy(&answer.stdout).lines().next()?.to_owned();
    answer.status.success().then_some(banner)
}

fn tell_of_pass_through(
    launch: &Launch<'_>,
    subject: &Subject,
    reason: &str,
    remarks: &RemarkFiles,
) -> Result<()> {
    let message = format!("{} is linked without attributor: {reason}", subject.file);
    if launch.options.strict {
        launch.session.console.warning(&message);
    } else {
        launch.session.console.detail(&message);
    }
    remarks.passed_through(subject, reason)
}
