//! Reads each kind of instruction but calls.

use smallvec::SmallVec;

use super::body::Operation;
use super::vocabulary::flag_named;
use super::{Parsed, Parser, Typed, invalid};
use crate::lex::Kind;
use crate::{
    Access, AtomicOp, BinaryOp, CastOp, DebugKind, Detail, FAST_MATH, FloatOp, FloatPredicate,
    InstFlags, IntPredicate, Opcode, Ordering, Type, TypeData, Value,
};

impl Parser<'_> {
    /// Reads an instruction from its opcode up to its attachments.
    #[inline]
    pub(super) fn operation(&mut self, result_type: Type) -> Parsed<Operation> {
        let read: fn(&mut Self) -> Parsed<Operation> = match self.lexer.word() {
            b"load" => Self::load,
            b"store" => Self::store,
            b"br" => Self::branch,
            b"alloca" => Self::alloca,
            b"phi" => Self::phi,
            b"ret" => return self.ret(result_type),
            b"call" => |parser| parser.call(Opcode::Call, InstFlags::empty()),
            b"tail" => |parser| parser.tail_call(InstFlags::TAIL),
            b"musttail" => |parser| parser.tail_call(InstFlags::MUSTTAIL),
            b"notail" => |parser| parser.tail_call(InstFlags::NOTAIL),
            b"invoke" => |parser| parser.call(Opcode::Invoke, InstFlags::empty()),
            b"callbr" => |parser| parser.call(Opcode::CallBr, InstFlags::empty()),
            b"unreachable" => |_| Ok(Operation::plain(Opcode::Unreachable, Type::VOID)),
            b"switch" => Self::switch,
            b"indirectbr" => Self::indirect_branch,
            b"resume" => Self::resume,
            b"landingpad" => Self::landing_pad,
            b"catchswitch" => Self::catch_switch,
            b"catchpad" => |parser| parser.pad(Opcode::CatchPad),
            b"cleanuppad" => |parser| parser.pad(Opcode::CleanupPad),
            b"catchret" => Self::catch_return,
            b"cleanupret" => Self::cleanup_return,
            b"fence" => Self::fence,
            b"cmpxchg" => Self::compare_exchange,
            b"atomicrmw" => Self::atomic_update,
            b"va_arg" => Self::va_arg,
            _ if self.lexer.kind() == Kind::Record => return self.debug_record(),
            _ => return self.computation(),
        };
        self.lexer.advance();
        read(self)
    }

    /// Reads the flags that are next and among `allowed`.
    #[inline]
    pub(super) fn flags(&mut self, allowed: InstFlags) -> Parsed<InstFlags> {
        let mut flags = InstFlags::empty();
        loop {
            let flag = flag_named(self.lexer.word());
            if flag.is_empty() {
                return Ok(flags);
            }
            if !allowed.contains(flag) {
                // Versions keep extending known flags to more opcodes.
                return self.unfamiliar();
            }
            flags |= flag;
            self.lexer.advance();
        }
    }

    /// Reads an opcode that a constant expression may have too, with its flags and predicate.
    pub(super) fn computation_head(&mut self) -> Parsed<Option<(Opcode, InstFlags)>> {
        let Some(mut opcode) = self.keyword(computation_named) else { return Ok(None) };
        let flags = self.flags(allowed_flags(opcode))?;
        if let Opcode::ICmp(_) | Opcode::FCmp(_) = opcode {
            let comparison = match opcode {
                Opcode::ICmp(_) => self.keyword(IntPredicate::from_keyword).map(Opcode::ICmp),
                _ => self.keyword(FloatPredicate::from_keyword).map(Opcode::FCmp),
            };
            let Some(comparison) = comparison else { return self.expected("a predicate") };
            opcode = comparison;
        }
        self.needs_version(first_version(opcode, flags));
        Ok(Some((opcode, flags)))
    }

    fn computation(&mut self) -> Parsed<Operation> {
        let offset = self.offset();
        let Some((opcode, flags)) = self.computation_head()? else {
            return self.expected("an instruction");
        };
        let (mut written, mut detail) = (Type::VOID, Detail::None);
        if opcode == Opcode::GetElementPtr {
            written = self.ty()?;
            detail = Detail::Indexed(written);
            self.comma()?;
        }
        let mut operands = SmallVec::<[Typed; 6]>::new();
        let first = self.typed_operand()?;
        operands.push(first);
        match opcode {
            Opcode::Float(FloatOp::FNeg) | Opcode::Freeze => {}
            Opcode::Binary(_) | Opcode::Float(_) | Opcode::ICmp(_) | Opcode::FCmp(_) => {
                self.comma()?;
                operands.push(self.operand(first.ty)?);
            }
            Opcode::Cast(_) => {
                self.expect_word("to")?;
                written = self.value_type()?;
            }
            _ => {
                while self.continues() {
                    operands.push(if operands.len() >= opcode.first_bare_index() {
                        let value = Value::Const(self.bare_index()?);
                        self.body.operands.push(value);
                        Typed { value, ty: Type::I32 }
                    } else {
                        self.typed_operand()?
                    });
                }
            }
        }
        let ty = self.result_type(opcode, &operands, written, offset)?;
        Ok(Operation { opcode, flags, ty, detail })
    }

    fn phi(&mut self) -> Parsed<Operation> {
        let flags = self.flags(FAST_MATH)?;
        let ty = self.value_type()?;
        let mut more = self.lexer.kind() == Kind::OpenBracket;
        while more {
            self.expect(Kind::OpenBracket, "`[`")?;
            self.operand(ty)?;
            self.comma()?;
            self.push_target()?;
            self.expect(Kind::CloseBracket, "`]`")?;
            more = self.continues();
        }
        Ok(Operation { flags, ..Operation::plain(Opcode::Phi, ty) })
    }

    fn va_arg(&mut self) -> Parsed<Operation> {
        self.typed_operand()?;
        self.comma()?;
        Ok(Operation::plain(Opcode::VaArg, self.value_type()?))
    }

    fn debug_record(&mut self) -> Parsed<Operation> {
        let offset = self.offset();
        let Some(kind) = DebugKind::from_keyword(&self.lexer.text()[1..]) else {
            return self.unfamiliar();
        };
        self.needs_version(if kind == DebugKind::DeclareValue { 22 } else { 19 });
        self.lexer.advance();
        self.expect(Kind::OpenParen, "`(`")?;
        let start = self.body.operands.len();
        self.list(Kind::CloseParen, |parser| parser.operand(Type::METADATA).map(drop))?;
        let wanted = match kind {
            DebugKind::Label => 2,
            DebugKind::Value | DebugKind::Declare | DebugKind::DeclareValue => 4,
            DebugKind::Assign => 7,
        };
        if self.body.operands.len() - start != wanted {
            return invalid(offset, format!("`#{}` takes {wanted} operands", kind.keyword()));
        }
        let record = Operation::plain(Opcode::DebugRecord(kind), Type::VOID);
        Ok(Operation { flags: InstFlags::DEBUG, ..record })
    }

    // Terminators and exception handling.

    fn ret(&mut self, wanted: Type) -> Parsed<Operation> {
        self.lexer.advance();
        let offset = self.offset();
        let found = self.ty()?;
        if found != wanted {
            let (found, wanted) = (self.quote_type(found), self.quote_type(wanted));
            return invalid(offset, format!("the function returns {wanted}, not {found}"));
        }
        if found != Type::VOID {
            self.operand(found)?;
        }
        Ok(Operation::plain(Opcode::Ret, Type::VOID))
    }

    fn branch(&mut self) -> Parsed<Operation> {
        if self.lexer.word() != b"label" {
            self.operand_of_type(Type::I1)?;
            self.comma()?;
            self.successor()?;
            self.comma()?;
        }
        self.successor()?;
        Ok(Operation::plain(Opcode::Br, Type::VOID))
    }

    fn switch(&mut self) -> Parsed<Operation> {
        let ty = self.integer_operand()?;
        self.comma()?;
        self.successor()?;
        self.expect(Kind::OpenBracket, "`[`")?;
        while !self.lexer.eat(Kind::CloseBracket) {
            let offset = self.offset();
            let is_number = match self.operand_of_type(ty)?.value {
                Value::Const(case) => matches!(
                    self.module.constant(case).kind,
                    crate::ConstKind::Int(_)
                        | crate::ConstKind::Literal(_)
                        | crate::ConstKind::Zero
                ),
                _ => false,
            };
            if !is_number {
                return invalid(offset, "a case must be an integer constant");
            }
            self.comma()?;
            self.successor()?;
        }
        Ok(Operation::plain(Opcode::Switch, Type::VOID))
    }

    fn indirect_branch(&mut self) -> Parsed<Operation> {
        self.pointer_operand()?;
        self.comma()?;
        self.successor_list()?;
        Ok(Operation::plain(Opcode::IndirectBr, Type::VOID))
    }

    fn resume(&mut self) -> Parsed<Operation> {
        self.typed_operand()?;
        Ok(Operation::plain(Opcode::Resume, Type::VOID))
    }

    fn landing_pad(&mut self) -> Parsed<Operation> {
        let ty = self.value_type()?;
        let flags = self.flag("cleanup", InstFlags::CLEANUP);
        while let clause @ (b"catch" | b"filter") = self.lexer.word() {
            let offset = self.offset();
            self.lexer.advance();
            let ty = self.typed_operand()?.ty;
            if matches!(self.module.ty(ty), TypeData::Array { .. }) != (clause == b"filter") {
                return invalid(offset, "a filter takes an array, and a catch does not");
            }
        }
        Ok(Operation { flags, ..Operation::plain(Opcode::LandingPad, ty) })
    }

    /// Reads `word` and the pad after it. Returns the type `token`.
    fn pad_operand(&mut self, word: &str) -> Parsed<Type> {
        self.expect_word(word)?;
        let token = self.module.context.intern_type(TypeData::Token);
        self.operand(token).map(|pad| pad.ty)
    }

    fn unwind_destination(&mut self) -> Parsed<InstFlags> {
        self.expect_word("unwind")?;
        if self.lexer.eat_word("to") {
            self.expect_word("caller").map(|()| InstFlags::UNWINDS_TO_CALLER)
        } else {
            self.successor().map(|()| InstFlags::empty())
        }
    }

    fn catch_switch(&mut self) -> Parsed<Operation> {
        let token = self.pad_operand("within")?;
        self.successor_list()?;
        let flags = self.unwind_destination()?;
        Ok(Operation { flags, ..Operation::plain(Opcode::CatchSwitch, token) })
    }

    fn pad(&mut self, opcode: Opcode) -> Parsed<Operation> {
        let token = self.pad_operand("within")?;
        self.expect(Kind::OpenBracket, "`[`")?;
        self.list(Kind::CloseBracket, |parser| parser.typed_operand().map(drop))?;
        Ok(Operation::plain(opcode, token))
    }

    fn catch_return(&mut self) -> Parsed<Operation> {
        self.pad_operand("from")?;
        self.expect_word("to")?;
        self.successor()?;
        Ok(Operation::plain(Opcode::CatchRet, Type::VOID))
    }

    fn cleanup_return(&mut self) -> Parsed<Operation> {
        self.pad_operand("from")?;
        let flags = self.unwind_destination()?;
        Ok(Operation { flags, ..Operation::plain(Opcode::CleanupRet, Type::VOID) })
    }

    // Memory.

    /// Reads `word`, if it is next, as `flag`.
    #[inline]
    fn flag(&mut self, word: &str, flag: InstFlags) -> InstFlags {
        if self.lexer.eat_word(word) { flag } else { InstFlags::empty() }
    }

    fn integer_operand(&mut self) -> Parsed<Type> {
        let offset = self.offset();
        let ty = self.typed_operand()?.ty;
        if self.module.integer_width(ty).is_none() {
            return invalid(offset, format!("expected an integer, found {}", self.quote_type(ty)));
        }
        Ok(ty)
    }

    /// Reads a pointer. Returns what it points to, if its type says so.
    #[inline]
    fn pointer_operand(&mut self) -> Parsed<Option<Type>> {
        let offset = self.offset();
        let ty = self.typed_operand()?.ty;
        match *self.module.ty(ty) {
            TypeData::Pointer { pointee, .. } => Ok(pointee),
            _ => invalid(offset, format!("expected a pointer, found {}", self.quote_type(ty))),
        }
    }

    /// Reads the address of a value of the type `accessed`, which is written at `offset`.
    #[inline]
    fn address_of(&mut self, accessed: Type, offset: u32) -> Parsed<()> {
        let pointee = self.pointer_operand()?;
        self.require_type(offset, accessed, pointee.unwrap_or(accessed))
    }

    /// Reads the number after `align`, and returns its logarithm.
    #[inline]
    pub(super) fn alignment(&mut self) -> Parsed<u8> {
        let offset = self.offset();
        let parenthesized = self.lexer.eat(Kind::OpenParen);
        let bytes: u64 = self.number()?;
        if parenthesized {
            self.expect(Kind::CloseParen, "`)`")?;
        }
        if !bytes.is_power_of_two() {
            return invalid(offset, "an alignment must be a power of two");
        }
        Ok(bytes.trailing_zeros() as u8)
    }

    fn alloca(&mut self) -> Parsed<Operation> {
        let flags = self.flag("inalloca", InstFlags::INALLOCA)
            | self.flag("swifterror", InstFlags::SWIFTERROR);
        let ty = self.value_type()?;
        let (mut align_log2, mut address_space, mut counted) = (None, 0, false);
        while self.continues() {
            if self.lexer.eat_word("align") {
                align_log2 = Some(self.alignment()?);
            } else if let Some(space) = self.address_space()? {
                address_space = space;
            } else if !std::mem::replace(&mut counted, true) {
                self.integer_operand()?;
            } else {
                return self.expected("`align` or `addrspace`");
            }
        }
        let detail = Detail::Alloca { ty, align_log2 };
        Ok(Operation {
            opcode: Opcode::Alloca,
            flags,
            ty: self.module.pointer_to(ty, address_space),
            detail,
        })
    }

    fn load(&mut self) -> Parsed<Operation> {
        let atomic = self.lexer.eat_word("atomic");
        let flags = self.flag("volatile", InstFlags::VOLATILE);
        let offset = self.offset();
        let ty = self.value_type()?;
        self.comma()?;
        self.address_of(ty, offset)?;
        Ok(Operation { opcode: Opcode::Load, flags, ty, detail: self.access(atomic.into())? })
    }

    fn store(&mut self) -> Parsed<Operation> {
        let atomic = self.lexer.eat_word("atomic");
        let flags = self.flag("volatile", InstFlags::VOLATILE);
        let offset = self.offset();
        let stored = self.typed_operand()?.ty;
        self.comma()?;
        self.address_of(stored, offset)?;
        let detail = self.access(atomic.into())?;
        Ok(Operation { opcode: Opcode::Store, flags, ty: Type::VOID, detail })
    }

    fn fence(&mut self) -> Parsed<Operation> {
        Ok(Operation { detail: self.access(1)?, ..Operation::plain(Opcode::Fence, Type::VOID) })
    }

    /// Reads a pointer and a value that it may point to. Returns the value's type.
    fn address_and_value(&mut self) -> Parsed<Type> {
        let pointee = self.pointer_operand()?;
        self.comma()?;
        match pointee {
            Some(pointee) => self.operand_of_type(pointee),
            None => self.typed_operand(),
        }
        .map(|value| value.ty)
    }

    fn compare_exchange(&mut self) -> Parsed<Operation> {
        let flags = self.flag("weak", InstFlags::WEAK) | self.flag("volatile", InstFlags::VOLATILE);
        let compared = self.address_and_value()?;
        self.comma()?;
        self.operand_of_type(compared)?;
        let pair = TypeData::Struct { fields: [compared, Type::I1].into(), packed: false };
        let ty = self.module.context.intern_type(pair);
        Ok(Operation { opcode: Opcode::CmpXchg, flags, ty, detail: self.access(2)? })
    }

    fn atomic_update(&mut self) -> Parsed<Operation> {
        let flags = self.flag("volatile", InstFlags::VOLATILE);
        let Some(op) = self.keyword(AtomicOp::from_keyword) else {
            return self.expected("an atomic operation");
        };
        let ty = self.address_and_value()?;
        Ok(Operation { opcode: Opcode::AtomicRmw(op), flags, ty, detail: self.access(1)? })
    }

    /// Reads the end of a memory access that has so many orderings.
    #[inline]
    fn access(&mut self, orderings: u8) -> Parsed<Detail> {
        let mut access = Access::default();
        if orderings > 0 {
            if self.lexer.eat_word("syncscope") {
                self.expect(Kind::OpenParen, "`(`")?;
                access.sync_scope = Some(self.string()?);
                self.expect(Kind::CloseParen, "`)`")?;
            }
            access.ordering = Some(self.ordering()?);
        }
        if orderings > 1 {
            access.failure_ordering = Some(self.ordering()?);
        }
        if self.continues() {
            self.expect_word("align")?;
            access.align_log2 = Some(self.alignment()?);
        }
        Ok(Detail::Access(access))
    }

    fn ordering(&mut self) -> Parsed<Ordering> {
        self.keyword(Ordering::from_keyword).map_or_else(|| self.expected("an ordering"), Ok)
    }
}

