//! Prints runs of entities on several threads.
//!
//! After a global that stays, the writer is at that global's end and in the middle of a line,
//! whatever came before. So a run can start there. The runs are printed a wave at a time, which
//! bounds the memory, while the calling thread hands over the wave before.

use std::io;

use super::Writer;
use super::plan::Plan;
use crate::{Edited, Entity, EntityKind, Module};

/// About how much of the source a run covers.
const RUN_BYTES: u32 = 1 << 16;
/// How many runs a wave has. A module with fewer is left to one thread.
const WAVE_RUNS: usize = 16;

struct Run<'a> {
    /// The end of the entity before.
    position: usize,
    entities: &'a [Entity],
}

/// Writes the first entities, if threads help with that. Returns how many, and where the last ends.
pub(super) fn write_entities(
    module: &Module,
    plan: &Plan,
    sink: &mut dyn io::Write,
) -> io::Result<(usize, usize)> {
    let runs = runs(module);
    let prints = || module.functions.iter().any(|it| plan.printed_part(it) != Edited::Nothing);
    if runs.len() < WAVE_RUNS || rayon::current_num_threads() == 1 || !prints() {
        return Ok((0, 0));
    }
    let [mut printing, mut printed] = [(); 2].map(|()| vec![Vec::new(); WAVE_RUNS]);
    for wave in runs.chunks(WAVE_RUNS) {
        rayon::in_place_scope(|scope| {
            for (run, buffer) in wave.iter().zip(&mut printing) {
                scope.spawn(|_| print(module, plan, run, buffer));
            }
            hand_over(&mut printed, sink)
        })?;
        std::mem::swap(&mut printing, &mut printed);
    }
    hand_over(&mut printed, sink)?;
    let count: usize = runs.iter().map(|run| run.entities.len()).sum();
    Ok((count, module.source.entities[count - 1].span.end as usize))
}

/// The full runs. Some entities may be left after them.
fn runs(module: &Module) -> Vec<Run<'_>> {
    let entities = &module.source.entities;
    let (mut runs, mut first, mut position) = (Vec::new(), 0, 0);
    for (index, entity) in entities.iter().enumerate() {
        if entity.span.end - position >= RUN_BYTES
            && matches!(entity.kind, EntityKind::Global(global) if !module.global(global).deleted)
        {
            runs.push(Run { position: position as usize, entities: &entities[first..=index] });
            (first, position) = (index + 1, entity.span.end);
        }
    }
    runs
}

fn print(module: &Module, plan: &Plan, run: &Run<'_>, buffer: &mut Vec<u8>) {
    let mut writer = Writer::new(module, plan, None, run.position);
    writer.printer.out = std::mem::take(buffer);
    writer.printer.out.reserve(2 * RUN_BYTES as usize);
    writer.entities(run.entities).expect("a writer without a sink cannot fail");
    *buffer = writer.printer.out;
}

fn hand_over(buffers: &mut [Vec<u8>], sink: &mut dyn io::Write) -> io::Result<()> {
    for buffer in buffers {
        sink.write_all(buffer)?;
        buffer.clear();
    }
    Ok(())
}
