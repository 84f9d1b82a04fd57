//! The stack slots of which each thread of a shared team can have a copy.
//!
//! A front end hands a variable to a region in a stack slot. If only the forking function writes the
//! slot, and no one keeps or compares its address, then every thread can repeat those stores on a
//! copy, and none has to wait. flang puts the addresses of such slots in another, its *holder*.

use std::cell::RefCell;
use std::ops::Range;

use attributor_aa::internals::may_share_with_task;
use attributor_ir::{
    AttrFlags, Block, Body, CastOp, Detail, Func, Inst, InstFlags, Module, Opcode, Type, TypeData,
    Value,
};
use hashbrown::HashMap;

use crate::regions::forks::{Fork, RUNTIME_PARAMETERS};
use crate::regions::slots::is_lifetime;

/// The most bytes that each thread copies of one slot.
const MAX_SLOT_SIZE: u64 = 512;

/// The most addresses that are followed from one pointer.
const MAX_ADDRESSES: usize = 64;

/// A slot that threads can copy.
pub(super) struct Slot {
    /// The alloca, and then the addresses within it, each after its base.
    pub(super) addresses: Vec<Inst>,
    /// If it is filled and then read within one block, and never else, the first and last access.
    pub(super) only_use: Option<(Inst, Inst)>,
    /// Whether it holds one scalar, which is only stored whole.
    pub(super) is_scalar: bool,
}

/// The stack slots of one function.
pub(super) struct Slots {
    copyable: HashMap<Inst, Slot>,
    /// The alloca of the frame that each address lies in, at a constant offset.
    roots: HashMap<Inst, Inst>,
    /// The lifetime markers of each alloca whose markers are all known.
    markers: HashMap<Inst, Vec<Inst>>,
}

impl Slots {
    pub(super) fn new(module: &Module, func: Func, body: &Body, exposures: &Exposures) -> Self {
        let users = Users::new(module, func, body);
        let mut slots =
            Self { copyable: HashMap::new(), roots: HashMap::new(), markers: HashMap::new() };
        let mut found: HashMap<Inst, Uses> = HashMap::new();
        for alloca in body.block_insts(Block::ENTRY) {
            if frame_size(module, body, alloca).is_some()
                && let Some(uses) = users.follow(Value::Inst(alloca))
            {
                slots.roots.insert(alloca, alloca);
                slots.roots.extend(uses.addresses.iter().map(|&address| (address, alloca)));
                slots.markers.insert(alloca, uses.markers.clone());
                found.insert(alloca, uses);
            }
        }
        let is_call = |&inst: &Inst| {
            body.call(inst).is_some_and(|call| module.called_intrinsic(&call).is_none())
        };
        let calls: Vec<Inst> = body.insts().filter(is_call).collect();
        let finder = Finder { users: &users, roots: &slots.roots, found: &found, calls, exposures };
        for alloca in body.block_insts(Block::ENTRY) {
            slots.copyable.extend(finder.copyable(alloca).map(|slot| (alloca, slot)));
        }
        slots
    }

    /// The alloca that `pointer` points into.
    pub(super) fn root(&self, pointer: Value) -> Option<Inst> {
        let Value::Inst(inst) = pointer else { return None };
        self.roots.get(&inst).copied()
    }

    pub(super) fn copyable(&self, alloca: Inst) -> Option<&Slot> {
        self.copyable.get(&alloca)
    }

    pub(super) fn markers(&self, alloca: Inst) -> &[Inst] {
        self.markers.get(&alloca).map_or(&[], Vec::as_slice)
    }
}

/// The size of `inst`, if it is an alloca of a constant size.
pub(super) fn frame_size(module: &Module, body: &Body, inst: Inst) -> Option<u64> {
    let Detail::Alloca { ty, .. } = body.inst(inst).detail else { return None };
    if body.inst(inst).flags.intersects(InstFlags::INALLOCA | InstFlags::SWIFTERROR) {
        return None;
    }
    let count: u128 = match *body.operands(inst) {
        [] => 1,
        [Value::Const(count)] => module.integer(count)?,
        _ => return None,
    };
    module.alloc_size(ty)?.checked_mul(u64::try_from(count).ok()?)
}

/// The size of all allocas of `body` that have a constant one.
pub(crate) fn total_frame_size(module: &Module, body: &Body) -> u64 {
    body.insts().filter_map(|inst| frame_size(module, body, inst)).fold(0, u64::saturating_add)
}

/// What is done with a pointer, and with those at constant offsets from it.
#[derive(Default)]
struct Uses {
    addresses: Vec<Inst>,
    markers: Vec<Inst>,
    loads: Vec<(Inst, i64)>,
    stores: Vec<(Inst, i64)>,
    /// The calls that only read through it and keep no copy, each with the index of the argument.
    readers: Vec<(Inst, usize, i64)>,
    /// The stores that put the pointer itself in memory.
    holders: Vec<Inst>,
    has_others: bool,
}

impl Uses {
    fn only_loads(&self) -> bool {
        !self.has_others
            && self.stores.is_empty()
            && self.readers.is_empty()
            && self.holders.is_empty()
    }
}

