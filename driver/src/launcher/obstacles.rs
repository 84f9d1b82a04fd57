//! What makes the launcher pass a command through.
//!
//! A split must change nothing but what the optimizer changes. Given IR, clang ignores nearly all
//! options of the language, though its back end reads some of them, and it has no source for its
//! diagnostics. Where the IR cannot carry the difference, the command stays whole.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use memchr::memmem;

use super::job::Job;

/// Why a command runs as it is.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    /// It generates no code, so nothing is lost.
    #[error("{0}")]
    NoCompilation(String),
    /// It may compile something, which then is not optimized.
    #[error("{0}")]
    Unsupported(String),
}

impl From<&str> for Obstacle {
    fn from(reason: &str) -> Self {
        Self::Unsupported(reason.to_owned())
    }
}

/// Flags of the driver with which it generates no code.
const NO_CODE: &[&str] =
    &["-E", "-M", "-MM", "-fsyntax-only", "-fdriver-only", "-###", "--version", "--help"];

/// Flags of the driver whose work `-###` leaves out, with or without `=VALUE`.
const DRIVER_WORK: &[&str] =
    &["-v", "--verbose", "-gen-cdb-fragment-path", "-gen-reproducer", "-fproc-stat-report"];

/// Variables that give the driver such work.
const DRIVER_VARIABLES: &[&str] = &["CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT"];

/// Options of the driver whose next word is not one of its flags, and names nothing that it reads.
const TAKES_A_VALUE: &[&str] =
    &["-o", "-MF", "-MT", "-MQ", "-Xlinker", "-Xassembler", "-Xclang", "-Xflang", "-mllvm"];

/// How the flags of a job start whose meaning would not survive the split, with the reason.
const JOB_FLAGS: &[(&[&str], &str)] = &[
    (
        &[
            "-aux-triple",
            "-fopenmp-targets",
            "--offload-targets",
            "-fopenmp-is-",
            "-fembed-offload",
            "-fsycl-is-",
            "--hipstdpar",
        ],
        "it offloads",
    ),
    (
        &[
            "-fprofile-instrument",
            "-fprofile-sample-use",
            "-fprofile-generate",
            "-fprofile-use",
            "-fmemory-profile-use",
            "-fpseudo-probe-for-profiling",
        ],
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
        &[
            "-ftime-trace",
            "-ftime-report",
            "-serialize-diagnostic-file",
            "-diagnostic-log-file",
            "-fdiagnostics-add-output",
            "-stats-file",
            "-print-stats",
            "-fdebug-pass-manager",
        ],
        "it writes a report that must cover the whole compilation",
    ),
    (&["-Rpass", "-Reverything", "-Rbackend-plugin"], "LLVM's remarks need the source"),
    (&["-gcodeview"], "CodeView records the command line of the back end"),
    (&["-mignore-xcoff-visibility", "-mabi=vec-extabi", "-falloc-token"], LOST),
    (&["-load", "-add-plugin", "-plugin"], "it loads a plugin of the front end"),
    (&["-verify"], "it checks its own diagnostics"),
];

/// How options of LLVM start that report on its passes, or change how the front half prints its IR.
const LLVM_REPORTS: &[&str] = &["print-", "filter-print-", "opt-bisect-", "time-passes", "stats"];

const LOST: &str = "the back end ignores one of its options when it reads IR";

/// The first version that reads the exception model whatever its input is.
const KEEPS_EXCEPTION_MODEL: u32 = 22;

/// Looks at the words of a command, which saves starting the compiler.
pub(super) fn check_command(words: &[OsString]) -> Result<(), Obstacle> {
    check_driver_flags(&words[1..])?;
    let name = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
    if name.split('-').any(|part| matches!(part, "gcc" | "g++" | "gfortran")) {
        return Err(Obstacle::Unsupported(format!("{name} is not clang or flang")));
    }
    match DRIVER_VARIABLES.iter().find(|name| env::var_os(name).is_some()) {
        Some(name) => Err(Obstacle::Unsupported(format!("{name} is set"))),
        None => Ok(()),
    }
}

/// Looks at arguments of the driver, from its command line or a configuration file.
pub(super) fn check_driver_flags(arguments: &[OsString]) -> Result<(), Obstacle> {
    let mut outcome = Ok(());
    let mut words = arguments.iter().map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        // This is how clang-cl takes the flags of clang.
        let word = word.strip_prefix("/clang:").or(word.strip_prefix("-clang:")).unwrap_or(&word);
        let (name, value) = word.split_once('=').unwrap_or((word, word));
        if TAKES_A_VALUE.contains(&word) {
            words.next();
        } else if NO_CODE.contains(&word) {
            return Err(Obstacle::NoCompilation(format!("it has `{word}`")));
        } else if DRIVER_WORK.contains(&name) || word.starts_with("-MJ") {
            outcome = Err(Obstacle::Unsupported(format!("it has `{word}`")));
        } else if word == "-" {
            outcome = Err("it reads standard input".into());
        } else if is_read_once(Path::new(value)) {
            outcome = Err(Obstacle::Unsupported(format!("{value} is not a regular file")));
        }
    }
    outcome
}

