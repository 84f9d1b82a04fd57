//! The writer: copies the source, and prints from the model what an edit changed.

mod constant;
mod copied_text;
mod function;
mod instruction;
mod numbering;
mod parallel;
mod plan;
mod printer;
mod stale_names;

use std::io;

use self::plan::Plan;
use self::printer::Printer;
use crate::lex::{Kind, Lexer};
use crate::{Block, Const, Edited, Entity, EntityKind, Func, Global, Inst, Module, Span, Type};

/// Output is handed over in pieces of about this many bytes.
const CHUNK: usize = 1 << 16;

/// Which functions are printed from the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Printing {
    /// Only those that were edited. Every other byte is copied.
    Lossless,
    /// All that are not opaque, in LLVM's layout.
    Reprint,
}

/// Supplies comments for [`Module::write_annotated`]. A comment may have several lines.
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Annotator {
    /// The comment above a function.
    fn function(&self, func: Func) -> Option<String> {
        None
    }

    /// The comment at the top of a block.
    fn block(&self, func: Func, block: Block) -> Option<String> {
        None
    }

    /// The comment after an instruction.
    fn inst(&self, func: Func, inst: Inst) -> Option<String> {
        None
    }
}

impl Module {
    /// Writes the module as text. `out` needs no buffer.
    ///
    /// A large module is printed on the threads of the current `rayon` pool.
    ///
    /// # Errors
    ///
    /// Those of `out`. A module imported from `llvm-ir` cannot be written.
    pub fn write(&self, out: &mut impl io::Write, printing: Printing) -> io::Result<()> {
        let plan = Plan::new(self, printing)?;
        let (written, position) = parallel::write_entities(self, &plan, out)?;
        Writer::new(self, &plan, Some(out), position).finish(written)
    }

