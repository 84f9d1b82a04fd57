//! Which parameters point to a caller's local object that nothing else can touch during the call.
//!
//! **What it computes.** For each pointer parameter, the *locals* that may reach it: allocas, heap
//! objects and `byval` copies that do not escape. A parameter is *sole* if every call passes a local or
//! a sole parameter, and if no other parameter that one of these locals may reach could conflict with
//! it.
//!
//! **Why that is sound.** A local that does not escape is only reached through its owner's own
//! pointers and through parameters, and the owner waits while its callee runs. The threads of a
//! callback run at once, so there a sole parameter may only be read. Locals are compared over all
//! calls together: LLVM may merge `f(a, b)` and `f(b, a)` in a loop, and after inlining it takes
//! `noalias` to hold between two iterations.
//!
//! **What it gives up on.** Functions that use `setjmp`, and their callees, since LLVM drops a `noalias`
//! store that only a `longjmp` could show.

use attributor_core::Program;
use attributor_ir::{AttrFlags, CallSite, Func, Module, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Object, Origin, Pointers, Sources, UseKind};
use crate::semantics::{PointerUse, may_rewrite, parameter_bit};

/// More locals than this stand for any.
const MAX_LOCALS: usize = 16;
/// Later parameters share a bit in an [`Origin`].
const MAX_PARAMETERS: usize = 31;

/// A cycle of calls that needs more passes may be lent anything.
const MAX_PASSES: usize = 6;

/// What is lent to one parameter.
#[derive(Clone, Default, PartialEq, Eq)]
struct Loan {
    /// Sorted.
    locals: SmallVec<[(Func, Object); 2]>,
    has_unlisted_locals: bool,
    is_sole: bool,
    /// Whether some local may be filled by one `memcpy`, now or once LLVM has optimized its owner.
    may_be_copy: bool,
}

impl Loan {
    fn add(&mut self, local: (Func, Object)) {
        match self.locals.binary_search(&local) {
            Ok(_) => {}
            Err(_) if self.locals.len() == MAX_LOCALS => self.has_unlisted_locals = true,
            Err(place) => self.locals.insert(place, local),
        }
    }

    fn may_have_local(&self) -> bool {
        self.has_unlisted_locals || !self.locals.is_empty()
    }

    fn may_share_local(&self, other: &Self) -> bool {
        self.may_have_local()
            && other.may_have_local()
            && (self.has_unlisted_locals
                || other.has_unlisted_locals
                || self.locals.iter().any(|local| other.locals.contains(local)))
    }
}

/// For each function: its parameters as bits.
#[derive(Default)]
pub(crate) struct Loans {
    lent: SecondaryMap<Func, u32>,
    sole: SecondaryMap<Func, u32>,
    copies: SecondaryMap<Func, u32>,
}

impl Loans {
    pub(super) fn new(program: &Program<'_>, pointers: &Pointers) -> Self {
        let mut search = Search { program, pointers, loans: SecondaryMap::new() };
        let mut result = Self::default();
        let graph = program.call_graph();
        for cycle in graph.bottom_up().chunk_by(|&a, &b| graph.scc(a) == graph.scc(b)).rev() {
            search.solve(cycle);
        }
        for (func, _) in program.module().bodies() {
            for (loan, index) in search.loans[func].iter().zip(0..) {
                result.lent[func] |= u32::from(!loan.locals.is_empty()) << index;
                result.sole[func] |= u32::from(loan.is_sole) << index;
                result.copies[func] |= u32::from(loan.may_be_copy) << index;
            }
        }
        result
    }

    /// Whether some call passes a local as the parameter `index` of `func`.
    pub(crate) fn is_lent(&self, func: Func, index: u32) -> bool {
        self.lent[func] & parameter_bit(index) != 0
    }

    /// Whether what a sole parameter points to may be a plain copy of other memory.
    pub(crate) fn may_be_copy(&self, func: Func, index: u32) -> bool {
        self.copies[func] & parameter_bit(index) != 0
    }

    /// Whether, during any call, nothing else writes what the parameter points to, or reads it if the
    /// function writes it.
    pub(crate) fn is_sole(&self, func: Func, index: u32) -> bool {
        self.sole[func] & parameter_bit(index) != 0
    }
}

struct Search<'a> {
    program: &'a Program<'a>,
    pointers: &'a Pointers,
    /// For the first parameters of the functions that have been looked at.
    loans: SecondaryMap<Func, Vec<Loan>>,
}

