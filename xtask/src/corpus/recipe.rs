//! How each module of the corpus is made.
//!
//! The libraries come from crates.io and from Debian. The `main` functions are in `benches/corpus`,
//! and each prints the same on every run.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::Result;
use clap::ValueEnum;
use tempfile::TempDir;

use crate::llvm::{CURRENT, Llvm, OLDEST};
use crate::native::{self, Language, UNOPTIMIZED_IR};
use crate::process::{Run, tool};
use crate::project::{self, files_under, has_extension};

/// Exact versions, so that figures from different days compare.
const MANIFEST: &str = r#"[package]
name = "corpus-sources"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
libsqlite3-sys = "=0.41.0"
lua-src = "=551.1.1"
zstd-sys = { version = "=2.2.1", default-features = false }
regex-syntax = "=0.8.12"
"#;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum Module {
    Sqlite,
    SqliteG,
    SqliteRaw,
    #[value(name = "sqlite_O2")]
    SqliteO2,
    Lua,
    LuaLlvm14,
    Zstd,
    Eigen,
    GnuParallel,
    Fortran,
    RustRegex,
    Nvptx,
    Amdgcn,
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.to_possible_value().expect("no module is hidden").get_name())
    }
}

impl Module {
    /// The version of LLVM whose dialect the module is in.
    pub(crate) fn llvm(self) -> Llvm {
        if self == Self::LuaLlvm14 { OLDEST } else { CURRENT }
    }

    /// The language to link the module as, if it is a program.
    pub(super) fn program_language(self) -> Option<Language> {
        match self {
            Self::Sqlite | Self::SqliteG | Self::SqliteRaw | Self::SqliteO2 => Some(Language::C),
            Self::Lua | Self::LuaLlvm14 | Self::Zstd => Some(Language::C),
            Self::Eigen | Self::GnuParallel => Some(Language::Cxx),
            Self::Fortran => Some(Language::Fortran),
            Self::RustRegex | Self::Nvptx | Self::Amdgcn => None,
        }
    }
}

pub(crate) struct Sources {
    crates: PathBuf,
}

impl Sources {
    /// Downloads the libraries into `folder`, unless they are there.
    pub(super) fn fetch(folder: &Path) -> Result<Self> {
        let crates = folder.join("vendor");
        if !crates.is_dir() {
            fs::create_dir_all(folder.join("src"))?;
            project::write(&folder.join("src/lib.rs"), "")?;
            project::write(&folder.join("Cargo.toml"), MANIFEST)?;
            let mut vendor = project::cargo();
            vendor.args(["vendor", "--quiet", "--respect-source-config", "vendor.part"]);
            vendor.current_dir(folder).succeed()?;
            fs::rename(folder.join("vendor.part"), &crates)?;
        }
        Ok(Self { crates })
    }

    pub(crate) fn sqlite_folder(&self) -> PathBuf {
        self.crates.join("libsqlite3-sys/sqlite3")
    }

    pub(crate) fn lua_folder(&self) -> PathBuf {
        self.crates.join("lua-src/lua-5.4.9")
    }

    pub(super) fn compile(&self, module: Module) -> Result<Vec<u8>> {
        let llvm = module.llvm();
        let raw = match module {
            Module::SqliteRaw => return self.sqlite(&[]),
            Module::SqliteO2 => return llvm.run_passes("default<O2>", &self.sqlite(&[])?),
            Module::Sqlite => self.sqlite(&[])?,
            Module::SqliteG => self.sqlite(&["-g"])?,
            Module::Lua | Module::LuaLlvm14 => self.lua(llvm)?,
            Module::Zstd => self.zstd()?,
            Module::Eigen => {
                let package = native::package_flags("--cflags", "eigen3")?;
                let mut flags = vec!["-fopenmp", "-DNDEBUG"];
                flags.extend(package.iter().map(String::as_str));
                front_end(llvm, &flags, &driver("eigen_omp.cpp"))?
            }
            Module::GnuParallel => gnu_parallel(llvm)?,
            Module::Fortran => fortran()?,
            Module::RustRegex => self.rust_regex()?,
            Module::Nvptx => device(&[
                "-fopenmp-targets=nvptx64-nvidia-cuda",
                "--offload-arch=sm_80",
                "--cuda-feature=+ptx80",
            ])?,
            Module::Amdgcn => {
                device(&["-fopenmp-targets=amdgcn-amd-amdhsa", "--offload-arch=gfx90a"])?
            }
        };
        llvm.run_passes("sroa", &raw)
    }

