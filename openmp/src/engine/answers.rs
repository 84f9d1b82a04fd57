//! What one plugin says about one declaration.

use attributor_core::{Bracket, Callee, Destination, HiddenState, Read, Spawn, Term, Touch, Write};
use attributor_ir::{Function, Linkage, Type};

/// Whether `callee` may be missing at run time, so that its calls stand behind a test of its address.
pub(super) fn is_weak(callee: &Callee<'_>) -> bool {
    callee.module().symbol_of(callee.func()).linkage == Linkage::ExternWeak
}

/// The answers of one plugin.
#[derive(Default)]
pub(super) struct Answers {
    /// What a call does besides its `write` and `read`. `None` if the plugin does not know the
    /// function; never [`Touch::Unknown`].
    pub(super) touch: Option<Touch>,
    pub(super) write: Option<Write>,
    pub(super) read: Option<Read>,
    pub(super) bracket: Option<Bracket>,
    pub(super) spawn: Option<Spawn>,
}

impl Answers {
    pub(super) fn of(state: &dyn HiddenState, callee: &Callee<'_>) -> Self {
        let mut answers = Self {
            touch: None,
            write: state.sets(callee),
            read: state.returns(callee),
            bracket: state.bracket(callee),
            spawn: state.spawns(callee),
        };
        answers.touch = match state.touches(callee) {
            // A plugin that describes the call in another way has no more to add.
            Touch::Unknown if answers.is_accessor() || answers.bracket.is_some() => Some(Touch::No),
            Touch::Unknown => None,
            touch => Some(touch),
        };
        if is_weak(callee) {
            return Self {
                touch: answers.touch.and(Some(Touch::ReadsAndWrites)),
                ..Self::default()
            };
        }
        answers
    }

    fn is_accessor(&self) -> bool {
        self.write.is_some() || self.read.is_some()
    }

    /// Whether a call must stay for what it does to this state, even once its values are known.
    pub(super) fn keep_call(&self, is_followed: bool) -> bool {
        let clobbers = self.touch == Some(Touch::ReadsAndWrites) && self.write.is_none();
        clobbers
            || self.bracket.is_some()
            || self.spawn.is_some()
            || (self.is_accessor() && !is_followed)
            || self.read.as_ref().is_some_and(|read| !read.removable)
    }

    /// Whether a call could be rewritten if the state were followed.
    pub(super) fn is_rewritable(&self) -> bool {
        self.read.is_some()
            || self.write.as_ref().is_some_and(|write| write.removable != Term::Constant(0))
    }

    /// The names of the other states that the answers depend on.
    pub(super) fn other_states(&self) -> impl Iterator<Item = &str> {
        let of_write = self
            .write
            .iter()
            .flat_map(|it| [&it.value, &it.removable].into_iter().chain(&it.result));
        let of_read = self.read.iter().flat_map(|it| [&it.value, &it.stable]);
        let terms = of_write.chain(of_read).chain(self.spawn.iter().map(|it| &it.entry));
        let mentioned = terms.flat_map(Term::walk).filter_map(|term| match term {
            Term::State(name) => Some(name),
            _ => None,
        });
        let start_up = self.read.iter().flat_map(|read| &read.start_up);
        mentioned.chain(start_up.flat_map(|start_up| &start_up.states)).map(String::as_str)
    }

    /// The type of the state, if a getter returns it or a setter takes it by value.
    pub(super) fn state_type(&self, function: &Function) -> Option<Type> {
        if let Some(read) = &self.read
            && read.destination == Destination::Result
            && read.value == Term::Current
        {
            return Some(function.result_type);
        }
        let write = self.write.as_ref().filter(|write| write.removable != Term::Constant(0))?;
        let mut value = &write.value;
        while let Term::Select(parts) = value {
            let is_untyped = matches!(parts[1], Term::Current | Term::Unknown | Term::Constant(_));
            value = if is_untyped { &parts[2] } else { &parts[1] };
        }
        let Term::Argument(index) = value else { return None };
        Some(function.parameters.get(*index as usize)?.ty)
    }
}
