//! Sequential code: observations, variables, branches, loops, calls and exceptions.

use super::{Context, Function, Generator, Rights, State, Variable};
use crate::fuzz::dice::Action;

const MOST_NESTING: usize = 3;
/// About how many statements one call site may run, with the loops and teams round it.
const MOST_COST: usize = 1500;

impl Generator<'_> {
    pub(super) fn statements(&mut self, count: usize) {
        let nested = MOST_NESTING.saturating_sub(self.context.nesting).min(2);
        let (regions, throws) = (self.region_weight, usize::from(self.throws));
        let weight_of = |state| usize::from(self.states.contains(&state));
        let choices: [Action<Self>; 24] = [
            (20, |this| this.write(this.state())),
            (20, Self::observe_state),
            (6, Self::observe_query),
            (9, Self::use_variable),
            (12, Self::call_something),
            (4, Self::save_and_restore),
            (self.opaque_weight, Self::meddle),
            (self.opaque_weight, Self::meddle_through_library),
            (4 * weight_of(State::Threads), Self::divide_work),
            (4 * weight_of(State::Rounding), Self::round_atomically),
            (1, Self::unused_getter),
            (1, Self::getter_that_may_not_run),
            (self.opaque_weight * nested / 4, Self::fiber),
            (regions * nested, Self::one_thread_nest),
            (1, Self::return_early),
            (4 * nested, Self::branch),
            (3 * nested, Self::repeat),
            (3 * throws, Self::throw),
            (2 * throws * nested, Self::try_block),
            (2 * regions * nested, Self::parallel),
            (regions * nested, Self::task),
            ((1 + regions) * nested, Self::some_threads),
            (regions * nested / 2, Self::special_region),
            (regions, Self::wait),
        ];
        for _ in 0..count {
            self.dice.weighted(&choices)(self);
        }
    }

    /// Writes `head { ... }`, with the context that `adjust` makes of the present one.
    pub(super) fn block(
        &mut self,
        head: &str,
        adjust: impl FnOnce(&mut Context),
        write: impl FnOnce(&mut Self),
    ) {
        self.line(format!("{head}{{"));
        let outer = self.context.clone();
        self.context.nesting += 1;
        adjust(&mut self.context);
        write(self);
        self.context = outer;
        self.line("}");
    }

    pub(super) fn few_statements(&mut self) {
        self.statements(1 + self.dice.below(3));
    }

    /// A block that some threads of a team may skip.
    pub(super) fn conditional(&mut self, head: &str, write: impl FnOnce(&mut Self)) {
        self.block(head, |context| context.rights -= Rights::BARRIER, write);
    }

    pub(super) fn observe(&mut self, value: &str) {
        if self.claim(Rights::ACT) {
            let site = self.fresh("");
            self.line(format!("tally({site}, {value});"));
        } else {
            self.declare(value, false, None);
        }
    }

    pub(super) fn observe_state(&mut self) {
        let value = if self.dice.percent(80) { self.read(self.state()) } else { self.condition() };
        self.observe(&value);
    }

    /// Asks one question before and after something that may change the answer.
    fn observe_query(&mut self) {
        let query = self.query();
        self.observe(&query);
        if self.dice.percent(50) {
            self.statements(1);
            self.observe(&query);
        }
    }

    fn use_variable(&mut self) {
        let target = self.dice.recent(&self.context.variables, |it| it.is_assignable);
        let (small, value) = (self.small(), self.value());
        match (self.dice.below(8), target) {
            (0 | 1, Some(Variable { name, is_small: true, .. })) => {
                self.line(format!("{name} = {small};"))
            }
            (0 | 1, Some(Variable { name, .. })) => self.line(format!("{name} += {value};")),
            (2, _) if self.context.is_outermost => self.line(format!("*p = {value};")),
            (3, _) if self.claim(Rights::ACT | Rights::ALONE) => {
                self.line(format!("shared = {value};"))
            }
            (4, _) => self.observe(&value),
            (5, _) => drop(self.declare(&small, true, None)),
            _ => drop(self.declare(&value, false, None)),
        }
    }

    fn branch(&mut self) {
        if self.dice.percent(15) {
            let value = self.value();
            return self.conditional(&format!("switch ({value}) "), |this| {
                for label in ["case 1: ", "case 0: case 3: ", "default: "] {
                    this.conditional(label, |this| this.statements(1));
                    this.line(this.dice.maybe(70, "break;"));
                }
            });
        }
        let condition = self.condition();
        self.conditional(&format!("if ({condition}) "), Self::few_statements);
        if self.dice.percent(55) {
            self.conditional("else ", Self::few_statements);
        }
    }

    fn repeat(&mut self) {
        let (counter, bound) = (self.fresh("i"), self.small());
        let is_uniform = bound.parse::<i32>().is_ok();
        let breaks = self.dice.percent(15);
        let head = format!("for (int {counter} = 1; {counter} <= {bound}; {counter}++) ");
        let adjust = |context: &mut Context| {
            context.repeats *= 3;
            if breaks || !is_uniform {
                context.rights -= Rights::BARRIER;
            }
            let counter =
                Variable { name: counter, is_small: true, saves: None, is_assignable: false };
            context.variables.push(counter);
        };
        self.block(&head, adjust, |this| {
            if breaks {
                let condition = this.condition();
                this.line(format!("if ({condition}) {};", this.dice.pick(&["break", "continue"])));
            }
            // A read at the top of a loop is a candidate for hoisting.
            if this.dice.percent(60) {
                this.observe_state();
            }
            this.statements(this.dice.below(3));
        });
    }

    fn return_early(&mut self) {
        if self.context.is_outermost && self.may_return {
            let (condition, value) = (self.condition(), self.value());
            self.line(format!("if ({condition}) return {value};"));
        }
    }

    /// The body of a function that only reads or only sets a state.
    pub(super) fn wrapper(&mut self) {
        let state = self.state();
        if self.dice.percent(50) {
            let value = self.read(state);
            self.line(format!("return {value};"));
        } else {
            let is_plain = self.dice.percent(70) && state == State::Threads;
            if is_plain {
                self.write_value(state, "a")
            } else {
                self.write(state)
            }
            self.line("return 0;");
        }
    }

    /// The body of a function that calls itself with a smaller `a`.
    pub(super) fn recursion(&mut self, name: &str, most_statements: usize) {
        self.context.rights -= Rights::BARRIER;
        self.context.repeats = 4;
        self.statements(self.dice.below(most_statements));
        let result = self.declare("0", false, None);
        self.line(format!("if (a > 1) {result} = {name}(a - 1, p);"));
        self.statements(self.dice.below(3));
    }

    pub(super) fn call_something(&mut self) {
        let fits = |function: &Function| {
            self.context.rights.contains(function.needs)
                && function.cost * self.context.repeats <= MOST_COST
        };
        if let Some(function) = self.dice.recent(&self.functions, fits) {
            self.call(&function);
        }
    }

    /// Calls a function from `main`, which has every right but to throw.
    pub(super) fn call_with_care(&mut self, function: &Function) {
        if function.needs.contains(Rights::THROW) {
            self.catching(|this| this.call(function));
        } else {
            self.call(function);
        }
    }

    fn call(&mut self, function: &Function) {
        if !self.claim(function.needs) {
            return;
        }
        self.cost += function.cost * self.context.repeats;
        let (name, argument) = (&function.name, self.small());
        let pointer = if self.context.is_outermost && self.dice.percent(50) {
            "p".to_owned()
        } else {
            format!("&{}", self.declare(&self.dice.within(0..=3).to_string(), false, None))
        };
        let call = match self.dice.below(14) {
            0 => format!("call_back({name}, {argument}, {pointer})"),
            1 => format!("({{ auto *volatile callee = {name}; callee({argument}, {pointer}); }})"),
            _ => format!("{name}({argument}, {pointer})"),
        };
        match self.dice.below(3) {
            0 => self.line(format!("{call};")),
            1 => self.observe(&call),
            _ => drop(self.declare(&call, false, None)),
        }
    }

    fn throw(&mut self) {
        if self.claim(Rights::THROW | Rights::ACT) {
            let condition = self.condition();
            self.line(
                self.dice.pick(&[
                    format!("throw_if({condition});"),
                    format!("if ({condition}) throw 1;"),
                ]),
            );
        }
    }

    fn try_block(&mut self) {
        self.catching(|this| {
            this.few_statements();
            if this.dice.percent(50) {
                this.throw()
            } else {
                this.call_something()
            }
            this.statements(this.dice.below(2));
        });
    }

    fn catching(&mut self, write: impl FnOnce(&mut Self)) {
        let needed = self.needs & Rights::THROW;
        let adjust = |context: &mut Context| {
            context.rights = (context.rights | Rights::THROW) - Rights::BARRIER
        };
        self.block("try ", adjust, write);
        self.needs = (self.needs - Rights::THROW) | needed;
        self.conditional("catch (int) ", |this| {
            this.observe_state();
            this.statements(this.dice.below(2));
        });
    }
}
