//! The transfer function of `trunc`, `zext` and `sext`.

use attributor_ir::{CastOp, InstFlags};

use super::concrete::{self, Signedness};
use super::interval::Interval;
use super::product::{Integers, Outcome, Results};
use super::range::ConstantRange;
use super::word::{MAX_WIDTH, from_signed, mask, signed_max, to_signed};

/// The results of converting `a` to `to_width` bits. Any other cast gives an unknown result.
pub(crate) fn cast(
    op: CastOp,
    flags: InstFlags,
    a: &Integers,
    to_width: u32,
    cap: usize,
) -> Outcome {
    let width = a.width();
    let is_well_typed = match op {
        CastOp::Trunc => (1..width).contains(&to_width),
        CastOp::ZExt | CastOp::SExt => (width + 1..=MAX_WIDTH).contains(&to_width),
        _ => false,
    };
    if !is_well_typed {
        return Outcome::unknown(to_width);
    }
    if let Some(value) = a.as_constant() {
        return Outcome::of(to_width, concrete::cast(op, flags, width, to_width, value));
    }
    let mut results = Results::new(to_width, cap);
    for piece in a.pieces() {
        let kept = without_poison(op, flags, width, to_width, piece);
        results.may_poison |= kept != Some(piece);
        let Some(kept) = kept else { continue };
        let first = match op {
            CastOp::SExt => from_signed(to_width, to_signed(width, kept.low)),
            _ => kept.low,
        };
        results.add_range(ConstantRange::spanning(to_width, first, kept.span()));
    }
    results.finish()
}

/// The members of `piece`, which all have one sign, that `flags` do not turn into poison.
fn without_poison(
    op: CastOp,
    flags: InstFlags,
    from: u32,
    to: u32,
    piece: Interval,
) -> Option<Interval> {
    match op {
        CastOp::Trunc => Signedness::without_wrap(flags).try_fold(piece, |kept, sign| match sign {
            Signedness::Unsigned => kept.clip(0, mask(to)),
            Signedness::Signed if kept.is_negative(from) => {
                kept.clip(mask(from) - signed_max(to), mask(from))
            }
            Signedness::Signed => kept.clip(0, signed_max(to)),
        }),
        CastOp::ZExt if flags.contains(InstFlags::NNEG) => piece.clip(0, signed_max(from)),
        _ => Some(piece),
    }
}
