//! The transfer functions of floating-point nodes, which know only single numbers.

use attributor_ir::{CastOp, Module, Type, sign_extend};

use crate::fact::{Doubts, Fact, Values, tracked_width};
use crate::float::Number;
use crate::graph::Op;

/// The fact of a node of type `ty`. An operation with one operand has it as `left` and as `right`.
pub(super) fn evaluate(
    module: &Module,
    op: Op,
    ty: Type,
    (left, operand_type): (&Fact, Type),
    right: &Fact,
) -> Option<Fact> {
    let number = |fact: &Fact| match fact.values {
        Values::Number(number) => Some(number),
        Values::Constant(constant) => Number::of_constant(module, constant),
        _ => None,
    };
    let result: Number = match op {
        Op::Float(op) => number(left)?.apply(op, number(right)?, module, ty)?,
        Op::FloatCompare(predicate) => {
            let holds: bool = number(left)?.relation_to(number(right)?).decide(predicate)?;
            return Some(Fact::integer(1, holds.into()));
        }
        Op::FloatCast(CastOp::FpExt | CastOp::FpTrunc) => number(left)?.converted(module, ty)?,
        Op::FloatCast(CastOp::SiToFp) => {
            let value: i128 = sign_extend(left.as_integer()?, tracked_width(module, operand_type)?);
            Number::from_integer(value, module, ty)?
        }
        Op::FloatCast(CastOp::UiToFp) => {
            Number::from_integer(left.as_integer()?.try_into().ok()?, module, ty)?
        }
        Op::FloatCast(op @ (CastOp::FpToSi | CastOp::FpToUi)) => {
            let (value, width): (i128, u32) =
                (number(left)?.to_integer()?, tracked_width(module, ty)?);
            let fact = Fact::integer(width, value as u128);
            let fits: bool = match op {
                CastOp::FpToSi => sign_extend(value as u128, width) == value,
                _ => fact.as_integer() == value.try_into().ok(),
            };
            return fits.then_some(fact);
        }
        _ => return None,
    };
    Some(Fact::new(Values::Number(result), Doubts::empty()))
}
