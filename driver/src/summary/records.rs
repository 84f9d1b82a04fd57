//! Reads a file of remarks in LLVM's YAML.

use std::collections::BTreeSet;

use saphyr_parser::{Event, Marker, Parser, StrInput};

use crate::error::{Error, Result};
use crate::excerpt::Excerpt;
use crate::report::yaml::{OPTIMIZED, PASSED_THROUGH, key};

/// Who wrote a file. Compilers use the same format and extension.
pub(super) enum Author {
    Attributor,
    Another,
    /// The file is empty.
    Unknown,
}

/// Tells by the names of the passes, and without parsing: a compiler's files can be very large.
/// What looks like nobody's remarks counts as ours, so that reading it gives an error.
pub(super) fn author(bytes: &[u8], own_passes: &BTreeSet<&str>) -> Author {
    if bytes.trim_ascii().is_empty() {
        return Author::Unknown;
    }
    let mut author = Author::Attributor;
    for line in bytes.split(|&byte| byte == b'\n') {
        let value = |key: &[u8]| {
            let value = str::from_utf8(line.strip_prefix(key)?).ok()?;
            Some(value.trim().trim_matches(['\'', '"']))
        };
        match (value(b"Pass:"), value(b"Name:")) {
            (Some(pass), _) if own_passes.contains(pass) => return Author::Attributor,
            (_, Some(OPTIMIZED | PASSED_THROUGH)) => return Author::Attributor,
            (Some(_), _) => author = Author::Another,
            _ => {}
        }
    }
    author
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    Passed,
    Missed,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct DebugLoc {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u32,
}

/// One document of the file.
#[derive(Default)]
pub(super) struct Record {
    pub(super) kind: Kind,
    pub(super) pass: String,
    pub(super) name: String,
    pub(super) function: String,
    pub(super) location: Option<DebugLoc>,
    pub(super) loop_depth: Option<u32>,
    arguments: Vec<(String, String)>,
}

impl Record {
    /// The first argument called `key`.
    pub(super) fn argument(&self, key: &str) -> Option<&str> {
        self.arguments.iter().find(|(found, _)| found == key).map(|(_, value)| value.as_str())
    }
}

/// The records of the file `name`. Keys that are not known are skipped.
pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Vec<Record>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let records = match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Reader::new(text).records(),
        _ => Err(not_text(bytes)),
    };
    records.map_err(|Mistake { message, at }| {
        let line = bytes.split(|&byte| byte == b'\n').nth(at.line().saturating_sub(1));
        let text = String::from_utf8_lossy(line.unwrap_or_default()).into_owned();
        let offset = text.char_indices().nth(at.col()).map_or(text.len(), |(offset, _)| offset);
        let at = Excerpt {
            file: name.to_owned(),
            line: at.line(),
            column: at.col() + 1,
            text: Some(text),
            offset: Some(offset),
        };
        Error::Syntax { message: format!("cannot read these remarks: {message}"), at: Box::new(at) }
    })
}

struct Mistake {
    message: String,
    at: Marker,
}

type Parsed<T> = Result<T, Mistake>;

fn not_text(bytes: &[u8]) -> Mistake {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let before = valid.split('\0').next().unwrap_or_default();
    let column = before.chars().rev().take_while(|&c| c != '\n').count();
    let at = Marker::new(0, before.matches('\n').count() + 1, column);
    Mistake { message: "this is not text in UTF-8".to_owned(), at }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the last event began.
    at: Marker,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self { parser: Parser::new_from_str(text), at: Marker::new(0, 1, 0) }
    }

    fn records(mut self) -> Parsed<Vec<Record>> {
        let mut records: Vec<Record> = Vec::new();
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(records),
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
                Event::MappingStart(_, Some(tag)) => records.push(self.record(&tag.suffix)?),
                _ => return self.expected("a remark, which starts as `--- !Missed` does"),
            }
        }
    }

    fn record(&mut self, tag: &str) -> Parsed<Record> {
        let start = self.at;
        let kind = match tag {
            "Passed" => Kind::Passed,
            "Missed" => Kind::Missed,
            _ => Kind::Other,
        };
        let mut record = Record { kind, ..Record::default() };
        let mut missing: Vec<&str> = vec!["Pass", "Name", "Function"];
        while let Some(key) = self.key()? {
            missing.retain(|&required| required != key);
            match key.as_str() {
                "Pass" => record.pass = self.text()?,
                "Name" => record.name = self.text()?,
                "Function" => record.function = self.text()?,
                "DebugLoc" => record.location = Some(self.location()?),
                "Args" => self.arguments(&mut record)?,
                _ => self.skip_value()?,
            }
        }
        match missing.first() {
            Some(key) => Err(Mistake { message: format!("this remark has no `{key}`"), at: start }),
            None => Ok(record),
        }
    }

    fn location(&mut self) -> Parsed<DebugLoc> {
        let Event::MappingStart(..) = self.next()? else {
            return self.expected("a `File`, a `Line` and a `Column` in braces");
        };
        let mut location = DebugLoc::default();
        while let Some(key) = self.key()? {
            match key.as_str() {
                "File" => location.file = self.text()?,
                "Line" => location.line = self.number()?,
                "Column" => location.column = self.number()?,
                _ => self.skip_value()?,
            }
        }
        Ok(location)
    }

    fn arguments(&mut self, record: &mut Record) -> Parsed<()> {
        let Event::SequenceStart(..) = self.next()? else {
            return self.expected("a list of arguments");
        };
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(()),
                Event::MappingStart(..) => {}
                _ => return self.expected("an argument, such as `String: 'text'`"),
            }
            while let Some(name) = self.key()? {
                match name.as_str() {
                    "DebugLoc" => self.skip_value()?,
                    key::LOOP_DEPTH => record.loop_depth = Some(self.number()?),
                    _ => record.arguments.push((name, self.text()?)),
                }
            }
        }
    }

    /// The next key of a mapping, or `None` at its end.
    fn key(&mut self) -> Parsed<Option<String>> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            Event::Scalar(text, ..) => Ok(Some(text.into_owned())),
            _ => self.expected("a key"),
        }
    }

    fn text(&mut self) -> Parsed<String> {
        match self.next()? {
            Event::Scalar(text, ..) => Ok(text.into_owned()),
            _ => self.expected("text"),
        }
    }

    fn number(&mut self) -> Parsed<u32> {
        self.text()?.parse().or_else(|_| self.expected("a number"))
    }

    fn skip_value(&mut self) -> Parsed<()> {
        let mut depth: usize = 0;
        loop {
            match self.next()? {
                Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
                Event::MappingEnd | Event::SequenceEnd if depth > 0 => depth -= 1,
                Event::Scalar(..) | Event::Alias(_) => {}
                _ => return self.expected("a value"),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn next(&mut self) -> Parsed<Event<'a>> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.at = span.start;
                Ok(event)
            }
            Some(Err(error)) => {
                Err(Mistake { message: error.info().to_owned(), at: *error.marker() })
            }
            None => Ok(Event::StreamEnd),
        }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        Err(Mistake { message: format!("expected {what}"), at: self.at })
    }
}
