//! Branches, switches, loops and early ways out.

use super::builder::{Builder, Int, Place};
use super::integers::signed_min;
use super::plan::POINTEE_BYTES;

/// The most times that any block runs in one call.
const MOST_REPEATS: usize = 400;

/// What one path brings to a join.
struct Arrival {
    block: String,
    value: Int,
    place: Option<Place>,
}

impl Builder<'_> {
    fn labels<const N: usize>(&mut self, stems: [&str; N]) -> [String; N] {
        stems.map(|stem| self.fresh(stem))
    }

    fn fork(&mut self, condition: &Int, yes: &str, no: &str) {
        self.emit(format!("br {condition}, label %{yes}, label %{no}"));
    }

    fn jump(&mut self, target: &str) {
        self.emit(format!("br label %{target}"));
    }

    /// Runs what `write` emits only if `condition` holds.
    pub(super) fn when(&mut self, condition: &Int, write: impl FnOnce(&mut Self)) {
        self.leave_when(condition, |this, after| {
            write(this);
            this.jump(after);
        });
    }

    /// Like [`Self::when`], but `write` ends its block. It gets the label of what follows.
    fn leave_when(&mut self, condition: &Int, write: impl FnOnce(&mut Self, &str)) {
        let [then, after] = self.labels(["then", "after"]);
        self.fork(condition, &then, &after);
        self.start(&then);
        self.scoped(|this| write(this, &after));
        self.start(&after);
    }

    /// A phi of two values, each computed on its own side of a branch.
    pub(super) fn choose(
        &mut self,
        condition: &Int,
        yes: impl FnOnce(&mut Self) -> Int,
        no: impl FnOnce(&mut Self) -> Int,
    ) -> Int {
        let [then, otherwise, join] = self.labels(["then", "else", "join"]);
        self.fork(condition, &then, &otherwise);
        let arrivals = [self.arm(&then, &join, yes), self.arm(&otherwise, &join, no)];
        self.join(&join, &arrivals)
    }

    fn arm(&mut self, label: &str, join: &str, write: impl FnOnce(&mut Self) -> Int) -> Arrival {
        self.start(label);
        let arrival = self.scoped(|this| {
            let value = write(this);
            this.arrival(value)
        });
        self.jump(join);
        arrival
    }

    fn arrival(&self, value: Int) -> Arrival {
        let place = self.dice.recent(&self.scope.places, |place| place.bytes >= POINTEE_BYTES);
        Arrival { block: self.block.clone(), value, place }
    }

    /// Starts the block `label` with a phi of the values, and at times one of the pointers.
    fn join(&mut self, label: &str, arrivals: &[Arrival]) -> Int {
        self.start(label);
        let entries = |name: fn(&Arrival) -> Option<&String>| {
            let entry = |arrival| Some(format!("[ {}, %{} ]", name(arrival)?, arrival.block));
            Some(arrivals.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", "))
        };
        if let Some(pointers) = entries(|arrival| Some(&arrival.place.as_ref()?.name))
            && self.dice.percent(self.plan.memory_weight / 2)
        {
            let name = self.assign(format!("phi ptr {pointers}"));
            let places: Vec<&Place> = arrivals.iter().flat_map(|arrival| &arrival.place).collect();
            self.scope.places.push(Place::one_of(name, &places));
        }
        let Int { width, hint, .. } = arrivals[self.dice.below(arrivals.len())].value;
        let values = entries(|arrival| Some(&arrival.value.name)).unwrap_or_default();
        self.temporary(width, hint, format!("phi i{width} {values}"))
    }

    fn statements_then_int(&mut self, width: u32) -> Int {
        self.statements(self.dice.below(3));
        self.int(width)
    }

    pub(super) fn branch(&mut self) {
        let (condition, width) = (self.condition(), self.width());
        let arm = |this: &mut Self| this.statements_then_int(width);
        let merged = if self.dice.percent(60) {
            self.choose(&condition, arm, arm)
        } else {
            let [then, join] = self.labels(["then", "join"]);
            let value = self.int(width);
            let direct = self.arrival(value);
            self.fork(&condition, &then, &join);
            let arrivals = [direct, self.arm(&then, &join, arm)];
            self.join(&join, &arrivals)
        };
        self.scope.ints.push(merged);
    }

    /// A switch in which cases may share a block, with each other or with the default, or go
    /// straight to the join.
    pub(super) fn switch(&mut self) {
        let (value, width) = (self.any_int(), self.width());
        let targets = self.labels(["join", "case", "case", "case"]);
        let mut keys: Vec<String> =
            (0..self.dice.below(6)).map(|_| self.near(&value).name).collect();
        keys.sort();
        keys.dedup();
        let edges: Vec<&String> = (0..=keys.len()).map(|_| &targets[self.dice.below(4)]).collect();

        let direct = self.int(width);
        let place = self.arrival(direct.clone()).place;
        let mut arrivals: Vec<Arrival> = (edges.iter().filter(|&&edge| *edge == targets[0]))
            .map(|_| Arrival {
                block: self.block.clone(),
                value: direct.clone(),
                place: place.clone(),
            })
            .collect();
        let case = |(key, edge)| format!("    i{} {key}, label %{edge}\n", value.width);
        let cases: String = keys.iter().zip(&edges[1..]).map(case).collect();
        self.emit(format!("switch {value}, label %{} [\n{cases}  ]", edges[0]));
        for label in targets[1..].iter().filter(|label| edges.contains(label)) {
            arrivals.push(self.arm(label, &targets[0], |this| {
                this.scope.ints.push(value.clone());
                this.statements_then_int(width)
            }));
        }
        let merged = self.join(&targets[0], &arrivals);
        self.scope.ints.push(merged);
    }

    /// A loop with a counter and one more value that it carries round.
    pub(super) fn counted_loop(&mut self) {
        let trips = self.dice.pick(&[1, 2, 3, 3, 4, 5, 9, 40]);
        if self.repeats * trips > MOST_REPEATS {
            return;
        }
        let width = self.width().max(8);
        let step = self.dice.pick(&[1, 1, 1, 2, -1]);
        // A counter that passes the ends of the signed or unsigned range can only test equality.
        let wraps = self.dice.percent(15);
        let first = match wraps {
            true => self.dice.pick(&[0, signed_min(width)]).wrapping_sub(2 * step),
            false => {
                i128::from(self.dice.within(0..=3)) + if step < 0 { trips as i128 + 3 } else { 0 }
            }
        };
        let mut bound = Int::constant(width, first.wrapping_add(step * trips as i128));
        if step.abs() == 1 && self.dice.percent(40) {
            let unknown = self.int(width);
            let extra = self.with_constant("and", &unknown, 3);
            bound = self.binary(if step > 0 { "add" } else { "sub" }, &bound, &extra);
        }
        let (predicate, flags) = match (wraps, step > 0) {
            (true, _) => ("ne", ""),
            (false, true) => (
                self.dice.pick(&["ne", "ult", "slt", "sle"]),
                self.dice.pick(&["", " nsw", " nuw nsw"]),
            ),
            (false, false) => {
                (self.dice.pick(&["ne", "ugt", "sgt", "sge"]), self.dice.maybe(50, " nsw"))
            }
        };

        let [head, body, exit] = self.labels(["head", "body", "exit"]);
        let (initial, before) = (self.int(self.width()), self.block.clone());
        self.jump(&head);
        self.start(&head);
        let phi = |this: &mut Self, start: &Int, hint, role: &str| {
            let text =
                format!("phi i{} [ {}, %{before} ], <{role} {head}>", start.width, start.name);
            this.define(start.width, hint, text)
        };
        let carried = phi(self, &initial, initial.hint, "carried");
        let counter = phi(self, &Int::constant(width, first), bound.hint, "counter");
        let tests_first = self.dice.percent(50);
        if tests_first {
            let goes_on = self.icmp(predicate, &counter, &bound);
            self.fork(&goes_on, &body, &exit);
            self.start(&body);
        }

        let outer_repeats = self.repeats;
        self.repeats *= trips + 1;
        self.scoped(|this| {
            this.statements(1 + this.dice.below(3));
            if this.dice.percent(20) {
                let breaks = this.condition();
                this.leave_when(&breaks, |this, _| this.jump(&exit));
            }
            let operand = this.int(carried.width);
            let next_carried = match this.dice.pick(&["add", "add", "xor", "mul", "sub", ""]) {
                "" => operand,
                operation => this.binary(operation, &carried, &operand),
            };
            let next = this.with_constant(&format!("add{flags}"), &counter, step);
            for (role, value) in [("carried", &next_carried), ("counter", &next)] {
                this.resolve(
                    &format!("<{role} {head}>"),
                    &format!("[ {}, %{} ]", value.name, this.block),
                );
            }
            if tests_first {
                this.jump(&head);
            } else {
                let goes_on = this.icmp(predicate, &next, &bound);
                this.fork(&goes_on, &head, &exit);
            }
        });
        self.repeats = outer_repeats;
        self.start(&exit);
    }

    pub(super) fn odd_control(&mut self) {
        match self.dice.below(8) {
            0..=2 if self.index > 0 => {
                let condition = self.condition();
                self.leave_when(&condition, |this, _| this.leave());
            }
            3 => self.irreducible_loop(),
            4 => {
                let condition = self.condition();
                self.declare("declare void @llvm.assume(i1)".to_owned());
                self.when(&condition, |this| {
                    this.emit(format!("call void @llvm.assume({condition})"));
                    this.statements(1);
                });
            }
            5 => {
                let (condition, both) = (self.condition(), self.fresh("both"));
                self.fork(&condition, &both, &both);
                self.start(&both);
            }
            _ => self.impossible_path(),
        }
    }

    /// Seldom ends the program, mostly through a function that is not marked `noreturn`.
    pub(super) fn maybe_exit(&mut self) {
        const EXIT: &str = "call void @exit(i32 0)\n  unreachable";
        let value = self.any_int();
        // An end that is often reached would leave the rest of the program untried.
        let is_hit = match self.dice.percent(25) {
            true => self.icmp("eq", &value, &self.near(&value)),
            false => {
                let hidden = self.temporary(64, 0, "call i64 @conceal(i64 0)");
                self.icmp("ne", &hidden, &Int::constant(64, 0))
            }
        };
        if self.dice.percent(15) {
            return self.leave_when(&is_hit, |this, _| this.emit(EXIT));
        }
        self.declare(format!("define internal void @quit() {{\n  {EXIT}\n}}"));
        // This one returns unless its argument is true, which only some callers make certain.
        self.declare(
            "define internal void @quit_if(i1 %stops) {\n  br i1 %stops, label %stop, label %back\n\
             stop:\n  call void @quit()\n  br label %back\nback:\n  ret void\n}"
                .to_owned(),
        );
        if self.dice.percent(25) {
            return self.emit(format!("call void @quit_if({is_hit})"));
        }
        self.when(&is_hit, |this| {
            this.emit(this.dice.pick(&["call void @quit()", "call void @quit_if(i1 true)"]));
            this.statements(1);
        });
    }

    /// Code that never runs, and that would be undefined or endless if it did.
    fn impossible_path(&mut self) {
        let value = self.any_int();
        // An even number is never 1, but a range does not show that.
        let even = self.with_constant(self.dice.pick(&["and", "mul"]), &value, 2);
        let never = self.icmp("eq", &even, &Int::constant(value.width, 1));
        self.leave_when(&never, |this, after| match this.dice.below(5) {
            0 => this.emit("unreachable"),
            1 => this.jump(&this.block.clone()),
            2 => {
                this.emit("store i32 0, ptr null");
                this.jump(after);
            }
            3 => {
                this.emit("call void null()");
                this.jump(after);
            }
            _ => {
                let quotient = this.with_constant("udiv", &value, 0);
                this.observe(&quotient);
                this.jump(after);
            }
        });
    }

    /// Two blocks that jump to each other, either of which may be entered first.
    fn irreducible_loop(&mut self) {
        let [left, right, exit] = self.labels(["left", "right", "exit"]);
        let (condition, counter) = (self.condition(), self.alloca("i32"));
        self.emit(format!("store i32 0, ptr {counter}"));
        self.fork(&condition, &left, &right);
        for (label, next, step) in [(&left, &right, 1), (&right, &left, 2)] {
            self.start(label);
            self.scoped(|this| {
                let count = this.define(32, 4, format!("load i32, ptr {counter}"));
                this.probe();
                let count = this.with_constant("add", &count, step);
                this.emit(format!("store {count}, ptr {counter}"));
                let goes_on = this.icmp("ult", &count, &Int::constant(32, 5));
                this.fork(&goes_on, next, &exit);
            });
        }
        self.start(&exit);
        self.define(32, 5, format!("load i32, ptr {counter}"));
    }
}
