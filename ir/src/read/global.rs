//! Reads functions' headers, variables, aliases and comdats, and tracks the names of globals.

use hashbrown::HashMap;

use super::attributes::Place;
use super::opaque::Mentioner;
use super::{Parsed, Parser, invalid};
use crate::lex::Kind;
use crate::{
    Attrs, Const, ConstKind, DllStorage, Entity, EntityKind, Func, Function, Global, GlobalData,
    GlobalKind, Linkage, Name, Parameter, Span, Symbol, Type, TypeData, UnnamedAddr, Value,
    Variable, Visibility,
};

#[derive(Default)]
pub(super) struct GlobalTable {
    /// One for each global. A global gets its id when it is first named.
    pub(super) states: Vec<GlobalState>,
    /// Where each comdat is first named, and whether it is defined.
    pub(super) comdats: HashMap<Symbol, (u32, bool)>,
    /// Whether the value being read is wrapped as metadata.
    pub(super) in_metadata: bool,
    /// One more than the number of the last unnamed global.
    next_number: u32,
    /// Whether `next_number` has mattered.
    pub(super) has_counted: bool,
}

#[derive(Default)]
pub(super) struct GlobalState {
    pub(super) first_mention: u32,
    pub(super) defined: bool,
    /// The type of its address, as its definition gives it.
    pub(super) address_type: Option<Type>,
    /// Its address as it is first used, and where.
    pub(super) first_use: Option<(Const, u32)>,
    /// The function type of a call, from which an intrinsic may be declared implicitly.
    pub(super) called_as: Option<Type>,
}

