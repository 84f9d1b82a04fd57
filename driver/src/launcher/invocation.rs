//! The user's compiler command, in a form that can be read and run any number of times.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::llvm::on_path;
use crate::response_file::{self, Quoting};
use crate::scratch::Scratch;
use crate::signals;

/// Half of what macOS allows a command and its environment.
const MOST_BYTES: usize = 512 << 10;
/// Linux's limit.
const MOST_BYTES_IN_A_WORD: usize = (128 << 10) - 1;
/// Leaves room for wrappers and the compiler's name, which no response file can hold.
const WORDS_KEPT_IN_PLACE: usize = 8;

#[derive(Clone)]
pub(super) struct Invocation {
    /// The program and all its arguments, those in response files included.
    pub(super) words: Vec<OsString>,
    /// What is run: the user's own spelling, unless that cannot be run again.
    spelling: Vec<OsString>,
    /// Holds the end of a command that is too long.
    overflow: Option<Rc<Scratch>>,
}

impl Invocation {
    pub(super) fn new(command: &[OsString]) -> Result<Self> {
        let expanded = response_file::expand(command, quoting_of(command))?;
        let mut spelling =
            Vec::from(if expanded.drained_a_file { &expanded.words } else { command });
        let mut overflow = None;
        if is_too_long(&spelling) {
            let fits = spelling.iter().take_while(|word| word.len() <= MOST_BYTES / 16);
            let rest = spelling.split_off(fits.count().clamp(1, WORDS_KEPT_IN_PLACE));
            let scratch = overflow.insert(Rc::new(Scratch::new()?));
            let file = scratch.write("arguments.rsp", &quoting_of(&spelling).join(&rest))?;
            spelling.push(response_file::word_for(&file));
        }
        Ok(Self { words: expanded.words, spelling, overflow })
    }

    /// The command that lists the jobs and runs none.
    pub(super) fn dry_run(&self) -> Command {
        let mut words = self.spelling.clone();
        words.insert(self.position_for_flags(), "-###".into());
        command(&words)
    }

    /// The same command with more flags of the driver.
    pub(super) fn with_flags(&self, flags: &[OsString]) -> Self {
        let prefix = if is_cl(&self.spelling) { "/clang:" } else { "" };
        let flags = flags.iter().map(|flag| [OsStr::new(prefix), flag].join(OsStr::new("")));
        let mut extended = self.clone();
        let position = self.position_for_flags();
        extended.spelling.splice(position..position, flags);
        extended
    }

    /// After `--` a flag would name a source. Otherwise the end is safest, as it is past any wrapper.
    fn position_for_flags(&self) -> usize {
        if self.words.iter().any(|word| word == "--") {
            self.spelling.iter().position(|word| names_compiler(word)).unwrap_or(0) + 1
        } else {
            self.spelling.len()
        }
    }

    /// The command as it runs, for people to read.
    pub(super) fn display(&self) -> String {
        shell_words::join(self.spelling.iter().map(|word| word.to_string_lossy()))
    }

    /// Runs the command with `variables` added to its environment.
    pub(super) fn wait_for(&self, variables: &[(&str, OsString)]) -> Result<ExitStatus> {
        let mut command = command(&self.spelling);
        signals::supervise(command.envs(variables.iter().cloned()), |mut child| child.wait())
            .map_err(|error| self.cannot_run(&error))
    }

    /// Like [`Invocation::wait_for`], but becomes the command if there is nothing to remove after it.
    pub(super) fn replace_us(&self, variables: &[(&str, OsString)]) -> Result<ExitStatus> {
        #[cfg(unix)]
        if self.overflow.is_none() {
            use std::os::unix::process::CommandExt;
            signals::halt_if_signalled();
            let error = command(&self.spelling).envs(variables.iter().cloned()).exec();
            return Err(self.cannot_run(&error));
        }
        self.wait_for(variables)
    }

    fn cannot_run(&self, error: &io::Error) -> Error {
        Error::Failed(format!("cannot run {}: {error}", self.spelling[0].display()))
    }
}

fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The file that runs for the first word of a command, behind all links.
pub(super) fn real_program(word: &OsStr) -> Option<PathBuf> {
    let found: PathBuf = match word.to_str() {
        Some(name) if Path::new(name).components().count() == 1 => on_path(name).next()?,
        _ => word.into(),
    };
    found.canonicalize().ok()
}

fn is_too_long(words: &[OsString]) -> bool {
    // Each word also takes a pointer and a terminator.
    words.iter().map(|word| word.len() + 9).sum::<usize>() > MOST_BYTES
        || words.iter().any(|word| word.len() > MOST_BYTES_IN_A_WORD)
}

/// The file name in `word`, if that is neither an option nor a response file.
fn program_name(word: &OsStr) -> Option<&str> {
    let word = word.to_str().filter(|word| !word.starts_with(['-', '@']))?;
    Path::new(word).file_name()?.to_str()
}

fn names_compiler(word: &OsStr) -> bool {
    program_name(word).is_some_and(|name| name.contains("clang") || name.contains("flang"))
}

/// The value of the last word of `command` that starts with `option`.
fn last_value<'a>(command: &'a [OsString], option: &str) -> Option<&'a str> {
    command.iter().rev().find_map(|word| word.to_str()?.strip_prefix(option))
}

/// Whether the compiler takes the flags of Microsoft's.
fn is_cl(command: &[OsString]) -> bool {
    let compiler = command.iter().find(|word| names_compiler(word));
    let is_named_cl =
        compiler.and_then(|word| program_name(word)).is_some_and(|name| name.contains("clang-cl"));
    last_value(command, "--driver-mode=").map_or(is_named_cl, |mode| mode == "cl")
}

/// How clang reads the response files of `command`. Words inside them have no say.
fn quoting_of(command: &[OsString]) -> Quoting {
    let is_windows =
        last_value(command, "--rsp-quoting=").map_or(is_cl(command), |style| style == "windows");
    if is_windows { Quoting::Windows } else { Quoting::Posix }
}
