//! Which objects an instruction, or a whole call, may read and write.

use std::collections::BTreeMap;

use attributor_core::Program;
use attributor_ir::{Body, Call, CallSite, Func, Inst, MemoryEffects, Module, Opcode, Value};
use cranelift_entity::SecondaryMap;

use super::Aliases;
use super::calls::{CallKind, declared_use, receivers};
use super::memory::Kind;
use super::solve::constant_length;
use super::targets::{Extent, Object, Targets};
use crate::semantics::{Behaviour, MemoryIntrinsic, PointerUse, Trust};

/// This keeps a long chain of calls from being quadratic.
const MOST_OBJECTS: usize = 256;

/// Memory beyond what is listed. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Beyond {
    #[default]
    Nothing,
    /// What an unknown pointer can reach.
    Escaped,
    /// What an unknown call can reach, by calling back into the module.
    Leaked,
    Everything,
}

/// A set of bytes.
#[derive(Clone, Debug, Default)]
pub(super) struct Bytes {
    objects: BTreeMap<Object, Extent>,
    beyond: Beyond,
}

impl Bytes {
    fn insert(&mut self, object: Object, extent: Extent) {
        if self.objects.len() < MOST_OBJECTS || self.objects.contains_key(&object) {
            self.objects.entry(object).and_modify(|old| *old = old.hull(extent)).or_insert(extent);
        } else {
            self.beyond = Beyond::Everything;
        }
    }

    fn insert_at(&mut self, address: &Targets, size: Option<u64>) {
        if address.unknown {
            self.beyond = self.beyond.max(Beyond::Escaped);
        }
        for &(object, offset) in &address.objects {
            self.insert(object, Extent::new(offset, size));
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.beyond = self.beyond.max(other.beyond);
        other.objects.iter().for_each(|(&object, &extent)| self.insert(object, extent));
    }
}

/// What some code may read and write. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    reads: Bytes,
    pub(super) writes: Bytes,
}

impl Footprint {
    /// Adds what `other` reads and writes.
    pub fn add(&mut self, other: &Self) {
        self.reads.add(&other.reads);
        self.writes.add(&other.writes);
    }

    fn access(&mut self, address: &Targets, size: Option<u64>, uses: PointerUse) {
        if uses.contains(PointerUse::READ) {
            self.reads.insert_at(address, size);
        }
        if uses.contains(PointerUse::WRITE) {
            self.writes.insert_at(address, size);
        }
    }

    fn reach(&mut self, beyond: Beyond, memory: MemoryEffects) {
        if memory.intersects(MemoryEffects::READ) {
            self.reads.beyond = self.reads.beyond.max(beyond);
        }
        if memory.intersects(MemoryEffects::WRITE) {
            self.writes.beyond = self.writes.beyond.max(beyond);
        }
    }
}

