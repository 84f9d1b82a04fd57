//! Prints constants, and the variables that edits add.

use super::printer::Printer;
use crate::{
    Const, ConstKind, Expression, Global, GlobalKind, InRange, InlineAsm, Opcode, Type, TypeData,
    Variable,
};

impl Printer<'_> {
    pub(super) fn new_variable(&mut self, global: Global) {
        let data = self.module.global(global);
        let GlobalKind::Variable(Variable {
            initializer: Some(initializer),
            is_constant,
            align,
            ..
        }) = data.kind
        else {
            unreachable!("{global} was added as a variable with an initializer");
        };
        self.global(global);
        self.put(" = internal");
        self.put_if(data.thread_local, " thread_local");
        if data.address_space != 0 {
            self.address_space(data.address_space);
        }
        self.put(if is_constant { " constant " } else { " global " });
        self.typed_constant(initializer);
        if let Some(bytes) = align {
            self.put(", align ");
            self.number(bytes);
        }
        self.put("\n");
    }

    pub(super) fn typed_constant(&mut self, constant: Const) {
        self.ty(self.module.constant(constant).ty);
        self.put(" ");
        self.constant(constant);
    }

    pub(super) fn constant(&mut self, constant: Const) {
        let data = self.module.constant(constant);
        match (&data.kind, data.ty) {
            (&ConstKind::Int(value @ ..0x8000_0000), Type::I32 | Type::I64) => {
                self.number(value as u32)
            }
            _ => self.any_constant(constant),
        }
    }

    #[inline(never)]
    fn any_constant(&mut self, constant: Const) {
        let data = self.module.constant(constant);
        match data.kind {
            ConstKind::Int(value) if data.ty == Type::I1 => {
                self.put(if value == 0 { "false" } else { "true" })
            }
            ConstKind::Int(_) => {
                self.signed(self.module.signed_integer(constant).unwrap_or_default())
            }
            ConstKind::Literal(text) => self.put(self.module.text(text)),
            ConstKind::Null => self.put("null"),
            ConstKind::Zero => self.put("zeroinitializer"),
            ConstKind::Undef => self.put("undef"),
            ConstKind::Poison => self.put("poison"),
            ConstKind::NoToken => self.put("none"),
            ConstKind::Global(global) => self.global(global),
            ConstKind::Aggregate(ref parts) => match *self.module.structure(data.ty) {
                TypeData::Struct { packed, .. } => self.braces(parts, packed, Self::typed_constant),
                TypeData::Vector { .. } => self.parts("<", parts, ">"),
                _ => self.parts("[", parts, "]"),
            },
            ConstKind::Bytes(bytes) => {
                self.put("c");
                self.string(bytes);
            }
            ConstKind::Splat(lane) => self.parts("splat (", &[lane], ")"),
            ConstKind::PtrAuth(ref parts) => self.parts("ptrauth (", parts, ")"),
            ConstKind::Expression(ref expression) => self.expression(expression, data.ty),
            ConstKind::BlockAddress(global, _)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global)
                if self.module.global(global).deleted =>
            {
                self.put("poison")
            }
            ConstKind::BlockAddress(function, block) => {
                self.put("blockaddress(");
                self.global(function);
                let name =
                    self.plan.map_or(block, |plan| plan.stale_names.block_name(function, block));
                self.name(", %", name);
                self.put(")");
            }
            ConstKind::DsoLocalEquivalent(global) => {
                self.put("dso_local_equivalent ");
                self.global(global);
            }
            ConstKind::NoCfi(global) => {
                self.put("no_cfi ");
                self.global(global);
            }
            ConstKind::InlineAsm(ref assembly) => self.inline_assembly(assembly),
            ConstKind::Metadata(node) => self.metadata(node),
        }
    }

    fn parts(&mut self, open: &str, parts: &[Const], close: &str) {
        self.put(open);
        self.list(parts.iter().copied(), Self::typed_constant);
        self.put(close);
    }

    fn expression(&mut self, expression: &Expression, ty: Type) {
        self.opcode(expression.opcode, expression.flags);
        if let Some(InRange::Bytes(start, end)) = expression.in_range {
            self.put(" inrange(");
            self.list([start.into(), end.into()], Self::signed);
            self.put(")");
        }
        self.put(" (");
        if let Some(indexed) = expression.source_type {
            self.ty(indexed);
            self.put(", ");
        }
        self.list(expression.operands.iter().enumerate(), |printer, (index, &operand)| {
            printer.put_if(expression.in_range == Some(InRange::Operand(index as u32)), "inrange ");
            if index >= expression.opcode.first_bare_index() {
                printer.bare_index(operand);
            } else {
                printer.typed_constant(operand);
            }
        });
        if let Opcode::Cast(_) = expression.opcode {
            self.put(" to ");
            self.ty(ty);
        }
        self.put(")");
    }

    /// Prints an index of `extractvalue` or `insertvalue`, which has no sign.
    pub(super) fn bare_index(&mut self, index: Const) {
        self.number(self.module.integer(index).unwrap_or_default() as u64);
    }

    fn inline_assembly(&mut self, assembly: &InlineAsm) {
        self.put("asm ");
        self.put_if(assembly.side_effect, "sideeffect ");
        self.put_if(assembly.align_stack, "alignstack ");
        self.put_if(assembly.intel_dialect, "inteldialect ");
        self.put_if(assembly.unwinds, "unwind ");
        self.list([assembly.template, assembly.constraints], Self::string);
    }
}