/// The computation that `word` names. A comparison gets its predicate later.
#[inline]
pub(super) fn computation_named(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"getelementptr" => Opcode::GetElementPtr,
        b"icmp" => Opcode::ICmp(IntPredicate::Eq),
        b"fcmp" => Opcode::FCmp(FloatPredicate::False),
        b"select" => Opcode::Select,
        b"freeze" => Opcode::Freeze,
        b"extractvalue" => Opcode::ExtractValue,
        b"insertvalue" => Opcode::InsertValue,
        b"extractelement" => Opcode::ExtractElement,
        b"insertelement" => Opcode::InsertElement,
        b"shufflevector" => Opcode::ShuffleVector,
        _ => {
            return (BinaryOp::from_keyword(word).map(Opcode::Binary))
                .or_else(|| CastOp::from_keyword(word).map(Opcode::Cast))
                .or_else(|| FloatOp::from_keyword(word).map(Opcode::Float));
        }
    })
}

#[inline]
pub(super) fn allowed_flags(opcode: Opcode) -> InstFlags {
    use BinaryOp::{AShr, Add, LShr, Mul, Or, SDiv, Shl, Sub, UDiv};
    match opcode {
        Opcode::Binary(Add | Sub | Mul | Shl) | Opcode::Cast(CastOp::Trunc) => {
            InstFlags::NUW | InstFlags::NSW
        }
        Opcode::Binary(UDiv | SDiv | LShr | AShr) => InstFlags::EXACT,
        Opcode::Binary(Or) => InstFlags::DISJOINT,
        Opcode::Cast(CastOp::ZExt | CastOp::UiToFp) => InstFlags::NNEG,
        Opcode::ICmp(_) => InstFlags::SAMESIGN,
        Opcode::GetElementPtr => InstFlags::INBOUNDS | InstFlags::NUSW | InstFlags::NUW,
        Opcode::Float(_)
        | Opcode::FCmp(_)
        | Opcode::Select
        | Opcode::Cast(CastOp::FpTrunc | CastOp::FpExt) => FAST_MATH,
        _ => InstFlags::empty(),
    }
}

/// The first LLVM that reads `opcode` with `flags`.
#[inline]
pub(super) fn first_version(opcode: Opcode, flags: InstFlags) -> u32 {
    match opcode {
        Opcode::Cast(CastOp::PtrToAddr) => 22,
        _ if (flags - InstFlags::INBOUNDS).is_empty() => 14,
        Opcode::ICmp(_) | Opcode::Cast(CastOp::FpTrunc | CastOp::FpExt) => 20,
        Opcode::GetElementPtr | Opcode::Cast(CastOp::Trunc | CastOp::UiToFp) => 19,
        Opcode::Binary(BinaryOp::Or) | Opcode::Cast(CastOp::ZExt) => 18,
        _ => 14,
    }
}
