//! Prints the header and the blocks of a function.

use super::printer::Printer;
use crate::{Block, Body, Func, Function, Linkage, Name, Visibility};

/// The column at which LLVM lists the predecessors of a block.
const PREDECESSOR_COLUMN: usize = 50;

impl Printer<'_> {
    /// Makes `func` the function whose parts are printed.
    pub(super) fn enter(&mut self, func: Func) {
        self.func = func;
        self.numbering.assign(self.module.function(func));
    }

    pub(super) fn function_comment(&mut self, func: Func) {
        let comment = self.annotator.and_then(|annotator| annotator.function(func));
        self.comment_lines("; ", comment);
    }

    /// Prints each line of `comment` after `prefix`. Returns whether there was any.
    fn comment_lines(&mut self, prefix: &str, comment: Option<String>) -> bool {
        let start = self.out.len();
        // LLVM also ends a comment at a lone carriage return.
        for line in
            comment.iter().flat_map(|text| text.split(['\n', '\r'])).filter(|line| !line.is_empty())
        {
            self.put(prefix);
            self.put(line);
            self.put("\n");
        }
        self.out.len() > start
    }

    /// Prints all that comes before the brace.
    pub(super) fn header(&mut self) {
        let (function, data) = (self.module.function(self.func), self.module.symbol_of(self.func));
        let has_body = !function.is_declaration();
        self.put(if has_body { "define" } else { "declare" });
        if !has_body {
            self.attachments(&data.attachments, " ");
        }
        if data.linkage != Linkage::External {
            self.word(data.linkage.keyword());
        }
        self.put_if(data.dso_local && !data.linkage.is_local(), " dso_local");
        if data.visibility != Visibility::Default {
            self.word(data.visibility.keyword());
        }
        if let Some(storage) = data.dll_storage {
            self.word(storage.keyword());
        }
        if let Some(convention) = function.convention {
            self.word(self.module.text(convention));
        }
        self.attributes(function.result_attrs);
        self.put(" ");
        self.ty(function.result_type);
        self.put(" ");
        self.global(function.global);
        self.put("(");
        self.list(function.parameters.iter().enumerate(), |printer, (index, parameter)| {
            printer.ty(parameter.ty);
            printer.attributes(parameter.attrs);
            if has_body {
                printer.name(" %", printer.numbering.argument(function, index));
            }
        });
        self.close_parameters(function.parameters.len(), function.variadic);
        self.properties(function);
        if has_body {
            self.attachments(&data.attachments, " ");
        }
    }

    /// Prints what follows the parameters.
    fn properties(&mut self, function: &Function) {
        let data = self.module.global(function.global);
        if let Some(unnamed_addr) = data.unnamed_addr {
            self.word(unnamed_addr.keyword());
        }
        if data.address_space != 0 || self.module.layout.program_address_space() != 0 {
            self.address_space(data.address_space);
        }
        self.function_attributes(function.attrs);
        for (word, string) in [(" section ", data.section), (" partition ", function.partition)] {
            if let Some(string) = string {
                self.put(word);
                self.string(string);
            }
        }
        if let Some(comdat) = data.comdat.map(Name::Text) {
            self.put(" comdat");
            if comdat != data.name {
                self.name("($", comdat);
                self.put(")");
            }
        }
        if let Some(align) = function.align {
            self.put(" align ");
            self.number(align);
        }
        if let Some(collector) = function.gc {
            self.put(" gc ");
            self.string(collector);
        }
        let Function { prefix, prologue, personality, .. } = *function;
        for (word, constant) in
            [(" prefix ", prefix), (" prologue ", prologue), (" personality ", personality)]
        {
            if let Some(constant) = constant {
                self.put(word);
                self.typed_constant(constant);
            }
        }
    }

    /// Prints all that is between the braces.
    pub(super) fn blocks(&mut self, body: &Body) {
        let predecessors = body.predecessors();
        let (func, annotator) = (self.func, self.annotator);
        for block in body.blocks() {
            self.label(body, block, predecessors.get(block.index()));
            if let Some(annotator) = annotator {
                self.comment_lines("  ; ", annotator.block(func, block));
            }
            for inst in body.block_insts(block) {
                self.put("  ");
                self.instruction(body, inst);
                self.attachments(body.attachments(inst), ", ");
                if !annotator.is_some_and(|it| self.comment_lines("  ; ", it.inst(func, inst))) {
                    self.put("\n");
                }
            }
        }
    }

    fn label(&mut self, body: &Body, block: Block, incoming: &[Block]) {
        let name = self.numbering.block(body, block);
        if block == Block::ENTRY {
            if !self.is_implied_entry_name(name) {
                self.name("", name);
                self.put(":\n");
            }
            return;
        }
        self.put("\n");
        let start = self.out.len();
        self.name("", name);
        self.put(":");
        self.out.resize((start + PREDECESSOR_COLUMN).max(self.out.len() + 1), b' ');
        self.put_if(incoming.is_empty(), "; No predecessors!");
        self.put_if(!incoming.is_empty(), "; preds = ");
        // LLVM lists the sources from last to first.
        self.list(incoming.iter().rev(), |printer, &from| printer.block(body, from));
        self.put("\n");
    }

    /// Whether the entry block gets `name` if it has no label.
    fn is_implied_entry_name(&self, name: Name) -> bool {
        let function = self.module.function(self.func);
        let mut arguments = (0..function.parameters.len())
            .rev()
            .map(|index| self.numbering.argument(function, index));
        let next = arguments.find_map(|name| match name {
            Name::Number(number) => Some(number + 1),
            Name::Text(_) => None,
        });
        name == Name::Number(next.unwrap_or(0))
    }

    #[inline]
    pub(super) fn block(&mut self, body: &Body, block: Block) {
        self.name("%", self.numbering.block(body, block));
    }
}
