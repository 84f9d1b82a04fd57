//! Building `shim.cpp` for one compiler, once, into the user's cache folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Compiler, cache_folder, digest, recipe, stamp_of};
use crate::console::Console;
use crate::error::{Error, Result};
use crate::llvm::on_path;
use crate::scratch::Scratch;
use crate::{input, output, signals};

const SOURCE: &str = include_str!("shim.cpp");
const LIBRARY: &str = "shim.so";
const FAILURE: &str = "failure.txt";
const MOST_LINES_QUOTED: usize = 12;

/// Variables with which a build steers its own compilations, and would spoil ours or be spoiled.
const BUILD_VARIABLES: [&str; 6] = [
    "CCC_OVERRIDE_OPTIONS",
    "CC_PRINT_OPTIONS",
    "CC_PRINT_PROC_STAT",
    "CC_PRINT_HEADERS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
];

/// Whether to build a shim that has failed before. That takes too long to try for each file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    Always,
    Never,
}

/// A library that has been seen to work in its compiler.
pub(crate) struct Shim {
    pub(super) path: PathBuf,
}

impl Shim {
    /// The shim of the compiler whose own binary is `program`, if one has been built.
    pub(crate) fn built_for(program: &Path) -> Option<Self> {
        let path = folder_for(program).ok()?.join(LIBRARY);
        path.is_file().then_some(Self { path })
    }

    /// The shim of `compiler`. If it has to be built, other processes that need it wait.
    pub(crate) fn of(compiler: &Compiler, retry: Retry, console: Console) -> Result<Self> {
        if cfg!(not(unix)) {
            return Err(Error::Failed("pass plugins need a Unix system".to_owned()));
        }
        let program = compiler.program().ok_or_else(|| {
            Error::Failed("the compiler is not where it says that it is installed".to_owned())
        })?;
        if let Some(shim) = Self::built_for(&program) {
            return Ok(shim);
        }
        let flags = llvm_flags(compiler, &program)?;
        let folder = folder_for(&program)?;
        fs::create_dir_all(&folder).map_err(|error| Error::io("make", &folder, &error))?;
        let lock = folder.join("lock");
        let lock = File::create(&lock).map_err(|error| Error::io("write", &lock, &error))?;
        // Where the file system has no locks, work is repeated, and the renames keep it safe.
        lock.lock().ok();
        if let Some(shim) = Self::built_for(&program) {
            return Ok(shim);
        }
        let failure = folder.join(FAILURE);
        if retry == Retry::Never && failure.is_file() {
            let reason = String::from_utf8_lossy(&input::read(&failure)?).into_owned();
            return Err(Error::Failed(format!("{reason}\n`attributor pass-plugin` tries again.")));
        }
        console.detail(&format!("building the plugin for {}", program.display()));
        let scratch = Scratch::new()?;
        let library = build(compiler, &program, &flags, &scratch).inspect_err(|error| {
            output::write(Some(&failure), |out| write!(out, "{error}")).ok();
        })?;
        let path = folder.join(LIBRARY);
        output::write(Some(&path), |out| out.write_all(&library))?;
        Ok(Self { path })
    }
}

fn folder_for(program: &Path) -> Result<PathBuf> {
    let stamp = stamp_of(program).map_err(|error| Error::io("read", program, &error))?;
    let name = program.file_name().unwrap_or_default().display();
    Ok(cache_folder()?.join(format!("{name}-{}", digest(&(stamp, SOURCE)))))
}

