//! Adds a piece that was read on its own to the text before it.
//!
//! Every table gives out ids in order of first appearance. So entering a piece's entries in their
//! order gives each the id that one reader would have given it. What is left is to rename the ids in
//! the piece's functions.

use std::ops::Range;

use rayon::prelude::*;

use super::Parser;
use super::global::GlobalState;
use crate::{
    Attachment, Attribute, Attrs, Body, Const, ConstKind, Constant, Definition, Detail, EntityKind,
    Func, Function, Global, GlobalKind, MetadataRef, Module, Name, Symbol, Type, TypeData, Value,
};

/// For each id of a piece, the id in the whole module.
#[derive(Default)]
pub(super) struct Renaming {
    symbols: Vec<Symbol>,
    types: Vec<Type>,
    globals: Vec<Global>,
    constants: Vec<Const>,
    attrs: Vec<Attrs>,
    /// The piece's functions in the whole module.
    functions: Range<usize>,
}

impl<'a> Parser<'a> {
    /// Takes over all that `piece` has read, and goes on after it. The bodies are yet to be renamed.
    ///
    /// `None` if the two contradict each other, and this reader is then of no more use.
    pub(super) fn merge(&mut self, mut piece: Parser<'a>) -> Option<Renaming> {
        let mut new = self.intern_tables_of(&mut piece);
        let first_function = self.module.functions.len();
        new.functions = first_function..first_function + piece.module.functions.len();
        self.merge_globals(&mut piece, &new)?;
        self.merge_metadata(&piece.module, &new)?;
        self.attributes.merge(piece.attributes, |attribute| new.attribute(attribute));
        self.needs_version(piece.module.dialect.version);
        self.lexer = piece.lexer;

        piece.module.functions.iter_mut().for_each(|function| function.rename(&new));
        self.module.functions.append(&mut piece.module.functions);
        let (source, read) = (&mut self.module.source, piece.module.source);
        source.next_attribute_group = source.next_attribute_group.max(read.next_attribute_group);
        source.fragile.extend(read.fragile);
        for (offset, global) in read.debug_mentions {
            source.debug_mentions.push((offset, global.renamed(&new)));
        }
        for mut entity in read.entities {
            if let EntityKind::Global(global) = &mut entity.kind {
                global.rename(&new);
            }
            source.entities.push(entity);
        }
        for (name, offset, mentioner) in piece.mentions.globals {
            self.mentions.globals.push((name.renamed(&new), offset, mentioner));
        }
        for (function, block, offset) in piece.mentions.blocks {
            self.mentions.blocks.push((function.renamed(&new), block.renamed(&new), offset));
        }
        self.mentions.assembly.extend(piece.mentions.assembly.iter().map(|it| it.renamed(&new)));
        Some(new)
    }

    /// An entry names only earlier entries, and those of the tables that are done before its own.
    fn intern_tables_of(&mut self, piece: &mut Parser<'a>) -> Renaming {
        let (mut new, tables) = (Renaming::default(), &mut piece.module.context);
        new.symbols =
            tables.symbol_texts().map(|text| self.module.context.intern_symbol(text)).collect();
        for data in tables.types.values.drain(..) {
            let ty = self.module.context.intern_type(data.renamed(&new));
            new.types.push(ty);
        }
        for (data, state) in piece.module.globals.iter().zip(&piece.globals.states) {
            let global = self.global_named(data.name.renamed(&new), state.first_mention);
            new.globals.push(global);
        }
        for Constant { ty, kind } in tables.constants.values.drain(..) {
            let constant =
                self.module.context.intern_constant(ty.renamed(&new), kind.renamed(&new));
            new.constants.push(constant);
        }
        for list in &tables.attribute_lists.values {
            let list: Vec<Attribute> = list.iter().map(|&member| new.attribute(member)).collect();
            new.attrs.push(self.module.context.intern_attrs(&list));
        }
        new
    }

    fn merge_globals(&mut self, piece: &mut Parser<'a>, new: &Renaming) -> Option<()> {
        let globals = piece.module.globals.drain(..).zip(piece.globals.states.drain(..));
        for ((mut data, read), global) in globals.zip(&new.globals) {
            let GlobalState { defined, address_type, first_use, called_as, .. } = read;
            let state = &mut self.globals.states[global.index()];
            if let Some((address, offset)) = first_use {
                // Another constant for the same global has another type.
                let address = address.renamed(new);
                if state.first_use.get_or_insert((address, offset)).0 != address {
                    return None;
                }
            }
            state.called_as = state.called_as.or(called_as.renamed(new));
            if !defined {
                continue;
            }
            if state.defined {
                return None;
            }
            state.defined = true;
            state.address_type = address_type.renamed(new);
            if let GlobalKind::Function(Func(index)) = &mut data.kind {
                *index += new.functions.start as u32;
            }
            data.name.rename(new);
            data.comdat.rename(new);
            data.section.rename(new);
            data.attrs.rename(new);
            data.attachments.rename(new);
            self.module.globals[global.index()] = data;
        }
        for (&name, &mention) in &piece.globals.comdats {
            self.globals.comdats.entry(name.renamed(new)).or_insert(mention);
        }
        Some(())
    }

    fn merge_metadata(&mut self, piece: &Module, new: &Renaming) -> Option<()> {
        for (id, span) in piece.metadata.nodes.iter().filter(|(_, span)| span.start != 0) {
            match span.end {
                0 => self.mention_node(id, span.start),
                _ => self.define_node(id, span.start, span).ok()?,
            }
        }
        for (name, nodes) in &piece.metadata.named {
            let list = self.module.metadata.named.entry(name.renamed(new)).or_default();
            list.extend(nodes.iter().map(|node| node.renamed(new)));
        }
        Some(())
    }
}

