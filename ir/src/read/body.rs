//! Reads a function's body: blocks, and the parts that all instructions have.

use super::{Parsed, Parser, Typed, invalid};
use crate::lex::Kind;
use crate::{
    Block, BlockData, Body, Detail, Inst, InstData, InstFlags, Name, Opcode, Span, Type, Value,
};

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

/// Where the entries of an instruction start in the pools of its body.
#[derive(Clone, Copy)]
pub(super) struct Pools {
    pub(super) operands: usize,
    pub(super) targets: usize,
    pub(super) attachments: usize,
}

impl Pools {
    pub(super) fn of(body: &Body) -> Self {
        let Body { operands, targets, attachments, .. } = body;
        Self { operands: operands.len(), targets: targets.len(), attachments: attachments.len() }
    }
}

impl Parser<'_> {
    /// Reads from `{` to `}`. The arguments are defined already.
    pub(super) fn function_body(&mut self, result_type: Type) -> Parsed<Body> {
        self.body.clear();
        self.expect(Kind::OpenBrace, "`{`")?;
        if self.lexer.kind() == Kind::CloseBrace {
            return invalid(self.offset(), "a function body needs at least one block");
        }
        let mut gap = self.lexer.gap();
        loop {
            let offset = gap.end;
            let mut label = self.usual_label(&mut gap);
            if label.is_none() {
                self.lexer.resume(gap);
                let ends = matches!(self.lexer.kind(), Kind::CloseBrace | Kind::End)
                    || self.lexer.word() == b"uselistorder";
                if ends && !self.body.blocks.is_empty() {
                    break;
                }
                label = (self.lexer.kind() == Kind::Label).then(|| self.take_name());
                gap = self.lexer.gap();
            }
            gap = self.block(label, offset, gap, result_type)?;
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

    /// Reads the instructions after `gap` of the block at `offset`, and returns the gap after them.
    fn block(
        &mut self,
        name: Option<Name>,
        offset: u32,
        mut gap: Span,
        result_type: Type,
    ) -> Parsed<Span> {
        let block = Block(self.body.blocks.len() as u32);
        let name = self.define_local(name, Value::Label(block), Type::LABEL, offset)?;
        let start = self.body.insts.len() as u32;
        let mut phis_allowed = true;
        loop {
            let offset = gap.end;
            let opcode = match self.usual_instruction(&mut gap, block, result_type)? {
                Some(opcode) => opcode,
                None => {
                    self.lexer.resume(gap);
                    if matches!(self.lexer.kind(), Kind::Label | Kind::CloseBrace) {
                        let name = self.quote_name('%', name);
                        return invalid(
                            offset,
                            format!("the block {name} ends without a terminator"),
                        );
                    }
                    let opcode = self.instruction(block, result_type)?;
                    gap = self.lexer.gap();
                    opcode
                }
            };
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
        Ok(gap)
    }

    #[inline(never)]
    fn instruction(&mut self, block: Block, result_type: Type) -> Parsed<Opcode> {
        let offset = self.offset();
        let mut name = None;
        if self.lexer.kind() == Kind::Local {
            name = Some(self.take_name());
            self.expect(Kind::Equals, "`=`")?;
        }
        let starts = Pools::of(&self.body);
        let operation = self.operation(result_type)?;
        while self.lexer.eat(Kind::Comma) {
            let attachment = self.attachment()?;
            self.body.attachments.push(attachment);
        }
        self.push_instruction(name, operation, starts, block, offset)
    }

    /// Adds the instruction at `offset`, whose operands, targets and attachments are pushed.
    #[inline(always)]
    pub(super) fn push_instruction(
        &mut self,
        mut name: Option<Name>,
        Operation { opcode, flags, ty, detail }: Operation,
        starts: Pools,
        block: Block,
        offset: u32,
    ) -> Parsed<Opcode> {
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
        let operands = span(starts.operands, body.operands.len());
        let targets = span(starts.targets, body.targets.len());
        let attachments = span(starts.attachments, body.attachments.len());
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
    if !body.blocks().any(|block| body.phis(block).next().is_some()) {
        return Ok(());
    }
    let predecessors = body.predecessors();
    let mut entries = Vec::new();
    for block in body.blocks() {
        for phi in body.phis(block) {
            entries.clear();
            entries.extend_from_slice(body.targets(phi));
            entries.sort_unstable();
            if entries != predecessors.get(block.index()) {
                let message = "a `phi` needs one entry for each edge into its block";
                return invalid(body.inst(phi).offset, message);
            }
        }
    }
    Ok(())
}
