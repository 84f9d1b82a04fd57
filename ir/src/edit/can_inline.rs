//! Decides whether a call can be replaced by the body of its callee.

use hashbrown::HashMap;

use crate::{
    AttrFlags, Attribute, Attrs, Block, Body, Exactness, Func, Inst, InstData, InstFlags,
    IntrinsicFlags, Module, Opcode, Refusal,
};

/// The keywords that change what the code in a function means or how it is compiled, by their
/// starts.
pub(super) const MODE_KEYWORDS: [&str; 9] = [
    "noimplicitfloat",
    "noprofile",
    "null_pointer_is_valid",
    "safestack",
    "sanitize_",
    "shadowcallstack",
    "speculative_load_hardening",
    "ssp",
    "strictfp",
];

/// The widest vector that a function's code needs; no limit if it is missing.
const VECTOR_WIDTH: &str = "min-legal-vector-width";

/// What the checks have read in the bodies so far. It holds while those stay as they are.
#[derive(Default)]
pub(super) struct BodiesRead {
    callees: HashMap<Func, CalleeBody>,
    /// The last instruction of each block that cannot move to another.
    last_tied: HashMap<(Func, Block), Option<Inst>>,
}

#[derive(Clone, Copy)]
struct CalleeBody {
    has_forced_tail_call: bool,
    needs_own_frame: bool,
}

impl Module {
    /// The function that [`Module::inline_calls`] would put in the place of `inst`. This reads its
    /// body.
    ///
    /// # Errors
    ///
    /// If the body that runs is unknown, the call is `noinline`, `musttail` or recursive, the two
    /// functions are compiled in different modes, or the callee needs a frame of its own: for
    /// variadic arguments, dynamic allocas, `setjmp`, funclets, block addresses or assembly.
    pub fn check_inline(&self, caller: Func, inst: Inst) -> Result<Func, Refusal> {
        self.inline_checker()(caller, inst)
    }

    /// [`Module::check_inline`] for many calls. It reads each callee and each block only once.
    pub fn inline_checker(&self) -> impl FnMut(Func, Inst) -> Result<Func, Refusal> {
        let mut read = BodiesRead::default();
        move |caller, inst| self.check_inline_with(&mut read, caller, inst)
    }

    pub(super) fn check_inline_with(
        &self,
        read: &mut BodiesRead,
        caller: Func,
        inst: Inst,
    ) -> Result<Func, Refusal> {
        let body = self.function(caller).body().ok_or(Refusal::NotEditable)?;
        let call = body.call(inst).ok_or(Refusal::UnknownBody)?;
        let callee = self.callee(&call).ok_or(Refusal::UnknownBody)?;
        let function = self.function(callee);
        if self.exactness(function.global) == Exactness::Unknown {
            return Err(Refusal::UnknownBody);
        }
        if !self.is_editable(caller) || !self.is_editable(callee) {
            return Err(Refusal::NotEditable);
        }
        if callee == caller || self.call_flags(&call).contains(AttrFlags::NO_INLINE) {
            return Err(Refusal::NoInline);
        }
        let is_forced = |data: &InstData| data.flags.contains(InstFlags::MUSTTAIL);
        let inner: CalleeBody = *read.callees.entry(callee).or_insert_with(|| CalleeBody {
            has_forced_tail_call: self.body_of(callee).insts.iter().any(is_forced),
            needs_own_frame: !self.can_copy(callee) || self.needs_own_frame(self.body_of(callee)),
        });
        if inner.has_forced_tail_call || is_forced(body.inst(inst)) {
            return Err(Refusal::MustTail);
        }
        let can_pass = |index: usize| {
            let flags = self.argument_flags(&call, index);
            !flags
                .intersects(AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED | AttrFlags::SWIFT_ERROR)
                && (!flags.contains(AttrFlags::BY_VAL) || self.copied_type(callee, index).is_some())
        };
        if function.variadic || !call.bundles.is_empty() || !(0..call.arguments.len()).all(can_pass)
        {
            return Err(Refusal::SpecialAbi);
        }
        let block: Block = body.inst(inst).block;
        let last_tied: Option<Inst> = *read.last_tied.entry((caller, block)).or_insert_with(|| {
            body.block_insts(block).rfind(|&it| body.has_tied_intrinsic(self, [it].into_iter()))
        });
        if inner.needs_own_frame || last_tied > Some(inst) {
            return Err(Refusal::NeedsFrame);
        }
        if !self.have_same_mode(caller, callee) {
            return Err(Refusal::OtherMode);
        }
        Ok(callee)
    }

    /// The type and size of what a `byval` parameter copies, if plain code can make that copy.
    pub(super) fn copied_type(&self, func: Func, index: usize) -> Option<(crate::Type, u64)> {
        let parameter = self.function(func).parameters[index];
        let is_plain = self.attrs(parameter.attrs).has(AttrFlags::BY_VAL)
            && self.address_space(parameter.ty) == Some(0)
            && self.layout.alloca_address_space() == 0;
        if !is_plain {
            return None;
        }
        let ty = self.pointee_type(parameter.attrs)?;
        Some((ty, self.alloc_size(ty)?))
    }

    fn needs_own_frame(&self, body: &Body) -> bool {
        body.insts().any(|inst| match body.inst(inst).opcode {
            Opcode::Alloca => body.inst(inst).block != Block::ENTRY || !body.is_fixed_alloca(inst),
            Opcode::CatchSwitch | Opcode::CatchPad | Opcode::CleanupPad | Opcode::IndirectBr => {
                true
            }
            _ => body.call(inst).is_some_and(|call| {
                self.call_flags(&call).contains(AttrFlags::RETURNS_TWICE)
                    || call.bundles.iter().any(|bundle| self.text(bundle.tag) == b"deopt")
                    || self
                        .called_intrinsic(&call)
                        .is_some_and(|it| it.has(IntrinsicFlags::TIED_TO_FUNCTION))
            }),
        })
    }

    fn have_same_mode(&self, caller: Func, callee: Func) -> bool {
        let (outer, inner) = (self.function(caller), self.function(callee));
        let vector_width = |attrs| {
            let text = self
                .string_attribute(attrs, VECTOR_WIDTH)
                .and_then(|text| str::from_utf8(text).ok());
            text.and_then(|text| text.parse().ok()).unwrap_or(u64::MAX)
        };
        let (outer_modes, inner_modes) = (self.modes(outer.attrs), self.modes(inner.attrs));
        outer_modes.iter().all(|mode| inner_modes.contains(mode))
            && inner_modes.iter().all(|mode| outer_modes.contains(mode))
            && vector_width(inner.attrs) <= vector_width(outer.attrs)
            && !self.attrs(outer.attrs).has(AttrFlags::PRESPLIT_COROUTINE)
            && outer.gc == inner.gc
            && (outer.personality.is_none()
                || inner.personality.is_none()
                || outer.personality == inner.personality)
    }

    /// The attributes that both functions must agree on. A string may say anything, so nearly all
    /// do.
    fn modes(&self, attrs: Attrs) -> Vec<Attribute> {
        let is_mode = |member: &Attribute| match *member {
            Attribute::Keyword { name, .. } => {
                MODE_KEYWORDS.iter().any(|start| self.text(name).starts_with(start.as_bytes()))
            }
            Attribute::String { key, .. } => ![VECTOR_WIDTH, "frame-pointer"]
                .iter()
                .any(|free| free.as_bytes() == self.text(key)),
            Attribute::Group(_) => false,
        };
        self.attrs(attrs).members.iter().copied().filter(is_mode).collect()
    }
}
