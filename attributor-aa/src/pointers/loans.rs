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
use attributor_ir::{AttrFlags, CallSite, Func, Module};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{Object, Origin, Pointers, UseKind};
use crate::per_function::map_functions;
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
    /// Sorted. It is empty if there are unlisted ones.
    locals: SmallVec<[(Func, Object); 2]>,
    has_unlisted_locals: bool,
    /// Whether some call is seen to pass a local.
    is_lent: bool,
    is_sole: bool,
    /// Whether some local may be filled by one `memcpy`, now or once LLVM has optimized its owner.
    may_be_copy: bool,
}

impl Loan {
    fn add(&mut self, local: (Func, Object)) {
        self.is_lent = true;
        match self.locals.binary_search(&local) {
            Ok(_) => {}
            Err(_) if self.has_unlisted_locals || self.locals.len() == MAX_LOCALS => self.unlist(),
            Err(place) => self.locals.insert(place, local),
        }
    }

    fn unlist(&mut self) {
        self.has_unlisted_locals = true;
        self.locals.clear();
    }

    /// Adds what a parameter of a caller has been lent.
    fn add_all(&mut self, source: &Self) {
        self.is_lent |= source.is_lent;
        self.may_be_copy |= source.may_be_copy;
        if source.has_unlisted_locals {
            self.unlist();
        } else if !self.has_unlisted_locals {
            source.locals.iter().for_each(|&local| self.add(local));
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
        let has_pointer = |func: Func| {
            let mut parameters = program.module().function(func).parameters.iter();
            pointers.of(func).is_read && parameters.any(|it| program.module().is_pointer(it.ty))
        };
        let calls: Vec<Option<Box<Calls>>> = map_functions(program, |(), func| {
            has_pointer(func).then(|| Box::new(search.read_calls(func)))
        });
        for cycle in graph.bottom_up().chunk_by(|&a, &b| graph.scc(a) == graph.scc(b)).rev() {
            search.solve(cycle, &calls);
        }
        for (func, _) in program.module().bodies() {
            for (loan, index) in search.loans[func].iter().zip(0..) {
                result.lent[func] |= u32::from(loan.is_lent) << index;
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

/// What the calls of one function pass to its first parameters.
struct Calls {
    /// For each parameter, the loan if no caller handed on a parameter of its own.
    own: Vec<Loan>,
    handed_on: Vec<HandedOn>,
}

/// An argument that may be based on parameters of its caller.
#[derive(PartialEq, Eq)]
struct HandedOn {
    /// The parameter that gets it.
    index: u32,
    caller: Func,
    /// As in an [`Origin`].
    arguments: u32,
    /// The caller's parameter that it is, which must be sole too.
    only_source: Option<u32>,
}

struct Search<'a> {
    program: &'a Program<'a>,
    pointers: &'a Pointers,
    /// For the first parameters of the functions that have been looked at.
    loans: SecondaryMap<Func, Vec<Loan>>,
}

impl Search<'_> {
    /// Solves the functions of one component of the call graph, whose callers outside it are finished.
    /// `calls` is by function index, and has nothing for a function without a pointer.
    fn solve(&mut self, cycle: &[Func], calls: &[Option<Box<Calls>>]) {
        let with_calls =
            || cycle.iter().filter_map(|&func| Some((func, calls[func.index()].as_ref()?)));
        if !self.program.call_graph().is_recursive(cycle[0]) {
            return with_calls()
                .for_each(|(func, calls)| self.loans[func] = self.loans_of(func, calls));
        }
        let cycle: &[Func] = &with_calls().map(|(func, _)| func).collect::<Vec<Func>>();
        self.fill(cycle, &Loan { is_sole: true, ..Loan::default() });
        for _ in 0..MAX_PASSES {
            let mut is_settled = true;
            for (func, calls) in with_calls() {
                let loans: Vec<Loan> = self.loans_of(func, calls);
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

    fn loans_of(&self, func: Func, calls: &Calls) -> Vec<Loan> {
        let mut loans: Vec<Loan> = calls.own.clone();
        for handed in &calls.handed_on {
            let (loan, sources) = (&mut loans[handed.index as usize], &self.loans[handed.caller]);
            let mut rest: u32 = handed.arguments;
            while rest != 0 {
                match sources.get(rest.trailing_zeros() as usize) {
                    Some(source) => loan.add_all(source),
                    None => loan.unlist(),
                }
                rest &= rest - 1;
            }
            if let Some(index) = handed.only_source {
                loan.is_sole &= sources.get(index as usize).is_some_and(|it| it.is_sole);
            }
        }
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

    fn read_calls(&self, func: Func) -> Calls {
        let (module, graph): (&Module, _) = (self.program.module(), self.program.call_graph());
        let parameters = &module.function(func).parameters;
        let sees_all: bool = !graph.has_unknown_callers(func)
            && parameters.len() <= MAX_PARAMETERS
            && !graph.callers(func).is_empty();
        let own: Vec<Loan> = vec![Loan::default(); parameters.len().min(MAX_PARAMETERS)];
        let mut calls = Calls { own, handed_on: Vec::new() };
        for (index, (parameter, loan)) in (0..).zip(parameters.iter().zip(&mut calls.own)) {
            if !module.is_pointer(parameter.ty) {
                continue;
            }
            // A local can get to a parameter that is not followed, if that is marked `captures(none)`.
            let uses: PointerUse = self.pointers.parameter_use(func, index);
            loan.is_sole =
                !uses.intersects(PointerUse::UNTRACKABLE) && !self.pointers.of(func).returns_twice;
            if module.attrs(parameter.attrs).has(AttrFlags::BY_VAL) {
                loan.add((func, Object::Argument(index)));
                loan.may_be_copy = true;
                continue;
            }
            loan.is_sole &= sees_all;
            for &site in graph.callers(func) {
                loan.is_sole &= !(site.is_callback() && uses.contains(PointerUse::WRITE));
                if let Some(handed) = self.read_argument(site, index, loan)
                    && calls.handed_on.last() != Some(&handed)
                {
                    calls.handed_on.push(handed);
                }
            }
        }
        calls
    }

    /// Adds to `loan` the local that `site` passes for the parameter `index`, and returns what is left
    /// to ask its caller.
    fn read_argument(&self, site: CallSite, index: u32, loan: &mut Loan) -> Option<HandedOn> {
        let (module, caller): (&Module, Func) = (self.program.module(), site.caller);
        let Some(argument) = self.program.call_graph().argument(module, site, index as usize)
        else {
            loan.is_sole = false;
            return None;
        };
        let body = module.function(caller).body().expect("a caller has a body");
        let origin: Origin = self.pointers.origin(caller, body.operands(site.inst)[argument]);
        let pointers = self.pointers.of(caller);
        let mut only_source: Option<u32> = None;
        match origin.object {
            Some(Object::Argument(index)) => only_source = Some(index),
            Some(local @ (Object::Alloca(_) | Object::Heap(_))) if !pointers.is_lost(local) => {
                loan.add((caller, local));
                loan.may_be_copy |= pointers.written_in_bulk.binary_search(&local).is_ok();
            }
            _ => loan.is_sole &= origin.is_null(),
        }
        loan.is_sole = loan.is_sole
            && !pointers.returns_twice
            && may_rewrite(module, caller)
            && self.only_callee_gets(site, origin);
        let arguments: u32 = origin.arguments;
        (arguments != 0).then_some(HandedOn { index, caller, arguments, only_source })
    }

    /// Whether the call at `site` hands the object of `origin` to nothing but its callee's body.
    fn only_callee_gets(&self, site: CallSite, origin: Origin) -> bool {
        let uses = self.pointers.of(site.caller).uses_at(site.inst).iter();
        uses.filter(|found| found.origin.object == origin.object).all(|found| {
            matches!(found.kind, UseKind::Argument { receiver: Some((it, _)), .. } if it == site.callee)
        })
    }
}