/// The users of each value of a body, with the index of the operand.
struct Users<'m> {
    module: &'m Module,
    func: Func,
    body: &'m Body,
    lists: HashMap<Value, Vec<(Inst, usize)>>,
    /// Whether each call that has been asked about is a fork. To tell takes a look at all captures.
    forks: RefCell<HashMap<Inst, Option<Fork<'m>>>>,
}

impl<'m> Users<'m> {
    fn new(module: &'m Module, func: Func, body: &'m Body) -> Self {
        let mut lists: HashMap<Value, Vec<(Inst, usize)>> = HashMap::new();
        for inst in body.insts() {
            for (index, &operand) in body.operands(inst).iter().enumerate() {
                if matches!(operand, Value::Inst(_) | Value::Arg(_))
                    && module.is_pointer(module.value_type(func, operand))
                {
                    lists.entry(operand).or_default().push((inst, index));
                }
            }
        }
        Self { module, func, body, lists, forks: RefCell::default() }
    }

    fn follow(&self, root: Value) -> Option<Uses> {
        let mut uses = Uses::default();
        let mut pending: Vec<(Value, i64)> = vec![(root, 0)];
        while let Some((pointer, offset)) = pending.pop() {
            for &(user, index) in self.lists.get(&pointer).into_iter().flatten() {
                let data = self.body.inst(user);
                if let Some(step) = self.constant_step(user) {
                    uses.addresses.push(user);
                    pending.push((Value::Inst(user), offset.checked_add(step)?));
                    continue;
                }
                match (data.opcode, index) {
                    (Opcode::Load, _) if data.is_simple_access() => uses.loads.push((user, offset)),
                    (Opcode::Store, 0) if data.is_simple_access() => uses.holders.push(user),
                    (Opcode::Store, _) if data.is_simple_access() => {
                        uses.stores.push((user, offset))
                    }
                    _ if is_lifetime(self.module, self.body, user) => uses.markers.push(user),
                    _ if self.only_reads(user, index) => uses.readers.push((user, index, offset)),
                    _ => uses.has_others = true,
                }
            }
        }
        (uses.addresses.len() <= MAX_ADDRESSES).then_some(uses)
    }

    /// How many bytes `inst` adds to its first operand, if it does only that.
    fn constant_step(&self, inst: Inst) -> Option<i64> {
        let (module, data) = (self.module, self.body.inst(inst));
        let Detail::Indexed(mut ty) = data.detail else {
            return (data.opcode == Opcode::Cast(CastOp::BitCast)).then_some(0);
        };
        let mut offset: i64 = 0;
        for (depth, &index) in self.body.operands(inst)[1..].iter().enumerate() {
            let Value::Const(index) = index else { return None };
            let index = i64::try_from(module.signed_integer(index)?).ok()?;
            let step: i64 = if depth == 0 {
                index.checked_mul(i64::try_from(module.alloc_size(ty)?).ok()?)?
            } else {
                let (whole, index) = (ty, u64::try_from(index).ok()?);
                ty = module.member_type(whole, index)?;
                let bytes: u64 = match module.structure(whole) {
                    TypeData::Struct { .. } => module.field_offset(whole, index)?,
                    _ => module.alloc_size(ty)?.checked_mul(index)?,
                };
                i64::try_from(bytes).ok()?
            };
            offset = offset.checked_add(step)?;
        }
        module.is_pointer(data.ty).then_some(offset)
    }

    /// Whether `inst` is a call that at most reads through an argument, and forgets it.
    fn only_reads(&self, inst: Inst, index: usize) -> bool {
        let flags: AttrFlags = if let Some((body, parameter)) = self.receiver(inst, index) {
            self.module.attrs(self.module.function(body).parameters[parameter].attrs).flags()
        } else {
            let call = self.body.call(inst).filter(|call| index < call.arguments.len());
            let call = call.filter(|call| !may_share_with_task(self.module, call));
            call.map_or(AttrFlags::empty(), |call| self.module.argument_flags(&call, index))
        };
        flags.contains(AttrFlags::NO_CAPTURE)
            && flags.intersects(AttrFlags::READ_ONLY | AttrFlags::READ_NONE)
    }

    /// The region and its parameter that get an argument of the fork `inst`.
    fn receiver(&self, inst: Inst, index: usize) -> Option<(Func, usize)> {
        let capture = index.checked_sub(Fork::FIRST_CAPTURE)?;
        let read = || Fork::of(self.module, self.func, inst);
        let fork = (*self.forks.borrow_mut().entry(inst).or_insert_with(read))?;
        (capture < fork.captures.len()).then_some((fork.body, RUNTIME_PARAMETERS + capture))
    }
}

/// The bytes of a holder that a region loads and may use as more than an address to load from.
type Exposed = Vec<Range<i64>>;

/// What the regions of a module do with their holders. Many functions may fork one region.
///
/// Each has an entry for each parameter, which is `None` if it does more than load from that.
#[derive(Default)]
pub(super) struct Exposures(RefCell<HashMap<Func, Vec<Option<Exposed>>>>);