    fn sqlite(&self, flags: &[&str]) -> Result<Vec<u8>> {
        let library = self.sqlite_folder();
        linked(CURRENT, &library, flags, &[library.join("sqlite3.c"), driver("sqlite_main.c")])
    }

    pub(super) fn lua(&self, llvm: Llvm) -> Result<Vec<u8>> {
        let library = self.lua_folder();
        let mut files = c_files(&library)?;
        files.push(driver("lua_main.c"));
        linked(llvm, &library, &["-DLUA_USE_POSIX"], &files)
    }

    fn zstd(&self) -> Result<Vec<u8>> {
        let library = self.crates.join("zstd-sys/zstd/lib");
        let mut files = Vec::new();
        for part in ["common", "compress", "decompress"] {
            files.extend(c_files(&library.join(part))?);
        }
        files.push(driver("zstd_main.c"));
        linked(CURRENT, &library, &["-DZSTD_DISABLE_ASM"], &files)
    }

    fn rust_regex(&self) -> Result<Vec<u8>> {
        let work = TempDir::new()?;
        let mut rustc = tool("rustc");
        rustc
            .args(["--edition=2021", "--crate-type=rlib", "--crate-name=regex_syntax"])
            .args(["--cap-lints=allow", "--cfg=feature=\"std\"", "--emit=llvm-ir=-"])
            .args(["-Ccodegen-units=1", "-Copt-level=1", "-Cno-prepopulate-passes"])
            .arg(self.crates.join("regex-syntax/src/lib.rs"))
            .arg("--out-dir")
            .arg(work.path());
        Ok(rustc.succeed()?.stdout)
    }
}

fn driver(name: &str) -> PathBuf {
    project::root().join("benches/corpus").join(name)
}

fn c_files(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(files_under(folder)?.into_iter().filter(|file| has_extension(file, "c")).collect())
}

fn front_end(llvm: Llvm, flags: &[&str], source: &Path) -> Result<Vec<u8>> {
    let mut clang = llvm.tool("clang");
    Ok(clang.args(UNOPTIMIZED_IR).args(flags).args(["-w", "-o", "-"]).arg(source).succeed()?.stdout)
}

/// Compiles each file, and links the results into one module.
fn linked(llvm: Llvm, headers: &Path, flags: &[&str], sources: &[PathBuf]) -> Result<Vec<u8>> {
    let include = format!("-I{}", headers.display());
    let flags = [flags, &[&include]].concat();
    let work = TempDir::new()?;
    let mut parts = Vec::new();
    for source in sources {
        let part = work.path().join(source.file_name().unwrap_or_default()).with_extension("ll");
        project::write(&part, front_end(llvm, &flags, source)?)?;
        parts.push(part);
    }
    parts.sort();
    Ok(llvm.tool("llvm-link").arg("-S").args(parts).succeed()?.stdout)
}

pub(super) fn gnu_parallel(llvm: Llvm) -> Result<Vec<u8>> {
    // Only one version of libomp can be installed, so an older clang has no `omp.h` of its own.
    let resources = CURRENT.tool("clang").arg("-print-resource-dir").text()?;
    let headers = format!("-idirafter{}/include", resources.trim());
    let flags = ["-fopenmp", "-std=c++14", "-D_GLIBCXX_PARALLEL", &headers];
    front_end(llvm, &flags, &driver("gnu_parallel.cpp"))
}

fn fortran() -> Result<Vec<u8>> {
    let work = TempDir::new()?;
    let mut flang = Language::Fortran.compiler();
    flang.args(["-fopenmp", "-O0", "-S", "-emit-llvm", "-o", "-", "-module-dir"]).arg(work.path());
    Ok(flang.arg(driver("heat.f90")).succeed()?.stdout)
}

/// The GPU side of an offloading program.
fn device(target: &[&str]) -> Result<Vec<u8>> {
    let flags = [&["-fopenmp", "-nogpulib", "-nogpuinc", "--offload-device-only"], target].concat();
    front_end(CURRENT, &flags, &driver("offload.c"))
}
