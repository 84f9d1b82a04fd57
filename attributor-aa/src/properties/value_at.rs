//! What a property is told about one value.

use attributor_core::Position;
use attributor_ir::{
    AttrSet, Attrs, CastOp, ConstKind, Detail, Global, InstData, MetadataRef, Module, Name, Opcode,
    Type, Value,
};

use super::no_undef::may_poison;
use super::offset::Offset;
use crate::fact::{Doubts, Fact, tracked_width};
use crate::graph::Node;
use crate::pointers::Object;
use crate::{Analysis, ConstantRange, FunctionFacts};

/// A value in a function, or what the function returns, with the built-in facts about it.
///
/// A fact that holds only for some choice of an undef is withheld, since no attribute may state it.
#[derive(Clone, Copy)]
pub struct ValueAt<'a> {
    function: FunctionFacts<'a>,
    value: Option<Value>,
    /// The value's name below the branches that test it, as in e-SSA.
    narrowed: Option<Node>,
}

impl<'a> ValueAt<'a> {
    #[inline]
    pub(super) fn new(function: FunctionFacts<'a>, value: Value) -> Self {
        Self { function, value: Some(value), narrowed: None }
    }

    pub(super) fn narrowed(function: FunctionFacts<'a>, value: Value, node: Node) -> Self {
        Self { function, value: Some(value), narrowed: Some(node) }
    }

    pub(super) fn returned(function: FunctionFacts<'a>) -> Self {
        Self { function, value: None, narrowed: None }
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &'a Module {
        self.function.analysis.module()
    }

    /// The liveness and values of the whole module.
    pub fn analysis(&self) -> &'a Analysis<'a> {
        self.function.analysis
    }

    /// The function that it is in, with its liveness.
    #[inline]
    pub fn function(&self) -> FunctionFacts<'a> {
        self.function
    }

    /// The value; `None` for what the function returns.
    #[inline]
    pub fn value(&self) -> Option<Value> {
        self.value
    }

    /// Its type.
    #[inline]
    pub fn ty(&self) -> Type {
        match self.value {
            Some(value) => self.module().value_type(self.function.func, value),
            None => self.module().function(self.function.func).result_type,
        }
    }

    /// The instruction whose result it is.
    #[inline]
    pub fn inst(&self) -> Option<&'a InstData> {
        let Some(Value::Inst(inst)) = self.value else { return None };
        Some(self.function.body.inst(inst))
    }

    /// An operand of that instruction.
    #[inline]
    pub fn operand(&self, index: usize) -> Option<Self> {
        Some(Self::new(self.function, *self.operands().get(index)?))
    }

    #[inline]
    pub(super) fn operands(&self) -> &'a [Value] {
        match self.value {
            Some(Value::Inst(inst)) => self.function.body.operands(inst),
            _ => &[],
        }
    }

    /// The attributes that are written on it. The result of a call has those of the callee too.
    #[inline]
    pub fn attributes(&self) -> impl Iterator<Item = &'a AttrSet> + use<'a> {
        let module = self.module();
        let function = module.function(self.function.func);
        let lists: [Option<Attrs>; 2] = match self.value {
            None => [Some(function.result_attrs), None],
            Some(Value::Arg(index)) => [Some(function.parameters[index as usize].attrs), None],
            Some(Value::Inst(inst)) if let Some(call) = self.function.body.call(inst) => {
                let declared = module.callee(&call).map(|func| module.function(func).result_attrs);
                [Some(call.result_attrs), declared]
            }
            Some(_) => [None, None],
        };
        let [own, declared] = lists;
        own.into_iter().chain(declared).map(|attrs| module.attrs(attrs))
    }

    /// The constant that it is written as.
    pub fn constant(&self) -> Option<&'a ConstKind> {
        let Some(Value::Const(constant)) = self.value else { return None };
        Some(&self.module().constant(constant).kind)
    }

    /// The variable that it is the address of, or a constant number of bytes past.
    pub(super) fn place_in_global(&self) -> Option<(Global, i32)> {
        let Some(Value::Const(constant)) = self.value else { return None };
        match self.analysis().results.pointers.constants.of(constant).exact()? {
            (Object::Global(global), offset) => Some((global, offset)),
            _ => None,
        }
    }

    /// The metadata of this `kind` on its instruction.
    pub(super) fn attachment(&self, kind: &str) -> Option<MetadataRef> {
        let Some(Value::Inst(inst)) = self.value else { return None };
        self.module().attachment(self.function.body.attachments(inst), kind)
    }

    /// The first word after `llvm.` in the name of the intrinsic that it calls.
    pub(super) fn intrinsic_name(&self) -> Option<&'a str> {
        let (module, Value::Inst(inst)) = (self.module(), self.value?) else { return None };
        let callee = module.callee(&self.function.body.call(inst)?)?;
        let Name::Text(name) = module.symbol_of(callee).name else { return None };
        let words: &[u8] = module.text(name).strip_prefix(b"llvm.")?;
        str::from_utf8(words).ok()?.split('.').next()
    }

    /// Whether it is a call with attributes of its own that may make the result poison.
    pub(super) fn is_call_that_poisons(&self) -> bool {
        let is_call = self.inst().is_some_and(|inst| inst.opcode.is_call());
        is_call
            && (self.attributes().next().is_some_and(may_poison)
                || self.attachment("range").is_some())
    }

    /// Its range, if it is an integer.
    pub fn range(&self) -> Option<ConstantRange> {
        let width = tracked_width(self.module(), self.ty())?;
        self.read_fact(|fact| fact.integers(width).range())
    }

    /// Whether value analysis has found that it is a pointer other than null.
    #[inline]
    pub fn is_non_null(&self) -> bool {
        self.read_fact(Fact::is_non_null) == Some(true)
    }

    /// For a `getelementptr` or a pointer's `bitcast`: its distance from its base.
    pub fn offset(&self) -> Option<Offset> {
        let (module, inst) = (self.module(), self.inst()?);
        match (inst.opcode, inst.detail) {
            _ if !module.is_pointer(inst.ty) => None,
            (Opcode::GetElementPtr, Detail::Indexed(source)) => {
                Offset::of_gep(module, source, self.operands().get(1..)?, inst.flags)
            }
            (Opcode::Cast(CastOp::BitCast), _) => Some(Offset::ZERO),
            _ => None,
        }
    }

    #[inline]
    fn read_fact<T>(&self, read: impl FnOnce(&Fact) -> T) -> Option<T> {
        let of_constant: Fact;
        let fact = match (self.narrowed, self.value) {
            (Some(node), _) => self.function.fact(node),
            (None, Some(Value::Const(constant))) => {
                of_constant = Fact::of_constant(self.module(), constant);
                &of_constant
            }
            (None, Some(value)) => self.function.fact(self.function.node(value)),
            (None, None) => self.analysis().fact(Position::Returned(self.function.func))?.0,
        };
        if fact.doubts.contains(Doubts::INCLUDES_UNDEF) { None } else { Some(read(fact)) }
    }
}
