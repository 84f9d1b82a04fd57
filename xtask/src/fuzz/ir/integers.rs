//! Operands, arithmetic that is always defined, comparisons, and ways to make a value visible.

use super::builder::{Builder, Int};
use super::plan::Effect;

pub(super) const PREDICATES: [&str; 10] =
    ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

pub(super) fn signed_min(width: u32) -> i128 {
    -1 << (width - 1)
}

impl Builder<'_> {
    pub(super) fn width(&self) -> u32 {
        self.dice.pick(&self.plan.widths)
    }

    pub(super) fn constant(&self, width: u32) -> Int {
        let near = i128::from(self.dice.within(-2..=1));
        let value = self.dice.weighted(&[
            (24, i128::from(self.dice.within(0..=4))),
            (6, i128::from(self.dice.within(-4..=12))),
            (2, signed_min(width).wrapping_add(near)),
            (1, (1i128 << self.dice.below(width as usize)).wrapping_add(near)),
        ]);
        Int::constant(width, value)
    }

    /// A value of any width, seldom a constant.
    pub(super) fn any_int(&mut self) -> Int {
        match self.dice.recent(&self.scope.ints, |value| value.width > 1) {
            Some(value) => value,
            None => self.constant(self.width()),
        }
    }

    pub(super) fn int(&mut self, width: u32) -> Int {
        if self.dice.percent(25) {
            return self.constant(width);
        }
        match self.dice.recent(&self.scope.ints, |value| value.width == width) {
            Some(value) if self.dice.percent(85) => value,
            _ if width == 1 => self.comparison(),
            _ => {
                let value = self.any_int();
                self.resize(&value, width)
            }
        }
    }

    pub(super) fn resize(&mut self, value: &Int, width: u32) -> Int {
        let cast = match value.width.cmp(&width) {
            std::cmp::Ordering::Equal => return value.clone(),
            std::cmp::Ordering::Less => self.dice.pick(&["zext", "sext"]),
            std::cmp::Ordering::Greater => "trunc",
        };
        self.define(width, value.hint, format!("{cast} {value} to i{width}"))
    }

    /// An operation on two values of one width, whose result stays out of the scope.
    pub(super) fn binary(&mut self, operation: &str, left: &Int, right: &Int) -> Int {
        let (a, b) = (left.hint, right.hint);
        let hint = match operation.split(' ').next() {
            Some("add") => a.wrapping_add(b),
            Some("sub") => a.wrapping_sub(b),
            Some("mul") => a.wrapping_mul(b),
            Some("or") => a | b,
            Some("xor") => a ^ b,
            Some("shl") => a.wrapping_shl(b as u32),
            Some("lshr" | "ashr") => a.wrapping_shr(b as u32),
            Some("udiv" | "sdiv") => a.checked_div(b).unwrap_or(a),
            _ => b,
        };
        self.temporary(left.width, hint, format!("{operation} {left}, {}", right.name))
    }

    pub(super) fn with_constant(&mut self, operation: &str, left: &Int, right: i128) -> Int {
        self.binary(operation, left, &Int::constant(left.width, right))
    }

    pub(super) fn icmp(&mut self, predicate: &str, left: &Int, right: &Int) -> Int {
        self.temporary(1, 1, format!("icmp {predicate} {left}, {}", right.name))
    }

    pub(super) fn select(&mut self, condition: &Int, yes: &Int, no: &Int) -> Int {
        let hint = self.dice.pick(&[yes.hint, no.hint]);
        self.temporary(yes.width, hint, format!("select {condition}, {yes}, {no}"))
    }

    /// A constant at which a comparison with `value` is likely to change its answer.
    pub(super) fn near(&self, value: &Int) -> Int {
        if self.dice.percent(30) {
            return self.constant(value.width);
        }
        Int::constant(value.width, i128::from(value.hint) + self.dice.pick(&[-1, 0, 0, 1]))
    }

    pub(super) fn comparison(&mut self) -> Int {
        let left = self.any_int();
        let right = if self.dice.percent(75) { self.near(&left) } else { self.int(left.width) };
        let (left, right) = if self.dice.percent(15) { (right, left) } else { (left, right) };
        let result = self.icmp(self.dice.pick(&PREDICATES), &left, &right);
        self.scope.ints.push(result.clone());
        result
    }

    pub(super) fn condition(&mut self) -> Int {
        let first = if self.dice.percent(80) { self.comparison() } else { self.int(1) };
        if self.dice.percent(75) {
            return first;
        }
        let second = self.comparison();
        match self.dice.below(5) {
            0 => self.select(&first, &second, &Int::constant(1, 0)),
            1 => self.select(&first, &Int::constant(1, 1), &second),
            2 => self.with_constant("xor", &first, 1),
            _ => self.binary(self.dice.pick(&["and", "or", "xor"]), &first, &second),
        }
    }

    pub(super) fn compute(&mut self) {
        let left = self.any_int();
        let width = left.width;
        let right = if self.dice.percent(50) { self.constant(width) } else { self.int(width) };
        let result = match self.dice.below(16) {
            0..=4 => {
                let operation = self.dice.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                self.binary(operation, &left, &right)
            }
            5 | 6 => self.with_constant("and", &left, self.dice.pick(&[1, 3, 3, 6, 7, 15, 255])),
            7 => {
                let amount = self.with_constant("urem", &right, width.into());
                self.binary(self.dice.pick(&["shl", "lshr", "ashr"]), &left, &amount)
            }
            8 | 9 => self.divide(&left, &right),
            10 | 11 => {
                let (condition, yes) = (self.condition(), self.int(width));
                self.select(&condition, &yes, &right)
            }
            12 => {
                let source = if self.dice.percent(40) { self.condition() } else { left };
                self.resize(&source, self.width())
            }
            13 => {
                let name = self.dice.pick(&["sadd", "uadd", "ssub", "usub", "umul"]);
                let (result, overflowed) = self.with_overflow(name, &left, &right);
                self.scope.ints.push(overflowed);
                result
            }
            _ => self.intrinsic(&left, &right),
        };
        self.scope.ints.push(result);
    }

    fn divide(&mut self, left: &Int, right: &Int) -> Int {
        let operation = self.dice.pick(&["udiv", "urem", "sdiv", "srem"]);
        if self.dice.percent(50) {
            return self.with_constant(operation, left, self.dice.pick(&[1, 2, 3, 4, 5, -2, -3]));
        }
        let constant = |value| Int::constant(left.width, value);
        let mut is_bad = self.icmp("eq", right, &constant(0));
        if operation.starts_with('s') {
            let is_lowest = self.icmp("eq", left, &constant(signed_min(left.width)));
            let is_minus_one = self.icmp("eq", right, &constant(-1));
            let overflows = self.binary("and", &is_lowest, &is_minus_one);
            is_bad = self.binary("or", &is_bad, &overflows);
        }
        self.choose(&is_bad, |_| left.clone(), |this| this.binary(operation, left, right))
    }

    /// The result and the flag of a `with.overflow` intrinsic.
    pub(super) fn with_overflow(&mut self, name: &str, left: &Int, right: &Int) -> (Int, Int) {
        let ty = format!("{{ i{}, i1 }}", left.width);
        let pair = self.call_intrinsic(&ty, &format!("{name}.with.overflow"), &[left, right]);
        let result = self.temporary(left.width, left.hint, format!("extractvalue {ty} {pair}, 0"));
        (result, self.temporary(1, 1, format!("extractvalue {ty} {pair}, 1")))
    }

    fn intrinsic(&mut self, left: &Int, right: &Int) -> Int {
        let no = Int::constant(1, 0);
        let amount = self.constant(left.width);
        let (name, arguments) = self.dice.weighted(&[
            (6, (self.dice.pick(&["umin", "umax", "smin", "smax"]), vec![left, right])),
            (
                3,
                (
                    self.dice.pick(&["uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]),
                    vec![left, right],
                ),
            ),
            (3, (self.dice.pick(&["abs", "ctlz", "cttz"]), vec![left, &no])),
            (2, (self.dice.pick(&["ctpop", "bitreverse"]), vec![left])),
            (1, (self.dice.pick(&["fshl", "fshr"]), vec![left, right, &amount])),
            (usize::from(left.width.is_multiple_of(16)), ("bswap", vec![left])),
            (1, ("expect", vec![left, &amount])),
        ]);
        let name = self.call_intrinsic(&format!("i{}", left.width), name, &arguments);
        Int { name, width: left.width, hint: right.hint }
    }

    /// Calls the intrinsic `name` for the type of its first argument.
    pub(super) fn call_intrinsic(
        &mut self,
        result: &str,
        name: &str,
        arguments: &[&Int],
    ) -> String {
        let callee = format!("{result} @llvm.{name}.i{}", arguments[0].width);
        let list =
            |show: fn(&&Int) -> String| arguments.iter().map(show).collect::<Vec<_>>().join(", ");
        self.declare(format!("declare {callee}({})", list(|value| format!("i{}", value.width))));
        self.assign(format!("call {callee}({})", list(|value| value.to_string())))
    }

    /// Compares a value with several constants. The answers are the bits of a new value, so a wrong
    /// fact shows even if it is not a constant.
    pub(super) fn probe(&mut self) {
        let value = self.any_int();
        let mut answers = Int::constant(32, 0);
        for bit in 0..self.dice.within(1..=3) {
            let answer = self.icmp(self.dice.pick(&PREDICATES), &value, &self.near(&value));
            let weight = self.select(&answer, &Int::constant(32, 1 << bit), &Int::constant(32, 0));
            answers = self.binary("or", &answers, &weight);
        }
        self.observe(&answers);
        self.scope.ints.push(answers);
    }

    pub(super) fn observe_something(&mut self) {
        let value = self.any_int();
        self.observe(&value);
    }

    /// Prints `value`, if this function may.
    pub(super) fn observe(&mut self, value: &Int) {
        if !self.may(Effect::Any) {
            return;
        }
        let high = (value.width > 64).then(|| self.with_constant("lshr", value, 64));
        for part in [Some(value), high.as_ref()].into_iter().flatten() {
            let word = self.scoped(|this| this.resize(part, 64));
            self.emit(format!("call void @observe({word})"));
        }
    }

    /// A value that depends on several of the latest ones.
    pub(super) fn digest(&mut self, width: u32) -> Int {
        let mut digest = self.int(width);
        for _ in 0..self.dice.within(1..=3) {
            let value = self.any_int();
            let (value, scaled) =
                (self.resize(&value, width), self.with_constant("mul", &digest, 3));
            digest = self.binary("add", &scaled, &value);
        }
        digest
    }
}