impl Exposures {
    /// Whether `region` only loads from the address in the `field` of its `parameter`.
    fn only_loads_through(
        &self,
        module: &Module,
        (region, parameter): (Func, usize),
        field: Range<i64>,
    ) -> bool {
        let mut regions = self.0.borrow_mut();
        let parameters = regions.entry(region).or_insert_with(|| {
            let function = module.function(region);
            let users = Users::new(module, region, function.body().expect("a fork has a body"));
            (0..function.parameters.len()).map(|index| exposed(&users, index)).collect()
        });
        let is_apart = |it: &Range<i64>| it.end <= field.start || field.end <= it.start;
        parameters[parameter].as_ref().is_some_and(|exposed| exposed.iter().all(is_apart))
    }
}

struct Finder<'a, 'm> {
    users: &'a Users<'m>,
    roots: &'a HashMap<Inst, Inst>,
    found: &'a HashMap<Inst, Uses>,
    /// Those of anything but intrinsics, in order.
    calls: Vec<Inst>,
    exposures: &'a Exposures,
}

impl Finder<'_, '_> {
    fn copyable(&self, alloca: Inst) -> Option<Slot> {
        let (module, body) = (self.users.module, self.users.body);
        let uses = self.found.get(&alloca)?;
        if uses.has_others || frame_size(module, body, alloca)? > MAX_SLOT_SIZE {
            return None;
        }
        let mut reads: Vec<Inst> = uses.loads.iter().map(|load| load.0).collect();
        reads.extend(uses.readers.iter().map(|reader| reader.0));
        for &store in &uses.holders {
            reads.push(self.reader_through_holder(store)?);
        }
        let Detail::Alloca { ty, .. } = body.inst(alloca).detail else { return None };
        let is_whole = |&(store, offset): &(Inst, i64)| {
            let value = body.operands(store)[0];
            let is_slot = matches!(value, Value::Inst(inst) if self.roots.contains_key(&inst));
            offset == 0 && module.value_type(self.users.func, value) == ty && !is_slot
        };
        let is_scalar = is_scalar(module, ty)
            && frame_size(module, body, alloca) == module.alloc_size(ty)
            && uses.stores.iter().all(is_whole);
        let addresses: Vec<Inst> = [&[alloca], &uses.addresses[..]].concat();
        Some(Slot { addresses, only_use: only_use(body, uses, &reads), is_scalar })
    }

    /// The one fork that gets the address that `store` puts in a holder, if its region only loads
    /// from that address. The holder is then copyable too, and is filled right before the fork.
    fn reader_through_holder(&self, store: Inst) -> Option<Inst> {
        let (module, body) = (self.users.module, self.users.body);
        let Value::Inst(pointer) = body.operands(store)[1] else { return None };
        let root = *self.roots.get(&pointer)?;
        let holder = &self.found[&root];
        let [(fork, index, 0)] = holder.readers[..] else { return None };
        let is_plain = !holder.has_others
            && holder.loads.is_empty()
            && holder.holders.is_empty()
            && holder.stores.len() <= MAX_ADDRESSES
            && frame_size(module, body, root)? <= MAX_SLOT_SIZE;
        let (first, _) = is_plain.then(|| only_use(body, holder, &[fork]))??;
        if self.calls.get(self.calls.partition_point(|&call| call < first)) != Some(&fork) {
            return None;
        }
        let &(_, start) = holder.stores.iter().find(|it| it.0 == store)?;
        let end = start.checked_add(module.store_size(body.inst(root).ty)? as i64)?;
        let receiver = self.users.receiver(fork, index)?;
        self.exposures.only_loads_through(module, receiver, start..end).then_some(fork)
    }
}

fn exposed(users: &Users<'_>, parameter: usize) -> Option<Exposed> {
    let Users { module, body, .. } = *users;
    let uses = users.follow(Value::Arg(parameter as u32)).filter(Uses::only_loads)?;
    let mut exposed = Exposed::new();
    for (load, start) in uses.loads {
        let ty = body.inst(load).ty;
        if !module.is_pointer(ty)
            || !users.follow(Value::Inst(load)).is_some_and(|it| it.only_loads())
        {
            exposed.push(start..start.checked_add(module.store_size(ty)? as i64)?);
        }
    }
    exposed.sort_unstable_by_key(|it| (it.start, it.end));
    exposed.dedup();
    Some(exposed)
}

/// The first store and the last read, if all are in one block and the stores come first.
fn only_use(body: &Body, uses: &Uses, reads: &[Inst]) -> Option<(Inst, Inst)> {
    let stores = || uses.stores.iter().map(|store| store.0);
    let (first, last) = (stores().min()?, *reads.iter().max()?);
    let is_in_order = stores().max()? < *reads.iter().min()?;
    (is_in_order && body.inst(first).block == body.inst(last).block).then_some((first, last))
}

/// Whether a load and a store of `ty` copy all that matters of a slot of that type.
fn is_scalar(module: &Module, ty: Type) -> bool {
    matches!(module.ty(ty), TypeData::Integer(_) | TypeData::Float(_) | TypeData::Pointer { .. })
}
