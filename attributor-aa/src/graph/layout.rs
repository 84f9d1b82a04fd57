//! The order of a function's inputs and outputs.
//!
//! In the value graph a function takes and gives more than the IR shows:
//!
//! | List | Slots, in order | Held by |
//! |---|---|---|
//! | inputs | arguments, cells, variables | the parameter nodes; the first operands of a call |
//! | outputs on return | result, variables, written cells | the operands of `Op::Return`; the summary |
//! | outputs on unwinding | variables | those of `Op::Unwind`; the last of a call; the summary |
//!
//! Only [`Layout`] knows these orders. All other code asks it for the slots of a list, or for the
//! position of a slot. The node that receives an output in the caller names its own exit and slot.
//!
//! To add a kind of output, list it in [`Layout::outputs`] and [`Layout::output_position`], give its
//! value in `Builder::output_value`, and have the caller emit an `Op::Output` for it. The solver needs
//! no change.

use attributor_core::internals::{Variable, VariableSet};

/// Later arguments are unknown, so that the position of every input fits a `u16`.
pub(super) const MAX_PARAMETERS: usize = 60_000;

/// A way out of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// By returning.
    Return,
    /// By unwinding.
    Unwind,
}

bitflags::bitflags! {
    /// The ways in which a call can finish.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Exits: u8 {
        const RETURNS = 1;
        const UNWINDS = 2;
    }
}

/// One value that passes between a caller and a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// The IR argument with this index.
    Argument(u16),
    /// The memory behind a pointer argument, as an index into the callee's cells.
    Cell(u16),
    /// A hidden variable.
    Variable(Variable),
    /// The IR result. A `void` function has the slot too.
    Result,
}

/// The slots of one function, and their positions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    arguments: u16,
    cells: u16,
    /// The cells that are outputs too, as bits.
    written_cells: u16,
    variables: VariableSet,
}

impl Layout {
    /// `cells` says of each cell whether it is an output.
    pub(super) fn new(
        arguments: usize,
        cells: impl Iterator<Item = bool>,
        variables: VariableSet,
    ) -> Self {
        let arguments = arguments.min(MAX_PARAMETERS) as u16;
        let mut layout = Self { arguments, variables, ..Self::default() };
        for is_output in cells {
            layout.written_cells |= u16::from(is_output) << layout.cells;
            layout.cells += 1;
        }
        layout
    }

    /// The layout of a callee whose body is not looked at.
    pub(super) fn of_arguments(count: usize) -> Self {
        Self::new(count, std::iter::empty(), VariableSet::EMPTY)
    }

    /// The hidden variables that the function tracks.
    #[inline]
    pub(crate) fn variables(self) -> VariableSet {
        self.variables
    }

    #[inline]
    pub(crate) fn input_count(self) -> usize {
        self.first_variable() + self.variables.len()
    }

    /// What the function takes, in order.
    #[inline]
    pub(crate) fn inputs(self) -> impl Iterator<Item = Slot> {
        let arguments = (0..self.arguments).map(Slot::Argument);
        let cells = (0..self.cells).map(Slot::Cell);
        arguments.chain(cells).chain(self.variables.iter().map(Slot::Variable))
    }

    /// Where `slot` is among the inputs, if it is one.
    #[inline]
    pub(crate) fn input_position(self, slot: Slot) -> Option<usize> {
        match slot {
            Slot::Argument(index) if index < self.arguments => Some(index.into()),
            Slot::Cell(index) if index < self.cells => Some((self.arguments + index).into()),
            Slot::Variable(it) => Some(self.first_variable() + self.variables.position(it)?),
            Slot::Argument(_) | Slot::Cell(_) | Slot::Result => None,
        }
    }

    /// The input at `position`.
    pub(crate) fn input_at(self, position: u16) -> Option<Slot> {
        self.inputs().nth(position.into())
    }

    /// What the function gives at `exit`, in order.
    #[inline]
    pub(crate) fn outputs(self, exit: Exit) -> impl Iterator<Item = Slot> {
        let variables = self.variables.iter().map(Slot::Variable);
        let cells = (0..self.cells).filter(move |&index| self.gives_cell(exit, index));
        Self::results(exit).iter().copied().chain(variables).chain(cells.map(Slot::Cell))
    }

    #[inline]
    fn gives_cell(self, exit: Exit, index: u16) -> bool {
        exit == Exit::Return && index < self.cells && self.written_cells & (1 << index) != 0
    }

    /// Where `slot` is among the outputs at `exit`, if it is one.
    #[inline]
    pub(crate) fn output_position(self, exit: Exit, slot: Slot) -> Option<usize> {
        match (slot, exit) {
            (Slot::Result, Exit::Return) => Some(0),
            (Slot::Variable(variable), _) => {
                Some(Self::results(exit).len() + self.variables.position(variable)?)
            }
            (Slot::Cell(index), _) if self.gives_cell(exit, index) => {
                let earlier = (self.written_cells & ((1 << index) - 1)).count_ones() as usize;
                Some(Self::results(exit).len() + self.variables.len() + earlier)
            }
            (Slot::Argument(_) | Slot::Cell(_), _) | (Slot::Result, Exit::Unwind) => None,
        }
    }

    #[inline]
    fn first_variable(self) -> usize {
        (self.arguments + self.cells).into()
    }

    #[inline]
    fn results(exit: Exit) -> &'static [Slot] {
        match exit {
            Exit::Return => &[Slot::Result],
            Exit::Unwind => &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Layout {
        Layout::new(
            2,
            [true, false, true].into_iter(),
            [Variable(3), Variable(63)].into_iter().collect(),
        )
    }

    #[test]
    fn positions_agree_with_the_lists() {
        for layout in [Layout::default(), Layout::of_arguments(3), sample()] {
            assert_eq!(layout.inputs().count(), layout.input_count());
            for (position, slot) in layout.inputs().enumerate() {
                assert_eq!(layout.input_position(slot), Some(position));
                assert_eq!(layout.input_at(position as u16), Some(slot));
            }
            for exit in [Exit::Return, Exit::Unwind] {
                for (position, slot) in layout.outputs(exit).enumerate() {
                    assert_eq!(layout.output_position(exit, slot), Some(position));
                }
            }
        }
    }

    #[test]
    fn a_slot_that_is_not_listed_has_no_position() {
        for slot in [Slot::Argument(2), Slot::Cell(3), Slot::Variable(Variable(0)), Slot::Result] {
            assert_eq!(sample().input_position(slot), None);
            assert_eq!(sample().output_position(Exit::Unwind, slot), None);
        }
        assert_eq!(Layout::of_arguments(usize::MAX).input_count(), MAX_PARAMETERS);
    }
}
