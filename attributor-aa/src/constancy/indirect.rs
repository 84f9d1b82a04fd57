//! Which indirect calls may reach which functions, once LLVM has made them direct.

use attributor_core::Program;
use attributor_ir::{Func, Inst, Type, Value};
use hashbrown::HashMap;

/// The indirect calls and the functions whose address is taken, by function type.
pub(super) struct IndirectCalls {
    calls: HashMap<Type, Vec<(Func, Inst)>>,
    targets: HashMap<Type, Vec<Func>>,
}

impl IndirectCalls {
    pub(super) fn new(program: &Program<'_>) -> Self {
        let module = program.module();
        let mut all = Self { calls: HashMap::new(), targets: HashMap::new() };
        for (func, body) in module.bodies() {
            if program.call_graph().is_address_taken(func) {
                all.targets.entry(module.function(func).signature).or_default().push(func);
            }
            for inst in body.insts() {
                if let Some(call) = body.call(inst)
                    && !matches!(call.callee, Value::Const(_))
                {
                    all.calls.entry(call.signature).or_default().push((func, inst));
                }
            }
        }
        all
    }

    /// The indirect calls of type `signature`, each with its function.
    pub(super) fn calls(&self, signature: Type) -> &[(Func, Inst)] {
        self.calls.get(&signature).map_or(&[], Vec::as_slice)
    }

    /// The functions that an indirect call of type `signature` may reach. Each is given only once.
    pub(super) fn take_targets(&mut self, signature: Type) -> Vec<Func> {
        self.targets.remove(&signature).unwrap_or_default()
    }
}
