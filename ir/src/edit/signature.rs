//! Describes a change of a function's signature, and decides whether it can be made.

use crate::{
    AttrFlags, Call, CallGraph, CallSite, Callback, CastOp, Func, Inst, InstFlags, IntrinsicKind,
    Module, Refusal, Type, TypeData, Value,
};

/// A change of the parameters or the result of a function; see [`Module::change_signatures`].
///
/// Its author answers for the program's behaviour: that what is dropped is unused, and that what is
/// loaded early can be loaded at each call and is what the function would have read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SignatureChange {
    /// The function.
    pub func: Func,
    /// What happens to each of its parameters.
    pub parameters: Vec<ParameterChange>,
    /// Whether it comes to return `void`. Uses of its results become poison.
    pub drops_result: bool,
    /// The brokers whose variadic arguments may change.
    pub brokers: Vec<VariadicBroker>,
}

impl SignatureChange {
    /// A change that keeps everything.
    pub fn new(module: &Module, func: Func) -> Self {
        let parameters = vec![ParameterChange::Keep; module.function(func).parameters.len()];
        Self { func, parameters, drops_result: false, brokers: Vec::new() }
    }
}

/// What happens to one parameter. Unless it is kept, it loses its attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterChange {
    /// Nothing.
    Keep,
    /// It is no longer passed, and its uses become poison.
    Drop,
    /// It is passed as another integer, floating-point or pointer type. Callers convert its bits,
    /// extending them with zeros or truncating them, and the function converts them back.
    Retype(Type),
    /// It is a pointer. Callers load parts of what it points to, and pass those. The function
    /// stores them in a new alloca, which stands for the pointer.
    Expand {
        /// The size of the alloca in bytes.
        size: u64,
        /// The alignment in bytes that the pointer has at every call, and that the function
        /// assumes.
        align: u64,
        /// One for each new parameter.
        parts: Vec<Part>,
    },
    /// Like `Expand`, for a pointer that the function only loads from. The new parameters take the
    /// place of those loads, and other uses become poison.
    Promote {
        /// The alignment in bytes that the pointer has at every call.
        align: u64,
        /// One for each new parameter.
        parts: Vec<Part>,
        /// Each load, with the index of the part that it gives.
        loads: Vec<(Inst, usize)>,
    },
}

/// A value that is loaded from an expanded pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Its distance from the pointer in bytes.
    pub offset: u64,
    /// The type that is loaded.
    pub ty: Type,
    /// The type of its parameter: `ty`, or another as for [`ParameterChange::Retype`].
    pub passed_as: Type,
}

/// A broker that hands any number of pointer-sized variadic arguments on to its callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariadicBroker {
    /// The broker.
    pub func: Func,
    /// The index of the argument that tells it their number, if one does.
    pub count_argument: Option<u32>,
}

impl ParameterChange {
    /// The types of the parameters that take the place of one of the type `old`.
    pub(super) fn types(&self, old: Type) -> Vec<Type> {
        match self {
            Self::Keep => vec![old],
            Self::Drop => Vec::new(),
            Self::Retype(ty) => vec![*ty],
            Self::Expand { parts, .. } | Self::Promote { parts, .. } => {
                parts.iter().map(|part| part.passed_as).collect()
            }
        }
    }
}

/// Parameters with these attributes tie a call to the layout of its arguments.
const RIGID: AttrFlags = AttrFlags::IN_ALLOCA
    .union(AttrFlags::PREALLOCATED)
    .union(AttrFlags::SWIFT_ERROR)
    .union(AttrFlags::UNFAMILIAR);