impl Aliases<'_> {
    /// What `inst` may read and write, with all that it calls. Ordering and I/O are not described:
    /// a fence touches nothing, and a call that is not followed touches all that it can reach.
    pub fn footprint(&self, func: Func, inst: Inst) -> Footprint {
        let module: &Module = self.program.module();
        let mut footprint = Footprint::default();
        let Some(body) = module.function(func).body() else { return footprint };
        let (data, operands) = (body.inst(inst), body.operands(inst));
        let size_of = |value: Value| module.store_size(module.value_type(func, value));
        let (address, size, uses) = match data.opcode {
            Opcode::Load => (operands[0], module.store_size(data.ty), PointerUse::READ),
            Opcode::Store => (operands[1], size_of(operands[0]), PointerUse::WRITE),
            Opcode::AtomicRmw(_) | Opcode::CmpXchg => {
                (operands[0], size_of(operands[1]), PointerUse::ACCESS)
            }
            Opcode::VaArg | Opcode::CatchPad | Opcode::CleanupPad => {
                footprint.reach(Beyond::Escaped, MemoryEffects::all());
                return footprint;
            }
            _ => {
                if let Some(call) = body.call(inst).filter(|_| !data.is_debug()) {
                    self.add_call(&mut footprint, func, inst, &call);
                }
                return footprint;
            }
        };
        footprint.access(&self.targets(func, address), size, uses);
        footprint
    }

    /// Whether one footprint may write what the other touches, within one call of `func`. For a
    /// callback that holds across the threads of one broker's call, since it leaves out the stack
    /// slots of `func` that no other thread can reach.
    pub fn may_conflict(&self, func: Func, one: &Footprint, other: &Footprint) -> bool {
        self.overlap(func, &one.writes, &other.writes)
            || self.overlap(func, &one.writes, &other.reads)
            || self.overlap(func, &one.reads, &other.writes)
    }

    fn overlap(&self, func: Func, one: &Bytes, other: &Bytes) -> bool {
        let any_is_in = |listed: &Bytes, bytes: &Bytes| {
            listed.objects.iter().any(|(&object, &extent)| {
                !self.is_own_slot(func, object) && self.includes(bytes, object, extent)
            })
        };
        one.beyond.min(other.beyond) > Beyond::Nothing
            || any_is_in(one, other)
            || any_is_in(other, one)
    }

    pub(super) fn is_own_slot(&self, func: Func, object: Object) -> bool {
        let data = self.object(object);
        data.kind == Kind::Local(func)
            && data.is_confined()
            && !self.program.call_graph().is_recursive(func)
    }

    pub(super) fn includes(&self, bytes: &Bytes, object: Object, extent: Extent) -> bool {
        let data = self.object(object);
        let is_beyond = match bytes.beyond {
            Beyond::Nothing => false,
            Beyond::Escaped => data.has_escaped,
            Beyond::Leaked => data.has_escaped || data.has_leaked,
            Beyond::Everything => true,
        };
        is_beyond || bytes.objects.get(&object).is_some_and(|listed| listed.overlaps(extent))
    }

    fn add_call(&self, footprint: &mut Footprint, func: Func, inst: Inst, call: &Call<'_>) {
        let module: &Module = self.program.module();
        let argument = |index: usize| self.targets(func, call.arguments[index]);
        match CallKind::of(self.program, func, inst, call) {
            CallKind::Memory(MemoryIntrinsic::Lifetime) => {
                footprint.access(&argument(call.arguments.len() - 1), None, PointerUse::WRITE);
                return;
            }
            CallKind::Memory(intrinsic) => {
                let length = constant_length(module, call);
                footprint.access(&argument(0), length, PointerUse::WRITE);
                if intrinsic == MemoryIntrinsic::Copy {
                    footprint.access(&argument(1), length, PointerUse::READ);
                }
                return;
            }
            CallKind::Followed(site) if self.solution.is_some() => {
                self.add_followed(footprint, site, call);
                if !site.is_callback() {
                    return;
                }
            }
            _ => {
                for index in 0..call.arguments.len() {
                    self.add_argument(footprint, func, call, index);
                }
            }
        }
        let memory: MemoryEffects = Behaviour::declared_by_call(module, call).memory;
        footprint.reach(Beyond::Leaked, memory & MemoryEffects::OTHER);
        // An intrinsic claims hidden memory only so that it is not deleted.
        if module.called_intrinsic(call).is_none() {
            footprint.reach(Beyond::Escaped, memory & MemoryEffects::INACCESSIBLE);
        }
    }

    fn add_argument(&self, footprint: &mut Footprint, func: Func, call: &Call<'_>, index: usize) {
        let module: &Module = self.program.module();
        let argument: Value = call.arguments[index];
        let ty = module.value_type(func, argument);
        let memory: MemoryEffects = Behaviour::declared_by_call(module, call).memory;
        let mut uses: PointerUse = declared_use(module, call, index);
        if PointerUse::of_special_argument(module.argument_flags(call, index)).is_none() {
            uses = uses.within(memory);
        }
        if module.is_pointer(ty) {
            footprint.access(&self.targets(func, argument).moved(None), None, uses);
        } else if module.member_type(ty, 0).is_some_and(|member| module.is_pointer(member)) {
            footprint.access(&Targets::UNKNOWN, None, uses);
        }
    }

    fn add_followed(&self, footprint: &mut Footprint, site: CallSite, call: &Call<'_>) {
        footprint.add(&self.functions[site.callee]);
        let is_renamed = |parameter: usize| {
            self.solution
                .as_ref()
                .is_some_and(|it| it.object_of((site.callee, parameter)).is_some())
        };
        let receivers = receivers(self.program, site, call.arguments.len());
        for (index, receiver) in receivers.into_iter().enumerate() {
            if receiver.is_none_or(is_renamed) {
                self.add_argument(footprint, site.caller, call, index);
            }
        }
    }

    /// Fills in what a call of each function touches, without what lasts only for that call.
    pub(super) fn summarise_functions(&mut self) {
        let program: &Program<'_> = self.program;
        let graph = program.call_graph();
        for cycle in graph.bottom_up().chunk_by(|&a, &b| graph.scc(a) == graph.scc(b)) {
            // Nobody asks about a body that may not be the one that runs, unless it is a callback.
            let is_asked_about = |&func: &Func| {
                Trust::ExactBodies.believes(program.module(), func)
                    || graph.callers(func).iter().any(|site| site.is_callback())
            };
            if !cycle.iter().any(is_asked_about) {
                continue;
            }
            let mut all = Footprint::default();
            for &func in cycle {
                let body: Option<&Body> = program.module().function(func).body();
                for inst in body.into_iter().flat_map(Body::insts) {
                    let mut footprint = self.footprint(func, inst);
                    for bytes in [&mut footprint.reads, &mut footprint.writes] {
                        bytes.objects.retain(|&object, _| {
                            !self.is_own_slot(func, object)
                                && self.object(object).kind != Kind::Restricted(func)
                        });
                    }
                    all.add(&footprint);
                }
            }
            cycle.iter().for_each(|&func| self.functions.to_mut()[func] = all.clone());
        }
    }

    /// For each function, what the other threads of the brokers above it may write while it runs.
    pub(super) fn concurrent_writes(&self) -> SecondaryMap<Func, Bytes> {
        let graph = self.program.call_graph();
        let mut writes: SecondaryMap<Func, Bytes> = SecondaryMap::new();
        for cycle in graph.bottom_up().chunk_by(|&a, &b| graph.scc(a) == graph.scc(b)).rev() {
            let mut all = Bytes::default();
            let is_alike = |a: &CallSite, b: &CallSite| {
                (a.caller, a.is_callback()) == (b.caller, b.is_callback())
            };
            for alike in cycle.iter().flat_map(|&func| graph.callers(func).chunk_by(is_alike)) {
                let site: CallSite = alike[0];
                all.add(&writes[site.caller]);
                if site.is_callback() {
                    all.add(&self.functions[site.callee].writes);
                }
            }
            cycle.iter().for_each(|&func| writes[func] = all.clone());
        }
        writes
    }
}
