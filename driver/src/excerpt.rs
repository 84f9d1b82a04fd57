//! A line of a file, as messages quote it.

use annotate_snippets::{AnnotationKind, Group, Origin, Snippet};

use crate::printable::printable;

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
        let before = printable(&text[start..caret]);
        let after = printable(&text[caret..end]);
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
