//! Reads a large text in pieces, one to a thread.
//!
//! The main reader takes the target and the types. Then the rest is cut before lines that look like
//! the start of a function or a node, and each later piece gets a reader of its own, which knows
//! only the target and the types. A cut is a guess, since the line may be inside a string. It counts
//! only if the main reader arrives exactly there between two entities; else that reads on itself.
//!
//! The model is the same as from one reader, ids included: see [`super::merge`]. No error is reported
//! from here. After one, the text is read again on one thread.

use memchr::memmem;
use rayon::prelude::*;

use super::opaque::Mentioner;
use super::{Parser, PointerStyle};
use crate::Module;
use crate::lex::{Kind, Lexer};

/// Merging adds a fifth to the cost of a piece, which a few milliseconds saved are not worth.
const MIN_PIECE_BYTES: usize = 4 << 20;
/// How many bytes of metadata take as long to read as one byte of code.
const METADATA_SPEED: usize = 5;
/// Each piece has tables as large as the highest numbers in it, and they are merged one by one.
const MAX_PIECES: usize = 8;

/// Where to cut `source` for the threads of the current pool, in order.
pub(super) fn cuts(source: &[u8]) -> Vec<u32> {
    match source.len() / MIN_PIECE_BYTES {
        0 | 1 => Vec::new(),
        most => cuts_into(source, most.min(MAX_PIECES).min(rayon::current_num_threads())),
    }
}

pub(super) fn cuts_into(source: &[u8], pieces: usize) -> Vec<u32> {
    if pieces < 2 {
        return Vec::new();
    }
    let code = metadata_start(source);
    let work = code + (source.len() - code) / METADATA_SPEED;
    let cut = |piece: usize| {
        let before = work / pieces * piece;
        let from = before.min(code) + before.saturating_sub(code) * METADATA_SPEED;
        let function = source.get(from..code).and_then(|code| memmem::find(code, b"\ndefine "));
        let line_end = function.or_else(|| memmem::find(&source[from..], b"\n!"))?;
        Some((from + line_end + 1) as u32)
    };
    let mut cuts: Vec<u32> = (1..pieces).filter_map(cut).collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts
}

/// About where the metadata starts, which LLVM prints last.
fn metadata_start(source: &[u8]) -> usize {
    let (mut low, mut high) = (0, source.len());
    while low < high {
        let middle = low.midpoint(high);
        let next_line = memchr::memchr(b'\n', &source[middle..high]);
        match next_line.and_then(|end| source.get(middle + end + 1)) {
            Some(b'!') | None => high = middle,
            Some(_) => low = middle + 1,
        }
    }
    low
}

/// Reads `source` with a new piece at each of `cuts`. `None` if it has an error.
pub(super) fn read(source: &[u8], pointers: PointerStyle, cuts: &[u32]) -> Option<Module> {
    let mut main = Parser::new(source, pointers);
    while main.at_target_or_type() {
        main.entity(0).ok()?;
    }
    let cuts = &cuts[cuts.partition_point(|&cut| cut <= main.offset())..];
    let limit = |piece: usize| cuts.get(piece).copied().unwrap_or(u32::MAX);
    let mut pieces: Vec<Parser<'_>> = cuts.iter().map(|&cut| main.fork(cut)).collect();
    let known = main.types.definitions;
    let (first, usable) = rayon::join(
        || main.entities(limit(0)),
        || -> Vec<bool> {
            let pieces = pieces.par_iter_mut().enumerate();
            pieces.map(|(index, piece)| piece.read_piece(limit(index + 1))).collect()
        },
    );
    first.ok()?;
    let mut renamings = Vec::new();
    for (index, piece) in pieces.into_iter().enumerate() {
        if usable[index] && main.offset() == cuts[index] && main.types.definitions == known {
            renamings.push(main.merge(piece)?);
        }
        main.entities(limit(index + 1)).ok()?;
    }
    for renaming in renamings {
        renaming.apply_to_bodies(&mut main.module);
    }
    main.finish().ok()
}

impl<'a> Parser<'a> {
    fn at_target_or_type(&self) -> bool {
        self.lexer.kind() == Kind::Local
            || matches!(self.lexer.word(), b"source_filename" | b"target" | b"module")
    }

    /// A reader at `offset` that knows the target and the types that this one does.
    fn fork(&self, offset: u32) -> Self {
        let mut piece = Self::new(self.lexer.source, self.pointers);
        piece.lexer = Lexer::new(self.lexer.source, offset);
        piece.module.context = self.module.context.clone();
        piece.module.layout = self.module.layout.clone();
        piece.types = self.types.clone();
        piece
    }

    /// Reads the functions, attribute groups and metadata that are next and start before `limit`.
    /// Returns whether that gave what it would have given after the text before them.
    fn read_piece(&mut self, limit: u32) -> bool {
        let type_names = self.types.name_count();
        while self.offset() < limit
            && (matches!(self.lexer.kind(), Kind::MetadataNumber | Kind::MetadataName)
                || matches!(self.lexer.word(), b"define" | b"declare" | b"attributes"))
        {
            if self.entity(limit).is_err() {
                return false;
            }
        }
        // Where a function turns opaque, an error that needs the earlier text could have come first.
        let is_unfamiliar = |mention: &(_, _, Mentioner)| mention.2 == Mentioner::UnfamiliarSyntax;
        self.types.name_count() == type_names
            && !self.globals.has_counted
            && !self.mentions.globals.iter().any(is_unfamiliar)
    }
}
