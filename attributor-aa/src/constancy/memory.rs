//! The stores that LLVM may forward to a pinned load, in memory that the value graph does not follow.
//!
//! Places are told apart by offset and type. Without that, one field of a C++ object would pin most of
//! the program.

use attributor_ir::{Body, Func, Inst, Opcode, Type, Value};
use hashbrown::HashMap;

use super::{Source, Walk};
use crate::graph::PreAnalysis;
use crate::pointers::{Object, Origin, Sources};
use crate::semantics::MemoryIntrinsic;

/// A scalar in memory, as one function sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// `None` stands for any memory that is not followed.
    object: Option<Object>,
    offset: Option<i32>,
    ty: Type,
}

impl Place {
    /// Farther offsets are not told apart, so that a function has few places.
    const MAX_OFFSET: u32 = 1024;

    /// The scalar of type `ty` that is `offset` bytes past a pointer of this `origin`.
    pub(super) fn new(origin: Origin, offset: Option<i32>, ty: Type) -> Self {
        let offset = origin.offset.zip(offset).and_then(|(start, more)| start.checked_add(more));
        Self { object: Self::object_of(origin), offset: offset.filter(Self::is_near), ty }
    }

    /// A heap object is not told apart from other memory, since its address is so often stored.
    fn object_of(origin: Origin) -> Option<Object> {
        origin.object.filter(|object| !matches!(object, Object::Heap(_)))
    }

    /// How many bytes it lies past a pointer of this `origin`.
    fn offset_from(&self, origin: Origin) -> Option<i32> {
        self.offset?.checked_sub(origin.offset?).filter(Self::is_near)
    }

    fn is_near(offset: &i32) -> bool {
        offset.unsigned_abs() <= Self::MAX_OFFSET
    }
}

/// By object: the stores and calls that may write it, each with the position of the pointer.
pub(super) type Writes = HashMap<Option<Object>, Vec<(Inst, usize)>>;

impl Walk<'_> {
    /// Pins what may decide the scalar of type `ty` at `offset` past `pointer`.
    pub(super) fn pin_read(&mut self, func: Func, pointer: Value, offset: Option<i32>, ty: Type) {
        let origin = self.pre_analysis.pointers.origin(func, pointer);
        self.pin(func, Source::Read(Place::new(origin, offset, ty)));
        // The address counts if it may turn out to be a constant's. Chasing others leads everywhere.
        let graph = &self.graphs[func];
        let is_followed = super::is_followed(graph, graph.node_of(pointer));
        if !origin.sources.contains(Sources::UNKNOWN) || is_followed {
            self.pin(func, Source::Value(pointer));
        }
    }

    pub(super) fn visit_read(&mut self, func: Func, place: Place) {
        self.pin(func, Source::Written(place));
        let Some(Object::Argument(parameter)) = place.object else { return };
        let offset = self.offset_across_call(func, place.offset);
        for (caller, pointer) in self.arguments_for(func, parameter as usize) {
            let origin = self.pre_analysis.pointers.origin(caller, pointer);
            self.pin(caller, Source::Read(Place::new(origin, offset, place.ty)));
        }
    }

    pub(super) fn visit_written(&mut self, func: Func, body: &Body, place: Place) {
        let (pre_analysis, module) = (self.pre_analysis, self.pre_analysis.program.module());
        let writes =
            self.writes.entry(func).or_insert_with(|| find_writes(pre_analysis, func, body));
        for (inst, position) in writes.get(&place.object).cloned().unwrap_or_default() {
            let operands = body.operands(inst);
            let offset = place.offset_from(pre_analysis.pointers.origin(func, operands[position]));
            let Some(call) = body.call(inst) else {
                if offset.unwrap_or(0) == 0 && module.value_type(func, operands[0]) == place.ty {
                    self.pin(func, Source::Value(operands[0]));
                }
                continue;
            };
            match (MemoryIntrinsic::of(module, &call), module.callee(&call)) {
                // A copy onto itself would move the offset for ever.
                (Some(MemoryIntrinsic::Copy), _) => {
                    self.pin_read(func, operands[1], None, place.ty)
                }
                (Some(_), _) => self.pin(func, Source::Value(operands[1])),
                (None, Some(callee)) if place.object.is_some() => {
                    let object = Some(Object::Argument(position as u32));
                    let offset = self.offset_across_call(callee, offset);
                    self.pin(callee, Source::Written(Place { object, offset, ..place }));
                }
                (None, _) => {}
            }
        }
    }

    /// `offset`, unless `callee` is recursive: round a recursion it could move for ever.
    fn offset_across_call(&self, callee: Func, offset: Option<i32>) -> Option<i32> {
        if self.pre_analysis.program.call_graph().is_recursive(callee) { None } else { offset }
    }
}

/// The writes in `func` that LLVM could see through, after inlining.
fn find_writes(pre_analysis: &PreAnalysis<'_>, func: Func, body: &Body) -> Writes {
    let module = pre_analysis.program.module();
    let mut writes = Writes::new();
    let has_body = |callee: Func| module.function(callee).body().is_some();
    for inst in body.insts() {
        let positions = match body.call(inst) {
            None if body.inst(inst).opcode == Opcode::Store => 1..2,
            None => continue,
            Some(call) => match MemoryIntrinsic::of(module, &call) {
                Some(MemoryIntrinsic::Set | MemoryIntrinsic::Copy) => 0..1,
                _ if module.callee(&call).is_some_and(has_body) => 0..call.arguments.len(),
                _ => continue,
            },
        };
        for position in positions {
            let pointer = body.operands(inst)[position];
            if !module.is_pointer(module.value_type(func, pointer)) {
                continue;
            }
            let object = Place::object_of(pre_analysis.pointers.origin(func, pointer));
            writes.entry(object).or_default().push((inst, position));
            // A pointer of unknown origin may point into it too.
            if object.is_some_and(|it| pre_analysis.cells[func.index()].in_object(it).is_empty()) {
                writes.entry(None).or_default().push((inst, position));
            }
        }
    }
    writes
}
