//! Passes the values at a pointer in its place; LLVM's argument promotion and privatization.
//!
//! A parameter is *promoted* if the function only loads from it, at fixed offsets. The caller makes
//! those loads, which is right if the bytes are there in every call, and if the parameter is sole, so
//! that nothing writes them before the function would have read them. A small `byval` parameter that is used in other ways is
//! *privatized*: the function gets its fields, and makes the copy itself.

use std::sync::Arc;

use attributor_core::{
    Claims, Deduced, Edits, Facts, Pass, Position, Program, Stage, Subject, Topic,
};
use attributor_ir::{
    AttrFlags, Attrs, CallSite, Func, Inst, IrAttribute, MemoryEffects, Module, Opcode, Parameter,
    ParameterChange, Part, SignatureChange, Type, TypeData,
};
use cranelift_entity::EntitySet;

use super::room::{Room, Rooms};
use super::{Changeable, Changes, FindBrokers, SIGNATURES, has_loop, name_parameters};
use crate::aliases::clients::may_describe_memory;
use crate::aliases::inlining::Carriers;
use crate::fact::is_scalar;
use crate::passes::no_alias::{has_no_alias, is_near_region};
use crate::pointers::{Object, Origin, Pointers, Use, UseKind};
use crate::semantics::parameter_bit;

const BY_VALUE: Topic = Topic::new(SIGNATURES, "parameters-by-value").routine();
const MARKED: Topic = Topic::new(SIGNATURES, "late-noalias").routine();

/// The most values for one pointer. A function that runs a loop gains more, and is called less.
const MAX_PARTS: usize = 3;
const MAX_PARTS_WITH_LOOP: usize = 8;
/// The most parameters of a function that grows.
const MAX_PARAMETERS: usize = 16;

/// The widest vector that is sure to be passed in one register. Without it there is no limit.
const VECTOR_WIDTH: &str = "min-legal-vector-width";
/// These decide in which registers a floating-point value or a vector is passed.
const ABI_KEYS: [&str; 4] = ["target-cpu", "target-features", VECTOR_WIDTH, "use-soft-float"];

pub(super) struct PassByValue {
    pub(super) brokers: FindBrokers,
    /// Whether it only goes on from an earlier run.
    pub(super) follows_another: bool,
}

impl Pass for PassByValue {
    fn name(&self) -> &'static str {
        "by-value"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![SIGNATURES]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (program, module) = (facts.program(), facts.module());
        let functions: Vec<Func> = facts.get::<Changeable>().0.iter().collect();
        let has_work = |&func: &Func| match self.follows_another {
            true => new_pointers(module, func).next().is_some() && has_loop(program, func),
            false => module.function(func).parameters.iter().any(|it| module.is_pointer(it.ty)),
        };
        if !functions.iter().any(has_work) {
            return;
        }
        let (promotions, brokers) = (Promotions::of(facts), (self.brokers)(module));
        let mut changes = Changes::new(program);
        for func in functions {
            if self.follows_another {
                new_pointers(module, func).for_each(|index| mark(&promotions, func, index, edits));
            } else if !brokers.is_empty() && is_near_region(program, func) {
                let indices = 0..module.function(func).parameters.len() as u32;
                indices.for_each(|index| mark(&promotions, func, index, edits));
            }
            if let Some(mut change) = promotions.change(func) {
                change.brokers.clone_from(&brokers);
                let why: String = describe(&change);
                changes.offer(change, edits, BY_VALUE, || why);
            }
        }
        let pointers: Arc<Pointers> = facts.get::<Cached>().0.clone();
        edits.bequeath(Earlier { pointers, edited: changes.edited() });
        changes.make(edits);
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if let Subject::At(Position::Function(func)) = subject
            && !self.follows_another
        {
            claims.notes.extend(Promotions::of(facts).change(func).as_ref().map(describe));
        }
    }
}

fn describe(change: &SignatureChange) -> String {
    let changed =
        (0..change.parameters.len()).filter(|&it| change.parameters[it] != ParameterChange::Keep);
    format!("what {} points to can be passed by value", name_parameters(changed))
}

/// The pointer parameters that an earlier run has made. Only those lack both a name and attributes.
fn new_pointers(module: &Module, func: Func) -> impl Iterator<Item = u32> {
    let parameters = module.function(func).parameters.iter().zip(0..);
    let new = parameters
        .filter(|(it, _)| it.name.is_none() && it.attrs == Attrs::NONE && module.is_pointer(it.ty));
    new.map(|(_, index)| index)
}

/// Gives a parameter the `noalias` that it came too late for, or had to wait for.
fn mark(promotions: &Promotions<'_>, func: Func, index: u32, edits: &mut Edits<'_>) {
    let at = Position::Argument(func, index);
    let attrs = promotions.module.function(func).parameters[index as usize].attrs;
    if !promotions.module.attrs(attrs).has(AttrFlags::NO_ALIAS)
        && has_no_alias(promotions.program, promotions.pointers, func, index, true)
        && let Some(mut rewrite) =
            edits.rewrite(MARKED, at, || format!("deduced noalias on argument {index}"))
    {
        rewrite.annotate(at, IrAttribute::Flags(AttrFlags::NO_ALIAS));
    }
}