impl Parser<'_> {
    /// Reads `@name`.
    pub(super) fn global_reference(&mut self) -> Parsed<Global> {
        if self.lexer.kind() != Kind::Global {
            return self.expected("a global name");
        }
        // An empty name defines the next unnamed global.
        let next =
            (self.lexer.text() == b"@\"\"").then_some(Name::Number(self.globals.next_number));
        self.globals.has_counted |= next.is_some();
        let (first_mention, name) = (self.offset(), self.take_name());
        Ok(self.global_named(next.unwrap_or(name), first_mention))
    }

    /// The global that `name` stands for, which the text has at `first_mention` or before.
    pub(super) fn global_named(&mut self, name: Name, first_mention: u32) -> Global {
        let global = *self.module.global_names.entry(name).or_insert_with(|| {
            self.globals.states.push(GlobalState { first_mention, ..Default::default() });
            self.module.globals.push(GlobalData::blank(name));
            Global(self.module.globals.len() as u32 - 1)
        });
        if self.globals.in_metadata {
            self.module.source.debug_mentions.push((first_mention, global));
        }
        global
    }

    /// Makes the globals that metadata has named since the mention `first` stay in the module.
    pub(super) fn pin_mentions_since(&mut self, first: usize) {
        for (offset, global) in self.module.source.debug_mentions.drain(first..) {
            let name = self.module.globals[global.index()].name;
            self.mentions.globals.push((name, offset, Mentioner::OtherMetadata));
        }
    }

    /// Reads `@name` as a constant of the type `ty`.
    pub(super) fn global_address(&mut self, ty: Type) -> Parsed<Const> {
        let offset = self.offset();
        let global = self.global_reference()?;
        self.address_of_global(global, ty, offset)
    }

    /// The constant for a use of `global` with the type `ty`, at `offset`.
    pub(super) fn address_of_global(
        &mut self,
        global: Global,
        ty: Type,
        offset: u32,
    ) -> Parsed<Const> {
        let state = &mut self.globals.states[global.index()];
        let context = &mut self.module.context;
        let (address, first_offset) = *state.first_use.get_or_insert_with(|| {
            (context.intern_constant(ty, ConstKind::Global(global)), offset)
        });
        let (name, first) = (self.module.global(global).name, self.module.constant(address).ty);
        match state.address_type {
            Some(known) if known != first => {
                self.conflicting_use(first_offset, '@', name, first, known)
            }
            _ if ty != first => self.conflicting_use(offset, '@', name, ty, first),
            _ if !self.module.is_pointer(ty) => {
                let (name, ty) = (self.quote_name('@', name), self.quote_type(ty));
                invalid(offset, format!("{name} is used as {ty}, but a global is a pointer"))
            }
            _ => Ok(address),
        }
    }

    pub(super) fn note_intrinsic_call(&mut self, callee: Value, signature: Type) {
        if let Value::Const(constant) = callee
            && let ConstKind::Global(global) = self.module.constant(constant).kind
        {
            self.globals.states[global.index()].called_as.get_or_insert(signature);
        }
    }

    /// Enters the definition of `global`, whose name is at `offset` and whose contents have the
    /// type `contents`, if that is known.
    pub(super) fn define_global(
        &mut self,
        global: Global,
        mut data: GlobalData,
        contents: Option<Type>,
        offset: u32,
    ) -> Parsed<()> {
        data.name = self.module.global(global).name;
        let address_type = contents.map(|ty| self.module.pointer_to(ty, data.address_space));
        let state = &mut self.globals.states[global.index()];
        if std::mem::replace(&mut state.defined, true) {
            return invalid(
                offset,
                format!("{} is defined twice", self.quote_name('@', data.name)),
            );
        }
        state.address_type = address_type;
        if let Name::Number(number) = data.name {
            if number > self.globals.next_number {
                self.needs_version(19);
            }
            self.globals.next_number = number + 1;
            self.globals.has_counted = true;
        }
        self.module.globals[global.index()] = data;
        Ok(())
    }

    /// Records the text of an entity that started at `start` and has just been read.
    pub(super) fn push_entity(&mut self, kind: EntityKind, start: u32, body_start: Option<u32>) {
        let span = Span { start, end: self.lexer.previous_end };
        let body_start = body_start.unwrap_or(span.end);
        self.module.source.entities.push(Entity { kind, span, body_start });
    }

    /// Reads the words from the linkage to the DLL storage class. Returns whether there is a linkage.
    pub(super) fn linkage(&mut self, data: &mut GlobalData) -> bool {
        let linkage = self.keyword(Linkage::from_keyword);
        data.linkage = linkage.unwrap_or(Linkage::External);
        data.dso_local =
            !self.lexer.eat_word("dso_preemptable") && self.lexer.eat_word("dso_local");
        data.visibility = self.keyword(Visibility::from_keyword).unwrap_or(Visibility::Default);
        data.dll_storage = self.keyword(DllStorage::from_keyword);
        linkage.is_some()
    }

    /// Reads `@name = ...`.
    pub(super) fn variable_or_alias(&mut self) -> Parsed<()> {
        let start = self.offset();
        let global = self.global_reference()?;
        self.expect(Kind::Equals, "`=`")?;
        let mut data = GlobalData::blank(self.module.global(global).name);
        let is_declaration = self.linkage(&mut data)
            && matches!(data.linkage, Linkage::External | Linkage::ExternWeak);
        data.thread_local = self.lexer.eat_word("thread_local");
        if data.thread_local && self.lexer.kind() == Kind::OpenParen {
            self.skip_group()?;
        }
        data.unnamed_addr = self.keyword(UnnamedAddr::from_keyword);
        data.address_space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.lexer.eat_word("externally_initialized");
        let word = self.lexer.word();
        if !matches!(word, b"global" | b"constant" | b"alias" | b"ifunc") {
            return self.expected("`global`, `constant`, `alias` or `ifunc`");
        }
        self.lexer.advance();
        let ty = self.ty()?;
        let mut contents = Some(ty);
        data.kind = if matches!(word, b"global" | b"constant") {
            let initializer = if is_declaration { None } else { Some(self.constant(ty)?) };
            let is_constant = word == b"constant";
            GlobalKind::Variable(Variable {
                ty,
                initializer,
                is_constant,
                externally_initialized,
                align: None,
            })
        } else {
            self.comma()?;
            let target = self.alias_target()?;
            match self.module.address_space(self.module.constant(target).ty) {
                Some(space) => data.address_space = space,
                None => contents = None,
            }
            if word == b"alias" { GlobalKind::Alias(target) } else { GlobalKind::IFunc(target) }
        };
        while self.lexer.eat(Kind::Comma) {
            self.variable_property(&mut data)?;
        }
        data.attrs = self.attribute_list(Place::Elsewhere)?;
        self.end_of_entity()?;
        self.define_global(global, data, contents, start)?;
        self.push_entity(EntityKind::Global(global), start, None);
        Ok(())
    }

    /// Reads an aliasee or a resolver. Some expressions stand here without their type.
    fn alias_target(&mut self) -> Parsed<Const> {
        if matches!(
            self.lexer.word(),
            b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr"
        ) {
            let (ty, kind) = self.nested(Self::untyped_expression)?;
            return Ok(self.module.context.intern_constant(ty, kind));
        }
        self.typed_constant()
    }

    fn variable_property(&mut self, data: &mut GlobalData) -> Parsed<()> {
        match self.lexer.word() {
            b"comdat" => data.comdat = Some(self.comdat_membership(data.name)?),
            b"section" => {
                self.lexer.advance();
                data.section = Some(self.string()?);
            }
            b"partition" | b"code_model" => {
                self.lexer.advance();
                self.string()?;
            }
            b"align" => {
                self.lexer.advance();
                let log2 = self.alignment()?;
                if let GlobalKind::Variable(variable) = &mut data.kind {
                    variable.align = Some(1 << log2);
                }
            }
            b"no_sanitize_address"
            | b"no_sanitize_hwaddress"
            | b"sanitize_address_dyninit"
            | b"sanitize_memtag" => {
                self.lexer.advance();
            }
            _ => data.attachments.push(self.attachment()?),
        }
        Ok(())
    }

    /// Stops at an unknown word on the last line of an entity. On a new line, it is garbage.
    fn end_of_entity(&self) -> Parsed<()> {
        if self.lexer.kind() == Kind::Word && !self.lexer.starts_line() && !self.at_entity() {
            return self.expected("the end of the line");
        }
        Ok(())
    }

    /// Reads `comdat` or `comdat($name)` on the global called `owner`.
    pub(super) fn comdat_membership(&mut self, owner: Name) -> Parsed<Symbol> {
        let mut offset = self.offset();
        self.lexer.advance();
        let name = if self.lexer.eat(Kind::OpenParen) {
            if self.lexer.kind() != Kind::Comdat {
                return self.expected("a comdat name");
            }
            offset = self.offset();
            let name = self.take_symbol();
            self.expect(Kind::CloseParen, "`)`")?;
            name
        } else if let Name::Text(name) = owner {
            name
        } else {
            return invalid(offset, "a global without a name must name its comdat");
        };
        self.globals.comdats.entry(name).or_insert((offset, false));
        Ok(name)
    }

    /// Reads `$name = comdat kind`.
    pub(super) fn comdat_definition(&mut self) -> Parsed<()> {
        let (start, name) = (self.offset(), self.take_symbol());
        self.expect(Kind::Equals, "`=`")?;
        self.expect_word("comdat")?;
        if self.at_entity() {
            return self.expected("a selection kind");
        }
        self.expect(Kind::Word, "a selection kind")?;
        if let Some((_, true)) = self.globals.comdats.insert(name, (start, true)) {
            let name = self.quote_name('$', Name::Text(name));
            return invalid(start, format!("the comdat {name} is defined twice"));
        }
        self.push_entity(EntityKind::Comdat(name), start, None);
        Ok(())
    }

    /// Reads a `declare` or a `define`.
    pub(super) fn function(&mut self) -> Parsed<()> {
        let (start, has_body) = (self.offset(), self.lexer.word() == b"define");
        self.lexer.advance();
        let mut data = GlobalData::blank(Name::Number(0));
        while !has_body && self.lexer.kind() == Kind::MetadataName {
            data.attachments.push(self.attachment()?);
        }
        self.linkage(&mut data);
        let convention = self.convention()?;
        let result_attrs = self.attribute_list(Place::Elsewhere)?;
        let result = self.ty()?;
        let name_offset = self.offset();
        let global = self.global_reference()?;
        data.name = self.module.global(global).name;
        let (parameters, variadic) = self.parameters(has_body)?;
        let types = parameters.iter().map(|parameter| parameter.ty).collect();
        let signature = TypeData::Function { result, parameters: types, variadic };
        let signature = self.module.context.intern_type(signature);
        let blank = Function::blank(&self.module, global, signature);
        let mut function = Function { parameters, convention, result_attrs, ..blank };
        data.unnamed_addr = self.keyword(UnnamedAddr::from_keyword);
        data.address_space =
            self.address_space()?.unwrap_or(self.module.layout.program_address_space());
        while self.function_property(&mut function, &mut data)? {}
        while has_body && self.lexer.kind() == Kind::MetadataName {
            data.attachments.push(self.attachment()?);
        }
        if has_body && self.lexer.kind() != Kind::OpenBrace {
            return self.expected("`{`");
        }
        self.end_of_entity()?;

        let func = Func(self.module.functions.len() as u32);
        data.kind = GlobalKind::Function(func);
        self.define_global(global, data, Some(signature), name_offset)?;
        let body_start = has_body.then(|| self.offset());
        if has_body {
            function.definition = self.definition(func, result, start)?;
        }
        self.module.functions.push(function);
        self.push_entity(EntityKind::Global(global), start, body_start);
        Ok(())
    }

    /// Reads the parameters, and says whether more may follow them.
    fn parameters(&mut self, has_body: bool) -> Parsed<(Vec<Parameter>, bool)> {
        let (mut parameters, mut variadic) = (Vec::new(), false);
        self.locals.clear();
        self.expect(Kind::OpenParen, "`(`")?;
        self.list(Kind::CloseParen, |parser| {
            variadic = parser.ellipsis()?;
            if variadic {
                return Ok(());
            }
            let type_offset = parser.offset();
            let ty = parser.value_type()?;
            let attrs = parser.attribute_list(Place::Elsewhere)?;
            let offset = parser.offset();
            let mut name = (parser.lexer.kind() == Kind::Local).then(|| parser.take_name());
            if has_body {
                if ty == Type::LABEL {
                    return invalid(type_offset, "a function with a body cannot take a label");
                }
                let argument = Value::Arg(parameters.len() as u32);
                name = Some(parser.define_local(name, argument, ty, offset)?);
            }
            parameters.push(Parameter { ty, attrs, name });
            Ok(())
        })?;
        parameters.shrink_to_fit();
        Ok((parameters, variadic))
    }

    /// Reads one of the things that may follow the parameters. Returns whether there was one.
    fn function_property(
        &mut self,
        function: &mut Function,
        data: &mut GlobalData,
    ) -> Parsed<bool> {
        let attrs = self.attribute_list(Place::FunctionHeader)?;
        if attrs != Attrs::NONE {
            function.attrs = self.join_attributes(function.attrs, attrs);
        } else if self.lexer.word() == b"comdat" {
            data.comdat = Some(self.comdat_membership(data.name)?);
        } else if self.lexer.eat_word("section") {
            data.section = Some(self.string()?);
        } else if self.lexer.eat_word("partition") {
            function.partition = Some(self.string()?);
        } else if self.lexer.eat_word("align") {
            function.align = Some(1 << self.alignment()?);
        } else if self.lexer.eat_word("gc") {
            function.gc = Some(self.string()?);
        } else if self.lexer.eat_word("prefix") {
            function.prefix = Some(self.typed_constant()?);
        } else if self.lexer.eat_word("prologue") {
            function.prologue = Some(self.typed_constant()?);
        } else if self.lexer.eat_word("personality") {
            function.personality = Some(self.typed_constant()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
