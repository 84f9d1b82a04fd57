//! How a broker, such as `pthread_create`, calls the function that it is given.

use crate::Function;

/// One callback of a broker: what `!callback` metadata says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Callback {
    /// The index of the broker's argument that is called.
    pub callee: u32,
    /// For each parameter of the callee, the index of the broker's argument that it receives.
    pub arguments: Vec<Option<u32>>,
    /// Whether the broker's variadic arguments follow those.
    pub forwards_variadic: bool,
}

impl Callback {
    /// A callback with these fields.
    pub fn new(callee: u32, arguments: Vec<Option<u32>>, forwards_variadic: bool) -> Self {
        Self { callee, arguments, forwards_variadic }
    }

    /// The index of the argument of `broker` that the callee receives as `parameter`.
    ///
    /// A particular call may have too few arguments for it.
    pub fn argument_for(&self, parameter: usize, broker: &Function) -> Option<usize> {
        match self.arguments.get(parameter) {
            Some(argument) => argument.map(|index| index as usize),
            None => (self.forwards_variadic && broker.variadic)
                .then(|| broker.parameters.len() + (parameter - self.arguments.len())),
        }
    }

    /// Whether the callee receives the argument of `broker` with this index.
    pub(super) fn forwards(&self, index: usize, broker: &Function) -> bool {
        self.arguments.contains(&Some(index as u32))
            || (self.forwards_variadic && index >= broker.parameters.len())
    }
}
