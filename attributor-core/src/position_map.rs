//! A table by position that hashes only what is inside a body.

use std::sync::Arc;

use attributor_ir::Module;
use hashbrown::HashMap;
use rustc_hash::FxBuildHasher;

use crate::{Position, Program};

/// Numbers each function, its result and its parameters, in that order.
#[derive(Clone)]
pub(crate) struct Numbering {
    /// By function index, and one more for the end.
    starts: Arc<[u32]>,
}

impl Numbering {
    pub(crate) fn new(module: &Module) -> Self {
        let mut starts: Vec<u32> = vec![0; module.function_count() + 1];
        for func in module.functions() {
            starts[func.index() + 1] = 2 + module.function(func).parameters.len() as u32;
        }
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        Self { starts: starts.into() }
    }

    pub(crate) fn count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    #[inline(always)]
    fn number(&self, position: Position) -> Option<usize> {
        let (func, place) = match position {
            Position::Function(func) => (func, 0),
            Position::Returned(func) => (func, 1),
            Position::Argument(func, index) => (func, 2 + index as usize),
            _ => return None,
        };
        let number: usize = self.starts[func.index()] as usize + place;
        (number < self.starts[func.index() + 1] as usize).then_some(number)
    }
}

/// A value for every position of one program.
pub struct PositionMap<T> {
    numbering: Numbering,
    /// By number; empty until one is set.
    numbered: Vec<T>,
    elsewhere: HashMap<Position, T, FxBuildHasher>,
    default: T,
}

impl<T: Clone> PositionMap<T> {
    /// A table that has `default` everywhere.
    pub fn new(program: &Program<'_>, default: T) -> Self {
        let numbering: Numbering = program.numbering().clone();
        Self { numbering, numbered: Vec::new(), elsewhere: HashMap::default(), default }
    }

    /// The value at `position`.
    #[inline(always)]
    pub fn get(&self, position: Position) -> &T {
        let found: Option<&T> = match self.numbering.number(position) {
            Some(number) => self.numbered.get(number),
            None => self.get_elsewhere(position),
        };
        found.unwrap_or(&self.default)
    }

    #[inline(never)]
    fn get_elsewhere(&self, position: Position) -> Option<&T> {
        self.elsewhere.get(&position)
    }

    /// Makes `value` the one at `position`.
    pub fn set(&mut self, position: Position, value: T) {
        let Some(number) = self.numbering.number(position) else {
            self.elsewhere.insert(position, value);
            return;
        };
        if self.numbered.is_empty() {
            self.numbered = vec![self.default.clone(); self.numbering.count()];
        }
        self.numbered[number] = value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Arena;

    #[test]
    fn no_two_positions_share_a_place() {
        let module = Module::parse("declare void @f(i8) declare void @g(i8, i8)").unwrap();
        let arena = Arena::default();
        let mut map = PositionMap::new(&Program::new(&module, &arena), None);
        // Some of the arguments are past the last parameter.
        let of = |func| {
            let arguments = (0..4).map(move |index| Position::Argument(func, index));
            arguments.chain([Position::Function(func), Position::Returned(func)])
        };
        let positions: Vec<Position> = module.functions().flat_map(of).collect();
        for &position in &positions {
            assert_eq!(*map.get(position), None);
            map.set(position, Some(position));
        }
        assert!(positions.iter().all(|&it| *map.get(it) == Some(it)));
    }
}
