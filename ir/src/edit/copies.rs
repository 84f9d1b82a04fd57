//! Moves or copies a body into a new internal function.
//!
//! The linker may replace a non-exact definition, so facts about its body say nothing of its symbol.
//! They do hold for an internal function with that body.

use crate::semantics::is_allocator_name;
use crate::{
    AttrFlags, Attrs, Block, BlockData, Body, CallData, ConstKind, Definition, Detail, Edited,
    Exactness, Func, Function, Global, GlobalData, GlobalKind, Inst, InstData, InstFlags,
    IntrinsicKind, Linkage, Module, Name, Opcode, Span, Type, Value, Visibility,
};

/// Parts of the names of conventions that only hardware or a driver may call.
const ENTRY_CONVENTIONS: [&str; 4] = ["kernel", "intrcc", "signalcc", "amdgpu_"];

impl Module {
    /// Whether [`Module::private_copy`] would succeed. This reads the whole body.
    pub fn can_copy(&self, func: Func) -> bool {
        let function = self.function(func);
        // Assembly may define a label, which must not be defined twice.
        let is_unique = |body: &Body, inst| {
            body.call(inst).is_some_and(|call| {
                self.call_flags(&call).contains(AttrFlags::NO_DUPLICATE)
                    || matches!(call.callee, Value::Const(callee)
                        if matches!(self.constant(callee).kind, ConstKind::InlineAsm(_)))
            })
        };
        function.prefix.is_none()
            && function.prologue.is_none()
            && !self.has_section(function.global)
            && !self.attrs(function.attrs).has(AttrFlags::NO_DUPLICATE)
            && self
                .movable_body(func)
                .is_some_and(|body| !body.insts().any(|inst| is_unique(body, inst)))
    }

    /// Adds an internal copy of `func`, called `NAME.copy`, with debug information of its own.
    ///
    /// Its blocks and instructions have the same ids. Nothing calls it yet, not even the copy itself.
    pub fn private_copy(&mut self, func: Func) -> Option<Func> {
        if !self.can_copy(func) {
            return None;
        }
        let copy = self.add_internal(func, "copy", self.function(func).clone());
        self.separate_debug_scopes(copy);
        Some(copy)
    }

    /// Moves the body of a non-exact definition into an internal function, `NAME.body`, and returns it.
    ///
    /// `func` keeps its symbol and only calls that function. Nothing happens if it is variadic, is a
    /// wrapper already, must be inlined, or would notice the extra frame.
    pub fn shallow_wrap(&mut self, func: Func) -> Option<Func> {
        if !self.can_wrap(func) {
            return None;
        }
        let wrapper = &mut self.functions[func.index()];
        let definition = std::mem::replace(&mut wrapper.definition, Definition::Declared);
        let inner = Function { definition, prefix: None, prologue: None, ..wrapper.clone() };
        let inner = self.add_internal(func, "body", inner);

        let body = self.forwarding_body(inner)?;
        let wrapper = &mut self.functions[func.index()];
        wrapper.definition = Definition::Body(body);
        wrapper.personality = None;
        wrapper.edited = Edited::Everything;
        // A subprogram describes one function, and the locations in the body belong to it.
        let attachments = &mut self.globals[wrapper.global.index()].attachments;
        attachments.retain(|attachment| self.context.text(attachment.kind) != b"dbg");
        Some(inner)
    }

    /// Whether `func` has the shape that [`Module::shallow_wrap`] leaves.
    ///
    /// Its call is never removed as dead code, and should not be folded.
    pub fn is_shallow_wrapper(&self, func: Func) -> bool {
        self.function(func).body().is_some_and(|body| self.only_forwards(func, body))
    }

