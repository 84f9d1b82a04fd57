//! The nodes for a call simplifier's terms.
//!
//! Terms come from plugins and not from the module, and model files limit their depth, so these
//! functions recurse.

use attributor_core::Term;
use attributor_core::internals::Variable;
use attributor_ir::{BinaryOp, Call, CastOp, Inst, InstFlags, IntPredicate, Type};

use super::builder::Builder;
use super::{Node, Op};
use crate::fact::{Fact, tracked_width};
use crate::integer::Intrinsic;

/// What the leaves of a term mean.
#[derive(Clone, Copy)]
pub(super) struct Bindings<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) variable: Option<Variable>,
    /// The call's own result, if a term needs it.
    pub(super) result: Option<Node>,
}

impl Builder<'_> {
    /// The value of `term` as a `ty`.
    pub(super) fn lower(&mut self, term: &Term, ty: Type, bindings: Bindings<'_>) -> Node {
        let node =
            self.try_lower(term, ty, bindings).filter(|&node| self.graph.node(node).ty == ty);
        node.unwrap_or_else(|| self.opaque(ty))
    }

    /// A new unknown version of `variable`.
    pub(super) fn unknown_version(&mut self, variable: Variable) -> Node {
        let (literal, ty) = self.unknown_variable(variable);
        self.emit(Op::Opaque(literal), ty, &[])
    }

    /// The version of `variable` at this point.
    pub(super) fn hidden_version(&mut self, variable: Variable) -> Node {
        self.tracked_version(variable).unwrap_or_else(|| self.unknown_version(variable))
    }

    fn version_before(&self, inst: Inst, variable: Variable) -> Option<Node> {
        let start = self.graph.snapshot(inst)?.before as usize;
        Some(
            self.names.renamed(
                self.graph.rare().recorded[start + self.graph.tracked().position(variable)?],
            ),
        )
    }

    /// Whether `node` came from a getter of `variable`, directly or through memory.
    fn is_saved(&self, node: Node, variable: Variable) -> bool {
        let stored = match (
            self.graph.node(self.names.original(node)).op,
            self.graph.operands(self.names.original(node)),
        ) {
            (Op::Observe, &[stored]) => stored,
            _ => node,
        };
        [node, stored]
            .iter()
            .any(|&node| self.saved_versions.contains(&(self.names.original(node), variable)))
    }

    fn try_lower(&mut self, term: &Term, ty: Type, bindings: Bindings<'_>) -> Option<Node> {
        let width = tracked_width(self.module, ty);
        let argument = |index: &u32| bindings.call.arguments.get(*index as usize).copied();
        let op = match term {
            Term::Unknown => return Some(self.unknown_version(bindings.variable?)),
            Term::Current => {
                let version = self.hidden_version(bindings.variable?);
                return Some(self.reconsider(version));
            }
            Term::State(name) => {
                let version =
                    self.hidden_version(self.pre_analysis.transfers.variable_named(name)?);
                return Some(self.reconsider(version));
            }
            Term::Constant(0) => return Some(self.constant(Fact::zero(self.module, ty), ty)),
            Term::Constant(value) => {
                return Some(self.constant(Fact::integer(width?, *value as u128), ty));
            }
            Term::Argument(index) => return Some(self.value(argument(index)?)),
            Term::Pointee(index) => return self.read(argument(index)?, 0, ty),
            Term::Result => return bindings.result,
            Term::Before(inst) => return self.version_before(*inst, bindings.variable?),
            Term::WhenMade(index) => {
                let made = self.value(argument(index)?);
                let maker = self.graph.node(self.names.original(made));
                let Op::Call(_) = maker.op else { return None };
                return self.version_before(maker.inst, bindings.variable?);
            }
            Term::IsSaved(index) => {
                let passed = self.value(argument(index)?);
                let is_saved = self.is_saved(passed, bindings.variable?);
                return Some(self.constant(Fact::integer(width?, is_saved.into()), ty));
            }
            Term::Select(parts) => {
                let condition = self.condition(&parts[0], ty, bindings);
                let mut arms = [1, 2].map(|arm| self.lower(&parts[arm], ty, bindings));
                // A call that either keeps or clobbers must keep the very version that it found.
                if let [_, Term::Current, Term::Unknown] = **parts {
                    let version = self.hidden_version(bindings.variable?);
                    arms[0] = self.typed(version, ty);
                }
                return Some(self.select(ty, condition, arms, Op::Refine));
            }
            Term::Compare(..) => {
                let condition = self.condition(term, ty, bindings);
                let widened = Op::Cast(CastOp::ZExt, InstFlags::empty());
                return Some(if width? == 1 {
                    condition
                } else {
                    self.emit(widened, ty, &[condition])
                });
            }
            Term::Binary(op, _) => Op::Binary(*op, InstFlags::empty()),
            Term::Max(_) => Op::Intrinsic(Intrinsic::SMax),
            Term::Min(_) => Op::Intrinsic(Intrinsic::SMin),
            _ => return None,
        };
        width?;
        let operands = [0, 1].map(|index| self.lower(&term.operands()[index], ty, bindings));
        Some(self.emit(op, ty, &operands))
    }

    /// Whether `term` is not 0, as an `i1`. Where its leaves have no type, they get `fallback`.
    pub(super) fn condition(
        &mut self,
        term: &Term,
        fallback: Type,
        bindings: Bindings<'_>,
    ) -> Node {
        let zero = Term::Constant(0);
        let (predicate, left, right) = match term {
            Term::Binary(op @ (BinaryOp::And | BinaryOp::Or), pair) if is_boolean(term) => {
                let operands = [0, 1].map(|index| self.condition(&pair[index], fallback, bindings));
                return self.emit(Op::Binary(*op, InstFlags::empty()), Type::I1, &operands);
            }
            Term::Compare(predicate, pair) => (*predicate, &pair[0], &pair[1]),
            _ => (IntPredicate::Ne, term, &zero),
        };
        let ty = self.natural_type(term, bindings).unwrap_or(fallback);
        if tracked_width(self.module, ty).is_none() && !self.module.is_pointer(ty) {
            return self.opaque(Type::I1);
        }
        let operands = [left, right].map(|side| self.lower(side, ty, bindings));
        self.emit(Op::Compare(predicate, InstFlags::empty()), Type::I1, &operands)
    }

    fn natural_type(&self, term: &Term, bindings: Bindings<'_>) -> Option<Type> {
        term.walk().find_map(|leaf| match leaf {
            Term::Argument(index) => Some(
                self.module.value_type(self.func, *bindings.call.arguments.get(*index as usize)?),
            ),
            Term::Current | Term::Pointee(_) => {
                Some(self.pre_analysis.transfers.variables()[bindings.variable?.index()].ty)
            }
            Term::State(name) => {
                let transfers = self.pre_analysis.transfers;
                Some(transfers.variables()[transfers.variable_named(name)?.index()].ty)
            }
            Term::Result => Some(self.body.inst(self.inst).ty),
            _ => None,
        })
    }

    /// Reconsiders each variable that a call sets to a constant if it succeeds, so that a phi further on
    /// hears of a test of the status.
    pub(super) fn reconsider_flags(&mut self) {
        for (position, variable) in (0..).zip(self.graph.tracked().iter()) {
            let version: Node = self.hidden_version(variable);
            let op = |node: Node| self.graph.node(node).op;
            if let (Op::Select, &[condition, then, _]) = (op(version), self.graph.operands(version))
                && let Some(&status) = self.graph.operands(condition).first()
                && matches!((op(then), op(status)), (Op::Constant(_), Op::Opaque(_)))
                && let narrower = self.reconsider(version)
                && narrower != version
            {
                self.names.define(position, narrower);
            }
        }
    }

    /// A write that may fail is a select. Once the program has tested what it depends on, such as
    /// the status, the select is made again from the narrower names.
    fn reconsider(&mut self, version: Node) -> Node {
        let (Op::Select, &[condition, then, otherwise]) =
            (self.graph.node(version).op, self.graph.operands(version))
        else {
            return version;
        };
        let (test @ Op::Compare(..), &[left, right]) =
            (self.graph.node(condition).op, self.graph.operands(condition))
        else {
            return version;
        };
        let narrowed = [left, right].map(|side| self.names.renamed(side));
        if narrowed == [left, right] {
            return version;
        }
        let condition = self.emit(test, Type::I1, &narrowed);
        self.emit(Op::Select, self.graph.node(version).ty, &[condition, then, otherwise])
    }
}

/// Whether `term` can only be 0 or 1.
fn is_boolean(term: &Term) -> bool {
    match term {
        Term::Binary(BinaryOp::And | BinaryOp::Or, pair) => pair.iter().all(is_boolean),
        _ => matches!(term, Term::Compare(..)),
    }
}
