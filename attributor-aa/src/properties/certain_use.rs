//! One use of a value, as a property sees it.

use attributor_ir::{
    AttrFlags, AttrSet, Attrs, Block, Detail, Func, Inst, Module, Opcode, Type, Value,
};

use crate::FunctionFacts;
use crate::semantics::MemoryIntrinsic;

/// What an instruction does with a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UseKind {
    /// It is the address of a load, a store or an atomic update that is not volatile.
    Access,
    /// It is called.
    Callee,
    /// It is the argument with this index.
    Argument(u32),
    /// It decides a branch or a switch.
    Condition,
}

/// A use of a value that is sure to have happened, or to happen, wherever its consequences count.
#[derive(Clone, Copy)]
pub struct CertainUse<'a> {
    pub(super) function: FunctionFacts<'a>,
    pub(super) site: &'a UseSite,
}

impl<'a> CertainUse<'a> {
    /// The module.
    #[inline]
    pub fn module(&self) -> &'a Module {
        self.function.analysis.module()
    }

    /// The function that it is in, with its liveness and values.
    pub fn function(&self) -> FunctionFacts<'a> {
        self.function
    }

    /// The instruction that uses the value.
    pub fn inst(&self) -> Inst {
        self.site.inst
    }

    /// What it does with the value.
    #[inline]
    pub fn kind(&self) -> UseKind {
        self.site.kind
    }

    /// The type of the value.
    #[inline]
    pub fn ty(&self) -> Type {
        self.site.ty
    }

    /// The alignment that an access states.
    #[inline]
    pub fn alignment(&self) -> Option<u64> {
        let Detail::Access(access) = self.function.body.inst(self.site.inst).detail else {
            return None;
        };
        Some(1 << access.align_log2?)
    }

    /// How many bytes are accessed at the pointer, if that is a constant. The arguments of `memset`,
    /// `memcpy` and `memmove` count.
    #[inline]
    pub fn accessed_bytes(&self) -> Option<u64> {
        let (module, body, inst) = (self.module(), self.function.body, self.site.inst);
        match self.site.kind {
            UseKind::Access => {
                let accessed = match body.inst(inst).opcode {
                    Opcode::Load => Value::Inst(inst),
                    Opcode::Store => body.operands(inst)[0],
                    _ => body.operands(inst)[1],
                };
                module.store_size(module.value_type(self.function.func, accessed))
            }
            UseKind::Callee | UseKind::Condition => None,
            UseKind::Argument(_) if self.site.receiver.is_some() => None,
            UseKind::Argument(index) => {
                let call = body.call(inst)?;
                let [_, _, Value::Const(length), _] = *call.arguments else { return None };
                match (MemoryIntrinsic::of(module, &call)?, index) {
                    (MemoryIntrinsic::Set, 0) | (MemoryIntrinsic::Copy, 0 | 1) => {
                        u64::try_from(module.integer(length)?).ok()
                    }
                    _ => None,
                }
            }
        }
    }

    /// The attributes of an argument: those at the call, and those of the callee's parameter. Without
    /// `noundef`, most of them only make a wrong value poison.
    #[inline]
    pub fn attributes(&self) -> impl Iterator<Item = &'a AttrSet> + use<'a> {
        let module: &Module = self.module();
        let count: usize = if let UseKind::Argument(_) = self.site.kind { 2 } else { 0 };
        self.site.attrs[..count].iter().map(|&attrs| module.attrs(attrs))
    }

    /// The flags of all its [attributes](Self::attributes).
    #[inline]
    pub fn flags(&self) -> AttrFlags {
        self.attributes().fold(AttrFlags::empty(), |all, attrs| all | attrs.flags())
    }
}

/// A use, with all that every property would otherwise look up.
#[derive(Clone, Copy)]
pub(super) struct UseSite {
    pub(super) inst: Inst,
    pub(super) block: Block,
    pub(super) value: Value,
    pub(super) ty: Type,
    pub(super) kind: UseKind,
    /// For an argument: its attributes at the call, and those of the callee's parameter.
    pub(super) attrs: [Attrs; 2],
    /// For an argument: the function whose body gets this very value, if that is solved earlier.
    pub(super) receiver: Option<Func>,
}