    /// Whether `body` makes `func` a shallow wrapper.
    pub(super) fn only_forwards(&self, func: Func, body: &Body) -> bool {
        let function = self.function(func);
        if body.inst_count() != 2 {
            return false;
        }
        let Some(call) = body.call(Inst(0)) else { return false };
        body.inst(Inst(1)).opcode == Opcode::Ret
            && self.exactness(function.global) != Exactness::Exact
            && self.attrs(call.function_attrs).has(AttrFlags::NO_INLINE)
            && self.callee(&call).is_some_and(|callee| self.symbol_of(callee).linkage.is_local())
            && call
                .arguments
                .iter()
                .copied()
                .eq((0..function.parameters.len() as u32).map(Value::Arg))
    }

    fn can_wrap(&self, func: Func) -> bool {
        let function = self.function(func);
        let is_entry_point = function.convention.is_some_and(|convention| {
            let convention = String::from_utf8_lossy(self.text(convention));
            ENTRY_CONVENTIONS.iter().any(|part| convention.contains(part))
        });
        let unforwardable = AttrFlags::IN_ALLOCA
            | AttrFlags::PREALLOCATED
            | AttrFlags::SWIFT_ERROR
            | AttrFlags::UNFAMILIAR;
        // Without a tail call, a chain of `musttail` calls would grow the stack.
        let needs_its_frame = |body: &Body| {
            self.calls_intrinsic(body, IntrinsicKind::FrameQuery)
                || body.insts.iter().any(|data| data.flags.contains(InstFlags::MUSTTAIL))
        };
        self.exactness(function.global) != Exactness::Exact
            && !function.variadic
            && !is_entry_point
            && !self.attrs(function.attrs).has(AttrFlags::ALWAYS_INLINE | AttrFlags::RETURNS_TWICE)
            && !function
                .parameters
                .iter()
                .any(|parameter| self.attrs(parameter.attrs).has(unforwardable))
            && !self.is_shallow_wrapper(func)
            && self.movable_body(func).is_some_and(|body| !needs_its_frame(body))
    }

    /// The body of `func`, if it would work under another symbol and outside any comdat.
    fn movable_body(&self, func: Func) -> Option<&Body> {
        let function = self.function(func);
        // A hook would see another address, and LLVM would not know the builtin by another name.
        if !self.is_editable(func) || self.changes_later(func) {
            return None;
        }
        let body = function.body()?;
        if self.attrs(function.attrs).has(AttrFlags::PRESPLIT_COROUTINE | AttrFlags::UNFAMILIAR)
            || self.string_attribute(function.attrs, "coroutine.presplit").is_some()
            || body.blocks.iter().any(|block| block.address_taken)
            || self.calls_intrinsic(body, IntrinsicKind::LocalEscape)
        {
            return None;
        }
        // The linker may discard a comdat, and then nothing outside it may refer to its local symbols.
        let mut is_tied = false;
        let mut check = |constant| {
            self.visit_globals(constant, &mut |global| is_tied |= self.is_local_to_comdat(global));
        };
        self.visit_references(body, &mut check);
        function.personality.into_iter().for_each(check);
        (!is_tied).then_some(body)
    }

    pub(super) fn is_local_to_comdat(&self, global: Global) -> bool {
        let data = self.global(global);
        let mut in_comdat = data.comdat.is_some();
        if let GlobalKind::Alias(aliasee) = data.kind {
            self.visit_globals(aliasee, &mut |target| {
                let target = self.global(target);
                in_comdat |= target.comdat.is_some() || matches!(target.kind, GlobalKind::Alias(_));
            });
        }
        in_comdat && data.linkage.is_local()
    }

    fn calls_intrinsic(&self, body: &Body, kind: IntrinsicKind) -> bool {
        let mut calls = body.insts().filter_map(|inst| body.call(inst));
        calls.any(|call| self.intrinsic_kind(&call) == Some(kind))
    }

