//! What each constant pointer is based on.

use attributor_ir::{CastOp, Const, ConstKind, Global, GlobalKind, Module, Opcode};
use cranelift_entity::PrimaryMap;

use super::origin::{Object, Origin, Sources, gep_offset};

/// The origin of every constant, and the globals that constants hide from it.
pub(crate) struct ConstantOrigins {
    origins: PrimaryMap<Const, Origin>,
    /// Globals that are part of a constant other than their own address plus an offset.
    pub(crate) hidden: Vec<Global>,
}

impl ConstantOrigins {
    pub(crate) fn new(module: &Module) -> Self {
        let mut table = Self { origins: PrimaryMap::new(), hidden: Vec::new() };
        for constant in module.constants() {
            let kind = &module.constant(constant).kind;
            let origin = table.derive(module, constant);
            if origin.is_none() {
                let parts = kind.parts().iter().filter_map(|&part| table.origins[part].object);
                table.hidden.extend(parts.filter_map(|object| match object {
                    Object::Global(global) => Some(global),
                    _ => None,
                }));
                table.hidden.extend(kind.named_global());
            }
            table.origins.push(origin.unwrap_or(Origin::UNKNOWN));
        }
        table
    }

    fn derive(&self, module: &Module, constant: Const) -> Option<Origin> {
        let data = module.constant(constant);
        match &data.kind {
            ConstKind::Undef | ConstKind::Poison => Some(Origin::default()),
            ConstKind::Null => Some(Origin::from_sources(Sources::NULL)),
            ConstKind::Global(global) => {
                let GlobalKind::Variable(variable) = &module.global(*global).kind else {
                    return None;
                };
                let sources =
                    if variable.is_constant { Sources::CONSTANT } else { Sources::GLOBAL };
                Some(Origin::start_of(Object::Global(*global), sources))
            }
            ConstKind::Expression(expression) if module.is_pointer(data.ty) => {
                let (base, indices) = expression.operands.split_first()?;
                if !module.is_pointer(module.constant(*base).ty) {
                    return None;
                }
                let base = self.origins[*base];
                let index = |position: usize| module.signed_integer(indices[position]);
                match (expression.opcode, expression.source_type) {
                    (Opcode::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), _) => Some(base),
                    (Opcode::GetElementPtr, Some(source))
                        if (0..indices.len()).all(|position| index(position).is_some()) =>
                    {
                        Some(base.moved(|| gep_offset(module, source, indices.len(), index)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether `constant` points into a variable.
    #[inline]
    pub(super) fn is_named(&self, constant: Const) -> bool {
        self.origins[constant].object.is_some()
    }

    #[inline]
    pub(crate) fn of(&self, constant: Const) -> Origin {
        self.origins[constant]
    }
}

/// The constants that `global` names outside any body: an initializer, an aliasee, a personality.
pub(crate) fn constants_in_header(module: &Module, global: Global) -> impl Iterator<Item = Const> {
    let parts: [Option<Const>; 3] = match &module.global(global).kind {
        GlobalKind::Variable(variable) => [variable.initializer, None, None],
        GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(*target), None, None],
        GlobalKind::Function(func) => {
            let function = module.function(*func);
            [function.personality, function.prefix, function.prologue]
        }
        _ => [None; 3],
    };
    parts.into_iter().flatten()
}
