//! The objects, which pointers each may hold, and how far each is known.

use attributor_core::Position;
use attributor_ir::{CallGraph, Func};
use cranelift_entity::PrimaryMap;

use super::targets::{Extent, Object, Targets};

/// Past this, an object's fields are no longer told apart.
const MOST_CELLS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Global,
    Heap,
    /// An alloca or a `byval` parameter of this function.
    Local(Func),
    /// What a `noalias` parameter of this function points to, under a name that lasts for one call.
    Restricted(Func),
}

impl Kind {
    pub(super) fn owner(self) -> Option<Func> {
        match self {
            Self::Local(owner) | Self::Restricted(owner) => Some(owner),
            Self::Global | Self::Heap => None,
        }
    }
}

pub(super) struct ObjectData {
    pub(super) kind: Kind,
    /// The alloca, call or parameter that makes it.
    pub(super) origin: Option<Position>,
    /// A pointer to it is out of sight, and may come back as an unknown one.
    pub(super) has_escaped: bool,
    /// Where that happened, if it was at one place.
    pub(super) escape: Option<Position>,
    /// A pointer to it is still followed, but lies where code outside its owner's call can find it.
    pub(super) has_leaked: bool,
    /// Code that is out of sight has a pointer to it for the length of a call.
    is_lent: bool,
    /// Such code may have left it to a task, which never hands the pointer back.
    is_with_task: bool,
    /// A pointer to it lies in memory or is out of sight, other than by being returned.
    pub(super) is_kept: bool,
    /// The function that allocates it returns it, and each caller knows it as an object of its own.
    pub(super) is_renamed: bool,
    cells: Vec<(Extent, Targets)>,
    /// For a restricted object: the arguments, which are the same memory under other names.
    arguments: Targets,
}

impl ObjectData {
    /// Whether only its owner's call, and what that calls or forks, can reach it.
    pub(super) fn is_confined(&self) -> bool {
        self.kind.owner().is_some() && !self.has_escaped && !self.has_leaked && !self.is_with_task
    }

    /// The function outside whose call this memory may have another name. LLVM may replace a slot by
    /// the memory that it is copied from or to.
    pub(super) fn namer(&self) -> Option<Func> {
        self.kind.owner().or(self.origin.and_then(Position::function).filter(|_| self.is_renamed))
    }

    fn has_unknown_contents(&self) -> bool {
        self.has_escaped || matches!(self.kind, Kind::Restricted(_))
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = Object> {
        self.cells.iter().flat_map(|(_, held)| held.iter())
    }

    /// Whether all that is ever written to `field` is a whole pointer to an object.
    pub(super) fn gets_only_addresses(&self, field: Extent) -> bool {
        let mut written = self.cells.iter().filter(|(cell, _)| cell.overlaps(field));
        written.all(|(cell, held)| *cell == field && !held.invalid)
    }
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) objects: PrimaryMap<Object, ObjectData>,
    /// What is being looked at, and so is to blame for an escape.
    pub(super) here: Option<Position>,
    pub(super) has_changed: bool,
    lost: Vec<Object>,
}

impl Memory {
    pub(super) fn add(&mut self, kind: Kind, origin: Option<Position>) -> Object {
        self.objects.push(ObjectData {
            kind,
            origin,
            has_escaped: false,
            escape: None,
            has_leaked: kind == Kind::Global,
            is_lent: false,
            is_with_task: false,
            is_kept: false,
            is_renamed: false,
            cells: Vec::new(),
            arguments: Targets::default(),
        })
    }

    /// Joins `new` into a set that is a part of the solution.
    pub(super) fn flow(&mut self, into: &mut Targets, new: &Targets) {
        self.has_changed |= into.add(new, &mut self.lost).is_changed();
    }

    /// Joins `new` into a set that is being computed.
    pub(super) fn gather(&mut self, into: &mut Targets, new: &Targets) {
        let _ = into.add(new, &mut self.lost);
    }

    pub(super) fn escape(&mut self, pointer: &Targets) {
        for object in pointer.iter() {
            self.escape_from(object, self.here);
        }
    }

    fn escape_from(&mut self, object: Object, place: Option<Position>) -> bool {
        self.keep(object);
        self.lose_sight(object, place)
    }

    fn lose_sight(&mut self, object: Object, place: Option<Position>) -> bool {
        let data = &mut self.objects[object];
        let is_new = !data.has_escaped;
        if is_new {
            data.has_escaped = true;
            data.escape = place;
            self.has_changed = true;
        }
        is_new
    }

    fn keep(&mut self, object: Object) {
        self.has_changed |= !std::mem::replace(&mut self.objects[object].is_kept, true);
    }

    /// `pointer` is returned to a caller that does not know it by this name.
    pub(super) fn hand_out(&mut self, pointer: &Targets) {
        for object in pointer.iter() {
            self.lose_sight(object, self.here);
        }
    }

    pub(super) fn lend(&mut self, pointer: &Targets) {
        pointer.iter().for_each(|object| self.objects[object].is_lent = true);
    }

    pub(super) fn leave_to_task(&mut self, object: Object) -> bool {
        let is_new = !std::mem::replace(&mut self.objects[object].is_with_task, true);
        self.has_changed |= is_new;
        is_new
    }