impl Search<'_> {
    /// Solves the functions of one component of the call graph, whose callers outside it are finished.
    fn solve(&mut self, cycle: &[Func]) {
        let is_recursive: bool = self.program.call_graph().is_recursive(cycle[0]);
        if !is_recursive {
            if self.program.body(cycle[0]).is_some() {
                self.loans[cycle[0]] = self.loans_of(cycle[0]);
            }
            return;
        }
        self.fill(cycle, &Loan { is_sole: true, ..Loan::default() });
        for _ in 0..MAX_PASSES {
            let mut is_settled = true;
            for &func in cycle {
                let loans: Vec<Loan> = self.loans_of(func);
                is_settled &= loans == self.loans[func];
                self.loans[func] = loans;
            }
            if is_settled {
                return;
            }
        }
        self.fill(cycle, &Loan { has_unlisted_locals: true, ..Loan::default() });
    }

    fn fill(&mut self, functions: &[Func], loan: &Loan) {
        for &func in functions {
            let count: usize = self.program.module().function(func).parameters.len();
            self.loans[func] = vec![loan.clone(); count.min(MAX_PARAMETERS)];
        }
    }

    fn loans_of(&self, func: Func) -> Vec<Loan> {
        let (module, graph) = (self.program.module(), self.program.call_graph());
        let parameters = &module.function(func).parameters;
        let count = parameters.len().min(MAX_PARAMETERS) as u32;
        let sees_all: bool = !graph.has_unknown_callers(func) && parameters.len() <= MAX_PARAMETERS;
        let mut loans: Vec<Loan> = (0..count).map(|it| self.loan_of(func, it, sees_all)).collect();
        let uses = |index: usize| self.pointers.parameter_use(func, index as u32);
        for p in 0..loans.len() {
            let conflicts = |q: usize| {
                q != p
                    && loans[p].may_share_local(&loans[q])
                    && uses(q).intersects(PointerUse::ACCESS)
                    && (uses(p) | uses(q)).contains(PointerUse::WRITE)
            };
            if loans[p].is_sole && (0..loans.len()).any(conflicts) {
                loans[p].is_sole = false;
            }
        }
        loans
    }

    fn loan_of(&self, func: Func, index: u32, sees_all: bool) -> Loan {
        let (module, graph): (&Module, _) = (self.program.module(), self.program.call_graph());
        let parameter = module.function(func).parameters[index as usize];
        let uses: PointerUse = self.pointers.parameter_use(func, index);
        let mut loan = Loan::default();
        if !module.is_pointer(parameter.ty) {
            return loan;
        }
        // A local can get to a parameter that is not followed, if that is marked `captures(none)`.
        let is_followed: bool =
            !uses.intersects(PointerUse::UNTRACKABLE) && !self.pointers.of(func).returns_twice;
        if module.attrs(parameter.attrs).has(AttrFlags::BY_VAL) {
            loan.add((func, Object::Argument(index)));
            return Loan { is_sole: is_followed, may_be_copy: true, ..loan };
        }
        loan.is_sole = is_followed && sees_all && !graph.callers(func).is_empty();
        for &site in graph.callers(func) {
            let Some(argument) = graph.argument(module, site, index as usize) else {
                loan.is_sole = false;
                continue;
            };
            let body = module.function(site.caller).body().expect("a caller has a body");
            let pointer: Value = body.operands(site.inst)[argument];
            let origin: Origin = self.pointers.origin(site.caller, pointer);
            let is_sole: bool = self.add_sources(site.caller, origin, &mut loan);
            loan.is_sole = loan.is_sole
                && is_sole
                && !(site.is_callback() && uses.contains(PointerUse::WRITE))
                && self.only_callee_gets(site, origin);
        }
        loan
    }

    /// Adds the locals that a pointer of this `origin` may point into, and says whether it is a local
    /// or a sole parameter of `caller`.
    fn add_sources(&self, caller: Func, origin: Origin, loan: &mut Loan) -> bool {
        let own: &[Loan] = &self.loans[caller];
        for index in (0..u32::BITS).filter(|&index| origin.arguments & (1 << index) != 0) {
            let Some(source) = own.get(index as usize) else {
                loan.has_unlisted_locals = true;
                break;
            };
            loan.has_unlisted_locals |= source.has_unlisted_locals;
            loan.may_be_copy |= source.may_be_copy;
            source.locals.iter().for_each(|&local| loan.add(local));
        }
        let pointers = self.pointers.of(caller);
        let is_sole: bool = match origin.object {
            Some(Object::Argument(index)) => own.get(index as usize).is_some_and(|it| it.is_sole),
            Some(local @ (Object::Alloca(_) | Object::Heap(_))) if !pointers.is_lost(local) => {
                loan.add((caller, local));
                loan.may_be_copy |= pointers.written_in_bulk.binary_search(&local).is_ok();
                true
            }
            _ => origin.sources == Sources::NULL && origin.arguments == 0,
        };
        is_sole && !pointers.returns_twice && may_rewrite(self.program.module(), caller)
    }

    /// Whether the call at `site` hands the object of `origin` to nothing but its callee's body.
    fn only_callee_gets(&self, site: CallSite, origin: Origin) -> bool {
        let uses = self.pointers.of(site.caller).uses_at(site.inst).iter();
        uses.filter(|found| found.origin.object == origin.object).all(|found| {
            matches!(found.kind, UseKind::Argument { receiver: Some((it, _)), .. } if it == site.callee)
        })
    }
}
