//! Heap objects: those that could be on the stack, and those that outlive a turn of a loop or a call.

use super::builder::{Builder, Int, Place};
use super::plan::{Effect, KEPT, POINTEE_BYTES};

const MAKE: &str = "define internal ptr @make(i64 %bytes) noinline {
  %object = call ptr @malloc(i64 %bytes)
  ret ptr %object
}";
const RELEASE: &str = "define internal void @release(ptr %object) noinline {
  call void @free(ptr %object)
  ret void
}";

impl Builder<'_> {
    pub(super) fn use_heap(&mut self) {
        self.spend(50);
        match self.dice.below(6) {
            0 if self.may(Effect::Any) => self.replace_object(KEPT),
            1 => {
                let slot: String = self.null_slot();
                self.replace_object(&slot);
            }
            _ => self.scoped(Self::use_object),
        }
    }

    /// Allocates an object, lets a few statements use it, and mostly frees it.
    fn use_object(&mut self) {
        let bytes: u32 = self.dice.pick(&[8, 8, 16, 32]);
        let (allocate, free): (String, &str) = match self.dice.below(8) {
            0 => (format!("@calloc(i64 {}, i64 4)", bytes / 4), "@free(ptr %)"),
            1 => ("@aligned_alloc(i64 64, i64 64)".to_owned(), "@free(ptr %)"),
            2 => (format!("@_Znwm(i64 {bytes}) builtin"), "@_ZdlPv(ptr %) builtin"),
            3 => {
                self.declare(MAKE.to_owned());
                (format!("@make(i64 {bytes})"), "@free(ptr %)")
            }
            4 => {
                self.declare(RELEASE.to_owned());
                (format!("@malloc(i64 {bytes})"), "@release(ptr %)")
            }
            5 => {
                let unknown: Int = self.int(64);
                let extra: Int = self.with_constant("and", &unknown, 24);
                let size: Int = self.with_constant("add", &extra, bytes.into());
                (format!("@malloc({size})"), "@free(ptr %)")
            }
            _ => (format!("@malloc(i64 {bytes})"), "@free(ptr %)"),
        };
        let name: String = self.assign(format!("call ptr {allocate}"));
        let place = Place { bytes, ..Place::handed(name.clone(), true, true) };
        if !allocate.starts_with("@calloc") {
            self.initialize(&place);
        }
        if allocate.starts_with("@aligned_alloc") {
            self.test_alignment(&place, 64);
        }
        self.scope.places.push(place.clone());
        match self.dice.below(6) {
            0 => self.access_either(),
            1 if self.dice.percent(60) => self.scoped(Self::use_object),
            _ => self.statements(1 + self.dice.below(3)),
        }
        let value: Int = self.load_from(&place);
        self.observe(&value);
        let free: String = format!("call void {}", free.replace('%', &name));
        if self.dice.percent(85) {
            return self.emit(free);
        }
        let condition: Int = self.condition();
        self.when(&condition, |this| this.emit(free));
    }

    /// Puts a new object into `slot`, and only then reads and frees the one that was there.
    fn replace_object(&mut self, slot: &str) {
        let old: String = self.assign(format!("load ptr, ptr {slot}"));
        let new: String = self.assign(format!("call ptr @malloc(i64 {POINTEE_BYTES})"));
        self.initialize(&Place::handed(new.clone(), true, true));
        self.emit(format!("store ptr {new}, ptr {slot}"));
        let exists: Int = self.temporary(1, 1, format!("icmp ne ptr {old}, null"));
        self.when(&exists, |this| {
            let value: Int = this.load_from(&Place::handed(old.clone(), true, true));
            this.observe(&value);
            this.emit(format!("call void @free(ptr {old})"));
        });
    }
}
