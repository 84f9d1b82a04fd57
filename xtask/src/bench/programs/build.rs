//! One build of one program: making it, running it, and keeping its counts.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;
use std::{env, fs, iter};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::list::Program;
use super::{results, waits};
use crate::bench::measure;
use crate::llvm::CURRENT;
use crate::optimizer::Optimizer;
use crate::process::{Run, require_success, tool};
use crate::{packages, project};

/// The sizes of the teams on which results are compared.
pub(super) const TEAMS: [usize; 3] = [1, 2, 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Compiler {
    Ours,
    Clang,
    Gcc,
    /// Clang without OpenMP.
    Serial,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Counts {
    /// A hash of all that the counts depend on, apart from the optimizer.
    inputs: String,
    /// On one thread.
    pub(super) instructions: f64,
    /// One for each of [`TEAMS`], for the compilers whose results are compared.
    pub(super) runs: Vec<Outcome>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Outcome {
    pub(super) waits: u64,
    pub(super) results: Vec<String>,
}

pub(super) struct Build<'a> {
    program: &'a Program,
    compiler: Compiler,
    folder: PathBuf,
}

impl<'a> Build<'a> {
    pub(super) fn new(program: &'a Program, compiler: Compiler, work: &Path) -> Self {
        let folder = work.join(&program.name).join(format!("{compiler:?}").to_lowercase());
        Self { program, compiler, folder }
    }

    /// Builds and counts, unless an earlier run did so and the optimizer has no part in it.
    pub(super) fn counts(&self, optimizer: &Optimizer) -> Result<Counts> {
        let file = self.folder.join("counts.json");
        let inputs = self.hash_inputs()?;
        let kept = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let is_current = |kept: &Counts| kept.inputs == inputs && self.compiler != Compiler::Ours;
        if let Some(counts) = kept.filter(is_current) {
            return Ok(counts);
        }
        let place = || format!("in {}", project::short_name(&self.folder));
        self.make(optimizer).with_context(place)?;
        let counts = self.count(inputs).with_context(place)?;
        project::write_atomically(&file, serde_json::to_vec(&counts)?)?;
        Ok(counts)
    }

    /// The wall time of a run on two threads, with the runtime's own way of waiting.
    pub(super) fn seconds(&self) -> Result<f64> {
        let mut command = self.command(&[], if self.compiler == Compiler::Serial { 1 } else { 2 });
        let start = Instant::now();
        command.env_remove("OMP_WAIT_POLICY").succeed()?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn hash_inputs(&self) -> Result<String> {
        let Program { packages, sources, build, run, output, results, .. } = self.program;
        let mut hasher = DefaultHasher::new();
        (build, run, output, results.as_str()).hash(&mut hasher);
        let mut compiler =
            if self.compiler == Compiler::Gcc { tool("gcc") } else { CURRENT.tool("clang") };
        compiler.arg("--version").text()?.hash(&mut hasher);
        packages::versions(packages).hash(&mut hasher);
        for source in sources {
            for file in project::files_under(source)? {
                (file.file_name(), project::read(&file)?).hash(&mut hasher);
            }
        }
        Ok(format!("{:016x}", hasher.finish()))
    }

    /// The commands for C, C++ and Fortran.
    fn compilers(&self) -> [String; 3] {
        let llvm = ["clang", "clang++", "flang"].map(|name| CURRENT.name_of(name));
        match self.compiler {
            Compiler::Ours => llvm.map(|name| format!("attributor cc --strict {name}")),
            Compiler::Clang | Compiler::Serial => llvm,
            Compiler::Gcc => ["gcc", "g++", "gfortran"].map(str::to_owned),
        }
    }

    fn make(&self, optimizer: &Optimizer) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        fs::create_dir_all(&self.folder)?;
        for source in &self.program.sources {
            tool("cp").args(["-RL", "--"]).arg(source).arg(&self.folder).succeed()?;
        }
        let (flags, entries) = match self.compiler {
            Compiler::Ours | Compiler::Clang => ("-O2 -fopenmp", waits::LIBOMP),
            Compiler::Gcc => ("-O2 -fopenmp", waits::LIBGOMP),
            Compiler::Serial => ("-O2", &[][..]),
        };
        let mut libraries = waits::link_arguments(entries, &self.folder)? + " -lm";
        if self.compiler == Compiler::Serial {
            // Many programs call `omp_get_wtime` and the like without testing `_OPENMP`.
            let folder = CURRENT.tool("llvm-config").arg("--libdir").text()?;
            libraries += &format!(" -L{} -lomp", folder.trim());
        }
        // The shell splits `$CC` at spaces, so the optimizer is found by name and not by its path.
        let bin = tempfile::tempdir()?;
        std::os::unix::fs::symlink(&optimizer.path, bin.path().join("attributor"))?;
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(bin.path().into()).chain(env::split_paths(&path)))?;

        let mut shell = tool("sh");
        shell.args(["-ec", &self.program.build]).current_dir(&self.folder);
        shell.envs(iter::zip(["CC", "CXX", "FC"], self.compilers()));
        shell.env("FLAGS", flags).env("LIBS", libraries);
        shell.env("PATH", path).env("XDG_CACHE_HOME", &optimizer.cache);
        let log = require_success("the build", shell.capture()?)?.stderr;
        project::write(&self.folder.join("build.log"), log)
    }

    fn count(&self, inputs: String) -> Result<Counts> {
        let cachegrind = [
            "valgrind",
            "--quiet",
            "--tool=cachegrind",
            "--cache-sim=no",
            "--cachegrind-out-file=cachegrind.out",
        ];
        let mut runs = vec![self.run(&cachegrind, TEAMS[0])?];
        if matches!(self.compiler, Compiler::Ours | Compiler::Clang) {
            for &threads in &TEAMS[1..] {
                runs.push(self.run(&[], threads)?);
            }
        }
        let instructions = measure::instructions(&self.folder.join("cachegrind.out"))?;
        Ok(Counts { inputs, instructions, runs })
    }

    fn run(&self, wrapper: &[&str], threads: usize) -> Result<Outcome> {
        let name = format!("with OMP_NUM_THREADS={threads}, the program");
        let Output { stdout, stderr, .. } =
            require_success(&name, self.command(wrapper, threads).capture()?)?;
        let mut printed = String::from_utf8_lossy(&stdout).into_owned();
        if let Some(output) = &self.program.output {
            let file = self.folder.join(output);
            printed = printed + "\n" + &project::read_text(&file)?;
            // The next run must not pass on the strength of this one's file.
            fs::rename(file, self.folder.join("last-output"))?;
        }
        let results = results::select(&self.program.results, &printed)?;
        Ok(Outcome { waits: waits::reported(&stderr)?, results })
    }

    fn command(&self, wrapper: &[&str], threads: usize) -> Command {
        let mut shell = tool("sh");
        shell.arg("-c").arg(format!("exec \"$@\" {}", self.program.run)).arg("sh").args(wrapper);
        shell.current_dir(&self.folder).env("OMP_NUM_THREADS", threads.to_string());
        shell.env("OMP_WAIT_POLICY", "passive").env("KMP_WARNINGS", "0");
        shell
    }
}