    /// Adds `function` under a new internal symbol that is modelled on that of `like`.
    pub(super) fn add_internal(&mut self, like: Func, suffix: &str, function: Function) -> Func {
        let (func, global) = (Func(self.functions.len() as u32), Global(self.globals.len() as u32));
        let mut data = GlobalData {
            name: self.fresh_name(self.symbol_of(like).name, suffix),
            kind: GlobalKind::Function(func),
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            dso_local: false,
            comdat: None,
            dll_storage: None,
            named_by_opaque_text: false,
            deleted: false,
            ..self.symbol_of(like).clone()
        };
        // The other kinds describe the symbol: its type for indirect calls, or its section.
        data.attachments
            .retain(|found| matches!(self.text(found.kind), b"dbg" | b"prof" | b"callback"));
        let has_allocator_name: bool =
            matches!(data.name, Name::Text(name) if is_allocator_name(self.text(name)));
        self.global_names.insert(data.name, global);
        self.globals.push(data);
        self.functions.push(Function {
            global,
            edited: Edited::Everything,
            has_allocator_name,
            ..function
        });
        func
    }

    fn fresh_name(&mut self, base: Name, suffix: &str) -> Name {
        let base = match base {
            Name::Text(symbol) => self.text(symbol).to_vec(),
            Name::Number(number) => format!("unnamed{number}").into_bytes(),
        };
        let stem = [&base[..], b".", suffix.as_bytes()].concat();
        let mut text = stem.clone();
        // Many symbols can have one stem, so a search goes on from the last.
        let mut attempt: u32 = self.name_attempts.get(&stem).copied().unwrap_or(0);
        // Any symbol counts as taken, since a comdat may have the name too.
        while self.find_symbol(&text).is_some() {
            attempt += 1;
            text = [&stem, format!(".{attempt}").as_bytes()].concat();
        }
        if attempt > 0 {
            self.name_attempts.insert(stem, attempt);
        }
        Name::Text(self.context.intern_symbol(&text))
    }

    /// A body that passes its arguments to `callee` and returns the result.
    fn forwarding_body(&mut self, callee: Func) -> Option<Body> {
        let address = Value::Const(self.intern_address(callee));
        let mut function_attrs = self.with_keywords(Attrs::NONE, &[], &[("noinline", None)]);
        if self.attrs(self.function(callee).attrs).has(AttrFlags::STRICT_FP) {
            function_attrs = self.with_keywords(function_attrs, &[], &[("strictfp", None)]);
        }
        let function = self.function(callee);
        let parameters = &function.parameters;
        let mut body = Body::default();
        body.calls.push(CallData {
            signature: function.signature,
            convention: function.convention,
            address_space: Some(self.symbol_of(callee).address_space).filter(|&space| space != 0),
            function_attrs,
            result_attrs: function.result_attrs,
            argument_attrs: Span::push(
                &mut body.argument_attrs,
                parameters.iter().map(|parameter| parameter.attrs),
            ),
            bundles: Span::default(),
        });

        // `tail` promises that the callee does not read this frame, where a `byval` copy lives.
        let has_copy =
            parameters.iter().any(|parameter| self.attrs(parameter.attrs).has(AttrFlags::BY_VAL));
        let arguments = (0..parameters.len() as u32).map(Value::Arg);
        let call = InstData {
            opcode: Opcode::Call,
            flags: if has_copy { InstFlags::empty() } else { InstFlags::TAIL },
            ty: function.result_type,
            block: Block::ENTRY,
            name: None,
            detail: Detail::Call(0),
            operands: Span::push(&mut body.operands, arguments.chain([address])),
            targets: Span::default(),
            attachments: Span::default(),
            offset: function.body()?.inst(Inst(0)).offset,
        };
        let result = (call.ty != Type::VOID).then_some(Value::Inst(Inst(0)));
        let ret = InstData {
            opcode: Opcode::Ret,
            flags: InstFlags::empty(),
            ty: Type::VOID,
            detail: Detail::None,
            operands: Span::push(&mut body.operands, result),
            ..call
        };
        let insts = Span::push(&mut body.insts, [call, ret]);
        body.blocks.push(BlockData { name: None, insts, address_taken: false });
        Some(body)
    }
}