impl Renaming {
    pub(super) fn apply_to_bodies(&self, module: &mut Module) {
        module.functions[self.functions.clone()].par_iter_mut().for_each(|function| {
            if let Definition::Body(body) = &mut function.definition {
                body.rename(self);
            }
        });
    }

    fn attribute(&self, attribute: Attribute) -> Attribute {
        match attribute {
            Attribute::Keyword { name, arguments } => {
                Attribute::Keyword { name: name.renamed(self), arguments: arguments.renamed(self) }
            }
            Attribute::String { key, value } => {
                Attribute::String { key: key.renamed(self), value: value.renamed(self) }
            }
            Attribute::Group(_) => attribute,
        }
    }
}

/// Something that holds ids of a piece.
trait Rename {
    fn rename(&mut self, new: &Renaming);

    fn renamed(mut self, new: &Renaming) -> Self
    where
        Self: Sized,
    {
        self.rename(new);
        self
    }
}

macro_rules! rename_by_table {
    ($($id:ty => $table:ident),*) => {$(
        impl Rename for $id {
            fn rename(&mut self, new: &Renaming) {
                *self = new.$table[self.index()];
            }
        }
    )*};
}

rename_by_table!(Symbol => symbols, Type => types, Global => globals, Const => constants, Attrs => attrs);

/// Renames each of the places.
macro_rules! rename {
    ($new:ident: $($place:expr),*) => {{ $($place.rename($new);)* }};
}

impl<T: Rename> Rename for Option<T> {
    fn rename(&mut self, new: &Renaming) {
        self.as_mut_slice().rename(new);
    }
}

impl<T: Rename> Rename for [T] {
    fn rename(&mut self, new: &Renaming) {
        self.iter_mut().for_each(|item| item.rename(new));
    }
}

impl Rename for Name {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::Text(symbol) => symbol.rename(new),
            Self::Number(_) => {}
        }
    }
}

impl Rename for MetadataRef {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::Inline(text) => text.rename(new),
            Self::Numbered(_) => {}
        }
    }
}

impl Rename for Attachment {
    fn rename(&mut self, new: &Renaming) {
        let Self { kind, node } = self;
        rename!(new: kind, node);
    }
}

impl Rename for Value {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::Const(constant) => constant.rename(new),
            Self::Inst(_) | Self::Arg(_) | Self::Wrapped(_) | Self::Label(_) => {}
        }
    }
}

impl Rename for TypeData {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::Void | Self::Label | Self::Metadata | Self::Token => {}
            Self::Integer(_) | Self::Float(_) => {}
            Self::Pointer { pointee, address_space: _ } => pointee.rename(new),
            Self::Array { element, length: _ } => element.rename(new),
            Self::Vector { element, length: _, scalable: _ } => element.rename(new),
            Self::Struct { fields, packed: _ } => fields.rename(new),
            Self::Named(name) => name.rename(new),
            Self::Function { result, parameters, variadic: _ } => rename!(new: result, parameters),
            Self::Other(text) => text.rename(new),
        }
    }
}

impl Rename for ConstKind {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::Int(_) | Self::Null | Self::Zero | Self::Undef | Self::Poison | Self::NoToken => {
            }
            Self::Literal(text) | Self::Bytes(text) => text.rename(new),
            Self::Global(global) | Self::DsoLocalEquivalent(global) | Self::NoCfi(global) => {
                global.rename(new)
            }
            Self::Aggregate(parts) | Self::PtrAuth(parts) => parts.rename(new),
            Self::Splat(lane) => lane.rename(new),
            Self::Expression(expression) => {
                let crate::Expression { operands, source_type, opcode: _, flags: _, in_range: _ } =
                    &mut **expression;
                rename!(new: operands, source_type);
            }
            Self::BlockAddress(function, block) => rename!(new: function, block),
            Self::InlineAsm(assembly) => rename!(new: assembly.template, assembly.constraints),
            Self::Metadata(node) => node.rename(new),
        }
    }
}

impl Rename for Detail {
    fn rename(&mut self, new: &Renaming) {
        match self {
            Self::None | Self::Call(_) => {}
            Self::Alloca { ty, align_log2: _ } | Self::Indexed(ty) => ty.rename(new),
            Self::Access(access) => access.sync_scope.rename(new),
        }
    }
}

/// All but the body.
impl Rename for Function {
    fn rename(&mut self, new: &Renaming) {
        let Self {
            global,
            signature,
            result_type,
            parameters,
            convention,
            attrs,
            result_attrs,
            personality,
            prefix,
            prologue,
            gc,
            partition,
            variadic: _,
            align: _,
            definition: _,
            edited: _,
            intrinsic: _,
            has_allocator_name: _,
        } = self;
        rename!(new: global, signature, result_type, convention, attrs, result_attrs);
        rename!(new: personality, prefix, prologue, gc, partition);
        for crate::Parameter { ty, attrs, name } in parameters {
            rename!(new: ty, attrs, name);
        }
    }
}

impl Rename for Body {
    fn rename(&mut self, new: &Renaming) {
        let Self {
            blocks,
            insts,
            operands,
            attachments,
            calls,
            argument_attrs,
            bundles,
            wrapped,
            targets: _,
            control_flow: _,
            digest: _,
        } = self;
        rename!(new: operands, attachments, argument_attrs);
        blocks.iter_mut().for_each(|block| block.name.rename(new));
        insts.iter_mut().for_each(|inst| rename!(new: inst.ty, inst.name, inst.detail));
        for call in calls {
            rename!(new: call.signature, call.convention, call.function_attrs, call.result_attrs);
        }
        bundles.iter_mut().for_each(|bundle| bundle.tag.rename(new));
        wrapped.iter_mut().for_each(|wrapped| wrapped.values.rename(new));
    }
}
