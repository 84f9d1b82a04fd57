//! The state of one body while it is written, and the choice of its statements.

use std::fmt;

use super::plan::{Effect, File, Function, Kind, Plan};
use crate::fuzz::dice::{Action, Dice};

const MOST_NESTING: usize = 3;

/// An integer that is neither undef nor poison. It prints with its type.
#[derive(Clone)]
pub(super) struct Int {
    pub(super) name: String,
    pub(super) width: u32,
    /// A number at or near a bound of its values.
    pub(super) hint: i64,
}

impl fmt::Display for Int {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "i{} {}", self.width, self.name)
    }
}

impl Int {
    /// `value`, wrapped to `width` bits.
    pub(super) fn constant(width: u32, value: i128) -> Self {
        let wrapped = value << (128 - width) >> (128 - width);
        let name = if width == 1 { (wrapped != 0).to_string() } else { wrapped.to_string() };
        Self { name, width, hint: wrapped as i64 }
    }
}

/// A pointer to initialized memory.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) name: String,
    pub(super) bytes: u32,
    /// The width of most accesses.
    pub(super) unit: u32,
    pub(super) is_writable: bool,
    /// Whether it may die with this frame.
    pub(super) is_local: bool,
}

/// The values that dominate the point being written.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub(super) ints: Vec<Int>,
    pub(super) places: Vec<Place>,
    /// The names of `double`s, and of pointers to the records of `records.rs`.
    pub(super) floats: Vec<String>,
    pub(super) records: Vec<String>,
}

pub(super) struct Body {
    /// All that follows the function's header.
    pub(super) text: String,
    /// The intrinsics and helpers that it calls.
    pub(super) declarations: Vec<String>,
    /// About how many instructions a call runs.
    pub(super) cost: usize,
}

pub(super) struct Builder<'a> {
    pub(super) dice: &'a Dice,
    pub(super) plan: &'a Plan,
    pub(super) index: usize,
    pub(super) function: &'a Function,
    pub(super) costs: &'a [usize],
    pub(super) file: File,
    pub(super) scope: Scope,
    /// The label of the block being written.
    pub(super) block: String,
    /// How often that block may run in one call.
    pub(super) repeats: usize,
    pub(super) backward_calls: usize,
    pub(super) has_landing_pad: bool,
    nesting: usize,
    names: usize,
    allocas: String,
    body: Body,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        dice: &'a Dice,
        plan: &'a Plan,
        index: usize,
        costs: &'a [usize],
        file: File,
    ) -> Self {
        Self {
            dice,
            plan,
            index,
            function: &plan.functions[index],
            costs,
            file,
            scope: Scope::default(),
            block: "entry".to_owned(),
            repeats: 1,
            backward_calls: 0,
            has_landing_pad: false,
            nesting: 0,
            names: 0,
            allocas: String::new(),
            body: Body { text: String::new(), declarations: Vec::new(), cost: 0 },
        }
    }

    pub(super) fn finish(mut self) -> Body {
        let globals = self.plan.globals.iter();
        let visible = globals.filter(|global| global.is_shared || self.file == File::Seen);
        self.scope.places = visible.filter_map(|global| global.place.clone()).collect();
        for (index, &kind) in self.function.signature.parameters.iter().enumerate() {
            self.receive(kind, format!("%a{index}"));
        }
        if self.may(Effect::Writes) && self.dice.percent(70) {
            self.cross_parameters();
        }
        self.statements(self.function.statements);
        if self.index == 0 {
            self.call_everything();
        } else if self.function.signature.parameters.first() == Some(&Kind::Depth) {
            self.call_backwards();
        }
        self.leave();

        let personality =
            if self.has_landing_pad { "personality ptr @__gxx_personality_v0 " } else { "" };
        self.body.text = format!("{personality}{{\nentry:\n{}{}}}", self.allocas, self.body.text);
        self.body.cost *= 1 + 8 * self.backward_calls;
        self.body
    }

    pub(super) fn statements(&mut self, count: usize) {
        self.nesting += 1;
        let nested = (MOST_NESTING + 1).saturating_sub(self.nesting);
        let any = usize::from(self.may(Effect::Any));
        let choices: [Action<Self>; 15] = [
            (30, Self::compute),
            (8, Self::probe),
            (5, Self::play_with_poison),
            (self.plan.memory_weight, Self::use_memory),
            (self.plan.memory_weight / 8 * nested.min(1), Self::use_heap),
            (self.plan.float_weight, Self::compute_float),
            (14, Self::call_forwards),
            (3, Self::call_backwards),
            (10 * any, Self::observe_something),
            (3 * any * usize::from(self.plan.throws), Self::maybe_throw),
            (4 * nested, Self::branch),
            (nested, Self::switch),
            (2 * nested, Self::counted_loop),
            (nested, Self::odd_control),
            (any * nested.min(1), Self::maybe_exit),
        ];
        for _ in 0..count {
            self.dice.weighted(&choices)(self);
        }
        self.nesting -= 1;
    }

    pub(super) fn may(&self, effect: Effect) -> bool {
        effect <= self.function.effect
    }

    pub(super) fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(super) fn emit(&mut self, instruction: impl fmt::Display) {
        self.spend(1);
        self.body.text += &format!("  {instruction}\n");
    }

    pub(super) fn spend(&mut self, cost: usize) {
        self.body.cost += cost * self.repeats;
    }

    /// Emits an instruction and returns the name of its result.
    pub(super) fn assign(&mut self, instruction: impl fmt::Display) -> String {
        let name = self.fresh("%v");
        self.emit(format_args!("{name} = {instruction}"));
        name
    }

    /// Emits an instruction whose result stays out of the scope.
    pub(super) fn temporary(&mut self, width: u32, hint: i64, text: impl fmt::Display) -> Int {
        Int { name: self.assign(text), width, hint }
    }

    /// Emits an instruction whose result later code may use.
    pub(super) fn define(&mut self, width: u32, hint: i64, text: impl fmt::Display) -> Int {
        let value = self.temporary(width, hint, text);
        self.scope.ints.push(value.clone());
        value
    }

    pub(super) fn alloca(&mut self, ty: &str) -> String {
        let name = self.fresh("%slot");
        self.allocas += &format!("  {name} = alloca {ty}, align 8\n");
        name
    }

    /// A variable for a pointer, which is null when the function starts.
    pub(super) fn null_slot(&mut self) -> String {
        let name: String = self.alloca("ptr");
        self.allocas += &format!("  store ptr null, ptr {name}\n");
        name
    }

    pub(super) fn start(&mut self, label: &str) {
        self.body.text += &format!("{label}:\n");
        label.clone_into(&mut self.block);
    }

    pub(super) fn declare(&mut self, declaration: String) {
        self.body.declarations.push(declaration);
    }

    /// Fills in what was emitted as `placeholder` before it was known.
    pub(super) fn resolve(&mut self, placeholder: &str, text: &str) {
        self.body.text = self.body.text.replace(placeholder, text);
    }

    /// Runs `write`, and then forgets the values that it made.
    pub(super) fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer: Scope = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }
}
