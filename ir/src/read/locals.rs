//! The names of one function's arguments, instructions and blocks.
//!
//! Each name gets a slot when it is first seen. Until the body ends, a target holds the index of a
//! slot in place of a block, and so does an operand that is used before its definition.

use super::{Parsed, Parser, invalid};
use crate::{Block, Inst, Name, NumberMap, Type, Value};

/// Marks an instruction id as the index of a slot. No function has this many instructions.
const PENDING: u32 = 1 << 31;

pub(super) struct Locals {
    slots: Vec<Slot>,
    /// These two are never cleared: an entry counts only if its slot has the same name.
    by_number: NumberMap<u32>,
    by_symbol: NumberMap<u32>,
    next_number: u32,
    has_pending_operands: bool,
    /// Where the entry block is first named as the target of a terminator.
    pub(super) branch_to_entry: Option<u32>,
}

struct Slot {
    name: Name,
    ty: Type,
    first_mention: u32,
    definition: Option<Value>,
}

impl Locals {
    pub(super) fn new(source: &[u8]) -> Self {
        Self {
            slots: Vec::new(),
            by_number: NumberMap::for_source(source),
            by_symbol: NumberMap::for_source(source),
            next_number: 0,
            has_pending_operands: false,
            branch_to_entry: None,
        }
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.next_number = 0;
        self.has_pending_operands = false;
        self.branch_to_entry = None;
    }

    #[inline(always)]
    fn slot(&mut self, name: Name, ty: Type, offset: u32) -> usize {
        let index = match name {
            Name::Number(number) => self.by_number.entry(number),
            Name::Text(symbol) => self.by_symbol.entry(symbol.0),
        };
        if self.slots.get(*index as usize).is_none_or(|slot| slot.name != name) {
            *index = self.slots.len() as u32;
            self.slots.push(Slot { name, ty, first_mention: offset, definition: None });
        }
        *index as usize
    }

    /// What a use of `name` at `offset` stands for, unless it has another type than `ty`.
    #[inline(always)]
    pub(super) fn value(&mut self, name: Name, ty: Type, offset: u32) -> Option<Value> {
        let index = self.slot(name, ty, offset);
        let slot = &self.slots[index];
        self.has_pending_operands |= slot.definition.is_none();
        (slot.ty == ty)
            .then(|| slot.definition.unwrap_or(Value::Inst(Inst(PENDING | index as u32))))
    }

    /// The target for `name` and whether it is the entry block, unless it is no block.
    #[inline(always)]
    pub(super) fn target(&mut self, name: Name, offset: u32) -> Option<(Block, bool)> {
        let index = self.slot(name, Type::LABEL, offset);
        let slot = &self.slots[index];
        let is_entry = slot.definition == Some(Value::Label(Block::ENTRY));
        (slot.ty == Type::LABEL).then_some((Block(index as u32), is_entry))
    }
}

impl Parser<'_> {
    /// Reads `%name`, which must have the type `ty`.
    pub(super) fn local(&mut self, ty: Type) -> Parsed<Value> {
        let (offset, name) = (self.offset(), self.take_name());
        self.locals.value(name, ty, offset).map_or_else(|| self.misused_local(name, ty, offset), Ok)
    }

    /// Reads `%name` and adds it to the targets of the current instruction. Returns whether it is
    /// the entry block.
    pub(super) fn push_target(&mut self) -> Parsed<bool> {
        if self.lexer.kind() != super::Kind::Local {
            return self.expected("a block");
        }
        let (offset, name) = (self.offset(), self.take_name());
        let Some((target, is_entry)) = self.locals.target(name, offset) else {
            return self.misused_local(name, Type::LABEL, offset);
        };
        self.body.targets.push(target);
        Ok(is_entry)
    }

    #[cold]
    fn misused_local<T>(&mut self, name: Name, ty: Type, offset: u32) -> Parsed<T> {
        let index = self.locals.slot(name, ty, offset);
        self.conflicting_use(offset, '%', name, ty, self.locals.slots[index].ty)
    }

    #[cold]
    pub(super) fn conflicting_use<T>(
        &self,
        offset: u32,
        sigil: char,
        name: Name,
        used: Type,
        known: Type,
    ) -> Parsed<T> {
        let name = self.quote_name(sigil, name);
        let (used, known) = (self.quote_type(used), self.quote_type(known));
        invalid(offset, format!("{name} is used as {used}, but has the type {known}"))
    }

    /// Defines a local, which takes the next number if it has no name. Returns its name.
    #[inline(always)]
    pub(super) fn define_local(
        &mut self,
        name: Option<Name>,
        value: Value,
        ty: Type,
        offset: u32,
    ) -> Parsed<Name> {
        let next = self.locals.next_number;
        let name = match name {
            Some(Name::Text(symbol)) if self.module.text(symbol).is_empty() => Name::Number(next),
            name => name.unwrap_or(Name::Number(next)),
        };
        let index = self.locals.slot(name, ty, offset);
        let slot = &mut self.locals.slots[index];
        if slot.definition.replace(value).is_some() {
            return invalid(offset, format!("{} is defined twice", self.quote_name('%', name)));
        }
        let Slot { ty: used, first_mention, .. } = *slot;
        if used != ty {
            return self.conflicting_use(first_mention, '%', name, used, ty);
        }
        if let Name::Number(number) = name {
            if number < next {
                return invalid(offset, format!("numbers must rise: expected `%{next}` or higher"));
            }
            if number > next {
                self.needs_version(18);
            }
            self.locals.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    /// Replaces every slot index in the body by what the slot came to hold.
    pub(super) fn resolve_locals(&mut self) -> Parsed<()> {
        let slots = &self.locals.slots;
        if let Some(slot) = slots.iter().find(|slot| slot.definition.is_none()) {
            let what = if slot.ty == Type::LABEL { "block" } else { "value" };
            let name = self.quote_name('%', slot.name);
            return invalid(slot.first_mention, format!("the {what} {name} is not defined"));
        }
        if let Some(offset) = self.locals.branch_to_entry {
            return invalid(offset, "nothing may branch to the entry block");
        }
        let body = &mut self.body;
        for target in &mut body.targets {
            if let Some(Value::Label(block)) = slots[target.index()].definition {
                *target = block;
            }
        }
        let wrapped = body.wrapped.iter_mut().flat_map(|wrapped| &mut wrapped.values);
        if self.locals.has_pending_operands {
            for operand in body.operands.iter_mut().chain(wrapped) {
                if let Value::Inst(Inst(id @ PENDING..)) = *operand {
                    *operand = slots[(id - PENDING) as usize].definition.unwrap_or(*operand);
                }
                if let Value::Label(block) = *operand {
                    body.blocks[block.index()].address_taken = true;
                }
            }
        }
        Ok(())
    }

    /// Reads a block that is used as an operand.
    pub(super) fn label_operand(&mut self) -> Parsed<Value> {
        if self.lexer.kind() != super::Kind::Local {
            return self.expected("a block");
        }
        // The pass over pending operands also marks the block.
        self.locals.has_pending_operands = true;
        self.local(Type::LABEL)
    }
}
