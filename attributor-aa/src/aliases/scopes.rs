//! Sorts the accesses of one function into classes of memory that cannot overlap.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use attributor_core::Position;
use attributor_ir::{
    AttrFlags, Body, CastOp, Func, Inst, Loops, Module, Opcode, ScopeLifetime, ScopedAccess, Value,
};

use super::Aliases;
use super::calls::returns_fresh_memory;
use super::inlining::Carriers;
use super::memory::Kind;
use super::targets::{Object, Targets};
use crate::semantics::MemoryIntrinsic;

/// Each access lists the scopes that it avoids, and `--check-facts` keeps such a list in 64 bits.
const MOST_SCOPES: usize = 63;
/// How many steps of address arithmetic LLVM looks through to find an object.
const LOOK_THROUGH: usize = 6;

/// What LLVM is to be told about one function.
pub(crate) struct Scopes {
    pub(crate) count: usize,
    pub(crate) accesses: Vec<ScopedAccess>,
    pub(crate) lifetime: ScopeLifetime,
}

struct Access {
    inst: Inst,
    targets: Targets,
    is_write: bool,
    depth: u32,
    /// What its address is computed from.
    base: Value,
}

/// Objects that some access cannot tell apart, as a union-find forest.
#[derive(Default)]
struct Classes(BTreeMap<Object, Object>);

impl Classes {
    fn root(&mut self, object: Object) -> Object {
        let mut root = object;
        while let Some(&parent) = self.0.get(&root) {
            let grandparent = self.0.get(&parent).copied().unwrap_or(parent);
            self.0.insert(root, grandparent);
            root = grandparent;
        }
        root
    }

    fn unite(&mut self, one: Object, other: Object) {
        let (one, other) = (self.root(one), self.root(other));
        if one != other {
            self.0.insert(one.max(other), one.min(other));
        }
    }
}

