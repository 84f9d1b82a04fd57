//! Spells the getters and setters of a declaration as the assignments of a transfer.

use attributor_core::internals::{Assignment, Target, Variable};
use attributor_core::{Destination, Status, Term};

use super::declaration::Description;

/// The assignments of a call that `description` describes.
pub(super) fn assignments(description: &Description) -> Vec<Assignment> {
    let mut assignments: Vec<Assignment> = Vec::new();
    let mut untyped: Vec<Assignment> = Vec::new();
    let mut assign = |target: Target, variable: Variable, term: Term| {
        assignments.push(Assignment::new(target, Some(variable), term));
    };
    for &(variable, ref write) in &description.setters {
        // For keyed state a version stands for the whole table, and equals no value.
        if write.key.is_some() {
            assign(Target::Variable, variable, Term::Unknown);
            assign(Target::Note, variable, write.value.clone());
        } else {
            assign(Target::Variable, variable, write.value.clone());
        }
        assign(Target::Probe, variable, write.removable.clone());
        if let Some(result) = &write.result
            && (write.key.is_none() || !result.mentions(&Term::Current))
        {
            assign(Target::Result, variable, result.clone());
        }
    }
    for (variable, stage) in &description.advances {
        assign(Target::Variable, *variable, stage.clone());
    }
    for &(variable, ref read) in &description.getters {
        let value = if read.key.is_some() { Term::Unknown } else { read.value.clone() };
        match (read.destination, read.status) {
            (Destination::Result, _) if read.key.is_some() && read.value != Term::Current => {}
            (Destination::Result, _) => assign(Target::Result, variable, value),
            (Destination::Pointee(pointer), Status::Always(status)) => {
                assign(Target::Pointee(pointer), variable, value);
                assign(Target::Result, variable, status.into());
            }
            (Destination::Pointee(pointer), Status::Unspecified) => {
                assign(Target::Pointee(pointer), variable, value)
            }
            // After a failure the memory holds what it held, which need not be in the state's range.
            (Destination::Pointee(pointer), _) => {
                assign(Target::Note, variable, value);
                untyped.push(Assignment::new(Target::Pointee(pointer), None, Term::Unknown));
            }
            _ => {}
        }
    }
    for &(variable, ref spawn) in &description.spawns {
        assign(Target::CallbackEntry, variable, spawn.entry.clone());
    }
    // Each call holds its own list, so none keeps spare room.
    [assignments, untyped].concat()
}
