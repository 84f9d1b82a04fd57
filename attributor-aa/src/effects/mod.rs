//! The IR attributes: what functions may do, and what they do with their parameters.
//!
//! **What it computes.** On top of a finished [`Analysis`], a [`Behaviour`] for each function whose
//! body callers may believe, and from it the attributes at every position.
//!
//! **Why that is sound.** Only instructions that the analysis proves dead are left out. A call whose
//! callee is not believed may do all that its attributes allow.
//!
//! **What it gives up on.** A pointer that is stored anywhere but in a spill slot is taken to escape,
//! and recursion is never proved to end.

mod late_reads;
mod loops;
mod recursion;
mod scan;
mod solve;

use std::sync::Arc;

use attributor_core::{Deduced, Facts, Position};
use attributor_ir::{AttrFlags, Call, Func, Inst, MemoryEffects, Type};
use cranelift_entity::EntitySet;

pub(crate) use self::late_reads::LateReads;
pub use self::loops::endless_loops;
use self::solve::Solved;
use crate::fact::{Doubts, Fact};
use crate::semantics::{Behaviour, Hazards, PointerUse};
use crate::{Analysis, ConstantRange, FunctionFacts};

/// The attributes that hold in a module, except those of [properties](crate::properties).
///
/// ```
/// use attributor_aa::{Analysis, Effects, Options};
/// use attributor_core::{Arena, Position, Program};
/// use attributor_ir::{AttrFlags, MemoryEffects, Module};
///
/// let module = Module::parse("define i32 @get(ptr %p) { %v = load i32, ptr %p  ret i32 %v }")?;
/// let arena = Arena::default();
/// let program = Program::new(&module, &arena);
/// let analysis = Analysis::new(&program, &Options::default());
/// let effects = Effects::new(&analysis);
///
/// let get = module.find_function("get").unwrap();
/// assert_eq!(effects.function(get).memory(), MemoryEffects::READ_ARGUMENT);
/// assert!(effects.attributes(Position::Argument(get, 0)).contains(AttrFlags::READ_ONLY));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub struct Effects<'a> {
    pub(crate) analysis: Analysis<'a>,
    results: Arc<Results>,
}

/// What [`Effects`] owns.
struct Results {
    solved: Solved,
    non_recursive: EntitySet<Func>,
}

/// The entry of the attributes in [`Facts`].
struct Cached(Arc<Results>);

impl Deduced for Cached {
    fn deduce(facts: &Facts<'_>) -> Self {
        Self(Effects::new(&Analysis::of(facts)).results)
    }
}

/// What calling one function may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionEffects {
    behaviour: Behaviour,
    flags: AttrFlags,
}

impl FunctionEffects {
    /// Which of `nounwind`, `noreturn`, `nofree`, `nosync`, `willreturn`, `mustprogress` and
    /// `norecurse` hold.
    pub fn flags(&self) -> AttrFlags {
        self.flags
    }

    /// Whether it may run a convergent operation.
    pub fn is_convergent(&self) -> bool {
        self.behaviour.hazards.contains(Hazards::CONVERGES)
    }

    /// The memory that it may access, as `memory(...)` means it.
    pub fn memory(&self) -> MemoryEffects {
        self.behaviour.memory
    }

    /// Whether a call of it may be deleted if its result is unused: it ends, and neither writes, unwinds nor
    /// synchronises.
    pub fn is_removable(&self) -> bool {
        self.behaviour.is_removable()
    }
}

/// The facts of `func`, if its body is all that a call of it runs.
pub(crate) fn believed_facts<'a>(
    analysis: &'a Analysis<'a>,
    func: Func,
) -> Option<FunctionFacts<'a>> {
    let module = analysis.module();
    let facts = analysis.function(func)?;
    let is_familiar = !module.attrs(module.function(func).attrs).has(AttrFlags::UNFAMILIAR);
    (is_familiar && analysis.results.pointers.beliefs.believes(func)).then_some(facts)
}

/// The callee of `call` in `caller`, if what its body does is what the call does.
#[inline]
pub(crate) fn followed_callee(
    analysis: &Analysis<'_>,
    caller: Func,
    call: &Call<'_>,
) -> Option<Func> {
    analysis.results.pointers.beliefs.followed_callee(analysis.module(), caller, call)
}

