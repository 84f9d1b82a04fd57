//! Whole programs with GNU ld and gold, which load no pass plugin.
//!
//! A trial link stops once LLVM has merged the bitcode and hidden what nothing else uses, and writes
//! that module. The real link gets it, optimized, in place of the bitcode. A second trial shows
//! beforehand that this link loads the same machine code, in the same order, and no other bitcode.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::inputs::Wanted;
use super::runner::Runner;
use super::substitution::Substitution;
use super::trace::{Printed, Trace};
use super::{Link, arguments};
use crate::error::{Error, Result};
use crate::launcher::{Failure, Obstacle};
use crate::llvm::{self, Tools};
use crate::plugin::Compiler;
use crate::remark_files::RemarkFiles;
use crate::{in_build, input};

const THIN: &str = "ThinLTO is optimized only with lld; use that, or -flto=full";

/// Options that give bitcode a meaning that depends on the file that it came in.
const BY_FILE: [&str; 4] = ["start-lib", "format", "b", "incremental"];
/// Options whose output would be taken for the trace.
const TALKATIVE: [&str; 6] = ["verbose", "v", "V", "M", "print-map", "stats"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Linker {
    Bfd,
    Gold,
}

impl Linker {
    pub(super) fn with_banner(banner: &str) -> Option<Self> {
        let names = [("GNU ld ", Self::Bfd), ("GNU gold ", Self::Gold)];
        names.into_iter().find(|(name, _)| banner.starts_with(name)).map(|(_, linker)| linker)
    }
}

/// Looks for what stands in the way and shows without a trial.
pub(super) fn check(words: &[String]) -> Result<(), String> {
    if let Some(option) = BY_FILE.iter().find(|option| arguments::has(words, option)) {
        return Err(format!("the linker's option `{option}` is supported only with lld"));
    }
    let plugins: Vec<&str> = arguments::values(words, "plugin").collect();
    if !matches!(plugins[..], [plugin] if plugin.contains("LLVMgold")) {
        return Err("the linker has other plugins than LLVM's".to_owned());
    }
    if arguments::values(words, "plugin-opt").any(|option| option == "thinlto") {
        return Err(THIN.to_owned());
    }
    Ok(())
}

/// After an obstacle, none of the user's files has been touched.
pub(super) fn run(
    link: &Link,
    linker: Linker,
    compiler: &Compiler,
    runner: &mut Runner<'_>,
    remarks: &mut RemarkFiles,
) -> Result<(), Failure> {
    let (session, scratch, version) = (runner.launch.session, runner.scratch, compiler.version);
    let trial = Trial { program: &link.program, linker, runner };
    let (bitcode, original) = trial.run("first", &link.words)?;
    if original.first_member.is_some() && arguments::has(&link.words, "exclude-libs") {
        return Err(obstacle("--exclude-libs on bitcode is supported only with lld".to_owned()));
    }
    // No trace tells which half of such an object was linked.
    if let Some(file) = original.files.iter().find(|file| Wanted::FatObject.is_in(file)) {
        return Err(obstacle(format!("{file} holds a fat object, which needs lld")));
    }
    let substitution = Substitution::new(&link.words, &original).map_err(obstacle)?;

    let folder = tools_beside_plugin(&link.words);
    let tools = Tools::new(folder.as_deref(), session.console);
    let optimize = || {
        let text = tools.disassemble(&bitcode, Some(version))?;
        let requests = requests(&text, &original.requests);
        session.console.detail(&format!("running the optimizer on {}", link.subject.file));
        let optimized = in_build::optimize(session, &link.subject, text, version)?;
        let mut modules: Vec<String> = Vec::new();
        for (name, text) in [("program.bc", Some(optimized.ir)), ("requests.bc", requests)] {
            let Some(text) = text else { continue };
            let path = scratch.write(name, &tools.assemble(&text, Some(version))?)?;
            modules.push(path.display().to_string());
        }
        Ok((substitution.apply(&modules, scratch, &tools, version)?, modules, optimized.remarks))
    };
    let (substituted, modules, yaml) = optimize().map_err(Failure::Optimizer)?;

    let (_, second) = trial.run("second", &substituted.words).map_err(|failure| match failure {
        Failure::Compiler(error) => obstacle(format!("its bitcode cannot be replaced: {error}")),
        other => other,
    })?;
    let mut files = second.bitcode_files.iter().chain(&second.archives);
    if files.any(|file| !modules.contains(file) && Wanted::Bitcode.is_in(file)) {
        return Err(obstacle(
            "its bitcode cannot be replaced where a linker script names it".to_owned(),
        ));
    }
    if let Some(difference) = original.difference(&second) {
        return Err(obstacle(difference));
    }
    runner.run_aloud(&link.program, &substituted.words)?;
    substituted.repair_map().map_err(Failure::Compiler)?;
    substituted.repair_dependencies().map_err(Failure::Compiler)?;
    remarks.optimized(&link.subject, &yaml).map_err(Failure::Compiler)
}

fn obstacle(reason: String) -> Failure {
    Failure::Obstacle(Obstacle::Unsupported(reason))
}

/// The folder of the tools that were installed with LLVM's linker plugin.
fn tools_beside_plugin(words: &[String]) -> Option<PathBuf> {
    let folder = Path::new(arguments::value(words, "plugin")?).parent()?.join("../bin");
    folder.join("llvm-dis").is_file().then_some(folder)
}

/// A module that only declares `symbols`, for the target of `program`. Code that has been deleted
/// thus still brings in the same libraries and members, whose constructors must run.
fn requests(program: &[u8], symbols: &BTreeSet<String>) -> Option<Vec<u8>> {
    let header = program.split_inclusive(|&byte| byte == b'\n').take(4);
    let mut text: Vec<u8> =
        header.filter(|it| it.starts_with(b"target ")).flatten().copied().collect();
    for symbol in symbols {
        text.extend(
            format!("{} = external global i8\n", llvm::global_name(symbol.as_bytes())).bytes(),
        );
    }
    (!symbols.is_empty()).then_some(text)
}

/// A link that generates no code, and writes only into a folder of its own.
struct Trial<'a> {
    program: &'a str,
    linker: Linker,
    runner: &'a Runner<'a>,
}

