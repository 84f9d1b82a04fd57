//! Structs that hold a pointer and a number, as a closure does.

use super::builder::{Builder, Place};
use super::plan::{Effect, POINTEE_BYTES, SPARE};

const RECORD: &str = "{ ptr, i64 }";

impl Builder<'_> {
    /// A pointer to a record. Its pointer may be written through.
    pub(super) fn record(&mut self) -> String {
        let known: Option<String> = self.dice.recent(&self.scope.records, |_| true);
        if let Some(known) = known.as_ref().filter(|_| self.dice.percent(60)) {
            return known.clone();
        }
        let record: String = self.alloca(RECORD);
        if let Some(known) = known.filter(|_| self.dice.percent(50)) {
            // In a loop the two may be the same.
            let callee: &str = "void @llvm.memmove.p0.p0.i64";
            self.declare(format!("declare {callee}(ptr, ptr, i64, i1)"));
            self.emit(format!("call {callee}(ptr {record}, ptr {known}, i64 16, i1 false)"));
        } else {
            let number: Place = self.number_of(&record);
            self.initialize(&number);
            if self.dice.percent(30) {
                self.scope.places.push(number);
            }
            let pointee: Place = self.place(POINTEE_BYTES, Effect::Writes);
            self.emit(format!("store ptr {}, ptr {record}", pointee.name));
        }
        self.scope.records.push(record.clone());
        record
    }

    fn number_of(&mut self, record: &str) -> Place {
        let field: String = format!("getelementptr inbounds {RECORD}, ptr {record}, i32 0, i32 1");
        Place::handed(self.assign(field), true, true)
    }

    pub(super) fn use_record(&mut self) {
        let record: String = self.record();
        self.open_record(&record);
    }

    /// Reads what a record holds or points to, and at times changes it.
    pub(super) fn open_record(&mut self, record: &str) {
        let place: Place = match self.dice.below(8) {
            // Only a global is sure to outlive the record.
            0 => return self.emit(format!("store ptr {SPARE}, ptr {record}")),
            1..=3 => self.number_of(record),
            _ => Place::handed(self.assign(format!("load ptr, ptr {record}")), true, true),
        };
        let value = self.load_from(&place);
        self.observe(&value);
        if self.dice.percent(40) {
            self.scope.places.push(place);
        }
    }
}