    /// The module as text.
    ///
    /// # Panics
    ///
    /// If the module was imported from `llvm-ir`.
    pub fn to_bytes(&self, printing: Printing) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.source.text.len());
        self.write(&mut bytes, printing).expect("only an imported module cannot be written");
        bytes
    }

    /// Writes the module as [`Printing::Reprint`] does, with the comments of `annotator`.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn write_annotated(
        &self,
        out: &mut impl io::Write,
        annotator: &dyn Annotator,
    ) -> io::Result<()> {
        let plan = Plan::new(self, Printing::Reprint)?;
        let mut writer = Writer::new(self, &plan, Some(out), 0);
        writer.printer.annotator = Some(annotator);
        writer.finish(0)
    }

    /// A type as LLVM spells it.
    pub fn display_type(&self, ty: Type) -> String {
        lossy(&self.type_text(ty))
    }

    pub(crate) fn type_text(&self, ty: Type) -> Vec<u8> {
        let mut printer = Printer::new(self);
        printer.ty(ty);
        printer.out
    }

    /// A constant as LLVM spells it, without its type.
    pub fn display_constant(&self, constant: Const) -> String {
        let mut printer = Printer::new(self);
        printer.constant(constant);
        lossy(&printer.out)
    }

    /// An instruction as LLVM spells it, on one line and without its metadata.
    ///
    /// Values have the numbers that the writer would give them, which takes a pass over the
    /// function if its body was edited.
    pub fn display_inst(&self, func: Func, inst: Inst) -> String {
        let Some(body) = self.function(func).body() else { return String::new() };
        let mut printer = Printer::new(self);
        printer.enter(func);
        printer.instruction(body, inst);
        lossy(&printer.out).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    fn is_edited(&self) -> bool {
        self.functions.len() > self.source.function_count
            || self.functions.iter().any(|function| function.edited != Edited::Nothing)
            || self.globals.iter().any(|global| global.deleted)
            || !self.source.internalized_variables.is_empty()
            || !self.source.added_variables.is_empty()
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

struct Writer<'a> {
    module: &'a Module,
    plan: &'a Plan,
    /// `None` to leave all output in the printer.
    sink: Option<&'a mut dyn io::Write>,
    printer: Printer<'a>,
    /// How much of the source has been copied or skipped.
    position: usize,
    /// The spans to leave out that lie ahead.
    dropped: &'a [Span],
    /// Whether the output so far is empty or ends with a line.
    at_line_start: bool,
}

impl<'a> Writer<'a> {
    /// A writer that starts at `position`, which is 0 or the end of a global that stays.
    fn new(
        module: &'a Module,
        plan: &'a Plan,
        sink: Option<&'a mut dyn io::Write>,
        position: usize,
    ) -> Self {
        let fragile = if plan.is_edited { &module.source.fragile[..] } else { &[] };
        let dropped = &fragile[fragile.partition_point(|span| (span.start as usize) < position)..];
        let mut printer = Printer::new(module);
        printer.plan = Some(plan);
        Self { module, plan, sink, printer, position, dropped, at_line_start: position == 0 }
    }

    /// Writes all that follows the first `written` entities.
    fn finish(mut self, written: usize) -> io::Result<()> {
        self.entities(&self.module.source.entities[written..])?;
        if self.module.source.entities.is_empty() {
            // New globals must follow the target and the types.
            self.copy_to(self.module.source.text.len())?;
        }
        self.new_variables()?;
        self.new_functions()?;
        self.copy_to(self.module.source.text.len())?;
        self.trailer();
        self.flush()
    }

    fn entities(&mut self, entities: &[Entity]) -> io::Result<()> {
        let module = self.module;
        for entity in entities {
            match entity.kind {
                EntityKind::Comdat(name) if self.plan.comdats.get(&name) == Some(&false) => {
                    self.omit(entity)?
                }
                EntityKind::Comdat(_) => {}
                EntityKind::Global(global) if module.global(global).deleted => self.omit(entity)?,
                EntityKind::Global(global) => match module.as_function(global) {
                    Some(func) => self.function(entity, func)?,
                    None => self.variable(entity, global)?,
                },
            }
        }
        Ok(())
    }

    /// Copies a global that is not a function, with its present linkage.
    fn variable(&mut self, entity: &Entity, global: Global) -> io::Result<()> {
        let source = &self.module.source;
        if source.internalized_variables.contains(&global) {
            let mut lexer = Lexer::new(&source.text, entity.span.start);
            lexer.advance();
            lexer.eat(Kind::Equals);
            self.copy_to(lexer.token.start as usize)?;
            self.printer.put("internal ");
            for word in ["dso_local", "dso_preemptable", "default", "hidden", "protected"] {
                lexer.eat_word(word);
            }
            self.skip_to(lexer.token.start as usize);
        }
        self.copy_to(entity.span.end as usize)
    }

    fn function(&mut self, entity: &Entity, func: Func) -> io::Result<()> {
        let function = self.module.function(func);
        let (start, end) = (entity.span.start as usize, entity.span.end as usize);
        let printed = self.plan.printed_part(function);
        let is_copied = printed == Edited::Nothing;
        if !is_copied && function.edited != Edited::Nothing {
            self.copy_to(self.start_with_comment(start))?;
            self.skip_to(start);
        }
        self.copy_to(start)?;
        self.printer.function_comment(func);
        if is_copied {
            return self.copy_to(end);
        }
        self.printer.enter(func);
        self.printer.header();
        match function.body() {
            Some(_) if printed == Edited::Header => {
                self.printer.put(" ");
                self.skip_to(entity.body_start as usize);
                return self.copy_to(end);
            }
            Some(body) => {
                self.printer.put(" {\n");
                self.printer.blocks(body);
                self.use_list_orders(entity.span);
                self.printer.put("}");
            }
            None => {}
        }
        self.skip_to(end);
        Ok(())
    }

    /// Repeats the directives of a function that is reprinted in a module without edits.
    fn use_list_orders(&mut self, function: Span) {
        if self.plan.is_edited {
            return;
        }
        let source = &self.module.source;
        let first = source.fragile.partition_point(|span| span.start < function.start);
        let inside = source.fragile[first..].iter().take_while(|span| span.end <= function.end);
        for span in inside {
            self.printer.put("  ");
            self.printer.put(&source.text[span.range()]);
            self.printer.put("\n");
        }
    }

    fn start_new_global(&mut self) -> io::Result<()> {
        if !self.is_at_line_start() {
            self.copy_to(self.past_line_end(self.position).unwrap_or(self.position))?;
        }
        self.start_paragraph();
        Ok(())
    }

    /// Prints the variables that edits made, below the last global of the source.
    fn new_variables(&mut self) -> io::Result<()> {
        let module = self.module;
        let live =
            module.source.added_variables.iter().filter(|&&global| !module.global(global).deleted);
        for (index, &global) in live.enumerate() {
            if index == 0 {
                self.start_new_global()?;
            }
            self.printer.new_variable(global);
        }
        Ok(())
    }

    /// Prints the functions that edits made, below the last global of the source.
    fn new_functions(&mut self) -> io::Result<()> {
        let module = self.module;
        for func in module.functions().filter(|func| func.index() >= module.source.function_count) {
            self.start_new_global()?;
            self.printer.function_comment(func);
            self.printer.enter(func);
            self.printer.header();
            if let Some(body) = module.function(func).body() {
                self.printer.put(" {\n");
                self.printer.blocks(body);
                self.printer.put("}");
            }
            self.printer.put("\n");
            self.flush_if_full()?;
        }
        Ok(())
    }

    /// Prints the attribute groups and the metadata that edits made.
    fn trailer(&mut self) {
        let groups = &self.plan.new_groups;
        let metadata = &self.module.metadata;
        if !groups.is_empty() {
            self.start_paragraph();
        }
        for (number, &attrs) in (self.module.source.next_attribute_group..).zip(groups) {
            self.printer.attribute_group(number, attrs);
        }
        if !metadata.added.is_empty() {
            self.start_paragraph();
        }
        for (id, text) in (metadata.first_new_id..).zip(&metadata.added) {
            self.printer.put("!");
            self.printer.number(id);
            self.printer.put(" = ");
            self.printer.copied_text(text);
            self.printer.put("\n");
        }
    }

    fn is_at_line_start(&self) -> bool {
        self.printer.out.last().map_or(self.at_line_start, |&byte| byte == b'\n')
    }

    fn start_paragraph(&mut self) {
        self.printer.put(if self.is_at_line_start() { "\n" } else { "\n\n" });
    }

    /// Leaves out an entity with its line, and with the blank line that set a function apart.
    fn omit(&mut self, entity: &Entity) -> io::Result<()> {
        let start = self.start_with_comment(entity.span.start as usize);
        self.copy_to(start)?;
        self.skip_line(entity.span.end as usize);
        let before = &self.module.source.text[..start];
        if (before.ends_with(b"\n\n") || before.ends_with(b"\n\r\n")) && self.is_at_line_start() {
            self.skip_line(self.position);
        }
        Ok(())
    }

    /// Skips to `end`, and past the end of that line if nothing else is on it.
    fn skip_line(&mut self, end: usize) {
        match self.past_line_end(end) {
            Some(next_line) if self.is_at_line_start() => self.skip_to(next_line),
            _ => self.skip_to(end),
        }
    }

    /// The start of the next line, if only blanks lie between `offset` and it.
    fn past_line_end(&self, offset: usize) -> Option<usize> {
        let rest = &self.module.source.text[offset..];
        let blanks = rest.iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r'))?;
        (rest[blanks] == b'\n').then_some(offset + blanks + 1)
    }

    /// The start of the `; Function Attrs:` line just above `start`, or else `start`.
    fn start_with_comment(&self, start: usize) -> usize {
        let Some(gap) = self.module.source.text[self.position..start].strip_suffix(b"\n") else {
            return start;
        };
        let line = memchr::memrchr(b'\n', gap).map_or(0, |end| end + 1);
        if gap[line..].starts_with(b"; Function Attrs:") { self.position + line } else { start }
    }

    fn skip_to(&mut self, end: usize) {
        self.position = end;
    }

    /// Copies the source up to `end`, without what is dropped and with stale names replaced.
    fn copy_to(&mut self, end: usize) -> io::Result<()> {
        while let Some((span, rest)) =
            self.dropped.split_first().filter(|(span, _)| (span.start as usize) < end)
        {
            if span.start as usize >= self.position {
                let kept = &self.module.source.text[self.position..span.start as usize];
                let indent = kept.iter().rev().take_while(|&&byte| byte == b' ').count();
                self.copy_plain(span.start as usize - indent)?;
                self.skip_line(span.end as usize);
            }
            self.dropped = rest;
        }
        self.copy_plain(end)
    }

    /// Copies the source up to `end`, with the new text of each node that an edit replaced.
    fn copy_plain(&mut self, end: usize) -> io::Result<()> {
        let nodes = &self.plan.replaced_nodes;
        let ahead =
            &nodes[nodes.partition_point(|(span, _)| (span.start as usize) < self.position)..];
        for &(span, id) in ahead.iter().take_while(|(span, _)| (span.start as usize) < end) {
            self.copy_text(span.start as usize)?;
            self.printer.copied_text(&self.module.metadata.replaced[&id]);
            self.skip_to(span.end as usize);
        }
        self.copy_text(end)
    }

    fn copy_text(&mut self, end: usize) -> io::Result<()> {
        let range = self.position..end.max(self.position);
        let text = &self.module.source.text[range.clone()];
        self.position = range.end;
        if self.plan.stale_names.may_be_in(range, text) {
            self.printer.copied_text(text);
        } else if text.len() >= CHUNK
            && let Some(sink) = &mut self.sink
        {
            sink.write_all(&self.printer.out)?;
            self.printer.out.clear();
            self.at_line_start = text.ends_with(b"\n");
            sink.write_all(text)?;
        } else {
            self.printer.put(text);
        }
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> io::Result<()> {
        if self.printer.out.len() >= CHUNK { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.at_line_start = self.is_at_line_start();
        if let Some(sink) = &mut self.sink {
            sink.write_all(&self.printer.out)?;
            self.printer.out.clear();
        }
        Ok(())
    }
}
