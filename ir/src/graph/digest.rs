//! What the graphs of a module need to know of one body.
//!
//! A body keeps its digest until it is edited, so a graph that is built again reads only the bodies
//! that have changed.

use rayon::prelude::*;

use crate::{Body, Const, Context, Detail, Func, Global, Inst, Module, Value};

/// The calls of a body, and the other places where it may name a global. Debug information is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    pub(crate) calls: Box<[Inst]>,
    /// The constants that other instructions use, except those that cannot name a global.
    pub(crate) references: Box<[Const]>,
    length: u32,
}

impl Digest {
    fn new(context: &Context, body: &Body) -> Self {
        let mut calls: Vec<Inst> = Vec::with_capacity(body.calls.len());
        let mut references: Vec<Const> = Vec::new();
        let mut length: u32 = 0;
        for (index, data) in (0..).zip(&body.insts).filter(|(_, data)| !data.is_debug()) {
            length += 1;
            if let Detail::Call(_) = data.detail {
                calls.push(Inst(index));
                continue;
            }
            for &operand in &body.operands[data.operands.range()] {
                body.visit_constants_in(operand, &mut |constant| {
                    if !context.constant(constant).kind.is_leaf() {
                        references.push(constant);
                    }
                });
            }
        }
        Self { calls: calls.into(), references: references.into(), length }
    }
}

impl Module {
    #[inline]
    pub(crate) fn digest<'b>(&self, body: &'b Body) -> &'b Digest {
        body.digest.get_or_init(|| Digest::new(self, body))
    }

    /// The calls of any kind in `func`, in order, without those that only carry debug information.
    #[inline]
    pub fn calls_in(&self, func: Func) -> &[Inst] {
        self.function(func).body().map_or(&[], |body| &self.digest(body).calls)
    }

    /// The number of instructions in `func`. Debug information does not count, so that `-g` changes
    /// no decision that rests on it.
    pub fn length_of(&self, func: Func) -> usize {
        self.function(func).body().map_or(0, |body| self.digest(body).length as usize)
    }

    /// Calls `visit` at least once for each global that the body of `func` names, other than in debug
    /// information.
    pub fn visit_named(&self, func: Func, visit: &mut impl FnMut(Global)) {
        if let Some(body) = self.function(func).body() {
            self.visit_references(body, |constant| self.visit_globals(constant, visit));
        }
    }

    /// Visits at least those constants in `body` that name a global, other than in debug information.
    pub(crate) fn visit_references(&self, body: &Body, mut visit: impl FnMut(Const)) {
        let digest: &Digest = self.digest(body);
        digest.references.iter().copied().for_each(&mut visit);
        for &operand in digest.calls.iter().flat_map(|&call| body.operands(call)) {
            body.visit_constants_in(operand, &mut visit);
        }
    }

    /// Makes the missing digests on all threads. A build with assertions checks the others.
    pub(crate) fn digest_all(&self) {
        self.functions.par_iter().filter_map(|function| function.body()).for_each(|body| {
            let digest: &Digest = self.digest(body);
            debug_assert_eq!(*digest, Digest::new(self, body), "an edit has kept a stale digest");
        });
    }
}

impl Body {
    /// Visits `operand` if it is a constant, or the constants that it wraps as metadata.
    #[inline]
    pub(crate) fn visit_constants_in(&self, operand: Value, visit: &mut impl FnMut(Const)) {
        match operand {
            Value::Const(constant) => visit(constant),
            Value::Wrapped(wrapped) => {
                for &value in &self.wrapped[wrapped.index()].values {
                    if let Value::Const(constant) = value {
                        visit(constant);
                    }
                }
            }
            _ => {}
        }
    }
}
