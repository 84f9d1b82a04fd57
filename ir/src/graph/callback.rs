//! How a broker, such as `pthread_create`, calls the function that it is given.

use crate::{Func, Function, MetadataItem, Module};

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

    /// The callbacks in the metadata of `broker`; none if any of them is malformed.
    pub(crate) fn declared_by(module: &Module, broker: Func) -> Vec<Self> {
        let list = module.attachment(&module.symbol_of(broker).attachments, "callback");
        let items = list.and_then(|list| module.metadata_tuple(list)).unwrap_or_default();
        let callbacks = items.iter().map(|item| match item {
            MetadataItem::Node(node) => Self::decode(&module.metadata_tuple(*node)?),
            _ => None,
        });
        callbacks.collect::<Option<_>>().unwrap_or_default()
    }

    /// Decodes `!{i64 callee, i64 argument, ..., i1 forwards_variadic}`, where -1 is unknown.
    fn decode(items: &[MetadataItem]) -> Option<Self> {
        let index = |item: &MetadataItem| match *item {
            MetadataItem::Integer { width: 64, value } => u32::try_from(value).ok(),
            _ => None,
        };
        let [callee, arguments @ .., MetadataItem::Integer { width: 1, value }] = items else {
            return None;
        };
        Some(Self::new(index(callee)?, arguments.iter().map(index).collect(), *value == 1))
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
