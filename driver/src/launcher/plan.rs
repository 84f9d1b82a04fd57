//! Which jobs a compiler command stands for, and which of them the optimizer can sit in.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::job::Job;
use crate::llvm::version_after;

const OLDEST_VERSION: u32 = 14;

/// Flags of the driver that compile nothing, or whose work `-###` leaves out.
const DRIVER_ONLY: &[&str] = &[
    "-E",
    "-M",
    "-MM",
    "-fsyntax-only",
    "-###",
    "-v",
    "--verbose",
    "--version",
    "--help",
    "-",
    "-gen-cdb-fragment-path",
    "-gen-reproducer",
    "-ftime-report",
    "-fproc-stat-report",
];

/// How the flags of a job start whose meaning would not survive the split, with the reason.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (
        &[
            "-aux-triple",
            "-fopenmp-targets",
            "--offload-targets",
            "-fopenmp-is-",
            "-fembed-offload",
        ],
        "it offloads",
    ),
    (
        &["-fprofile-instrument", "-fprofile-sample-use", "-fprofile-generate", "-fprofile-use"],
        "profiles describe the code as it was written",
    ),
    (
        &["-coverage-notes-file", "-coverage-data-file", "-ftest-coverage", "-fprofile-arcs"],
        "coverage describes the code as it was written",
    ),
    (&["-fembed-bitcode", "-ffat-lto-objects"], "it embeds bitcode"),
    (&["-mlink-bitcode-file", "-mlink-builtin-bitcode"], "it links bitcode"),
    (&["-disable-llvm-passes", "-disable-llvm-optzns"], "it turns LLVM's passes off"),
    (&["-fthin-link-bitcode"], "it writes a second module"),
    (&["-save-temps"], "it keeps the compiler's intermediate files"),
    (
        &["-ftime-trace", "-serialize-diagnostic-file", "-diagnostic-log-file", "-stats-file"],
        "it writes a report that must cover the whole compilation",
    ),
    (&["-load", "-add-plugin", "-plugin"], "it loads a plugin of the front end"),
    (&["-verify"], "it checks its own diagnostics"),
];

