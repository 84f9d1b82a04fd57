//! What a callee leaves in its caller's cells.
//!
//! A callee's outputs say what it wrote through one parameter, as if no other pointer led there. That
//! is so for a cell of the caller's if the call gets no other pointer through which it may write the
//! object. Where the cell is itself behind a parameter, the question passes to the caller's caller.

use attributor_ir::{Func, Type};
use smallvec::SmallVec;

use super::builder::Builder;
use super::{CallNode, Exit, Node, Op, Outputs, Slot};
use crate::pointers::{Cell, Object, Use, UseKind};
use crate::semantics::PointerUse;

/// What one of the caller's cells holds when the call returns.
pub(super) enum Returned {
    /// The version from before the call, which writes only other bytes.
    Same(Node),
    /// This output of the callee.
    Output(Slot, Type),
}

/// By the number that the cell has as a variable.
pub(super) type ReturnedCells = SmallVec<[(u32, Returned); 4]>;

impl Builder<'_> {
    /// What is known about the cells that the present call may write. It must be asked before the call
    /// gives them new versions.
    pub(super) fn returned_cells(&self, call: &CallNode) -> ReturnedCells {
        let mut returned = ReturnedCells::new();
        let Some(callee) = call.follows.filter(|_| !self.cells.all().is_empty()) else {
            return returned;
        };
        let writes = || {
            let uses = self.pointers.uses_at(self.inst).iter();
            uses.filter(|found| found.effect.contains(PointerUse::WRITE))
        };
        let mut objects: SmallVec<[Object; 4]> =
            writes().filter_map(|it| it.origin.object).collect();
        objects.sort_unstable();
        let is_written_once = |object: Object| {
            objects.get(objects.partition_point(|&it| it < object) + 1) != Some(&object)
        };
        for found in writes() {
            if found.origin.object.is_some_and(is_written_once) {
                self.add_returned(callee, found, &mut returned);
            }
        }
        returned
    }

    fn add_returned(&self, callee: Func, found: &Use, returned: &mut ReturnedCells) {
        let (
            UseKind::Argument { receiver: Some((receiver, parameter)), .. },
            Some((object, start)),
        ) = (found.kind, found.origin.exact())
        else {
            return;
        };
        let theirs = &self.pre_analysis.cells[callee.index()];
        for index in self.cells.in_object(object).filter(|_| receiver == callee) {
            let (own, variable) = (self.cells.all()[index], self.cell_variable(index));
            let cell =
                Cell { object: Object::Argument(parameter), offset: own.offset - start, ..own };
            if !theirs.may_write(self.module, cell) {
                returned
                    .extend(self.names.version(variable).map(|it| (variable, Returned::Same(it))));
            } else if let Some(position) = theirs.find(cell).filter(|&it| theirs.is_output(it)) {
                returned.push((variable, Returned::Output(Slot::Cell(position as u16), cell.ty)));
            }
        }
    }

    /// Defines the `returned` cells. Their present versions, which are unknown, go to `unwinding`.
    /// Nothing but other outputs may be emitted between this and the call's own node.
    pub(super) fn receive_cells(
        &mut self,
        returned: ReturnedCells,
        call: &mut CallNode,
        unwinding: &mut impl Extend<(u32, Node)>,
    ) {
        for (variable, contents) in returned {
            unwinding.extend(self.names.version(variable).map(|unknown| (variable, unknown)));
            let version: Node = match contents {
                Returned::Same(version) => version,
                Returned::Output(slot, ty) => {
                    call.outputs = Outputs::Used;
                    self.emit(Op::Output(Exit::Return, slot), ty, &[])
                }
            };
            self.names.define(variable, version);
        }
    }
}
