//! Turning IR into a program that runs.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::llvm::{CURRENT, Llvm};
use crate::process::{Run, limited, tool};

/// Clang's flags for IR that is ready to be optimized but that no pass has touched.
pub(crate) const UNOPTIMIZED_IR: [&str; 5] =
    ["-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    pub(crate) fn of_source(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" => Some(Self::C),
            "cpp" => Some(Self::Cxx),
            "f90" => Some(Self::Fortran),
            _ => None,
        }
    }

    /// The compiler driver, which also knows the libraries that the language needs.
    pub(crate) fn compiler(self) -> Command {
        tool(self.compiler_name())
    }

    pub(crate) fn compiler_name(self) -> String {
        CURRENT.name_of(match self {
            Self::C => "clang",
            Self::Cxx => "clang++",
            Self::Fortran => "flang",
        })
    }
}

/// How hard LLVM works on the IR after us. `O2` exposes attributes that promise too much.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    O0,
    O2,
}

impl Level {
    pub(crate) fn flags(self) -> [&'static str; 3] {
        // LLVM's fast instruction selection and its openmp-opt each miscompile a test program.
        match self {
            Self::O0 => ["-O0", "-mllvm", "-fast-isel=false"],
            Self::O2 => ["-O2", "-mllvm", "-openmp-opt-disable"],
        }
    }
}

/// What a module needs to become a program.
pub(crate) struct Toolchain {
    pub(crate) llvm: Llvm,
    pub(crate) language: Language,
    /// Objects, libraries and linker flags.
    pub(crate) link: Vec<OsString>,
}

impl Toolchain {
    /// Builds `ir` in the folder `work`, and returns the program's path.
    pub(crate) fn build(&self, ir: &[u8], level: Level, work: &Path) -> Result<PathBuf> {
        let (object, program) = (work.join("program.o"), work.join("program"));
        self.llvm
            .tool("clang")
            .args(level.flags())
            .args(["-w", "-fPIC", "-c", "-x", "ir", "-", "-o"])
            .arg(&object)
            .succeed_with_input(ir)?;
        let mut linker = self.language.compiler();
        linker.arg("-fopenmp").arg(object).args(&self.link).args(["-lm", "-o"]).arg(&program);
        linker.succeed()?;
        Ok(program)
    }
}

/// A command that runs a built program without the user's OpenMP settings.
pub(crate) fn launch(program: &Path, seconds: u32) -> Command {
    let mut command = limited(program, seconds);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if ["OMP_", "KMP_", "GOMP_"].iter().any(|prefix| text.starts_with(prefix)) {
            command.env_remove(&name);
        }
    }
    command
}

/// The flags that `pkg-config` gives in answer to `query`, such as `--cflags`.
pub(crate) fn package_flags(query: &str, package: &str) -> Result<Vec<String>> {
    Ok(shell_words::split(&tool("pkg-config").args([query, package]).text()?)?)
}
