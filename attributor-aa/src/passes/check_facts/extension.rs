//! How other crates have their own facts checked.

use attributor_core::{Facts, Journal, Position};
use attributor_ir::{
    Block, Builder, Func, Inst, Module, NewConst, Operand, Patch, Type, TypeData, Value,
};

use super::plan::{Action, Place, Plan};

/// Adds checks to [`CheckFacts`](super::CheckFacts). Every default adds none.
///
/// ```
/// use attributor_aa::passes::{CheckSite, FactCheck};
/// use attributor_core::{Facts, Position};
/// use attributor_ir::{IntPredicate, Operand, Type, Value};
///
/// /// Checks the belief that no `i32` argument is 0.
/// struct NonZeroArguments;
///
/// impl FactCheck for NonZeroArguments {
///     fn check_value(&self, facts: &Facts<'_>, at: Position, value: Value, site: &mut CheckSite<'_>) {
///         if let Position::Argument(func, index) = at
///             && facts.module().value_type(func, value) == Type::I32
///         {
///             let holds = site.code().icmp(IntPredicate::Ne, value.into(), Operand::Int(Type::I32, 0));
///             site.require(holds, "checks-nonzero", format!("argument {index} is not 0"));
///         }
///     }
/// }
/// ```
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait FactCheck: Send + Sync {
    /// Adds checks at the start of a live block.
    fn check_block(&self, facts: &Facts<'_>, func: Func, block: Block, site: &mut CheckSite<'_>) {}

    /// Adds checks before a live instruction, and with [`CheckSite::move_after`] behind it.
    fn check_inst(&self, facts: &Facts<'_>, func: Func, inst: Inst, site: &mut CheckSite<'_>) {}

    /// Adds checks of `value`, which is the argument, instruction or returned value at `at`. It is not
    /// called for a value that may be undef or poison in a correct run.
    fn check_value(&self, facts: &Facts<'_>, at: Position, value: Value, site: &mut CheckSite<'_>) {
    }

    /// The statistic under which the built-in checks of the result of `call` count, if not their own.
    fn statistic_for_call(
        &self,
        facts: &Facts<'_>,
        func: Func,
        call: Inst,
    ) -> Option<&'static str> {
        None
    }
}

/// A place in a function that takes checks.
pub struct CheckSite<'a> {
    pub(super) module: &'a Module,
    pub(super) plan: &'a mut Plan,
    pub(super) journal: &'a mut Journal,
    pub(super) place: Place,
    /// Where the instruction that this is before has finished.
    pub(super) after: Option<Place>,
}

impl CheckSite<'_> {
    /// Adds instructions here. They all run before any check of this place can fail.
    pub fn code(&mut self) -> Builder<'_> {
        self.plan.patch.before(self.place.before)
    }

    /// The edits of the function, for constants and stack slots.
    pub fn patch(&mut self) -> &mut Patch {
        &mut self.plan.patch
    }

    /// Goes on behind the instruction of [`FactCheck::check_inst`], and says whether there is room.
    pub fn move_after(&mut self) -> bool {
        self.after.take().inspect(|&place| self.place = place).is_some()
    }

    /// Calls the function `name` without arguments, and declares it if need be. `None` if the name
    /// belongs to something that is no function.
    pub fn call(&mut self, name: &str, result: Type) -> Option<Operand> {
        let patch = &mut self.plan.patch;
        if self.module.find_global(name).is_none() {
            let callee = patch.declare(name, &format!("{} ()", self.module.display_type(result)));
            return Some(self.code().call(callee, &[]));
        }
        // The module may have declared it with another type.
        let global = self.module.function(self.module.find_function(name)?).global;
        let address = patch.constant(NewConst::Address(global));
        let signature = patch.ty(TypeData::Function {
            result,
            parameters: Default::default(),
            variadic: false,
        });
        Some(self.code().call_pointer(signature, address.into(), &[]))
    }

    /// Makes the program print `claim` and abort, unless the `i1` `holds` is true. The check counts
    /// under `statistic`, whose name should start with `checks-`.
    pub fn require(&mut self, holds: Operand, statistic: &'static str, claim: String) {
        self.journal.count(statistic, 1);
        self.plan.actions.push((self.place, Action::Require { holds, claim }));
    }
}
