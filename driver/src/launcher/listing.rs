//! Which jobs a compiler command stands for.
//!
//! The compiler is asked, with `-###`. That leaves default output names and the hundreds of driver
//! flags to the one program that knows them.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::Obstacle;
use super::invocation::Invocation;
use super::job::{Job, SIDE_OUTPUTS};
use crate::plugin::Compiler;
use crate::signals;

const REFUSED: &str = "the compiler does not list its jobs";

pub(super) struct Listing {
    pub(super) compiler: Compiler,
    /// What the driver has to say, such as warnings about unused flags.
    pub(super) messages: String,
    pub(super) jobs: Vec<Job>,
    /// The configuration files that the driver reads.
    pub(super) configuration: Vec<PathBuf>,
    /// Whether the jobs can be run as they stand here, which takes them to be UTF-8.
    pub(super) is_exact: bool,
}

impl Listing {
    /// The jobs name their temporary files in `scratch`.
    pub(super) fn ask(invocation: &Invocation, scratch: &Path) -> Result<Self, Obstacle> {
        let mut compiler = invocation.dry_run();
        compiler.env("TMPDIR", scratch);
        // A wrapper may have ccache behind it, which would cache the listing, or distcc, which would
        // take it for a source to preprocess.
        compiler.env("CCACHE_DISABLE", "1").env("DISTCC_HOSTS", "localhost");
        let answer = signals::output_of(&mut compiler, Stdio::null())
            .map_err(|error| Obstacle::Unsupported(format!("it does not start: {error}")))?;
        let mut listing = Self::parse(&String::from_utf8_lossy(&answer.stderr))?;
        listing.is_exact = str::from_utf8(&answer.stderr).is_ok();
        if answer.status.success() { Ok(listing) } else { Err(REFUSED.into()) }
    }

    pub(super) fn parse(text: &str) -> Result<Self, Obstacle> {
        let mut listing = Self {
            compiler: Compiler::from_banner(text).map_err(Obstacle::ForeignCompiler)?,
            messages: String::new(),
            jobs: Vec::new(),
            configuration: Vec::new(),
            is_exact: true,
        };
        let mut rest = text;
        while !rest.is_empty() {
            if rest.starts_with(" \"") {
                let job: Job;
                (job, rest) = Job::parse(rest).ok_or("the compiler's jobs cannot be read")?;
                listing.add(job);
                continue;
            }
            let line: &str;
            (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
            if let Some(file) = line.strip_prefix("Configuration file: ") {
                listing.configuration.push(PathBuf::from(file));
            } else if line.contains("error: ") {
                // Older drivers exit with 0 under `-###` whatever they find.
                return Err(REFUSED.into());
            } else if !is_preamble(line) {
                listing.messages.extend([line, "\n"]);
            }
        }
        Ok(listing)
    }

    fn add(&mut self, mut job: Job) {
        // These record the driver's command line, which the user wrote without `-###`.
        for option in ["-dwarf-debug-flags", "-record-command-line"] {
            if let Some(recorded) = job.value(option).map(|line| line.replace(" -###", "")) {
                job.set_value(option, &recorded);
            }
        }
        self.jobs.push(job);
    }

    /// The jobs that turn a source into code.
    pub(super) fn compilations(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.front_end().is_some())
    }

    /// Fails unless LLVM's optimizer runs in some compilation.
    pub(super) fn require_optimization(&self) -> Result<(), Obstacle> {
        let reasons: Option<Vec<&str>> =
            self.compilations().map(Job::reason_not_to_optimize).collect();
        match reasons.as_deref() {
            None => Ok(()),
            Some([]) => Err(Obstacle::NoCompilation("it compiles no source to code".to_owned())),
            Some(&[reason, ..]) => Err(reason.into()),
        }
    }

    /// The files that the jobs name with `-o`.
    pub(super) fn outputs(&self) -> impl Iterator<Item = &Path> {
        self.jobs.iter().filter_map(|job| job.value("-o")).map(Path::new)
    }

    /// The files that the jobs write, and the existing ones that they name.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let options = SIDE_OUTPUTS.into_iter().chain(["-dependency-file"]);
        let written =
            self.jobs.iter().flat_map(move |job| options.clone().flat_map(|it| job.values(it)));
        let existing = self.jobs.iter().flat_map(Job::words).filter(|it| Path::new(it).is_file());
        self.outputs().chain(written.chain(existing).map(Path::new))
    }
}

fn is_preamble(line: &str) -> bool {
    let starts =
        ["Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)"];
    starts.iter().any(|start| line.starts_with(start))
        || line.contains("onfiguration file")
        || Compiler::is_banner(line)
}
