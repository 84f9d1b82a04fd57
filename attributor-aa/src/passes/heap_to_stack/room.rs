//! By how much each frame may grow.
//!
//! Recursion multiplies a frame, and with it the frames of the functions that are inlined there. So a
//! function that may be inlined has no more room than any of its callers.

use attributor_ir::{AttrFlags, Call, Func};

use super::candidates::{Finder, Obstacle};
use crate::semantics::{Hazards, LibraryKind};

pub(super) const LARGE: u64 = 1024;
const SMALL: u64 = 32;

#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) bytes: u64,
    /// What to say when that is too little.
    pub(super) lack: Obstacle,
}

const IN_RECURSION: Room = Room { bytes: 0, lack: "recursion would multiply it" };
const IN_DOUBT: Room =
    Room { bytes: SMALL, lack: "recursion through code out of sight might multiply it" };
const AMPLE: Room = Room { bytes: LARGE, lack: "the frame has grown enough" };

/// The room of each function, by index.
pub(super) fn rooms(finder: &Finder<'_>) -> Vec<Room> {
    let (module, graph) =
        (finder.effects.analysis.module(), finder.effects.analysis.program().call_graph());
    let mut rooms: Vec<Room> = vec![IN_DOUBT; module.function_count()];
    for &func in graph.bottom_up().iter().rev() {
        let may_be_inlined: bool =
            !module.attrs(module.function(func).attrs).has(AttrFlags::NO_INLINE)
                && module.function_name(func) != "main";
        let own: Room = if graph.is_recursive(func) {
            IN_RECURSION
        } else if may_be_inlined && graph.has_unknown_callers(func)
            || may_be_reentered(finder, func)
        {
            IN_DOUBT
        } else {
            AMPLE
        };
        let hosts = graph.direct_callers(func).filter(|_| may_be_inlined);
        let of_hosts = hosts.map(|site| rooms[site.caller.index()]);
        rooms[func.index()] = of_hosts.fold(own, |a, b| if b.bytes < a.bytes { b } else { a });
    }
    rooms
}

fn may_be_reentered(finder: &Finder<'_>, func: Func) -> bool {
    let (effects, module) = (finder.effects, finder.effects.analysis.module());
    let Some(function) = effects.analysis.function(func) else { return true };
    let may_call_back = |call: Call<'_>| {
        effects.call_behaviour(func, &call).hazards.contains(Hazards::CALLS_BACK)
            && LibraryKind::of_call(module, func, &call).is_none()
            && !finder.is_of_runtime(&call)
    };
    !effects.function(func).flags().contains(AttrFlags::NO_RECURSE)
        && function.live_insts().filter_map(|inst| function.body.call(inst)).any(may_call_back)
}