    pub(super) fn leak(&mut self, object: Object) -> bool {
        let is_new = !std::mem::replace(&mut self.objects[object].has_leaked, true);
        self.has_changed |= is_new;
        is_new
    }

    /// Says that the restricted `object` may be the memory of `argument`.
    pub(super) fn bind(&mut self, object: Object, argument: &Targets) {
        argument.iter().for_each(|it| self.keep(it));
        self.has_changed |=
            self.objects[object].arguments.add(argument, &mut self.lost).is_changed();
    }

    /// The pointers that `size` bytes at `address` may hold, in whole or in part. They may also
    /// never have been written.
    pub(super) fn load(&mut self, address: &Targets, size: Option<u64>) -> Targets {
        let mut found = if address.unknown { Targets::UNKNOWN } else { Targets::INVALID };
        for &(object, offset) in &address.objects {
            let data = &self.objects[object];
            if data.has_unknown_contents() {
                let _ = found.add(&Targets::UNKNOWN, &mut self.lost);
            }
            let extent = Extent::new(offset, size);
            for (_, held) in data.cells.iter().filter(|(cell, _)| cell.overlaps(extent)) {
                let _ = found.add(held, &mut self.lost);
            }
        }
        found
    }

    pub(super) fn store(&mut self, address: &Targets, size: Option<u64>, value: &Targets) {
        if address.unknown {
            self.escape(value);
        }
        for &(object, offset) in &address.objects {
            self.put(object, Extent::new(offset, size), value);
        }
    }

    fn put(&mut self, object: Object, extent: Extent, value: &Targets) {
        if let Kind::Restricted(_) = self.objects[object].kind {
            return self.escape(value);
        }
        value.iter().for_each(|it| self.keep(it));
        let cells = &mut self.objects[object].cells;
        let find = |cells: &[(Extent, Targets)], wanted: Extent| {
            cells.iter().position(|&(cell, _)| cell == wanted)
        };
        let has_room = cells.len() < MOST_CELLS || find(cells, extent).is_some();
        let extent = if has_room { extent } else { Extent::ALL };
        let index = find(cells, extent).unwrap_or_else(|| {
            cells.push((extent, Targets::default()));
            cells.len() - 1
        });
        self.has_changed |= cells[index].1.add(value, &mut self.lost).is_changed();
    }

    /// `memcpy`. Fields stay apart where both places and the size are known.
    pub(super) fn copy(&mut self, to: &Targets, from: &Targets, size: Option<u64>) {
        // What has never been written is copied too.
        self.store(to, size, &if from.unknown { Targets::UNKNOWN } else { Targets::INVALID });
        for &(source, offset) in &from.objects {
            if self.objects[source].has_unknown_contents() {
                self.store(to, size, &Targets::UNKNOWN);
            }
            let copied = Extent::new(offset, size);
            let mut cells = self.objects[source].cells.clone();
            cells.retain(|(cell, _)| cell.overlaps(copied));
            for (cell, held) in cells {
                if offset.is_none() || size.is_none() {
                    self.store(to, size, &held);
                    continue;
                }
                let start = cell.start.max(copied.start);
                let length = cell.end.min(copied.end).abs_diff(start);
                self.store(&to.clone().moved(Some(start - copied.start)), Some(length), &held);
            }
        }
    }

    /// Whoever can reach an object can reach what it holds.
    pub(super) fn spread_exposure(&mut self, graph: &CallGraph) {
        for object in std::mem::take(&mut self.lost) {
            self.escape_from(object, None);
        }
        let mut pending: Vec<Object> = self.objects.keys().collect();
        while let Some(holder) = pending.pop() {
            let data = &self.objects[holder];
            let (kind, has_leaked, escape) = (data.kind, data.has_leaked, data.escape);
            // Past its call, a restricted name is as good as an unknown one. A borrower may pass its
            // pointer to a function that also finds the object by name.
            if has_leaked && (data.is_lent || matches!(kind, Kind::Restricted(_))) {
                self.escape_from(holder, None);
            }
            let data = &self.objects[holder];
            let has_escaped = data.has_escaped;
            let held: Vec<Object> = data.contents().collect();
            let arguments: Vec<Object> = data.arguments.iter().collect();
            for &object in held.iter().chain(&arguments) {
                if has_escaped && self.escape_from(object, escape) {
                    pending.push(object);
                }
            }
            if self.objects[holder].is_with_task {
                pending.extend(arguments.into_iter().filter(|&object| self.leave_to_task(object)));
            }
            for object in held {
                let outlives = has_leaked || !may_hold(graph, kind, self.objects[object].kind);
                if outlives && self.leak(object) {
                    pending.push(object);
                }
            }
        }
    }
}

/// Whether a pointer to `held` stays within its owner's call while it lies in `holder`.
fn may_hold(graph: &CallGraph, holder: Kind, held: Kind) -> bool {
    match (holder, held.owner()) {
        (_, None) => true,
        (Kind::Local(frame), Some(owner)) if frame == owner => !graph.is_recursive(owner),
        (Kind::Local(frame), Some(owner)) => graph.scc(frame) < graph.scc(owner),
        (Kind::Global | Kind::Heap | Kind::Restricted(_), Some(_)) => false,
    }
}
