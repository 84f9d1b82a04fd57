//! Messages on standard error. Each is one write, which keeps parallel builds readable.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use anstream::AutoStream;
use anstream::stream::RawStream;
use clap::ColorChoice;

use crate::error::Error;
use crate::printable::{printable, printable_lines};

#[derive(Clone, Copy)]
pub(crate) struct Console {
    color: ColorChoice,
    verbose: bool,
    is_muted: bool,
}

impl Console {
    pub(crate) fn new(color: ColorChoice, verbose: bool) -> Self {
        Self { color, verbose, is_muted: false }
    }

    /// A console that prints nothing.
    pub(crate) fn muted(self) -> Self {
        Self { is_muted: true, ..self }
    }

    /// Whether what goes to `stream` should be in colour.
    pub(crate) fn colors(self, stream: &impl RawStream) -> bool {
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => AutoStream::choice(stream) != anstream::ColorChoice::Never,
        }
    }

    /// Writes `bytes` as they are. If nobody is listening, there is nobody to tell either.
    pub(crate) fn raw(self, bytes: impl AsRef<[u8]>) {
        if !self.is_muted {
            io::stderr().write_all(bytes.as_ref()).ok();
        }
    }

    pub(crate) fn show(self, groups: &[Group<'_>]) {
        let renderer =
            if self.colors(&io::stderr()) { Renderer::styled() } else { Renderer::plain() };
        self.raw(renderer.render(groups) + "\n");
    }

    fn say(self, level: Level<'_>, message: &str) {
        self.show(&[Group::with_title(level.primary_title(printable_lines(message)))]);
    }

    pub(crate) fn error(self, error: &Error) {
        match error {
            Error::ClosedPipe => {}
            Error::Usage(message) | Error::Failed(message) => self.say(Level::ERROR, message),
            Error::Syntax { message, at } => {
                let title = Group::with_title(Level::ERROR.primary_title(printable(message)));
                self.show(&[at.attach_to(title, AnnotationKind::Primary)]);
            }
        }
    }

    pub(crate) fn warning(self, message: &str) {
        self.say(Level::WARNING, message);
    }

    /// Says something only under `--verbose`.
    pub(crate) fn detail(self, message: &str) {
        if self.verbose {
            self.raw(format!("attributor: {}\n", printable_lines(message)));
        }
    }
}