impl<'a> Effects<'a> {
    /// Deduces the attributes of every function.
    pub fn new(analysis: &Analysis<'a>) -> Self {
        Self::from_solved(analysis, solve::everything(analysis))
    }

    /// The attributes that `facts` keeps.
    pub fn of(facts: &'a Facts<'_>) -> Self {
        Self { analysis: Analysis::of(facts), results: facts.get::<Cached>().0.clone() }
    }

    /// Deduces what `roots` and the functions that they reach would do if each `harmless` call
    /// returned without doing anything. Other functions have only the attributes that they declare.
    ///
    /// The results answer a question, and justify no attribute.
    pub fn assuming(
        analysis: &Analysis<'a>,
        roots: &[Func],
        harmless: &dyn Fn(Func, Inst) -> bool,
    ) -> Self {
        Self::from_solved(analysis, solve::reached_from(analysis, roots, harmless))
    }

    fn from_solved(analysis: &Analysis<'a>, solved: Solved) -> Self {
        let non_recursive = recursion::find_non_recursive(analysis, &solved);
        let results = Arc::new(Results { solved, non_recursive });
        Self { analysis: analysis.clone(), results }
    }

    /// Whether the attributes of `func` were deduced from its body.
    pub(crate) fn is_solved(&self, func: Func) -> bool {
        self.results.solved.behaviours[func.index()].is_some()
    }

    /// The functions of which [`Effects::is_solved`] holds, callees first except round a cycle.
    pub(crate) fn solved_functions(&self) -> &[Func] {
        &self.results.solved.postorder
    }

    /// Whether `call` is sure to end, and not to unwind.
    pub(crate) fn always_returns(&self, caller: Func, call: &Call<'_>) -> bool {
        self.call_behaviour(caller, call).always_returns()
    }

    /// What a call of `func` may do. Of a body that may not run, only the attributes count.
    pub fn function(&self, func: Func) -> FunctionEffects {
        let module = self.analysis.module();
        let behaviour = self.behaviour(func);
        let never_returns = module.attrs(module.function(func).attrs).has(AttrFlags::NO_RETURN)
            || believed_facts(&self.analysis, func).is_some_and(|facts| !facts.may_return());
        let mut flags = behaviour.flags();
        flags.set(AttrFlags::NO_RETURN, never_returns);
        // LangRef, "mustprogress": a caller's promise does not bind its callees.
        flags.set(AttrFlags::MUST_PROGRESS, flags.contains(AttrFlags::WILL_RETURN));
        flags.set(AttrFlags::NO_RECURSE, self.results.non_recursive.contains(func));
        FunctionEffects { behaviour, flags }
    }

    /// The attributes that hold at `position`, among those that are deduced.
    ///
    /// `captures(none)` is `NO_CAPTURE`, and [`Analysis::range`] has the bounds that go with `RANGE`.
    pub fn attributes(&self, position: Position) -> AttrFlags {
        let module = self.analysis.module();
        let call_at = |func: Func, inst: Inst| module.function(func).body()?.call(inst);
        let flags = match position {
            Position::Function(func) => Some(self.function(func).flags()),
            Position::CallSite(func, inst) => {
                call_at(func, inst).map(|call| self.call_flags(func, inst, &call))
            }
            Position::Argument(func, index) => self.parameter_flags(func, index),
            Position::CallSiteArgument(func, inst, index) => {
                call_at(func, inst).and_then(|call| self.argument_flags(func, &call, index))
            }
            _ => None,
        };
        let mut flags = flags.unwrap_or_default();
        flags.set(AttrFlags::RANGE, self.range(position).is_some());
        flags
    }

    pub(crate) fn behaviour(&self, func: Func) -> Behaviour {
        self.results.solved.of_function(&self.analysis, func)
    }

    pub(crate) fn call_behaviour(&self, caller: Func, call: &Call<'_>) -> Behaviour {
        self.results.solved.of_call(&self.analysis, caller, call)
    }

    fn call_flags(&self, func: Func, inst: Inst, call: &Call<'_>) -> AttrFlags {
        let mut flags = self.call_behaviour(func, call).flags();
        if let Some(facts) = self.analysis.function(func).filter(|facts| facts.is_live(inst)) {
            flags.set(AttrFlags::NO_RETURN, !facts.call_may_return(inst));
            if !facts.call_may_unwind(inst) {
                flags |= AttrFlags::NO_UNWIND;
            }
        }
        let callee = self.analysis.module().callee(call);
        flags.set(
            AttrFlags::NO_RECURSE,
            callee.is_some_and(|f| self.results.non_recursive.contains(f)),
        );
        flags
    }