impl Module {
    /// Why [`Module::change_signatures`] would refuse `change` on its own. `graph` must be up to
    /// date.
    ///
    /// # Errors
    ///
    /// If a caller is unknown or not editable, a `musttail` call or a broker depends on the
    /// signature, the function is variadic, or the types cannot be converted.
    pub fn check_signature_change(
        &self,
        graph: &CallGraph,
        change: &SignatureChange,
    ) -> Result<(), Refusal> {
        let function = self.function(change.func);
        let body = function.body().ok_or(Refusal::UnknownBody)?;
        if !self.is_editable(change.func) {
            return Err(Refusal::NotEditable);
        }
        if graph.has_unknown_callers(change.func) || self.has_typed_debug_use(change.func) {
            return Err(Refusal::UnknownCallers);
        }
        let deoptimizes =
            |call: Call<'_>| self.intrinsic_kind(&call) == Some(IntrinsicKind::Deoptimize);
        if body.insts.iter().any(|data| data.flags.contains(InstFlags::MUSTTAIL))
            || change.drops_result && body.insts().filter_map(|it| body.call(it)).any(deoptimizes)
        {
            return Err(Refusal::MustTail);
        }
        if function.variadic || self.attrs(function.attrs).has(AttrFlags::PRESPLIT_COROUTINE) {
            return Err(Refusal::SpecialAbi);
        }
        self.check_parameters(change)?;
        graph.callers(change.func).iter().try_for_each(|&site| self.check_site(graph, site, change))
    }

    fn check_parameters(&self, change: &SignatureChange) -> Result<(), Refusal> {
        let parameters = &self.function(change.func).parameters;
        if parameters.len() != change.parameters.len() {
            return Err(Refusal::BadType);
        }
        let callbacks = Callback::declared_by(self, change.func);
        let mut position = 0;
        for (index, (parameter, fate)) in (0..).zip(parameters.iter().zip(&change.parameters)) {
            let attrs = self.attrs(parameter.attrs);
            let is_kept = *fate == ParameterChange::Keep;
            // Only the first two parameters can be `sret`.
            let misplaces_result = is_kept && attrs.has(AttrFlags::STRUCT_RET) && position > 1;
            let loses_copy =
                matches!(fate, ParameterChange::Retype(_)) && attrs.has(AttrFlags::BY_VAL);
            if attrs.has(RIGID) || misplaces_result || loses_copy {
                return Err(Refusal::SpecialAbi);
            }
            if !is_kept
                && callbacks
                    .iter()
                    .any(|it| it.callee == index || it.arguments.contains(&Some(index)))
            {
                return Err(Refusal::Broker);
            }
            if !self.fits(fate, parameter.ty) {
                return Err(Refusal::BadType);
            }
            position += fate.types(parameter.ty).len();
        }
        Ok(())
    }

    fn fits(&self, fate: &ParameterChange, old: Type) -> bool {
        match fate {
            ParameterChange::Keep | ParameterChange::Drop => true,
            ParameterChange::Retype(ty) => self.can_convert(old, *ty),
            ParameterChange::Expand { size, align, parts } => {
                let is_inside = |part: &Part| {
                    let end =
                        self.store_size(part.ty).and_then(|bytes| bytes.checked_add(part.offset));
                    end.is_some_and(|end| end <= *size)
                };
                self.can_load(old, *align, parts) && parts.iter().all(is_inside)
            }
            ParameterChange::Promote { align, parts, loads } => {
                self.can_load(old, *align, parts)
                    && loads.iter().all(|&(_, part)| part < parts.len())
            }
        }
    }

    fn can_load(&self, pointer: Type, align: u64, parts: &[Part]) -> bool {
        self.is_pointer(pointer)
            && super::alignment::alignment_log2(align).is_some()
            && parts.iter().all(|part| self.can_convert(part.ty, part.passed_as))
    }

