//! Messages on standard error.
//!
//! Names and lines come from the input, so their control characters are escaped: a file must not be
//! able to steer the terminal. Each message is one write, which keeps parallel builds readable.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::AutoStream;
use anstream::stream::RawStream;
use clap::ColorChoice;

use crate::error::Error;

/// How many bytes of a line are kept on each side of the caret. IR has lines of megabytes.
const EXCERPT_RADIUS: usize = 200;

/// A place in a file, with the text of its line if that is at hand.
#[derive(Debug)]
pub(crate) struct Excerpt {
    pub(crate) file: String,
    pub(crate) line: usize,
    /// Counted from 1; 0 if it is unknown.
    pub(crate) column: usize,
    pub(crate) text: Option<String>,
    /// The byte offset of the place in `text`. Without one, the caret goes under the first word.
    pub(crate) offset: Option<usize>,
}

impl Excerpt {
    /// Adds this place to a message.
    pub(crate) fn attach_to<'a>(&self, group: Group<'a>, kind: AnnotationKind) -> Group<'a> {
        let file = printable(&self.file);
        let origin = Origin::path(file.clone()).line(self.line).char_column(self.column.max(1));
        let Some(text) = self.text.as_deref().map(|text| text.trim_end_matches(['\r', '\n']))
        else {
            return group.element(origin);
        };
        let indentation = text.len() - text.trim_start().len();
        let caret = text.floor_char_boundary(self.offset.unwrap_or(indentation));
        let start = text.floor_char_boundary(caret.saturating_sub(EXCERPT_RADIUS));
        let end = text.floor_char_boundary(caret + EXCERPT_RADIUS);
        let (before, after) = (printable(&text[start..caret]), printable(&text[caret..end]));
        let is_word = |c: char| c.is_alphanumeric() || "_.%@!#$".contains(c);
        let word = after.find(|c| !is_word(c)).unwrap_or(after.len());
        let span = before.len()..before.len() + word;
        let column_agrees = self.column == 0 || self.column == before.chars().count() + 1;
        let snippet = Snippet::source(before + &after).line_start(self.line);
        let snippet = snippet.annotation(kind.span(span));
        if column_agrees {
            group.element(snippet.path(file))
        } else {
            // The renderer counts the column itself, in a line that is cut or escaped.
            group.element(origin).element(snippet)
        }
    }
}

/// `text` with its control characters, other than tabs, written as escapes.
pub(crate) fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if (c.is_control() && c != '\t') || reorders(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Like [`printable`], for a message that has several lines.
fn printable_lines(text: &str) -> String {
    text.trim_end().split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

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
