//! Attributes with their arguments, at any position, in terms that do not depend on the dialect.

use crate::{
    AttrFlags, Attribute, Attrs, FpClasses, Func, Inst, MemoryEffects, Module, Type, Value,
};

/// What holds lists of attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrOwner {
    /// A declaration or definition.
    Function(Func),
    /// A call in the body of a function. A change of its attributes keeps that body's ids valid.
    Call(Func, Inst),
}

impl From<Func> for AttrOwner {
    fn from(func: Func) -> Self {
        Self::Function(func)
    }
}

/// Where on a function or call an attribute stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttrPosition {
    /// On the function or call as a whole.
    Function,
    /// On its result.
    Result,
    /// On the parameter or argument with this index.
    Parameter(u32),
}

/// What an attribute says; see [`Module::attributes`] and [`Module::annotate`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IrAttribute {
    /// Keywords such as `nounwind` and `nonnull`.
    Flags(AttrFlags),
    /// `align`, in bytes.
    Align(u64),
    /// `dereferenceable(...)`, in bytes.
    Dereferenceable(u64),
    /// `dereferenceable_or_null(...)`, in bytes.
    DereferenceableOrNull(u64),
    /// `range(...)`: half-open, wrapping and zero-extended bounds.
    Range(u128, u128),
    /// `nofpclass(...)`
    NoFpClass(FpClasses),
    /// `memory(...)`, or the keywords before it.
    Memory(MemoryEffects),
    /// `"key"="value"`, or only `"key"` if the value is empty.
    String(String, String),
}

/// The flags that another kind of [`IrAttribute`] stands for.
const WITH_ARGUMENTS: AttrFlags = AttrFlags::ALIGN
    .union(AttrFlags::DEREFERENCEABLE)
    .union(AttrFlags::DEREFERENCEABLE_OR_NULL)
    .union(AttrFlags::RANGE)
    .union(AttrFlags::NO_FP_CLASS);

impl Module {
    /// The list at `position` and the type there, which for the whole is the function type. `None`
    /// if `owner` is no call or has no such parameter.
    pub fn attrs_at(
        &self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
    ) -> Option<(Attrs, Type)> {
        match owner.into() {
            AttrOwner::Function(func) => {
                let function = self.function(func);
                match position {
                    AttrPosition::Function => Some((function.attrs, function.signature)),
                    AttrPosition::Result => Some((function.result_attrs, function.result_type)),
                    AttrPosition::Parameter(index) => {
                        function.parameters.get(index as usize).map(|it| (it.attrs, it.ty))
                    }
                }
            }
            AttrOwner::Call(func, inst) => {
                let call = self.function(func).body()?.call(inst)?;
                match position {
                    AttrPosition::Function => Some((call.function_attrs, call.signature)),
                    AttrPosition::Result => {
                        Some((call.result_attrs, self.value_type(func, Value::Inst(inst))))
                    }
                    AttrPosition::Parameter(index) => {
                        let argument = *call.arguments.get(index as usize)?;
                        Some((call.argument_attrs[index as usize], self.value_type(func, argument)))
                    }
                }
            }
        }
    }

    /// The list of each parameter or argument.
    pub(crate) fn parameter_attrs(&self, owner: AttrOwner) -> impl Iterator<Item = Attrs> {
        (0..).map_while(move |index| Some(self.attrs_at(owner, AttrPosition::Parameter(index))?.0))
    }

    /// What is written at `position`, in the order of the variants. A call does not inherit from
    /// its callee.
    pub fn attributes(
        &self,
        owner: impl Into<AttrOwner>,
        position: AttrPosition,
    ) -> Vec<IrAttribute> {
        let Some((attrs, _)) = self.attrs_at(owner, position) else { return Vec::new() };
        let set = self.attrs(attrs);
        let mut found = Vec::new();
        let flags = set.flags() - WITH_ARGUMENTS;
        if !flags.is_empty() {
            found.push(IrAttribute::Flags(flags));
        }
        found.extend(set.align().map(IrAttribute::Align));
        if set.dereferenceable() > 0 {
            found.push(IrAttribute::Dereferenceable(set.dereferenceable()));
        }
        if set.dereferenceable_or_null() > 0 {
            found.push(IrAttribute::DereferenceableOrNull(set.dereferenceable_or_null()));
        }
        found.extend(set.range().map(|(lower, upper)| IrAttribute::Range(lower, upper)));
        if !set.excluded_classes().is_empty() {
            found.push(IrAttribute::NoFpClass(set.excluded_classes()));
        }
        if position == AttrPosition::Function && set.memory() != MemoryEffects::all() {
            found.push(IrAttribute::Memory(set.memory()));
        }
        let text = |symbol| String::from_utf8_lossy(self.text(symbol)).into_owned();
        for member in &set.members {
            if let Attribute::String { key, value } = *member {
                found.push(IrAttribute::String(text(key), value.map(text).unwrap_or_default()));
            }
        }
        found
    }
}