/// The flags for code that is loaded into `compiler`. Another release may lay its classes out anew.
fn llvm_flags(compiler: &Compiler, program: &Path) -> Result<Vec<String>> {
    let Compiler { version, release, .. } = compiler;
    let beside = program.parent().and_then(|folder| compiler.tool_in(folder, "llvm-config"));
    let elsewhere = [format!("llvm-config-{version}"), "llvm-config".to_owned()];
    for tool in beside.into_iter().chain(elsewhere.iter().flat_map(|name| on_path(name))) {
        let questions = ["--version", "--includedir", "--cxxflags"];
        let answers = run(Command::new(tool).args(questions)).unwrap_or_default();
        let [its_release, headers, flags] = answers.lines().collect::<Vec<&str>>()[..] else {
            continue;
        };
        if its_release.split(|c: char| c != '.' && !c.is_ascii_digit()).next() == Some(release)
            && Path::new(headers).join("llvm/Passes/PassBuilder.h").is_file()
        {
            let flags = shell_words::split(flags).unwrap_or_default();
            let flags = flags.into_iter().filter(|flag| flag.starts_with('-'));
            return Ok(flags.chain([format!("-I{headers}")]).collect());
        }
    }
    Err(Error::Failed(format!(
        "cannot find the headers of LLVM {release}\n\
         Install the package llvm-{version}-dev (Debian and Ubuntu), llvm-devel (Fedora) or \
         llvmdev (conda), or put that LLVM's llvm-config on the PATH."
    )))
}

fn build(
    compiler: &Compiler,
    program: &Path,
    flags: &[String],
    scratch: &Scratch,
) -> Result<Vec<u8>> {
    let source = scratch.write("shim.cpp", SOURCE.as_bytes())?;
    let library = scratch.path().join(LIBRARY);
    let beside = program.parent().and_then(|folder| compiler.tool_in(folder, "clang++"));
    let mut build = Command::new(beside.unwrap_or_else(|| PathBuf::from("c++")));
    build.args(flags).args(["-std=c++17", "-O1", "-w", "-fPIC", "-fvisibility-inlines-hidden"]);
    // LLVM's symbols are left undefined, so that they are those of whichever tool loads the plugin.
    if cfg!(target_os = "macos") {
        build.arg("-Wl,-undefined,dynamic_lookup");
    }
    run(build.arg("-shared").arg(source).arg("-o").arg(&library)).map_err(|messages| {
        Error::Failed(format!(
            "cannot build the plugin for LLVM {}\n{messages}\n\
             It needs a C++17 compiler and library: the package g++ (Debian and Ubuntu) or \
             gcc-c++ (Fedora).",
            compiler.release
        ))
    })?;
    let library = input::read(&library)?;
    try_out(program, &library, scratch)?;
    Ok(library)
}

/// A compiler may export none of LLVM's symbols, or be a vendor's build with other classes.
fn try_out(program: &Path, library: &[u8], scratch: &Scratch) -> Result<()> {
    let rename = recipe::trailer(&[b"/bin/sh", b"-c", b"sed s/unseen/renamed/"], true);
    let plugin = scratch.write("trial.so", &[library, &rename].concat())?;
    let module = scratch.write("trial.ll", b"define i32 @unseen() {\n  ret i32 0\n}\n")?;
    let mut compile = Command::new(program);
    compile.args(["-O1", "-S", "-emit-llvm", "-o", "-"]).arg(module);
    match run(compile.arg(format!("-fpass-plugin={}", plugin.display()))) {
        Ok(result) if result.contains("@renamed") => Ok(()),
        outcome => Err(Error::Failed(format!(
            "{} does not run pass plugins\n{}",
            program.display(),
            outcome.err().unwrap_or_default()
        ))),
    }
}

/// What `command` prints, or else the start of its complaint.
fn run(command: &mut Command) -> Result<String, String> {
    for variable in BUILD_VARIABLES {
        command.env_remove(variable);
    }
    let done = signals::output_of(command, Stdio::null())
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    if done.status.success() {
        return Ok(String::from_utf8_lossy(&done.stdout).into_owned());
    }
    let messages = String::from_utf8_lossy(&done.stderr);
    Err(messages.lines().take(MOST_LINES_QUOTED).collect::<Vec<&str>>().join("\n"))
}