/// The driver and both halves may each open a file, and only the first would find a pipe full.
fn is_read_once(path: &Path) -> bool {
    #[cfg(unix)]
    let is_pipe = |kind| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_pipe = |_| false;
    path == Path::new("/dev/stdin") || path.metadata().is_ok_and(|file| is_pipe(file.file_type()))
}

/// Looks at a job that generates code, of the compiler with this major `version`.
pub(super) fn check_job(job: &Job, version: u32) -> Result<(), Obstacle> {
    let found = |why: &str, flag: &str| Err(Obstacle::Unsupported(format!("{why} ({flag})")));
    for (starts, why) in JOB_FLAGS {
        if let Some(flag) = starts.iter().find_map(|start| job.word_starting_with(start)) {
            return found(why, flag);
        }
    }
    let is_report = |option: &&str| {
        LLVM_REPORTS.iter().any(|start| option.trim_start_matches('-').starts_with(start))
    };
    if let Some(option) = job.values("-mllvm").find(is_report) {
        return found("it watches LLVM's passes", option);
    }
    let format = job.value("-fdiagnostics-format").unwrap_or_default();
    if format.eq_ignore_ascii_case("sarif") {
        return found("its diagnostics form one document", "-fdiagnostics-format=sarif");
    }
    lost_option(job, version).map_or(Ok(()), |flag| found(LOST, flag))
}

/// An option that is lost only with some values, targets or versions.
fn lost_option(job: &Job, version: u32) -> Option<&str> {
    let triple = job.value("-triple").unwrap_or_default();
    if let Some(model) = job.word_starting_with("-exception-model")
        && version < KEEPS_EXCEPTION_MODEL
        && !is_usual_exception_model(model, triple)
    {
        return Some(model);
    }
    if job.value("-mthread-model") == Some("single") {
        return Some("-mthread-model single");
    }
    // Its pass takes the ABI list from the options of the language.
    if job.sanitizers().any(|name| name == "dataflow") {
        return Some("-fsanitize=dataflow");
    }
    // An object for 32-bit ARM declares its model of floating point once, for all functions.
    let is_arm32 =
        triple.starts_with("thumb") || triple.starts_with("arm") && !triple.starts_with("arm64");
    let relaxations =
        ["-menable-no-infs", "-funsafe-math-optimizations", "-menable-unsafe-fp-math"];
    relaxations.into_iter().find(|flag| is_arm32 && job.has(flag))
}

/// The driver spells out the model for MinGW, where the back end would choose the same.
fn is_usual_exception_model(flag: &str, triple: &str) -> bool {
    let usual = match triple.split('-').next() {
        Some("x86_64" | "aarch64") => "-exception-model=seh",
        _ => "-exception-model=dwarf",
    };
    triple.ends_with("-windows-gnu") && flag == usual
}

/// Looks at the IR that the front half of `job` has made.
///
/// `-ffp-contract=fast` lets the back end fuse every operation, even against a pragma. Given IR, it
/// fuses those that are marked, which is the same only if all are.
pub(super) fn check_ir(job: &Job, ir: &[u8]) -> Result<(), Obstacle> {
    if job.word_starting_with("-ffp-contract=") != Some("-ffp-contract=fast") {
        return Ok(());
    }
    let may_fuse = |start: usize| {
        let words = ir[start..].split(|&byte| byte == b' ');
        let mut flags = words.take_while(|word| word.iter().all(u8::is_ascii_lowercase));
        flags.any(|flag| flag == b"contract" || flag == b"fast")
    };
    let all_may_fuse = [" = fadd ", " = fsub ", " = fmul "]
        .iter()
        .all(|opcode| memmem::find_iter(ir, opcode).all(|at| may_fuse(at + opcode.len())));
    if all_may_fuse {
        Ok(())
    } else {
        Err("-ffp-contract=fast overrides one of its pragmas".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(line: &str) -> Result<(), Obstacle> {
        check_command(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn some_commands_need_no_asking() {
        for line in ["/usr/bin/x86_64-linux-gnu-gcc-12 -O2 a.c", "clang -fproc-stat-report=a a.c"] {
            assert!(matches!(check(line), Err(Obstacle::Unsupported(_))), "{line}");
        }
        assert!(matches!(check("clang -v -O2 -E a.c"), Err(Obstacle::NoCompilation(_))));
    }

    #[test]
    fn a_value_is_not_taken_for_a_flag() {
        assert!(check("clang++ -O2 -S a.cpp -o - -Xlinker -E -MT -v").is_ok());
    }
}
