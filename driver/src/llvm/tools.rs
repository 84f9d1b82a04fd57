//! Finding and running the tools of one version of LLVM.
//!
//! A newer `llvm-as` writes bitcode that the user's compiler cannot read, so a tool of another
//! version is never a substitute.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

use super::symbols::{self, Symbol};
use super::version_after;
use crate::console::Console;
use crate::error::{Error, Result};
use crate::response_file::{self, Quoting};
use crate::scratch::Scratch;
use crate::signals;

/// The versions to look for when the input names none.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=40;

/// More go into a response file, since the system limits the length of a command.
const MOST_FILES_IN_A_COMMAND: usize = 100;

/// A temporary copy of one of the user's files.
pub(crate) struct StandIn {
    pub(crate) path: PathBuf,
    /// What messages call it.
    pub(crate) name: String,
}

pub(crate) struct Tools<'a> {
    /// The folder that the user chose.
    folder: Option<&'a Path>,
    pub(crate) console: Console,
}

impl<'a> Tools<'a> {
    pub(crate) fn new(folder: Option<&'a Path>, console: Console) -> Self {
        Self { folder, console }
    }

    pub(crate) fn disassemble(&self, bitcode: &[u8], version: Option<u32>) -> Result<Vec<u8>> {
        self.run(&self.find("llvm-dis", version)?, &["-o", "-"], &[], bitcode)
    }

    /// Without a version, takes the oldest LLVM that accepts `text`: all later ones read its bitcode.
    pub(crate) fn assemble(&self, text: &[u8], version: Option<u32>) -> Result<Vec<u8>> {
        let assemble = |tool: PathBuf| self.run(&tool, &["-o", "-"], &[], text);
        if version.is_none() && self.folder.is_none() {
            let mut installed = VERSIONS.filter_map(|version| find_versioned("llvm-as", version));
            if let Some(bitcode) = installed.find_map(|tool| assemble(tool).ok()) {
                return Ok(bitcode);
            }
        }
        assemble(self.find("llvm-as", version)?)
    }

    /// Like [`Tools::assemble`], with messages that name the file.
    pub(crate) fn assemble_file(&self, file: StandIn, version: Option<u32>) -> Result<Vec<u8>> {
        self.run(&self.find("llvm-as", version)?, &["-o", "-"], &[file], &[])
    }

    /// Like [`Tools::assemble`], with a fresh summary for link-time optimization.
    pub(crate) fn assemble_with_summary(
        &self,
        text: &[u8],
        version: Option<u32>,
    ) -> Result<Vec<u8>> {
        let options = ["-module-summary", "-module-hash", "-o", "-"];
        self.run(&self.find("opt", version)?, &options, &[], text)
    }

    /// Links files of text or bitcode into one module of text.
    pub(crate) fn link(&self, files: &[StandIn], version: Option<u32>) -> Result<Vec<u8>> {
        self.run(&self.find("llvm-link", version)?, &["-S", "-o", "-", "--"], files, &[])
    }

