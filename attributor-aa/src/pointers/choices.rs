//! The selects and phis that choose among a few exact places, and that are only accessed.
//!
//! An access through one counts as an access of each place, so none of them gets out of sight.

use attributor_ir::{Body, Inst, Opcode, Value};

use super::constants::ConstantOrigins;
use super::origin::Object;
use super::origins::Origins;

const MAX_PLACES: usize = 4;

/// The choices of one function, in order.
#[derive(Default)]
pub(crate) struct Choices(Vec<Inst>);

impl Choices {
    pub(super) fn find(body: &Body, origins: &Origins, constants: &ConstantOrigins) -> Self {
        let is_place = |&pointer: &Value| {
            let exact = origins.of(constants, pointer).exact();
            exact.is_some_and(|(object, _)| !matches!(object, Object::Argument(_)))
        };
        let is_merge =
            |&inst: &Inst| matches!(body.inst(inst).opcode, Opcode::Phi | Opcode::Select);
        let is_candidate = |&inst: &Inst| {
            let places: &[Value] = places_of(body, inst);
            (2..=MAX_PLACES).contains(&places.len())
                && places.iter().all(is_place)
                && !is_place(&Value::Inst(inst))
        };
        let candidates: Vec<Inst> = body.insts().filter(is_merge).filter(is_candidate).collect();
        if candidates.is_empty() {
            return Self::default();
        }
        let mut is_only_accessed: Vec<bool> = vec![true; candidates.len()];
        for user in body.insts() {
            let (data, operands) = (body.inst(user), body.operands(user));
            for (position, operand) in operands.iter().enumerate() {
                if let Value::Inst(used) = operand
                    && let Ok(index) = candidates.binary_search(used)
                {
                    is_only_accessed[index] &=
                        data.is_simple_access() && position + 1 == operands.len();
                }
            }
        }
        let kept = candidates.into_iter().zip(is_only_accessed).filter(|&(_, is_kept)| is_kept);
        Self(kept.map(|(inst, _)| inst).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The places that `pointer` chooses among, if it is a choice.
    #[inline]
    pub(crate) fn places<'b>(&self, body: &'b Body, pointer: Value) -> Option<&'b [Value]> {
        let (Value::Inst(inst), false) = (pointer, self.0.is_empty()) else { return None };
        self.0.binary_search(&inst).is_ok().then(|| places_of(body, inst))
    }
}

#[inline]
fn places_of(body: &Body, inst: Inst) -> &[Value] {
    match body.inst(inst).opcode {
        Opcode::Select => &body.operands(inst)[1..],
        Opcode::Phi => body.operands(inst),
        _ => &[],
    }
}
