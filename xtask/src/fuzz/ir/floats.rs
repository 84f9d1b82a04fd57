//! Floating-point values of every class, and the tests that tell the classes apart.
//!
//! The sign and the payload of a NaN are not deterministic, so nothing here looks at them.

use super::builder::{Builder, Int};
use super::plan::Effect;

/// Each class is here, and pairs whose sum, product or quotient is of another class.
const CONSTANTS: [f64; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    3.0,
    -2.5,
    0.1,
    f64::MAX,
    f64::MIN_POSITIVE,
    -5e-324,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const PREDICATES: [&str; 14] = [
    "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno",
];
/// The bits of the two kinds of NaN in a mask of `llvm.is.fpclass`.
const NAN: usize = 0b11;

impl Builder<'_> {
    fn float_constant(&self) -> String {
        format!("0x{:016X}", self.dice.pick(&CONSTANTS).to_bits())
    }

    /// A `double`, without its type.
    pub(super) fn float(&mut self) -> String {
        match self.dice.recent(&self.scope.floats, |_| true) {
            Some(name) if self.dice.percent(70) => name,
            _ => self.float_constant(),
        }
    }

    pub(super) fn compute_float(&mut self) {
        let (left, right): (String, String) = (self.float(), self.float());
        let text: String = match self.dice.below(11) {
            0..=2 => {
                let operation: &str = self.dice.pick(&["fadd", "fsub", "fmul", "fdiv", "frem"]);
                let right: &str = if self.dice.percent(15) { &left } else { &right };
                format!("{operation} double {left}, {right}")
            }
            3 => format!("fneg double {left}"),
            4 => format!("{} {} to double", self.dice.pick(&["sitofp", "uitofp"]), self.int(32)),
            5 => {
                let narrow: String = self.assign(format!("fptrunc double {left} to float"));
                format!("fpext float {narrow} to double")
            }
            6 => {
                let name: &str =
                    self.dice.pick(&["fabs", "fabs", "sqrt", "floor", "trunc", "ceil"]);
                self.declare(format!("declare double @llvm.{name}.f64(double)"));
                format!("call double @llvm.{name}.f64(double {left})")
            }
            7 => {
                let name: &str = self.dice.pick(&["minimum", "maximum", "copysign"]);
                let right: String =
                    if name == "copysign" { self.without_nan(&right) } else { right };
                self.declare(format!("declare double @llvm.{name}.f64(double, double)"));
                format!("call double @llvm.{name}.f64(double {left}, double {right})")
            }
            8 => format!("select {}, double {left}, double {right}", self.float_test(&left)),
            9 => format!("select {}, double {left}, double {right}", self.condition()),
            _ => {
                let (slot, test): (String, Int) = (self.alloca("double"), self.float_test(&right));
                self.emit(format!("store double {left}, ptr {slot}"));
                self.when(&test, |this| {
                    this.probe_float(&right);
                    this.emit(format!("store double {right}, ptr {slot}"));
                });
                format!("load double, ptr {slot}")
            }
        };
        let result: String = self.assign(text);
        self.receive_float(result);
    }

    /// Puts a `double` in scope, and at times looks at it.
    pub(super) fn receive_float(&mut self, name: String) {
        if self.dice.percent(60) {
            self.probe_float(&name);
        }
        self.scope.floats.push(name);
    }

    fn without_nan(&mut self, value: &str) -> String {
        let is_nan: String = self.assign(format!("fcmp uno double {value}, {value}"));
        self.assign(format!("select i1 {is_nan}, double 7.0, double {value}"))
    }

    fn float_test(&mut self, value: &str) -> Int {
        if self.dice.percent(25) {
            let mask: usize = self.dice.pick(&[0, NAN]) | self.dice.below(256) << 2;
            self.declare("declare i1 @llvm.is.fpclass.f64(double, i32)".to_owned());
            let call: String = format!("call i1 @llvm.is.fpclass.f64(double {value}, i32 {mask})");
            return self.define(1, 1, call);
        }
        let (predicate, other): (&str, String) = (self.dice.pick(&PREDICATES), self.float());
        self.define(1, 1, format!("fcmp {predicate} double {value}, {other}"))
    }

    fn probe_float(&mut self, value: &str) {
        for _ in 0..self.dice.within(1..=3) {
            let answer: Int = self.float_test(value);
            self.observe(&answer);
        }
        if self.may(Effect::Any) && self.dice.percent(50) {
            let number: String = self.without_nan(value);
            let bits: Int = self.temporary(64, 0, format!("bitcast double {number} to i64"));
            self.observe(&bits);
        }
    }
}
