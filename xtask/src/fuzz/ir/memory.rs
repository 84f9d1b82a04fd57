//! Allocas and globals: whole, partial and type-punned accesses, copies, aliases and escapes.

use super::builder::{Builder, Int, Place};
use super::plan::{Effect, File, POINTEE_BYTES, STASH};
use crate::fuzz::dice::Action;

impl Place {
    /// A pointer that a function is handed.
    pub(super) fn handed(name: String, is_writable: bool, is_local: bool) -> Self {
        Self { name, bytes: POINTEE_BYTES, unit: 32, is_writable, is_local }
    }

    /// A pointer that equals one of `places`.
    pub(super) fn one_of(name: String, places: &[&Self]) -> Self {
        Self {
            name,
            bytes: places.iter().map(|place| place.bytes).min().unwrap_or_default(),
            unit: places[0].unit,
            is_writable: places.iter().all(|place| place.is_writable),
            is_local: places.iter().any(|place| place.is_local),
        }
    }
}

impl Builder<'_> {
    pub(super) fn use_memory(&mut self) {
        let choices: [Action<Self>; 11] = [
            (3, |this| drop(this.new_local(4))),
            (9, Self::load),
            (8, Self::store),
            (2, Self::read_after_write),
            (2, Self::copy_or_fill),
            (3, Self::derive_pointer),
            (1, Self::compare_pointers),
            (1, Self::use_stash),
            (3, Self::use_record),
            (1, Self::access_either),
            (1, |this| {
                let place: Place = this.place(4, Effect::Reads);
                this.test_alignment(&place, this.dice.pick(&[2, 4, 8]));
            }),
        ];
        self.dice.weighted(&choices)(self);
    }

    /// A pointer to at least `bytes` bytes on which this function may have `effect`.
    pub(super) fn place(&mut self, bytes: u32, effect: Effect) -> Place {
        let fits = |place: &Place| {
            place.bytes >= bytes
                && (place.is_writable || effect < Effect::Writes)
                && (place.is_local || self.may(effect))
        };
        self.dice.recent(&self.scope.places, fits).unwrap_or_else(|| self.new_local(bytes))
    }

    fn new_local(&mut self, least_bytes: u32) -> Place {
        let unit = self.dice.pick(&[32, 32, 32, 32, 8, 16, 64]);
        let bytes = self.dice.pick(&[4, 8, 8, 16]).max(least_bytes).max(unit / 8);
        let length = bytes / (unit / 8);
        let ty = match length {
            1 => format!("i{unit}"),
            2 => format!("{{ i{unit}, i{unit} }}"),
            _ => format!("[{length} x i{unit}]"),
        };
        let place =
            Place { name: self.alloca(&ty), bytes, unit, is_writable: true, is_local: true };
        if length > 4 || self.dice.percent(15) {
            self.fill(&place.name, bytes);
        } else if length == 2 && self.dice.percent(25) {
            let (first, second) = (self.constant(unit), self.constant(unit));
            self.emit(format!("store {ty} {{ {first}, {second} }}, ptr {}, align 8", place.name));
        } else {
            self.initialize(&place);
        }
        self.scope.places.push(place.clone());
        place
    }

    /// Stores to each element of a new object.
    pub(super) fn initialize(&mut self, place: &Place) {
        for offset in (0..place.bytes).step_by(place.unit as usize / 8) {
            let (value, address) = (self.int(place.unit), self.offset(place, offset));
            self.emit(format!("store {value}, ptr {address}"));
        }
    }

    /// Looks at the low bits of an address, and claims the alignment only if they are zero. The
    /// object must be at least that aligned, or the bits would vary from run to run.
    pub(super) fn test_alignment(&mut self, place: &Place, align: u32) {
        let address: Int = self.temporary(64, 0, format!("ptrtoint ptr {} to i64", place.name));
        let low: Int = self.with_constant("and", &address, i128::from(align) - 1);
        self.observe(&low);
        let is_aligned: Int = self.icmp("eq", &low, &Int::constant(64, 0));
        self.when(&is_aligned, |this| {
            let value = this.define(32, 1, format!("load i32, ptr {}, align {align}", place.name));
            this.observe(&value);
        });
    }

    fn offset(&mut self, place: &Place, offset: u32) -> String {
        let (name, flags) = (&place.name, self.dice.pick(&["", " inbounds", " inbounds nuw"]));
        if offset == 0 && self.dice.percent(90) {
            name.clone()
        } else if name.starts_with('@') && !self.is_thread_local(name) && self.dice.percent(50) {
            format!("getelementptr{flags} (i8, ptr {name}, i64 {offset})")
        } else if offset.is_multiple_of(4) && self.dice.percent(50) {
            self.assign(format!("getelementptr{flags} i32, ptr {name}, i32 {}", offset / 4))
        } else {
            self.assign(format!("getelementptr{flags} i8, ptr {name}, i64 {offset}"))
        }
    }

    fn is_thread_local(&self, name: &str) -> bool {
        let mut lines = self.plan.globals.iter().map(|global| &global.seen);
        lines.any(|line| line.starts_with(name) && line.contains("thread_local"))
    }

    /// The width and the address of an access within `place`.
    fn access(&mut self, place: &Place) -> (u32, String) {
        let is_punned = self.dice.percent(15);
        let width = if is_punned { self.dice.pick(&[8, 16, 32, 64]) } else { place.unit };
        let width = width.min(8 << place.bytes.ilog2());
        let elements = place.bytes / (width / 8);
        if is_punned {
            let offset = self.dice.below((place.bytes - width / 8 + 1) as usize);
            return (width, self.offset(place, offset as u32));
        }
        if elements > 1 && self.dice.percent(20) {
            let unknown = self.int(32);
            let index = self.with_constant("urem", &unknown, elements.into());
            let address = format!("getelementptr inbounds i{width}, ptr {}, {index}", place.name);
            return (width, self.assign(address));
        }
        let element = if self.dice.percent(50) { 0 } else { self.dice.below(elements as usize) };
        (width, self.offset(place, element as u32 * width / 8))
    }

    fn load(&mut self) {
        let place = self.place(1, Effect::Reads);
        let value = self.load_from(&place);
        if self.dice.percent(50) {
            self.observe(&value);
        }
    }

    pub(super) fn load_from(&mut self, place: &Place) -> Int {
        let (width, address) = self.access(place);
        let volatile = self.dice.maybe(3, "volatile ");
        let hint = self.dice.within(0..=4);
        if width == 32 && self.dice.percent(4) {
            let vector = self.assign(format!("load <2 x i16>, ptr {address}, align 1"));
            return self.define(16, hint, format!("extractelement <2 x i16> {vector}, i32 1"));
        }
        self.define(width, hint, format!("load {volatile}i{width}, ptr {address}, align 1"))
    }

    fn store(&mut self) {
        let place = self.place(1, Effect::Writes);
        let (width, address) = self.access(&place);
        let value = if self.dice.percent(40) { self.constant(width) } else { self.int(width) };
        match self.dice.below(25) {
            // One byte is always aligned, as an atomic access must be.
            0 => {
                let (operation, byte) = (self.dice.pick(&["add", "xchg", "or"]), self.int(8));
                self.define(8, 1, format!("atomicrmw {operation} ptr {address}, {byte} seq_cst"));
            }
            1 => {
                let (old, new) = (self.constant(8), self.int(8));
                self.assign(format!("cmpxchg ptr {address}, {old}, {new} monotonic monotonic"));
            }
            2 if width == 32 => self.emit(format!("store float 1.5, ptr {address}, align 1")),
            3 => self.emit(format!("store volatile {value}, ptr {address}, align 1")),
            _ => self.emit(format!("store {value}, ptr {address}, align 1")),
        }
    }

    /// Writes through one pointer and reads through another, which may be the same at run time.
    fn read_after_write(&mut self) {
        let written = self.place(4, Effect::Writes);
        let is_other = |place: &Place| place.name != written.name && place.bytes >= 4;
        let Some(read) = self.dice.recent(&self.scope.places, is_other) else { return };
        self.write_then_read(&written, &read);
    }

    /// Does that to each pair of a pointer parameter that may be written and one that is not.
    pub(super) fn cross_parameters(&mut self) {
        let is_parameter = |place: &&Place| place.name.starts_with("%a");
        let (writable, readable): (Vec<Place>, Vec<Place>) =
            self.scope.places.iter().filter(is_parameter).cloned().partition(|it| it.is_writable);
        for written in &writable {
            readable.iter().for_each(|read| self.write_then_read(written, read));
        }
    }

    fn write_then_read(&mut self, written: &Place, read: &Place) {
        let offset = if written.bytes.min(read.bytes) >= 8 { self.dice.pick(&[0, 4]) } else { 0 };
        let (value, target) = (self.int(32), self.offset(written, offset));
        self.emit(format!("store {value}, ptr {target}, align 1"));
        let source = self.offset(read, offset);
        let seen = self.define(32, value.hint, format!("load i32, ptr {source}, align 1"));
        self.observe(&seen);
    }

    fn fill(&mut self, address: &str, bytes: u32) {
        let byte = if self.dice.percent(60) { Int::constant(8, 0) } else { self.int(8) };
        self.declare("declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)".to_owned());
        self.emit(format!(
            "call void @llvm.memset.p0.i64(ptr {address}, {byte}, i64 {bytes}, i1 false)"
        ));
    }

    fn copy_or_fill(&mut self) {
        let bytes: u32 = self.dice.pick(&[1, 3, 4, 4, 8, 8]);
        let part = |this: &mut Self, effect| {
            let place = this.place(bytes.next_power_of_two(), effect);
            let offset = this.dice.pick(&[0, 0, place.bytes - bytes]);
            (this.offset(&place, offset), place.name)
        };
        let (target, target_base) = part(self, Effect::Writes);
        if self.dice.percent(30) {
            return self.fill(&target, bytes);
        }
        let (source, source_base) = part(self, Effect::Reads);
        let is_object = |name: &str| name.starts_with('@') || name.starts_with("%slot");
        let are_apart =
            target_base != source_base && is_object(&target_base) && is_object(&source_base);
        let callee =
            format!("void @llvm.{}.p0.p0.i64", if are_apart { "memcpy" } else { "memmove" });
        let mut length = Int::constant(64, bytes.into());
        if self.dice.percent(20) {
            let unknown = self.int(64);
            length = self.with_constant("urem", &unknown, i128::from(bytes) + 1);
        }
        self.declare(format!("declare {callee}(ptr, ptr, i64, i1)"));
        self.emit(format!("call {callee}(ptr {target}, ptr {source}, {length}, i1 false)"));
    }

    /// Another name for memory that already has one.
    fn derive_pointer(&mut self) {
        let (first, second) = (self.place(4, Effect::Reads), self.place(4, Effect::Reads));
        let derived = match self.dice.below(5) {
            0 => {
                let offset = self.dice.pick(&[1, 2, 4, 4, 8]).min(first.bytes - 4);
                let name =
                    self.assign(format!("getelementptr i8, ptr {}, i64 {offset}", first.name));
                Place { name, bytes: first.bytes - offset, ..first }
            }
            1 => {
                let mut address = self.assign(format!("ptrtoint ptr {} to i64", first.name));
                if self.dice.percent(50) {
                    address = self.assign(format!("call i64 @conceal(i64 {address})"));
                }
                Place { name: self.assign(format!("inttoptr i64 {address} to ptr")), ..first }
            }
            2 => {
                let condition = self.condition();
                let select = format!("select {condition}, ptr {}, ptr {}", first.name, second.name);
                Place::one_of(self.assign(select), &[&first, &second])
            }
            _ => {
                let slot = self.alloca("ptr");
                self.emit(format!("store ptr {}, ptr {slot}", first.name));
                if self.dice.percent(50) {
                    let condition = self.condition();
                    self.when(&condition, |this| {
                        this.emit(format!("store ptr {}, ptr {slot}", second.name))
                    });
                }
                Place::one_of(self.assign(format!("load ptr, ptr {slot}")), &[&first, &second])
            }
        };
        self.scope.places.push(derived);
    }

    /// Reads or writes through a choice between the last two places, which has no other use.
    pub(super) fn access_either(&mut self) {
        let mut places = self.scope.places.iter().rev().filter(|it| it.is_local && it.is_writable);
        let Some((first, second)) = places.next().cloned().zip(places.next().cloned()) else {
            return;
        };
        let condition: Int = self.condition();
        let either: String =
            self.assign(format!("select {condition}, ptr {}, ptr {}", first.name, second.name));
        let value: Int = if self.dice.percent(50) {
            self.define(32, 1, format!("load i32, ptr {either}, align 1"))
        } else {
            let stored: Int = self.int(32);
            self.emit(format!("store {stored}, ptr {either}, align 1"));
            self.define(32, 1, format!("load i32, ptr {}, align 1", first.name))
        };
        self.observe(&value);
    }

    fn compare_pointers(&mut self) {
        let first = self.place(1, Effect::None).name;
        // Equal constants may be merged, so only the address of writable memory is its own.
        let second = if self.dice.percent(30) {
            "null".to_owned()
        } else {
            self.place(1, Effect::Writes).name
        };
        let predicate = self.dice.pick(&["eq", "ne"]);
        let answer = self.define(1, 1, format!("icmp {predicate} ptr {first}, {second}"));
        self.observe(&answer);
    }

    pub(super) fn sees_stash(&self) -> bool {
        self.plan.shares_stash || self.file == File::Seen
    }

    /// Borrows the pointer that a caller has lent, or lends one for the time of a call.
    fn use_stash(&mut self) {
        if !self.sees_stash() || !self.may(Effect::Writes) {
            return;
        }
        let borrowed = self.assign(format!("load ptr, ptr {STASH}"));
        if self.dice.percent(50) {
            self.scope.places.push(Place::handed(borrowed, true, false));
            return self.store();
        }
        let lent = self.place(POINTEE_BYTES, Effect::Writes);
        self.emit(format!("store ptr {}, ptr {STASH}", lent.name));
        self.call_forwards();
        self.emit(format!("store ptr {borrowed}, ptr {STASH}"));
        let value = self.load_from(&lent);
        self.observe(&value);
    }
}