/// The flags that make a job generate code.
pub(super) const ACTIONS: &[&str] = &["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];

const LANGUAGES: &[&str] = &["c", "c++", "cpp-output", "c++-cpp-output", "f95", "f95-cpp-input"];

/// Why `command` should run as it is, where its words alone tell. This saves starting the compiler.
pub(super) fn reason_to_pass_through(command: &[OsString]) -> Option<String> {
    let name = Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy();
    if name.split('-').any(|part| matches!(part, "gcc" | "g++" | "gfortran")) {
        return Some(format!("{name} is not clang or flang"));
    }
    let words: Vec<_> = command[1..].iter().map(|word| word.to_string_lossy()).collect();
    for (index, word) in words.iter().enumerate() {
        let is_output = *word == "-" && index > 0 && words[index - 1] == "-o";
        if (DRIVER_ONLY.contains(&&**word) && !is_output) || word.starts_with("-MJ") {
            return Some(format!("it has `{word}`"));
        }
    }
    None
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FrontEnd {
    Clang,
    Flang,
}

pub(super) enum Step {
    /// Runs as it is: the linker, say.
    Plain(Job),
    /// Ends with `-x LANGUAGE SOURCE` and has `-o` and one of [`ACTIONS`].
    Compile(FrontEnd, Job),
}

pub(super) struct Plan {
    /// The compiler's major version, which is LLVM's.
    pub(super) version: u32,
    /// What the driver has to say, such as warnings about unused flags.
    pub(super) messages: String,
    pub(super) steps: Vec<Step>,
}

impl Plan {
    /// Asks the compiler. The error is the reason to pass the command through.
    pub(super) fn ask(command: &[OsString], scratch: &Path) -> Result<Self, String> {
        let mut compiler = super::compiler(command);
        // The driver names its temporary objects after TMPDIR, so they go when `scratch` does.
        compiler.arg("-###").env("TMPDIR", scratch).stdin(Stdio::null());
        // A wrapper such as mpicc may have ccache behind it, which would cache the listing.
        compiler.env("CCACHE_DISABLE", "1");
        let answer = compiler.output().map_err(|error| format!("it does not start: {error}"))?;
        if !answer.status.success() {
            return Err("the compiler refuses it".to_owned());
        }
        let listing = String::from_utf8(answer.stderr).map_err(|_| "it is not UTF-8")?;
        let mut plan = Self::parse(&listing)?;
        // The driver chose no colour, having seen a pipe where the user has a terminal.
        let chose_color = |word: &OsString| word.to_string_lossy().contains("color");
        let wants_color = io::stderr().is_terminal()
            && anstream::AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never
            && !command
                .iter()
                .filter(|word| word.as_encoded_bytes().starts_with(b"-f"))
                .any(chose_color);
        for step in &mut plan.steps {
            let Step::Compile(_, job) = step else { continue };
            if !job.words().next_back().is_some_and(|source| Path::new(source).is_file()) {
                return Err("a source is not a regular file".to_owned());
            }
            if wants_color {
                job.add(&["-fcolor-diagnostics"]);
            }
        }
        Ok(plan)
    }

    /// The files that the jobs name with `-o`.
    pub(super) fn outputs(&self) -> impl Iterator<Item = PathBuf> {
        let jobs = self.steps.iter().map(|(Step::Plain(job) | Step::Compile(_, job))| job);
        jobs.filter_map(|job| job.value("-o")).filter(|&name| name != "-").map(PathBuf::from)
    }

    fn parse(listing: &str) -> Result<Self, String> {
        let is_banner =
            |line: &&str| line.contains("lang version ") || line.contains("flang-new version ");
        let banner = listing.lines().find(is_banner).ok_or("the compiler is not clang or flang")?;
        if banner.starts_with("Apple") {
            return Err("the version of Apple's clang does not tell its LLVM's".to_owned());
        }
        let first_version = banner.split('(').next().unwrap_or(banner);
        let version = version_after(first_version.as_bytes(), " version ");
        let version = version.filter(|&version| version >= OLDEST_VERSION);
        let version = version.ok_or(format!("the compiler is older than LLVM {OLDEST_VERSION}"))?;

        let mut plan = Self { version, messages: String::new(), steps: Vec::new() };
        let mut reason = None;
        for line in listing.lines().filter(|&line| line != banner && !is_preamble(line)) {
            if line.starts_with(" \"") {
                let job = Job::parse(line).ok_or("the compiler's jobs cannot be read")?;
                plan.steps.push(step(job, &mut reason)?);
            } else if line.contains("error: ") {
                // Older drivers exit with 0 under `-###` whatever they find.
                return Err("the compiler refuses it".to_owned());
            } else {
                plan.messages.extend([line, "\n"]);
            }
        }
        if plan.steps.iter().all(|step| matches!(step, Step::Plain(_))) {
            return Err(reason.unwrap_or("it compiles no source").to_owned());
        }
        Ok(plan)
    }
}

fn is_preamble(line: &str) -> bool {
    let starts =
        ["Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)"];
    starts.iter().any(|start| line.starts_with(start)) || line.contains("onfiguration file")
}

/// Classifies `job`. `reason` learns why a job of the front end is left alone.
fn step(mut job: Job, reason: &mut Option<&'static str>) -> Result<Step, String> {
    let front_end = match job.words().next() {
        Some("-cc1") => Some(FrontEnd::Clang),
        Some("-fc1") => Some(FrontEnd::Flang),
        _ => None,
    };
    // These record the driver's command line, which the user wrote without `-###`.
    for option in ["-dwarf-debug-flags", "-record-command-line"] {
        if let Some(recorded) = job.value(option).map(|line| line.replace(" -###", "")) {
            job.set_value(option, &recorded);
        }
    }
    let Some(front_end) = front_end else { return Ok(Step::Plain(job)) };
    for (starts, why) in UNSUPPORTED {
        let is_unsupported = |word: &&str| starts.iter().any(|start| word.starts_with(start));
        if let Some(flag) = job.words().find(is_unsupported) {
            return Err(format!("{why} ({flag})"));
        }
    }
    let level = job.words().rfind(|word| word.starts_with("-O"));
    *reason = Some(match &job.arguments[..] {
        [.., source] if source == "-" => return Err("it reads standard input".to_owned()),
        _ if !ACTIONS.iter().any(|action| job.has(action)) || job.value("-o").is_none() => {
            "it generates no code"
        }
        _ if matches!(level, None | Some("-O0")) => "it does not optimize (-O0)",
        [.., x, language, _] if x == "-x" && LANGUAGES.contains(&&**language) => {
            return Ok(Step::Compile(front_end, job));
        }
        _ => "its language is not C, C++ or Fortran",
    });
    Ok(Step::Plain(job))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(jobs: &[&str]) -> Result<Plan, String> {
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
    }

    #[test]
    fn each_refusal_has_its_reason() {
        for (job, reason) in [
            ("ld a.o", "compiles no source"),
            ("clang -cc1 -emit-obj -O2 -O0 -o a.o -x c a.c", "-O0"),
            ("clang -cc1 -emit-pch -O2 -o a.pch -x c-header a.h", "generates no code"),
            ("clang -cc1 -emit-obj -O2 -aux-triple nvptx64 -o a.o -x c a.c", "offloads"),
            ("clang -cc1 -emit-obj -O2 -o a.o -x c -", "standard input"),
        ] {
            assert!(plan(&[job]).is_err_and(|found| found.contains(reason)), "{job}");
        }
    }

    #[test]
    fn some_commands_need_no_asking() {
        let reason = |line: &str| {
            reason_to_pass_through(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
        };
        assert!(reason("/usr/bin/x86_64-linux-gnu-gcc-12 -O2 a.c").is_some());
        assert!(reason("clang -O2 -E a.c").is_some());
        assert_eq!(reason("clang++ -O2 -S a.cpp -o -"), None);
    }
}