/// The entry in [`Facts`]. It needs no solve of values.
struct Cached(Arc<Pointers>, Rooms);

/// What one run leaves for the next, which then reads only the functions that have changed.
struct Earlier {
    pointers: Arc<Pointers>,
    edited: Vec<Func>,
}

impl Deduced for Cached {
    fn deduce(facts: &Facts<'_>) -> Self {
        let renew =
            |it: Earlier| Some(Arc::into_inner(it.pointers)?.renewed(facts.program(), &it.edited));
        let pointers: Pointers = (facts.inherit().and_then(renew))
            .unwrap_or_else(|| Pointers::around_exact_bodies(facts.program()));
        let rooms = Rooms::new(facts.program(), &pointers);
        Self(Arc::new(pointers), rooms)
    }
}

/// Finds the parameters that can be passed by value.
pub(crate) struct Promotions<'a> {
    program: &'a Program<'a>,
    module: &'a Module,
    pointers: &'a Pointers,
    rooms: &'a Rooms,
    changeable: &'a EntitySet<Func>,
}

impl<'a> Promotions<'a> {
    pub(crate) fn of(facts: &'a Facts<'_>) -> Self {
        let Cached(pointers, rooms) = facts.get();
        let Changeable(changeable) = facts.get();
        Self { program: facts.program(), module: facts.module(), pointers, rooms, changeable }
    }

    /// The change of `func`, if any of its parameters can be.
    pub(crate) fn change(&self, func: Func) -> Option<SignatureChange> {
        let graph = self.program.call_graph();
        let is_watched = |site: &CallSite| self.module.is_sanitized(site.caller);
        let is_candidate = |(parameter, index): (&Parameter, u32)| {
            self.pointers.loans.is_sole(func, index)
                || self.module.attrs(parameter.attrs).has(AttrFlags::BY_VAL)
        };
        if !self.changeable.contains(func)
            || !self.module.function(func).parameters.iter().zip(0..).any(is_candidate)
            || !may_describe_memory(self.program, func)
            || self.module.is_sanitized(func)
            || graph.callers(func).iter().any(is_watched)
            || self.module.function(func).parameters.len() > MAX_PARAMETERS
        {
            return None;
        }
        let mut callees = graph.direct_calls(func).map(|site| site.callee);
        let runs_loop: bool =
            has_loop(self.program, func) || callees.any(|it| has_loop(self.program, it));
        let most_parts = if runs_loop { MAX_PARTS_WITH_LOOP } else { MAX_PARTS };
        let mut change = SignatureChange::new(self.module, func);
        let mut count: usize = change.parameters.len();
        for (fate, index) in change.parameters.iter_mut().zip(0..) {
            let most: usize = most_parts.min(MAX_PARAMETERS + 1 - count);
            let Some(mut new) =
                self.promotion(func, index, most).or_else(|| self.privatization(func, index, most))
            else {
                continue;
            };
            if let ParameterChange::Promote { parts, .. } | ParameterChange::Expand { parts, .. } =
                &mut new
                && graph.callers(func).iter().all(|&site| self.can_pass(site, index, parts))
            {
                count += parts.len() - 1;
                *fate = new;
            }
        }
        change.parameters.iter().any(|fate| *fate != ParameterChange::Keep).then_some(change)
    }

