//! The `attributor` command as its users see it. Nothing here needs LLVM; `cargo xtask test-builds`
//! has what does.

#[cfg(unix)]
mod launcher;
mod limits;
mod logging;
mod messages;
mod options;
#[cfg(unix)]
mod output;
mod remarks;
mod report;
#[cfg(target_os = "linux")]
mod signals;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

const MODULE: &str = "; kept\ndefine i32 @f() {\n  %sum = add i32 1, 2\n  ret i32 %sum\n}\n";

/// A folder to run in, which starts with [`MODULE`] as `in.ll`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("in.ll", MODULE);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_attributor"));
        command.args(shell_words::split(arguments).unwrap()).current_dir(self.0.path());
        command
            .env_remove("ATTRIBUTOR_FLAGS")
            .env_remove("ATTRIBUTOR_LOG")
            .env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a line of `sh`, in which `$0` is the command.
    #[cfg(unix)]
    fn shell(&self, line: &str) -> Ran {
        let mut shell = Command::new("sh");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_attributor")]).current_dir(self.0.path());
        shell.output().unwrap().into()
    }
}

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` on standard output: {self:#?}");
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` on standard error: {self:#?}");
        self
    }

    #[track_caller]
    fn quietly(self) -> Self {
        assert_eq!(self.stderr, "");
        self
    }
}
