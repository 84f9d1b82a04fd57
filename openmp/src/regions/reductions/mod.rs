//! Keeps private reduction variables from escaping.
//!
//! A thread hands the runtime a list with the addresses of its private variables. That makes any
//! store or call in the region a possible access of them, so they stay in memory. The list gets the
//! address of a second slot instead, which is filled just before the call and read back just after.
//!
//! No one can tell the two apart if the variable's address goes nowhere but into such lists, the
//! list goes nowhere but to the runtime, and the combiner keeps no address that it finds there. Then
//! only the combiner touches the slot, and only [during the call](crate::icv::PointerRole::HandedOver).

mod escapes;
mod lists;

use std::collections::BTreeMap;

use attributor_aa::may_rewrite;
use attributor_core::{Edits, Facts, Location, Pass, Position, Remark, Stage, Topic, Turn};
use attributor_ir::{
    Body, Builder, Detail, Func, Inst, Module, Operand, Patch, Type, TypeData, Value,
};
use hashbrown::HashSet;

use self::escapes::{Combiners, Pointers};
use self::lists::Entry;
use super::has_constructs;
use crate::icv::pointer_roles;
use crate::passes::OPENMP;

const NAME: &str = "reductions";
const FREED: Topic = Topic::new(NAME, "reduction-variables-freed");
const KEPT: Topic = Topic::new(NAME, "reduction-variable-in-memory");

/// The size of the largest variable that is copied. Each copy costs time and stack.
const MOST_BYTES: u64 = 256;

/// Gives the runtime a copy of each private reduction variable.
pub struct FreeReductionVariables;

impl Pass for FreeReductionVariables {
    fn name(&self) -> &'static str {
        NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let reducers: Vec<Func> = ["__kmpc_reduce", "__kmpc_reduce_nowait"]
            .into_iter()
            .filter_map(|name| module.find_function(name))
            .filter(|&func| pointer_roles(module, func).is_some())
            .collect();
        if reducers.is_empty() || !has_constructs(module) {
            return;
        }
        let explains = facts.setting::<Turn>() != Turn::BeforeInlining;
        let mut combiners = Combiners::new(module);
        for (func, body) in module.bodies().filter(|&(func, _)| may_rewrite(module, func)) {
            let is_reduction = |&inst: &Inst| {
                let callee = body.call(inst).and_then(|call| module.callee(&call));
                callee.is_some_and(|callee| reducers.contains(&callee))
            };
            let calls: Vec<Inst> = body.insts().filter(is_reduction).collect();
            if calls.is_empty() {
                continue;
            }
            let pointers = Pointers::new(module, body);
            let mut variables: BTreeMap<Inst, Vec<Entry>> = BTreeMap::new();
            for entry in lists::entries(module, func, body, &pointers, &calls) {
                variables.entry(entry.variable).or_default().push(entry);
            }
            for (slot, entries) in variables {
                let variable = Variable { module, func, body, slot, entries };
                match variable.check(&pointers, &mut combiners) {
                    Ok(Some(layout)) => variable.rewrite(layout, edits),
                    Err(obstacle) if explains => {
                        edits.journal().remark(|| variable.explain(obstacle));
                    }
                    Ok(None) | Err(_) => {}
                }
            }
        }
    }
}

/// Why a variable stays in memory.
#[derive(Clone, Copy)]
enum Obstacle {
    Size,
    /// This instruction lets its address escape.
    Escape(Inst),
    Combiner,
    /// The steps for its function have run out.
    Search,
}

#[derive(Clone, Copy)]
struct Layout {
    ty: Type,
    bytes: u64,
    align: u64,
}

/// An `alloca`, and all its entries in the lists of its function.
struct Variable<'m> {
    module: &'m Module,
    func: Func,
    body: &'m Body,
    slot: Inst,
    entries: Vec<Entry>,
}