    fn promotion(&self, func: Func, index: u32, most_parts: usize) -> Option<ParameterChange> {
        let room: Room = self.rooms.of(self.module, func, index);
        if !self.pointers.loans.is_sole(func, index) {
            return None;
        }
        let mut found: Vec<(u64, Type, Inst)> = Vec::new();
        for used in &self.pointers.of(func).uses {
            if used.origin.arguments & parameter_bit(index) != 0 {
                let (UseKind::Load(ty), (Object::Argument(_), offset)) =
                    (used.kind, used.origin.exact()?)
                else {
                    return None;
                };
                found.push((offset.try_into().ok()?, ty, used.inst));
            }
        }
        found.sort_unstable();
        let (mut parts, mut loads): (Vec<Part>, Vec<(Inst, usize)>) = (Vec::new(), Vec::new());
        for same in found.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (offset, ty, _) = same[0];
            if offset + self.module.store_size(ty)? > room.bytes {
                return None;
            }
            loads.extend(same.iter().map(|&(_, _, load)| (load, parts.len())));
            parts.push(Part { offset, ty, passed_as: ty });
        }
        (1..=most_parts).contains(&parts.len()).then_some(ParameterChange::Promote {
            align: room.align,
            parts,
            loads,
        })
    }

    /// Padding may hold the bytes of another member of a union, so the fields must leave none.
    fn privatization(&self, func: Func, index: u32, most_parts: usize) -> Option<ParameterChange> {
        let (module, attrs) =
            (self.module, self.module.function(func).parameters[index as usize].attrs);
        let whole: Type =
            module.attrs(attrs).has(AttrFlags::BY_VAL).then(|| module.pointee_type(attrs))??;
        let (mut parts, mut size): (Vec<Part>, u64) = (Vec::new(), 0);
        let mut pending: Vec<Type> = vec![whole];
        while let Some(ty) = pending.pop() {
            match *module.structure(ty) {
                TypeData::Struct { ref fields, .. } if fields.len() <= most_parts => {
                    pending.extend(fields.iter().rev())
                }
                TypeData::Array { length, element } if length <= most_parts as u64 => {
                    pending.extend((0..length).map(|_| element));
                }
                TypeData::Integer(bits) if bits % 8 != 0 => return None,
                _ if is_scalar(module, ty) && parts.len() < most_parts => {
                    parts.push(Part { offset: size, ty, passed_as: ty });
                    size += module.store_size(ty)?;
                }
                _ => return None,
            }
        }
        let align: u64 = module.attrs(attrs).align().or(module.abi_alignment(whole))?;
        (size > 0 && Some(size) == module.alloc_size(whole)).then_some(ParameterChange::Expand {
            size,
            align,
            parts,
        })
    }

    /// Whether `caller` stores a `noalias` parameter in the object of `origin`, and may be inlined. With
    /// the object gone, LLVM would see which accesses are based on that parameter, and its GVN takes
    /// the promise of one call round a loop of calls.
    fn hides_restrict(&self, caller: Func, origin: Origin) -> bool {
        let function = self.module.function(caller);
        let body = function.body().expect("a caller has a body");
        let marked = function
            .parameters
            .iter()
            .zip(0..)
            .filter(|(it, _)| self.module.attrs(it.attrs).has(AttrFlags::NO_ALIAS));
        let marked: u32 = marked.fold(0, |all, (_, index)| all | parameter_bit(index));
        let stores_one = |found: &Use| {
            found.origin.arguments & marked != 0
                && matches!(
                    (body.inst(found.inst).opcode, found.kind),
                    (Opcode::Store, UseKind::Other)
                )
                && self.pointers.origin(caller, body.operands(found.inst)[1]).object
                    == origin.object
        };
        marked != 0
            && self.pointers.of(caller).uses.iter().any(stores_one)
            && !Carriers::of(self.program, caller).is_empty()
    }

    /// Whether the call at `site` may load `parts` for the parameter `index`, and pass them. A broker
    /// hands on only words, which this makes of the parts. A captured pointer may be `restrict` in any
    /// caller, so it stays in memory.
    fn can_pass(&self, site: CallSite, index: u32, parts: &mut [Part]) -> bool {
        let module: &Module = self.module;
        let Some(argument) = self.program.call_graph().argument(module, site, index as usize)
        else {
            return false;
        };
        let [caller, callee] = [site.caller, site.callee].map(|it| module.function(it));
        let pointer = caller.body().expect("a caller has a body").operands(site.inst)[argument];
        let origin = self.pointers.origin(site.caller, pointer);
        // The function's own load may be in dead code, which the caller's attributes do not count.
        let denies_reads = |(parameter, index): (&Parameter, u32)| {
            origin.arguments & parameter_bit(index) != 0
                && module.attrs(parameter.attrs).has(AttrFlags::READ_NONE | AttrFlags::WRITE_ONLY)
        };
        let needed = match origin.object {
            Some(Object::Alloca(_)) => MemoryEffects::empty(),
            Some(Object::Argument(_)) => MemoryEffects::READ_ARGUMENT,
            _ => MemoryEffects::READ & (MemoryEffects::ARGUMENT | MemoryEffects::OTHER),
        };
        let has_same_abi = || {
            ABI_KEYS.iter().all(|key| {
                module.string_attribute(caller.attrs, key)
                    == module.string_attribute(callee.attrs, key)
            })
        };
        let has_x87_abi: bool =
            ["i386", "i486", "i586", "i686"].iter().any(|it| module.triple().starts_with(it));
        let widest_bytes: u64 = match module.string_attribute(callee.attrs, VECTOR_WIDTH) {
            Some(bits) => (String::from_utf8_lossy(bits).parse().unwrap_or(0) / 8).max(16),
            None => u64::MAX,
        };
        let fits = |part: &mut Part| match *module.ty(part.ty) {
            TypeData::Pointer { .. } => {
                !site.is_callback() && !self.hides_restrict(site.caller, origin)
            }
            // The x87 makes a signalling NaN quiet, and the bits may be those of a union's integer.
            TypeData::Float(_) if has_x87_abi => false,
            // LLVM raises that width as it inlines, and then passes a wider vector differently.
            TypeData::Vector { .. } if module.store_size(part.ty) > Some(widest_bytes) => false,
            TypeData::Integer(..=64) | TypeData::Float(_) if site.is_callback() => {
                part.passed_as = Type::I64;
                module.store_size(part.ty) <= Some(8)
            }
            TypeData::Integer(..=64) => true,
            TypeData::Float(_) | TypeData::Vector { scalable: false, .. } => {
                !site.is_callback() && has_same_abi()
            }
            _ => false,
        };
        module.attrs(caller.attrs).granted_memory().contains(needed)
            && !caller.parameters.iter().zip(0..).any(denies_reads)
            && parts.iter_mut().all(fits)
    }
}
