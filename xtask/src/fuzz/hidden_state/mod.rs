//! A generator of deterministic C++ programs that use OpenMP's control variables and the rounding
//! mode.
//!
//! Results go to `tally`, for which the order among threads does not matter. What remains is to
//! keep each value independent of scheduling, and [`Rights`] does that: a statement is written only
//! where the rights that it needs are held.
//!
//! Rights follow from OpenMP's rules alone. A program for the default mode avoids nothing that
//! libomp is known to do, and if that makes it erratic, the comparison finds out. Only programs for
//! the opt-in modes keep to what those assume.

mod environments;
mod library;
mod regions;
mod start_up;
mod state;
mod statements;

use anyhow::Result;

use super::Size;
use super::case::Case;
use super::dice::Dice;
use super::outside::{front_end, tuning};
use state::State;

bitflags::bitflags! {
    /// What code may do at some point and stay deterministic.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Rights: u8 {
        /// Have an effect. Code without this right is there to be deleted.
        const ACT = 1;
        /// Depend on which thread of the team runs it. Tasks and `single` may not.
        const THREAD_NUMBER = 1 << 1;
        /// Use state that stays with a thread.
        const THREAD_STATE = 1 << 2;
        /// Wait for the team, all of which gets here.
        const BARRIER = 1 << 3;
        /// Write what all threads share, because there is only one.
        const ALONE = 1 << 4;
        const THROW = 1 << 5;
        /// Open a region, and another inside it. Deeper nests would take too many threads.
        const FORK = 1 << 6;
        const FORK_TWICE = 1 << 7;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Semantics {
    /// The optimizer gets no flag, and the program may do anything that is valid.
    Default,
    /// The program stays clear of libomp's departures from the specification.
    Runtime,
    /// The same, and every argument must be valid.
    Spec,
}

/// A function `int (int a, int *p)`. Callers pass a small `a`, and a `p` that is theirs alone.
#[derive(Clone)]
struct Function {
    name: String,
    needs: Rights,
    cost: usize,
}

#[derive(Clone)]
struct Variable {
    name: String,
    /// Whether it is small enough to be a number of threads.
    is_small: bool,
    /// The state that it is a saved copy of.
    saves: Option<State>,
    is_assignable: bool,
}

/// What holds at the point being written.
#[derive(Clone)]
struct Context {
    rights: Rights,
    variables: Vec<Variable>,
    /// Whether this is outside all of the function's regions, where `p` and `return` may be used.
    is_outermost: bool,
    /// How often the point may be reached in one call, by all threads together.
    repeats: usize,
    nesting: usize,
}

struct Generator<'a> {
    dice: &'a Dice,
    semantics: Semantics,
    /// The few states that this program is about, so that its reads and writes meet.
    states: Vec<State>,
    /// The weights of some kinds of statement in this program.
    region_weight: usize,
    opaque_weight: usize,
    throws: bool,
    /// The getters that have a helper which only calls them.
    helped: Vec<&'static str>,
    functions: Vec<Function>,
    text: String,
    names: usize,
    context: Context,
    /// Whether the function being written may return early, and so can have no barrier.
    may_return: bool,
    /// The rights that the function being written has used, and what a call of it costs.
    needs: Rights,
    cost: usize,
}

pub(super) fn generate(seed: u64, size: Size) -> Result<Case> {
    let dice = Dice::new(seed);
    let mut generator = Generator::new(&dice);
    let other = generator.program(size);

    let mut flags = tuning(&dice);
    match generator.semantics {
        Semantics::Default => {}
        Semantics::Runtime => flags.push("--icv-semantics=runtime".to_owned()),
        Semantics::Spec => flags.push("--icv-semantics=spec".to_owned()),
    }
    let mut clang_flags = vec!["-x", "c++", "-fopenmp", "-fopenmp-version=51", "-fwrapv"];
    if generator.states.contains(&State::Rounding) {
        flags.push("--model=fenv".to_owned());
        clang_flags.push("-frounding-math");
    }
    if !generator.throws && dice.percent(30) {
        clang_flags.push("-fno-exceptions");
    }
    let environments = generator.environments();
    let compiled = front_end(generator.text, &clang_flags, &dice)?;
    Ok(Case { name: size.name("hidden-state", seed), environments, other, flags, ..compiled })
}

impl<'a> Generator<'a> {
    fn new(dice: &'a Dice) -> Self {
        Self {
            dice,
            semantics: dice.weighted(&[
                (15, Semantics::Default),
                (4, Semantics::Runtime),
                (1, Semantics::Spec),
            ]),
            states: (0..dice.within(1..=3)).map(|_| dice.weighted(&State::WEIGHTS)).collect(),
            region_weight: dice.pick(&[0, 1, 2, 4]),
            opaque_weight: dice.pick(&[0, 1, 4]),
            throws: dice.percent(25),
            helped: Vec::new(),
            functions: Vec::new(),
            text: include_str!("prelude.h").to_owned(),
            names: 0,
            context: Context::new(Rights::empty()),
            may_return: false,
            needs: Rights::empty(),
            cost: 0,
        }
    }