    fn check_site(
        &self,
        graph: &CallGraph,
        site: CallSite,
        change: &SignatureChange,
    ) -> Result<(), Refusal> {
        let body = self.body_of(site.caller);
        let call = body.call(site.inst).ok_or(Refusal::UnknownCallers)?;
        if !self.is_editable(site.caller) {
            return Err(Refusal::NotEditable);
        }
        if body.inst(site.inst).flags.contains(InstFlags::MUSTTAIL) {
            return Err(Refusal::MustTail);
        }
        if call.bundles.iter().any(|bundle| self.text(bundle.tag) != b"funclet") {
            return Err(Refusal::SpecialAbi);
        }
        let Some(callback) = graph.callback(site) else { return Ok(()) };
        let broker = self.callee(&call).ok_or(Refusal::Broker)?;
        let is_listed = change.brokers.iter().any(|listed| {
            let is_count = |index: u32| {
                self.function(broker)
                    .parameters
                    .get(index as usize)
                    .is_some_and(|it| self.integer_width(it.ty).is_some())
            };
            listed.func == broker && listed.count_argument.is_none_or(is_count)
        });
        let is_word = |ty: Type| {
            self.address_space(ty) == Some(0) || self.integer_width(ty) == Some(self.index_width(0))
        };
        // Another callback of the same call would receive the new arguments too.
        let is_only_callback = graph.calls_at(site.caller, site.inst).len() == 2;
        if change.drops_result || !is_listed || !is_only_callback {
            return Err(Refusal::Broker);
        }
        for (index, fate) in change.parameters.iter().enumerate() {
            let old = self.function(change.func).parameters[index].ty;
            let is_variadic =
                index >= callback.arguments.len() && graph.argument(self, site, index).is_some();
            if *fate != ParameterChange::Keep
                && !(is_variadic && fate.types(old).into_iter().all(is_word))
            {
                return Err(Refusal::Broker);
            }
        }
        Ok(())
    }

    /// Whether debug information names `func` with a typed pointer, which would go stale.
    fn has_typed_debug_use(&self, func: Func) -> bool {
        if !self.dialect.typed_pointers {
            return false;
        }
        let global = self.function(func).global;
        let mut is_named = self.source.debug_mentions.iter().any(|&(_, named)| named == global);
        for wrapped in self.bodies().flat_map(|(_, body)| &body.wrapped) {
            for value in &wrapped.values {
                if let Value::Const(constant) = *value {
                    self.visit_globals(constant, &mut |named| is_named |= named == global);
                }
            }
        }
        is_named
    }

    fn can_convert(&self, from: Type, to: Type) -> bool {
        let is_scalar = |ty| {
            matches!(
                self.ty(ty),
                TypeData::Integer(_) | TypeData::Float(_) | TypeData::Pointer { .. }
            )
        };
        from == to || (is_scalar(from) && is_scalar(to))
    }

    /// The casts that carry the bits of one scalar type into another.
    pub(super) fn conversion(&mut self, from: Type, to: Type) -> Vec<(CastOp, Type)> {
        match (self.address_space(from), self.address_space(to)) {
            _ if from == to => return Vec::new(),
            (Some(old), Some(new)) if old == new => return vec![(CastOp::BitCast, to)],
            (Some(_), Some(_)) => return vec![(CastOp::AddrSpaceCast, to)],
            _ => {}
        }
        let (from_bits, to_bits) = (self.scalar_bits(from), self.scalar_bits(to));
        let [from_integer, to_integer] =
            [from_bits, to_bits].map(|bits| self.context.intern_type(TypeData::Integer(bits)));
        let mut casts = Vec::new();
        if from != from_integer {
            casts.push((
                if self.is_pointer(from) { CastOp::PtrToInt } else { CastOp::BitCast },
                from_integer,
            ));
        }
        if from_bits != to_bits {
            casts
                .push((if from_bits < to_bits { CastOp::ZExt } else { CastOp::Trunc }, to_integer));
        }
        if to != to_integer {
            casts.push((if self.is_pointer(to) { CastOp::IntToPtr } else { CastOp::BitCast }, to));
        }
        casts
    }

    fn scalar_bits(&self, ty: Type) -> u32 {
        match *self.ty(ty) {
            TypeData::Integer(width) => width,
            TypeData::Float(kind) => kind.bits(),
            _ => self.store_size(ty).map_or(64, |bytes| bytes as u32 * 8),
        }
    }
}
