//! Values that may be undef or poison, in uses that keep the program's behaviour defined.

use super::builder::{Builder, Int};
use super::integers::{PREDICATES, signed_min};
use super::plan::Effect;

/// A value that is well defined unless `is_bad` holds.
struct Risky {
    value: Int,
    is_bad: Int,
}

impl Builder<'_> {
    pub(super) fn play_with_poison(&mut self) {
        let Risky { mut value, is_bad } =
            if self.dice.percent(60) { self.flagged() } else { self.partly_undefined() };
        // Arithmetic on the way often blurs what the flag promised, so this looks first.
        self.freeze(&value);
        for _ in 0..self.dice.below(3) {
            value = self.carry(&value);
        }
        if self.dice.percent(35) {
            value = self.freeze(&value);
        }
        let fallback = self.int(value.width);
        let safe = if self.dice.percent(50) {
            self.select(&is_bad, &fallback, &value)
        } else {
            self.choose(&is_bad, |_| fallback, |_| value)
        };
        self.scope.ints.push(safe);
    }

    /// Two values of one width. The first is often at an end of a range, where flags are broken,
    /// with no way for the optimizer to know.
    fn risky_operands(&mut self) -> (Int, Int) {
        let left = self.any_int();
        let width = left.width;
        if width > 64 || self.dice.percent(35) {
            return (left, self.int(width));
        }
        let end = self.dice.pick(&[0, signed_min(width)]) - self.dice.pick(&[0, 1, 1, 2]);
        let small = Int::constant(width, self.dice.within(1..=4).into());
        (self.conceal(&Int::constant(width, end)), small)
    }

    /// A copy that the optimizer cannot trace, of a value of at most 64 bits. It stays out of the
    /// scope.
    fn conceal(&mut self, value: &Int) -> Int {
        self.scoped(|this| {
            let word = this.resize(value, 64);
            let concealed = this.temporary(64, value.hint, format!("call i64 @conceal({word})"));
            this.resize(&concealed, value.width)
        })
    }

    /// An operation with a flag that makes some results poison.
    fn flagged(&mut self) -> Risky {
        let (left, right) = self.risky_operands();
        let (width, zero) = (left.width, Int::constant(left.width, 0));
        let (value, is_bad) = match self.dice.below(10) {
            0..=3 => {
                let (operation, check) = self.dice.pick(&[
                    ("add nsw", "sadd"),
                    ("add nuw", "uadd"),
                    ("sub nsw", "ssub"),
                    ("sub nuw", "usub"),
                    ("mul nuw", "umul"),
                    // Wider signed checks call a library that not every linker is given.
                    if width <= 64 { ("mul nsw", "smul") } else { ("add nsw", "sadd") },
                ]);
                (self.binary(operation, &left, &right), self.with_overflow(check, &left, &right).1)
            }
            4 => {
                let shifted = self.binary(self.dice.pick(&["shl", "lshr", "ashr"]), &left, &right);
                (shifted, self.icmp("uge", &right, &Int::constant(width, width.into())))
            }
            5 => {
                let (flagged, there, back, amount) = self.dice.pick(&[
                    ("shl nuw", "shl", "lshr", 2),
                    ("shl nsw", "shl", "ashr", 1),
                    ("lshr exact", "lshr", "shl", 1),
                    ("ashr exact", "ashr", "shl", 2),
                    ("udiv exact", "udiv", "mul", 3),
                    ("sdiv exact", "sdiv", "mul", 2),
                ]);
                let plain = self.with_constant(there, &left, amount);
                let undone = self.with_constant(back, &plain, amount);
                (self.with_constant(flagged, &left, amount), self.icmp("ne", &undone, &left))
            }
            6 => {
                let common = self.binary("and", &left, &right);
                (self.binary("or disjoint", &left, &right), self.icmp("ne", &common, &zero))
            }
            7 => {
                let signs = self.binary("xor", &left, &right);
                let predicate = format!("samesign {}", self.dice.pick(&PREDICATES));
                (self.icmp(&predicate, &left, &right), self.icmp("slt", &signs, &zero))
            }
            8 if width < 64 => {
                let wide = self.temporary(64, left.hint, format!("zext nneg {left} to i64"));
                (wide, self.icmp("slt", &left, &zero))
            }
            8 => {
                let narrow = self.temporary(8, left.hint, format!("trunc nuw {left} to i8"));
                (narrow, self.icmp("ugt", &left, &Int::constant(width, 255)))
            }
            _ => {
                let (name, bad) =
                    self.dice.pick(&[("abs", signed_min(width)), ("ctlz", 0), ("cttz", 0)]);
                let name =
                    self.call_intrinsic(&format!("i{width}"), name, &[&left, &Int::constant(1, 1)]);
                (Int { name, ..left }, self.icmp("eq", &left, &Int::constant(width, bad)))
            }
        };
        Risky { value, is_bad }
    }

    /// A value that is undef, poison or uninitialized on one path.
    fn partly_undefined(&mut self) -> Risky {
        let (is_bad, good) = (self.condition(), self.int(self.width()));
        let undefined = Int { name: self.dice.pick(&["undef", "poison"]).to_owned(), ..good };
        let value = match self.dice.below(4) {
            0 => self.select(&is_bad, &undefined, &good),
            1 => self.choose(&is_bad, |_| undefined, |_| good),
            2 => {
                // Masking undef leaves some bits defined.
                let undef = Int { name: "undef".to_owned(), ..good };
                let either = self.select(&is_bad, &undef, &good);
                let masked = self.with_constant("and", &either, 2);
                let known = self.with_constant("or", &masked, 2);
                self.observe(&known);
                masked
            }
            _ => {
                let slot = self.alloca(&format!("i{}", good.width));
                let is_good = self.with_constant("xor", &is_bad, 1);
                self.when(&is_good, |this| this.emit(format!("store {good}, ptr {slot}, align 8")));
                self.temporary(
                    good.width,
                    good.hint,
                    format!("load i{}, ptr {slot}, align 8", good.width),
                )
            }
        };
        Risky { value, is_bad }
    }

    /// Takes a value through arithmetic, memory or a call, none of which minds poison.
    fn carry(&mut self, value: &Int) -> Int {
        let ty = format!("i{}", value.width);
        match self.dice.below(if self.plan.passes_poison { 5 } else { 1 }) {
            0 => {
                let operand = self.constant(value.width);
                self.binary(self.dice.pick(&["add", "and", "or", "mul", "xor"]), value, &operand)
            }
            1 | 2 => {
                let slot = self.alloca(&ty);
                self.emit(format!("store {value}, ptr {slot}, align 8"));
                self.temporary(value.width, value.hint, format!("load {ty}, ptr {slot}, align 8"))
            }
            _ => {
                let helper = format!("{ty} @same{}.{ty}", self.dice.below(3));
                self.declare(format!(
                    "define internal {helper}({ty} %x) noinline {{\n  ret {ty} %x\n}}"
                ));
                self.temporary(value.width, value.hint, format!("call {helper}({value})"))
            }
        }
    }

    fn freeze(&mut self, value: &Int) -> Int {
        let frozen = self.temporary(value.width, value.hint, format!("freeze {value}"));
        self.check_frozen(&frozen);
        frozen
    }

    /// A frozen value is arbitrary, but it is one value: a comparison must agree with the same
    /// comparison of a copy that the optimizer cannot trace.
    fn check_frozen(&mut self, frozen: &Int) {
        if frozen.width > 64 || !self.may(Effect::Any) {
            return;
        }
        let (copy, width) = (self.conceal(frozen), frozen.width);
        // What a flag rules out is mostly a sign, or a few values at an end of either order.
        let small = i128::from(self.dice.within(1..=3));
        let tests = [
            (self.dice.pick(&PREDICATES), self.near(frozen)),
            ("slt", Int::constant(width, 0)),
            ("ult", Int::constant(width, small)),
            ("ugt", Int::constant(width, -1 - small)),
            ("slt", Int::constant(width, signed_min(width) + small)),
            ("sgt", Int::constant(width, !signed_min(width) - small)),
            ("ult", Int::constant(width, 1 << (self.width().min(width) - 1))),
        ];
        let mut any_disagrees = Int::constant(1, 0);
        for (predicate, bound) in tests {
            let (first, second) =
                (self.icmp(predicate, frozen, &bound), self.icmp(predicate, &copy, &bound));
            let disagrees = self.binary("xor", &first, &second);
            any_disagrees = self.binary("or", &any_disagrees, &disagrees);
        }
        self.observe(&any_disagrees);
    }
}
