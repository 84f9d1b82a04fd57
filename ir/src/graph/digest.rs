//! What the graphs of a module need to know of one body.
//!
//! A body keeps its digest until it is edited, so a graph that is built again reads only the bodies
//! that have changed.

use rayon::prelude::*;

use crate::{
    Body, CallData, Const, Context, Detail, Func, Global, Inst, Module, Symbol, Type, Value,
};

/// The calls of a body, and the other places where it may name a global. Debug information is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    pub(crate) calls: Box<[Inst]>,
    /// Beside `calls`: what each calls, if it can name a global in no other way.
    pub(crate) plain_callees: Box<[Option<PlainCallee>]>,
    /// The constants that other instructions use, except those that cannot name a global.
    pub(crate) references: Box<[Const]>,
    length: u32,
}

/// A constant that is called, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PlainCallee {
    pub(crate) address: Const,
    pub(crate) signature: Type,
    pub(crate) convention: Option<Symbol>,
}

impl Digest {
    fn new(context: &Context, body: &Body) -> Self {
        let mut calls: Vec<Inst> = Vec::with_capacity(body.calls.len());
        let mut plain_callees: Vec<Option<PlainCallee>> = Vec::with_capacity(body.calls.len());
        let mut references: Vec<Const> = Vec::new();
        let mut length = body.insts.len() as u32;
        let is_plain = |operand: &Value| match *operand {
            Value::Const(constant) => context.is_leaf(constant),
            Value::Wrapped(_) => false,
            Value::Inst(_) | Value::Arg(_) | Value::Label(_) => true,
        };
        for (index, data) in body.insts.iter().enumerate() {
            let operands: &[Value] = &body.operands[data.operands.range()];
            if data.is_debug() {
                length -= 1;
            } else if let Detail::Call(call) = data.detail {
                let CallData { signature, convention, .. } = body.calls[call as usize];
                calls.push(Inst(index as u32));
                plain_callees.push(match *operands {
                    [ref others @ .., Value::Const(address)] if others.iter().all(is_plain) => {
                        Some(PlainCallee { address, signature, convention })
                    }
                    _ => None,
                });
            } else if !operands.iter().all(is_plain) {
                for &operand in operands.iter().filter(|it| !is_plain(it)) {
                    body.visit_constants_in(operand, &mut |constant| references.push(constant));
                }
            }
        }
        Self {
            calls: calls.into(),
            plain_callees: plain_callees.into(),
            references: references.into(),
            length,
        }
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
        for (&call, callee) in digest.calls.iter().zip(&digest.plain_callees) {
            match callee {
                Some(callee) => visit(callee.address),
                None => body
                    .operands(call)
                    .iter()
                    .for_each(|&it| body.visit_constants_in(it, &mut visit)),
            }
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