    /// Writes the program, and returns the IR of the definitions that override its weak ones.
    fn program(&mut self, size: Size) -> String {
        let (functions, statements) = match size {
            Size::Small => (self.dice.within(1..=2), 3),
            Size::Any => (self.dice.within(1..=6), self.dice.pick(&[3, 5, 8])),
        };
        self.helpers();
        let mut other = String::new();
        for index in 0..functions {
            let linkage = self.dice.weighted(&[(8, "static"), (3, "inline"), (3, ""), (2, "WEAK")]);
            let name = format!("fz_f{index}");
            self.line(format!("\n{linkage} int {name}(int a, int *p) {{"));
            self.function(&name, statements);
            self.line("}");
            if linkage == "WEAK" && self.dice.percent(70) {
                let state = self.state();
                self.needs |= self.rights_to_write(state);
                other += &format!(
                    "define i32 @{name}(i32 %a, ptr %p) {{\n  store i32 2, ptr %p\n  \
                     %r = call i32 @meddle(i32 {}, i32 %a)\n  ret i32 %r\n}}\n",
                    state.meddling()
                );
            }
            self.functions.push(Function { name, needs: self.needs, cost: self.cost });
        }
        self.body(2 * statements);
        self.main();
        if !other.is_empty() {
            other += "declare i32 @meddle(i32, i32)\n";
        }
        other
    }

    fn function(&mut self, name: &str, most_statements: usize) {
        let mut rights = Rights::all() - Rights::THROW;
        if self.throws && self.dice.percent(50) {
            rights = Rights::all() - Rights::BARRIER;
        }
        self.may_return = self.dice.percent(50);
        if self.may_return {
            rights -= Rights::BARRIER;
        }
        // A function that needs few rights can be called from more places.
        for (chance, right) in [(60, Rights::ALONE), (40, Rights::FORK_TWICE), (12, Rights::ACT)] {
            rights.set(right, !self.dice.percent(chance));
        }
        (self.context, self.needs, self.cost) = (Context::new(rights), Rights::empty(), 1);
        match self.dice.below(10) {
            0 | 1 => self.wrapper(),
            2 | 3 => self.recursion(name, most_statements),
            _ => self.statements(1 + self.dice.below(most_statements)),
        }
        let result = self.value();
        self.line(format!("return {result};"));
    }

    fn begin_outermost(&mut self, head: &str) {
        self.line(format!("\n{head}(int a) {{\nint cell = 1, *p = &cell;"));
        (self.context, self.may_return) = (Context::new(Rights::all() - Rights::THROW), false);
    }

    fn main(&mut self) {
        self.begin_outermost("int fz_main");
        let shows_start_up = self.semantics == Semantics::Default && self.dice.percent(45);
        if shows_start_up {
            self.start_up();
        }
        if shows_start_up && self.dice.percent(70) {
            self.observe_start_up();
        }
        self.line("fz_body(a);");
        if shows_start_up {
            self.observe_start_up();
        }
        self.line("return 0;\n}\n\n} // extern \"C\"");
    }

    fn body(&mut self, statements: usize) {
        self.begin_outermost(self.dice.pick(&["static void fz_body", "NOINLINE void fz_body"]));
        self.statements(statements);
        for function in self.functions.clone() {
            if self.dice.percent(70) {
                self.statements(1);
                self.call_with_care(&function);
                self.observe_state();
            }
        }
        self.observe("cell + 8 * shared");
        self.line("}");
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.cost += self.context.repeats;
        self.text += &"  ".repeat(self.context.nesting);
        self.text += line.as_ref();
        self.text.push('\n');
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Whether `rights` are held. If so, the function being written needs them from here on.
    fn claim(&mut self, rights: Rights) -> bool {
        let is_held = self.context.rights.contains(rights);
        if is_held {
            self.needs |= rights;
        }
        is_held
    }
}

impl Context {
    fn new(rights: Rights) -> Self {
        let a =
            Variable { name: "a".to_owned(), is_small: true, saves: None, is_assignable: false };
        Self { rights, variables: vec![a], is_outermost: true, repeats: 1, nesting: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_alone_decides_the_program() {
        let source = |seed| {
            let dice = Dice::new(seed);
            let mut generator = Generator::new(&dice);
            generator.program(Size::Any);
            generator.text
        };
        for seed in 0..50 {
            assert_eq!(source(seed), source(seed));
            assert_ne!(source(seed), source(seed + 1));
        }
    }
}
