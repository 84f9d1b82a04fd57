//! The ways in which a command fails.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::excerpt::Excerpt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// The command line asks for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    /// A file has a mistake at a known place.
    #[error("{}:{}:{}: {message}", at.file, at.line, at.column)]
    Syntax { message: String, at: Box<Excerpt> },
    /// Anything else.
    #[error("{0}")]
    Failed(String),
    /// Whoever reads the output has seen enough.
    #[error("the output was closed")]
    ClosedPipe,
}

impl Error {
    /// The failure to `verb` the file `path`.
    pub(crate) fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(format!("cannot {verb} {}: {error}", path.display())),
        }
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        match self {
            Self::ClosedPipe => ExitCode::SUCCESS,
            Self::Syntax { .. } | Self::Failed(_) => ExitCode::FAILURE,
            Self::Usage(_) => ExitCode::from(2),
        }
    }
}