impl Trial<'_> {
    /// The merged module of a link with the arguments `words`, and what was loaded for it.
    fn run(&self, name: &str, words: &[String]) -> Result<(Vec<u8>, Trace), Failure> {
        let folder = self.runner.scratch.path().join(name);
        fs::create_dir(&folder)
            .map_err(|it| Failure::Optimizer(Error::io("make", &folder, &it)))?;
        let file = |name: &str| folder.join(name).display().to_string();
        let [module, map] = ["module", "map"].map(file);
        let is_quiet =
            |word: &&String| !arguments::option(word).is_some_and(|it| TALKATIVE.contains(&it));
        let mut trial: Vec<String> = words.iter().filter(is_quiet).cloned().collect();
        let more = if self.linker == Linker::Gold { "--verbose" } else { "--trace" };
        let added = ["--trace", more, "--no-demangle", "-Map", &map, "-o", &module];
        trial.extend(added.map(String::from));
        trial.extend(["-plugin-opt=emit-llvm", "-plugin-opt=cache-dir="].map(String::from));
        // Without any bitcode, the link runs to its end.
        if arguments::has(words, "dependency-file") {
            trial.push(format!("--dependency-file={}", file("dependencies")));
        }
        let done = self.runner.run(self.program, &trial, &[("LC_ALL", "C".into())]);
        let done = done.map_err(Failure::Compiler)?;

        // Each module of ThinLTO is written under the same name, with a number.
        let mut written = fs::read_dir(&folder).into_iter().flatten().flatten();
        if written
            .any(|it| it.file_name().to_string_lossy().ends_with(|c: char| c.is_ascii_digit()))
        {
            return Err(obstacle(THIN.to_owned()));
        }
        let bitcode = fs::read(&module).ok().filter(|bytes| llvm::is_bitcode(bytes));
        let unused = || Obstacle::NoCompilation("it uses none of its bitcode".to_owned());
        let bitcode = bitcode.ok_or_else(|| Failure::Obstacle(unused()))?;
        let map = input::read(Path::new(&map)).map_err(Failure::Optimizer)?;
        let [trace, log, map] =
            [&done.stdout, &done.stderr, &map].map(|it| String::from_utf8_lossy(it));
        let trace =
            Trace::read(&Printed { trace: &trace, log: &log, map: &map }).map_err(obstacle)?;
        Ok((bitcode, trace))
    }
}