impl Aliases<'_> {
    /// `None` unless they tell LLVM something new about a loop that writes.
    pub(crate) fn scopes(&self, func: Func, loops: &Loops) -> Option<Scopes> {
        let mut accesses: Vec<Access> = self.accesses(func, loops);
        let carriers = Carriers::of(self.program, func);
        accesses.retain(|access| {
            let mut namers = access.targets.iter().filter_map(|it| self.object(it).namer());
            !namers.any(|namer| carriers.may_include(namer))
        });
        let known = || accesses.iter().filter(|access| !access.targets.unknown);
        let mut classes = Classes::default();
        for access in known() {
            access.targets.iter().for_each(|it| classes.unite(access.targets.objects[0].0, it));
        }
        let mut wanted: Vec<&Access> =
            known().filter(|it| it.depth > 0 && !self.is_plain_object(func, it.base)).collect();
        wanted.sort_by_key(|access| Reverse(access.depth));
        let mut scope_of: BTreeMap<Object, usize> = BTreeMap::new();
        for access in wanted {
            let next: usize = scope_of.len();
            if next < MOST_SCOPES {
                scope_of.entry(classes.root(access.targets.objects[0].0)).or_insert(next);
            }
        }
        let count: usize = scope_of.len();
        let mut bits_of = |objects: &mut dyn Iterator<Item = Object>| -> u64 {
            let scopes = objects.filter_map(|object| scope_of.get(&classes.root(object)));
            scopes.fold(0, |bits, scope| bits | 1 << scope)
        };
        let objects = || accesses.iter().flat_map(|access| access.targets.iter());
        let escaped: u64 = bits_of(&mut objects().filter(|&it| self.object(it).has_escaped));

        let mut scoped: Vec<ScopedAccess> = Vec::new();
        let (mut written, mut avoided, mut avoided_by_writes): (u64, u64, u64) = (0, 0, 0);
        for access in &accesses {
            let own: u64 = bits_of(&mut access.targets.iter());
            let touched: u64 = if access.targets.unknown { own | escaped } else { own };
            let scope =
                (own != 0 && !access.targets.unknown).then(|| own.trailing_zeros() as usize);
            let apart_from: Vec<usize> = (0..count).filter(|it| touched & 1 << it == 0).collect();
            if access.depth > 0 {
                avoided |= !touched;
                if access.is_write {
                    written |= scope.map_or(0, |scope| 1 << scope);
                    avoided_by_writes |= !touched;
                }
            }
            if scope.is_some() || !apart_from.is_empty() {
                scoped.push(ScopedAccess { inst: access.inst, scope, apart_from });
            }
        }
        let lifetime = if objects().any(|object| self.object(object).namer().is_some()) {
            ScopeLifetime::Call
        } else {
            ScopeLifetime::Program
        };
        let helpful: u64 = (written & avoided | avoided_by_writes) & ((1 << count) - 1);
        (helpful != 0).then_some(Scopes { count, accesses: scoped, lifetime })
    }

    /// The calls of other modules' allocators. Each keeps the accesses of its memory behind those of
    /// the memory's last owner, and scopes rely on that.
    pub(crate) fn outside_allocations(&self) -> impl Iterator<Item = (Func, Inst)> {
        let module: &Module = self.program.module();
        let objects = self.solution.into_iter().flat_map(|it| it.memory.objects.values());
        objects.filter(|data| data.kind == Kind::Heap).filter_map(|data| {
            let Some(Position::Floating(func, inst)) = data.origin else { return None };
            let callee = module.callee(&module.function(func).body()?.call(inst)?)?;
            module.function(callee).is_declaration().then_some((func, inst))
        })
    }

    /// The deepest store in a loop that may change what that nest reads through another pointer,
    /// because neither is known.
    pub(crate) fn unknown_store(&self, func: Func, loops: &Loops) -> Option<Inst> {
        let mut accesses: Vec<Access> = self.accesses(func, loops);
        accesses.retain(|access| access.depth > 0 && access.targets.unknown);
        let store = accesses.iter().filter(|it| it.is_write).min_by_key(|it| Reverse(it.depth))?;
        accesses.iter().any(|it| !it.is_write && it.base != store.base).then_some(store.inst)
    }

    /// The plain loads, stores and transfers of `func`, except those of slots that LLVM sees whole.
    fn accesses(&self, func: Func, loops: &Loops) -> Vec<Access> {
        let module: &Module = self.program.module();
        let Some(body) = module.function(func).body() else { return Vec::new() };
        let mut accesses: Vec<Access> = Vec::new();
        for inst in body.insts() {
            let (data, operands) = (body.inst(inst), body.operands(inst));
            let transfer = body.call(inst).and_then(|call| MemoryIntrinsic::of(module, &call));
            let address: Value = match (data.opcode, transfer) {
                (Opcode::Load, _) if data.is_simple_access() => operands[0],
                (Opcode::Store, _) if data.is_simple_access() => operands[1],
                (_, Some(MemoryIntrinsic::Set | MemoryIntrinsic::Copy)) => operands[0],
                _ => continue,
            };
            let mut targets = self.targets(func, address);
            let base: Value = base_of(body, address);
            if transfer == Some(MemoryIntrinsic::Copy) {
                let mut lost: Vec<Object> = Vec::new();
                let _ = targets.add(&self.targets(func, operands[1]), &mut lost);
                if !lost.is_empty() {
                    continue;
                }
            } else if self.is_plain_object(func, base)
                && !targets.unknown
                && targets.iter().all(|object| self.is_own_slot(func, object))
            {
                continue;
            }
            let (is_write, depth) = (data.opcode != Opcode::Load, loops.depth(data.block));
            accesses.push(Access { inst, targets, is_write, depth, base });
        }
        accesses
    }

    /// Whether LLVM knows by itself that `base` is an object of its own.
    fn is_plain_object(&self, func: Func, base: Value) -> bool {
        let module: &Module = self.program.module();
        let function = module.function(func);
        match (base, function.body()) {
            (Value::Arg(index), _) => {
                module.attrs(function.parameters[index as usize].attrs).has(AttrFlags::NO_ALIAS)
            }
            (Value::Inst(inst), Some(body)) => {
                body.inst(inst).opcode == Opcode::Alloca
                    || body.call(inst).is_some_and(|call| returns_fresh_memory(module, &call))
            }
            _ => true,
        }
    }
}

fn base_of(body: &Body, mut pointer: Value) -> Value {
    for _ in 0..LOOK_THROUGH {
        let Value::Inst(inst) = pointer else { break };
        if !matches!(body.inst(inst).opcode, Opcode::GetElementPtr | Opcode::Cast(CastOp::BitCast))
        {
            break;
        }
        pointer = body.operands(inst)[0];
    }
    pointer
}