impl Variable<'_> {
    /// What to copy. `None` if it is only filled for the call, as our own slots are.
    fn check(
        &self,
        pointers: &Pointers<'_>,
        combiners: &mut Combiners<'_>,
    ) -> Result<Option<Layout>, Obstacle> {
        let body = self.body;
        let stores: HashSet<Inst> = self.entries.iter().map(|entry| entry.store).collect();
        let writes = pointers.writes(self.slot, &stores)?;
        let blocks: HashSet<_> = stores.iter().map(|&store| body.inst(store).block).collect();
        if writes.iter().all(|&write| blocks.contains(&body.inst(write).block)) {
            return Ok(None);
        }
        let layout = self.layout().ok_or(Obstacle::Size)?;
        if self.entries.iter().any(|entry| combiners.may_keep(entry.combiner, entry.offset)) {
            return Err(Obstacle::Combiner);
        }
        Ok(Some(layout))
    }

    fn layout(&self) -> Option<Layout> {
        let Detail::Alloca { ty, .. } = self.body.inst(self.slot).detail else { return None };
        let is_single = match *self.body.operands(self.slot) {
            [Value::Const(count)] => self.module.integer(count) == Some(1),
            ref count => count.is_empty(),
        };
        let bytes = self.module.alloc_size(ty).filter(|&bytes| is_single && bytes <= MOST_BYTES)?;
        Some(Layout { ty, bytes, align: self.module.alignment(self.func, self.slot)? })
    }

    fn rewrite(&self, layout: Layout, edits: &mut Edits<'_>) {
        let Self { module, func, body, .. } = *self;
        let at = Position::CallSite(func, self.entries[0].call);
        let why = || {
            "a private variable of this reduction can stay in registers: the runtime gets a copy"
                .to_owned()
        };
        let Some(mut rewrite) = edits.rewrite(FREED, at, why) else { return };
        let patch = rewrite.body(func);
        let variable = Operand::from(Value::Inst(self.slot));
        let copy = patch.at_entry().alloca(layout.ty, None, Some(layout.align));
        let copier = Copier::new(module, patch, layout);
        for entry in &self.entries {
            let listed = module.value_type(func, body.operands(entry.store)[0]);
            let address = match *module.ty(listed) {
                TypeData::Pointer { pointee: Some(pointee), .. } => {
                    patch.before(entry.store).pointer_cast(copy, pointee)
                }
                _ => copy,
            };
            patch.set_operand(entry.store, 0, address);
            copier.copy(&mut patch.before(entry.call), variable, copy);
            let next = body.insts_after(entry.call).next().expect("a call ends no block");
            copier.copy(&mut patch.before(next), copy, variable);
        }
    }

    fn explain(&self, obstacle: Obstacle) -> Remark {
        let place = |inst: Inst| Location::new(self.module, self.func, Some(inst));
        let missed = |reason: &str| {
            let message = format!("a private variable of this reduction stays in memory: {reason}");
            Remark::missed(KEPT, place(self.entries[0].call), message)
        };
        match obstacle {
            Obstacle::Size => missed(&format!("it may be larger than {MOST_BYTES} bytes"))
                .blocked_by("a large reduction variable")
                .with_advice("reduce the elements that the loop updates most as scalars"),
            Obstacle::Escape(inst) => missed("other code may keep its address")
                .blocked_by("a reduction variable whose address escapes")
                .with_advice("accumulate in a local variable, and add that to it after the loop")
                .with_note(place(inst), "the address escapes here"),
            Obstacle::Combiner => missed("the combiner may keep its address")
                .blocked_by("a combiner that may keep an address")
                .with_advice("define what the combiner calls in this file, or pass it values"),
            Obstacle::Search => missed("its address has too many uses to follow")
                .blocked_by("the size of its function")
                .with_advice("accumulate in a local variable, and add that to it after the loop"),
        }
    }
}

/// Copies a variable: a number as one value, and anything else as bytes.
struct Copier {
    layout: Layout,
    memcpy: Option<Func>,
}

impl Copier {
    fn new(module: &Module, patch: &mut Patch, layout: Layout) -> Self {
        let is_number = matches!(module.ty(layout.ty), TypeData::Integer(8 | 16 | 32 | 64 | 128))
            || matches!(module.ty(layout.ty), TypeData::Float(_))
                && module.store_size(layout.ty) == Some(layout.bytes);
        let pointer = if module.dialect().typed_pointers { "p0i8" } else { "p0" };
        let name = format!("llvm.memcpy.{pointer}.{pointer}.i64");
        let memcpy = (!is_number).then(|| patch.declare(&name, "void (ptr, ptr, i64, i1)"));
        Self { layout, memcpy }
    }

    fn copy(&self, code: &mut Builder<'_>, from: Operand, to: Operand) {
        let Layout { ty, bytes, align } = self.layout;
        if let Some(memcpy) = self.memcpy {
            let [to, from] = [to, from].map(|pointer| code.pointer_cast(pointer, Type::I8));
            let is_volatile = Operand::FALSE;
            code.call(memcpy, &[to, from, Operand::Int(Type::I64, bytes.into()), is_volatile]);
        } else {
            let value = code.aligned_load(ty, from, align);
            code.aligned_store(value, to, align);
        }
    }
}
