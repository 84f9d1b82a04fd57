//! How the runtime's entry points call the bodies of regions and tasks.

use attributor_core::Broker;
use attributor_ir::Callback;

use super::runtime::Entry;

/// How `entry` runs the body that it is given, if it takes one.
pub(super) fn broker(entry: Entry) -> Option<Broker> {
    // A region's first two parameters point to the thread's ids.
    Some(match entry {
        Entry::Fork | Entry::ForkTeams => Broker::waiting(Callback::new(2, vec![None, None], true)),
        Entry::ForkIf => Broker::waiting(Callback::new(2, vec![None, None, Some(4)], false)),
        Entry::AllocateTask => Broker::new(Callback::new(5, vec![None, None], false)),
        _ => return None,
    })
}
