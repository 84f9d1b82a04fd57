//! What keeps a command from being split.
//!
//! A split must change nothing but what the optimizer changes. Given IR, clang ignores nearly all
//! options of the language, though its back end reads some of them, and it has no source for its
//! diagnostics. Where the IR cannot carry the difference, the command stays whole.

use std::env;

use memchr::memmem;

use crate::launcher::Obstacle;
use crate::launcher::flags::Flags;
use crate::launcher::job::Job;

/// Flags of the driver whose work `-###` leaves out, with or without `=VALUE`.
const DRIVER_WORK: &[&str] =
    &["-v", "--verbose", "-gen-cdb-fragment-path", "-gen-reproducer", "-fproc-stat-report"];

/// Variables that give the driver such work.
const DRIVER_VARIABLES: &[&str] = &["CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT"];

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

/// Looks at the words of a command, and of the configuration files that the driver reads.
pub(super) fn check_command(flags: &Flags) -> Result<(), Obstacle> {
    let is_driver_work = |flag: &&str| {
        DRIVER_WORK.contains(&flag.split('=').next().unwrap_or(flag)) || flag.starts_with("-MJ")
    };
    if let Some(flag) = flags.iter().find(is_driver_work) {
        return Err(Obstacle::Unsupported(format!("it has `{flag}`")));
    }
    if let Some(reason) = flags.input_that_is_read_once() {
        return Err(Obstacle::Unsupported(reason));
    }
    match DRIVER_VARIABLES.iter().find(|name| env::var_os(name).is_some()) {
        Some(name) => Err(Obstacle::Unsupported(format!("{name} is set"))),
        None => Ok(()),
    }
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
