//! Spells the getters and setters of a declaration as the assignments of a transfer.

use attributor_core::internals::{Assignment, Target, Variable};
use attributor_core::{Destination, KeyPart, Status, Term};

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
        if !write.keys.is_empty() {
            assign(Target::Variable, variable, Term::Unknown);
            assign(Target::Note, variable, write.value.clone());
        } else {
            assign(Target::Variable, variable, write.value.clone());
        }
        if let Some(result) = &write.result
            && (write.keys.is_empty() || !result.mentions(&Term::Current))
        {
            assign(Target::Result, variable, result.clone());
        }
    }
    for (variable, stage) in &description.advances {
        assign(Target::Variable, *variable, stage.clone());
    }
    for &(variable, ref read) in &description.getters {
        let value = if !read.keys.is_empty() { Term::Unknown } else { read.value.clone() };
        match (read.destination, read.status) {
            (Destination::Result, _) if !read.keys.is_empty() && read.value != Term::Current => {}
            (Destination::Result, _) => assign(Target::Result, variable, value),
            (Destination::Pointee(pointer), Status::Always(status)) => {
                assign(Target::Pointee(pointer), variable, value);
                if read.status_pointer.is_none() {
                    assign(Target::Result, variable, status.into());
                }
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
        untyped.extend(
            read.status_pointer.map(|it| Assignment::new(Target::Pointee(it), None, Term::Unknown)),
        );
    }
    for variable in (description.gets() | description.sets()).iter() {
        let (read, write) = (description.getter_of(variable), description.setter_of(variable));
        let stable: Option<&Term> =
            read.map(|it| &it.stable).filter(|&it| *it != Term::Constant(1));
        match (stable.cloned(), write.map(|it| it.removable.clone())) {
            (Some(stable), Some(removable)) => {
                assign(Target::Probe, variable, stable.select(removable, 0))
            }
            (Some(only), None) | (None, Some(only)) => assign(Target::Probe, variable, only),
            (None, None) => {}
        }
        // These come after the note of the value, which is found by its target alone.
        for key in read.iter().flat_map(|it| &it.keys).chain(write.iter().flat_map(|it| &it.keys)) {
            if let KeyPart::Pointee(index, _) = *key {
                assign(Target::Note, variable, Term::Pointee(index));
            }
        }
    }
    for &(variable, ref spawn) in &description.spawns {
        assign(Target::CallbackEntry, variable, spawn.entry.clone());
    }
    // Each call holds its own list, so none keeps spare room.
    [assignments, untyped].concat()
}