    /// The external symbols of each file, which holds bitcode or machine code.
    pub(crate) fn symbols(
        &self,
        files: &[StandIn],
        version: Option<u32>,
    ) -> Result<Vec<Vec<Symbol>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let options = ["--extern-only", "--format=posix", "--print-file-name", "--quiet"];
        let listing = self.run(&self.find("llvm-nm", version)?, &options, files, &[])?;
        symbols::parse(&listing, files)
            .ok_or_else(|| Error::Failed("cannot read what llvm-nm printed".to_owned()))
    }

    /// Makes the archive `path` of `members`, in that order.
    pub(crate) fn archive(
        &self,
        path: &Path,
        members: &[StandIn],
        version: Option<u32>,
    ) -> Result<()> {
        let options = ["qcs", &*path.to_string_lossy()];
        self.run(&self.find("llvm-ar", version)?, &options, members, &[]).map(drop)
    }

    /// The tool `name` of `version`, or else of the newest version.
    fn find(&self, name: &str, version: Option<u32>) -> Result<PathBuf> {
        let versioned = version.map(|version| format!("{name}-{version}"));
        if let Some(folder) = self.folder {
            let mut names = versioned.as_deref().into_iter().chain([name]);
            return names.find_map(|name| find_in(folder, name)).ok_or_else(|| {
                Error::Failed(format!("there is no {name} in {}", folder.display()))
            });
        }
        let found = match version {
            Some(version) => find_versioned(name, version)
                .or_else(|| on_path(name).find(|tool| reported_version(tool) == Some(version))),
            None => VERSIONS
                .rev()
                .find_map(|version| find_versioned(name, version))
                .or_else(|| on_path(name).next()),
        };
        found.ok_or_else(|| {
            let (of, package) = match version {
                Some(version) => (format!(" of LLVM {version}"), format!("llvm-{version}")),
                None => (String::new(), "llvm".to_owned()),
            };
            Error::Failed(format!(
                "cannot find {name}{of}\n\
                 Install the package {package} (Debian and Ubuntu), \
                 or name the tool's folder with --llvm-bin."
            ))
        })
    }

    fn run(
        &self,
        tool: &Path,
        options: &[&str],
        files: &[StandIn],
        input: &[u8],
    ) -> Result<Vec<u8>> {
        self.console.detail(&format!("running {}", tool.display()));
        let cannot_run = |error| Error::Failed(format!("cannot run {}: {error}", tool.display()));
        let mut command = Command::new(tool);
        command.args(options);
        let paths: Vec<&Path> = files.iter().map(|file| &*file.path).collect();
        let scratch = (files.len() > MOST_FILES_IN_A_COMMAND).then(Scratch::new).transpose()?;
        match &scratch {
            Some(scratch) => {
                let list = scratch.write("files.rsp", &Quoting::Posix.join(&paths))?;
                command.arg(response_file::word_for(&list))
            }
            None => command.args(paths),
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let feed_and_wait = |mut child: Child| {
            let mut stdin = child.stdin.take().expect("standard input is piped");
            thread::scope(|scope| {
                // A tool that stops reading early explains itself through its exit status.
                scope.spawn(move || stdin.write_all(input));
                child.wait_with_output()
            })
        };
        let done = signals::supervise(&mut command, feed_and_wait).map_err(cannot_run)?;
        let mut messages = String::from_utf8_lossy(&done.stderr).into_owned();
        for file in files {
            messages = messages.replace(&*file.path.to_string_lossy(), &file.name);
        }
        if !done.status.success() {
            let tool = tool.display();
            return Err(Error::Failed(format!("{tool} failed ({})\n{messages}", done.status)));
        }
        if !messages.is_empty() {
            self.console.warning(&format!("{} says:\n{messages}", tool.display()));
        }
        Ok(done.stdout)
    }
}

/// Looks where Debian, Fedora, Gentoo and Homebrew keep versions side by side.
fn find_versioned(name: &str, version: u32) -> Option<PathBuf> {
    on_path(&format!("{name}-{version}")).next().or_else(|| {
        let folders = [
            format!("/usr/lib/llvm-{version}/bin"),
            format!("/usr/lib64/llvm{version}/bin"),
            format!("/usr/lib/llvm/{version}/bin"),
            format!("/opt/homebrew/opt/llvm@{version}/bin"),
        ];
        folders.iter().find_map(|folder| find_in(Path::new(folder), name))
    })
}

/// The programs called `name` on the `PATH`.
pub(crate) fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders.into_iter().filter_map(move |folder| find_in(&folder, name))
}

fn find_in(folder: &Path, name: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{name}{}", env::consts::EXE_SUFFIX))).filter(|tool| tool.is_file())
}

fn reported_version(tool: &Path) -> Option<u32> {
    let banner =
        signals::output_of(Command::new(tool).arg("--version"), Stdio::null()).ok()?.stdout;
    version_after(&banner, "LLVM version ")
}
