//! The value that each pointer is an offset from, for one property.

use attributor_ir::{Inst, Value};

use super::offset::Offset;
use super::property::ValueProperty;
use super::uses::{Derivation, FunctionUses};
use super::value_at::ValueAt;
use crate::FunctionFacts;

/// A number for each instruction and parameter of one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RootKey(pub(super) u32);

impl RootKey {
    #[inline]
    pub(super) fn of(function: FunctionFacts<'_>, root: Value) -> Option<Self> {
        match root {
            Value::Inst(inst) => Some(Self(inst.index() as u32)),
            Value::Arg(index) => Some(Self(function.body.inst_count() as u32 + index)),
            _ => None,
        }
    }
}

/// The root of each of a function's [offsets](FunctionUses::offsets), with the distance from it. It is
/// empty if the property passes none of them.
pub(super) struct Roots(Vec<(Value, Offset)>);

impl Roots {
    pub(super) fn new<P: ValueProperty>(function: FunctionFacts<'_>, uses: &FunctionUses) -> Self {
        let mut roots: Vec<(Value, Offset)> = Vec::new();
        let own = |&inst: &Inst| (Value::Inst(inst), Offset::ZERO);
        for (index, &inst) in uses.offsets.iter().enumerate() {
            let Some(step) = P::offset(&ValueAt::new(function, Value::Inst(inst))) else {
                continue;
            };
            if roots.is_empty() {
                roots.extend(uses.offsets.iter().map(own));
            }
            let (root, offset) = find(&roots, uses, function.body.operands(inst)[0]);
            roots[index] = (root, offset.plus(step));
        }
        Self(roots)
    }

    /// The value that `value` is an offset from, which may be itself.
    #[inline]
    pub(super) fn of(&self, uses: &FunctionUses, value: Value) -> (Value, Offset) {
        find(&self.0, uses, value)
    }
}

#[inline]
fn find(roots: &[(Value, Offset)], uses: &FunctionUses, value: Value) -> (Value, Offset) {
    match uses.derivation(value) {
        Some(Derivation::Reload(parameter)) => (Value::Arg(parameter), Offset::ZERO),
        Some(Derivation::Offset(index)) if let Some(&root) = roots.get(index as usize) => root,
        _ => (value, Offset::ZERO),
    }
}
