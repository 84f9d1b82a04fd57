//! Reads a function's body: blocks, and the parts that all instructions have.

use super::lexer::Kind;
use super::{Parsed, Parser, Typed, invalid};
use crate::{Block, BlockData, Body, Detail, Inst, InstData, InstFlags, Opcode, Span, Type, Value};

/// What sets one instruction apart, besides the operands and targets pushed while reading it.
pub(super) struct Operation {
    pub(super) opcode: Opcode,
    pub(super) flags: InstFlags,
    pub(super) ty: Type,
    pub(super) detail: Detail,
}

impl Operation {
    pub(super) fn plain(opcode: Opcode, ty: Type) -> Self {
        Self { opcode, flags: InstFlags::empty(), ty, detail: Detail::None }
    }
}

impl Parser<'_> {
    /// Reads from `{` to `}`. The arguments are defined already.
    pub(super) fn function_body(&mut self, result_type: Type) -> Parsed<Body> {
        self.clear_body();
        self.expect(Kind::OpenBrace, "`{`")?;
        if self.lexer.kind() == Kind::CloseBrace {
            return invalid(self.offset(), "a function body needs at least one block");
        }
        loop {
            self.block(result_type)?;
            if matches!(self.lexer.kind(), Kind::CloseBrace | Kind::End)
                || self.lexer.word() == b"uselistorder"
            {
                break;
            }
        }
        while self.lexer.word() == b"uselistorder" {
            self.use_list_order()?;
        }
        self.expect(Kind::CloseBrace, "`}`")?;
        self.resolve_locals()?;
        check_phis(&self.body)?;
        // A clone has no spare capacity, and the buffers stay warm for the next function.
        Ok(self.body.clone())
    }

    fn clear_body(&mut self) {
        let body = &mut self.body;
        body.blocks.clear();
        body.insts.clear();
        body.operands.clear();
        body.targets.clear();
        body.attachments.clear();
        body.calls.clear();
        body.argument_attrs.clear();
        body.bundles.clear();
        body.wrapped.clear();
    }

    fn block(&mut self, result_type: Type) -> Parsed<()> {
        let (offset, block) = (self.offset(), Block(self.body.blocks.len() as u32));
        let name = (self.lexer.kind() == Kind::Label).then(|| self.take_name());
        let name = self.define_local(name, Value::Label(block), Type::LABEL, offset)?;
        let start = self.body.insts.len() as u32;
        let mut phis_allowed = true;
        loop {
            let offset = self.offset();
            if matches!(self.lexer.kind(), Kind::Label | Kind::CloseBrace) {
                let name = self.quote_name('%', name);
                return invalid(offset, format!("the block {name} ends without a terminator"));
            }
            let opcode = self.instruction(block, result_type)?;
            if opcode != Opcode::Phi {
                phis_allowed = false;
            } else if !phis_allowed {
                return invalid(
                    offset,
                    "a `phi` must come before the other instructions of its block",
                );
            }
            if opcode.is_terminator() {
                break;
            }
        }
        let insts = Span { start, end: self.body.insts.len() as u32 };
        self.body.blocks.push(BlockData { name: Some(name), insts, address_taken: false });
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, block: Block, result_type: Type) -> Parsed<Opcode> {
        let offset = self.offset();
        let mut name = None;
        if self.lexer.kind() == Kind::Local {
            name = Some(self.take_name());
            self.expect(Kind::Equals, "`=`")?;
        }
        let body = &self.body;
        let starts = (body.operands.len(), body.targets.len(), body.attachments.len());
        let Operation { opcode, flags, ty, detail } = self.operation(result_type)?;
        while self.lexer.eat(Kind::Comma) {
            let attachment = self.attachment()?;
            self.body.attachments.push(attachment);
        }
        if ty == Type::LABEL {
            return invalid(offset, "an instruction cannot yield a label");
        } else if ty != Type::VOID {
            let inst = Inst(self.body.insts.len() as u32);
            name = Some(self.define_local(name, Value::Inst(inst), ty, offset)?);
        } else if name.is_some() {
            return invalid(offset, "an instruction without a result cannot have a name");
        }
        let span = |start: usize, end: usize| Span { start: start as u32, end: end as u32 };
        let body = &mut self.body;
        let operands = span(starts.0, body.operands.len());
        let targets = span(starts.1, body.targets.len());
        let attachments = span(starts.2, body.attachments.len());
        body.insts.push(InstData {
            opcode,
            flags,
            ty,
            block,
            name,
            detail,
            operands,
            targets,
            attachments,
            offset,
        });
        Ok(opcode)
    }

    /// Reads a value that must have the type `ty`.
    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Parsed<Value> {
        match ty {
            Type::METADATA => self.metadata_value(),
            Type::LABEL => self.label_operand(),
            _ if self.lexer.kind() == Kind::Local => self.local(ty),
            _ => self.constant(ty).map(Value::Const),
        }
    }

    /// Reads a value of the type `ty` and adds it to the operands of the current instruction.
    #[inline]
    pub(super) fn operand(&mut self, ty: Type) -> Parsed<Typed> {
        let value = self.value(ty)?;
        self.body.operands.push(value);
        Ok(Typed { value, ty })
    }

    /// Reads a type and an operand.
    pub(super) fn typed_operand(&mut self) -> Parsed<Typed> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// Reads the type `wanted` and an operand.
    pub(super) fn operand_of_type(&mut self, wanted: Type) -> Parsed<Typed> {
        let offset = self.offset();
        let found = self.ty()?;
        self.require_type(offset, found, wanted)?;
        self.operand(wanted)
    }

    /// Reads `label %name` as a successor.
    pub(super) fn successor(&mut self) -> Parsed<()> {
        self.expect_word("label")?;
        let offset = self.offset();
        if self.push_target()? {
            self.locals.branch_to_entry.get_or_insert(offset);
        }
        Ok(())
    }

    /// Reads `[label %a, label %b]`.
    pub(super) fn successor_list(&mut self) -> Parsed<()> {
        self.expect(Kind::OpenBracket, "`[`")?;
        self.list(Kind::CloseBracket, Self::successor)
    }

    /// Reads a comma, unless it leads on to the attachments.
    #[inline]
    pub(super) fn continues(&mut self) -> bool {
        if self.lexer.kind() != Kind::Comma {
            return false;
        }
        let attachment_follows = match self.lexer.source[self.lexer.token.end as usize..] {
            [b' ', b'!', ..] => true,
            [b' ', b'a'..=b'z' | b'[', ..] => false,
            _ => self.lexer.peek().kind() == Kind::MetadataName,
        };
        !attachment_follows && self.lexer.eat(Kind::Comma)
    }
}

/// Checks that each phi has one entry for each edge into its block.
fn check_phis(body: &Body) -> Parsed<()> {
    let has_phis = |block| body.phis(block).next().is_some();
    let mut edges = Vec::new();
    for from in body.blocks() {
        edges
            .extend(body.successors(from).iter().filter(|&&to| has_phis(to)).map(|&to| (to, from)));
    }
    edges.sort_unstable();
    let (mut edges, mut entries) = (&edges[..], Vec::new());
    for block in body.blocks() {
        let incoming;
        (incoming, edges) = edges.split_at(edges.iter().take_while(|(to, _)| *to == block).count());
        for phi in body.phis(block) {
            entries.clear();
            entries.extend(body.targets(phi).iter().map(|&from| (block, from)));
            entries.sort_unstable();
            if entries != incoming {
                let message = "a `phi` needs one entry for each edge into its block";
                return invalid(body.inst(phi).offset, message);
            }
        }
    }
    Ok(())
}