    fn parameter_flags(&self, func: Func, index: u32) -> Option<AttrFlags> {
        let module = self.analysis.module();
        let function = module.function(func);
        let parameter = function.parameters.get(index as usize)?;
        let present = module.attrs(parameter.attrs).flags();
        if present
            .intersects(AttrFlags::IN_ALLOCA | AttrFlags::PREALLOCATED | AttrFlags::SWIFT_ERROR)
        {
            return None;
        }
        let mut flags = AttrFlags::empty();
        if module.is_pointer(parameter.ty) {
            let behaviour = self.behaviour(func);
            // A function may be `memory(none)` and still write to its own copy.
            let is_copy = present.contains(AttrFlags::BY_VAL);
            let mut uses =
                if is_copy { behaviour.raw_uses(index) } else { behaviour.parameter(index) };
            if function.result_type == Type::VOID && !is_copy {
                uses -= if behaviour.is_removable() {
                    PointerUse::CAPTURES
                } else {
                    PointerUse::RETURN
                };
            }
            flags = (uses & PointerUse::allowed_by(present)).attributes();
            // The function's own `nofree` says it of every parameter.
            if !behaviour.hazards.contains(Hazards::FREES) {
                flags -= AttrFlags::NO_FREE;
            }
        }
        flags.set(AttrFlags::RETURNED, self.is_returned(func, index as usize));
        Some(flags)
    }

    fn argument_flags(&self, func: Func, call: &Call<'_>, index: u32) -> Option<AttrFlags> {
        let module = self.analysis.module();
        let ty = module.value_type(func, *call.arguments.get(index as usize)?);
        let present = module.argument_flags(call, index as usize);
        if present.contains(AttrFlags::BY_VAL) {
            return Some(AttrFlags::READ_ONLY | AttrFlags::NO_CAPTURE);
        }
        let mut flags = present & AttrFlags::RETURNED;
        if let Some(callee) = followed_callee(&self.analysis, func, call) {
            flags |= self.parameter_flags(callee, index)?;
        } else if module.is_pointer(ty) && !present.intersects(AttrFlags::PASSED_BY_COPY) {
            let uses = self.call_behaviour(func, call).parameter(index);
            flags |= (uses & PointerUse::of_argument(module, call, present)).attributes();
        }
        Some(flags)
    }

    /// Whether `func` always returns its parameter `index`, and may be marked so.
    fn is_returned(&self, func: Func, index: usize) -> bool {
        let module = self.analysis.module();
        let parameters = &module.function(func).parameters;
        let has = |index: usize, flags| module.attrs(parameters[index].attrs).has(flags);
        let is_deduced = |(fact, ty): (&Fact, Type)| {
            // A constant takes the parameter's place, and LLVM passes poison for an unused one.
            fact.equals.map(usize::from) == Some(index)
                && parameters[index].ty == ty
                && fact.as_operand(ty).is_none()
                && !has(index, AttrFlags::PASSED_BY_COPY | AttrFlags::STRUCT_RET)
                && !(0..parameters.len()).any(|other| has(other, AttrFlags::RETURNED))
        };
        has(index, AttrFlags::RETURNED)
            || self.certain_fact(Position::Returned(func)).is_some_and(is_deduced)
    }

    /// The fact at `position`, if it holds for every choice of undef and every copy of the body.
    fn certain_fact(&self, position: Position) -> Option<(&Fact, Type)> {
        if let Position::Returned(func) | Position::Argument(func, _) = position {
            believed_facts(&self.analysis, func)?;
        }
        self.analysis
            .fact(position)
            .filter(|(fact, _)| !fact.doubts.contains(Doubts::INCLUDES_UNDEF))
    }

    /// The range at `position`, if it says something that an attribute can.
    pub(crate) fn range(&self, position: Position) -> Option<ConstantRange> {
        self.certain_fact(position)?;
        self.analysis.range(position).filter(|range| !range.is_empty() && !range.is_full())
    }
}
