//! Calls, invokes and returns, and the values that cross them.

use super::builder::{Builder, Int, Place};
use super::plan::{Effect, File, Kind, POINTEE_BYTES, SPARE, STASH, Signature};

/// About how many instructions one call site may run, with the loops round it.
const MOST_COST: usize = 20_000;

impl Builder<'_> {
    /// Puts a parameter or the result of a call in scope.
    pub(super) fn receive(&mut self, kind: Kind, name: String) {
        let hint = self.dice.within(0..=4);
        // A result may point into this frame, if an argument did.
        let is_local = kind == Kind::ByValue || !name.starts_with("%a");
        match kind {
            Kind::Void => {}
            Kind::Int(width) => self.scope.ints.push(Int { name, width, hint }),
            Kind::Float => self.receive_float(name),
            Kind::Record => {
                (0..self.dice.below(3)).for_each(|_| self.open_record(&name));
                self.scope.records.push(name);
            }
            Kind::Depth => self.scope.ints.push(Int { name, width: 32, hint }),
            Kind::Pair(first, second) => {
                self.define(first, hint, format!("extractvalue {} {name}, 0", kind.ty()));
                self.define(second, hint, format!("extractvalue {} {name}, 1", kind.ty()));
            }
            Kind::ReadPointer => {
                if self.dice.percent(40) {
                    // Only the load shows that this test is needless.
                    self.define(32, hint, format!("load i32, ptr {name}, align 1"));
                    self.define(1, 1, format!("icmp ne ptr {name}, null"));
                }
                self.scope.places.push(Place::handed(name, false, is_local));
            }
            Kind::WritePointer | Kind::ByValue => {
                self.scope.places.push(Place::handed(name, true, is_local));
            }
            Kind::NullablePointer => {
                let is_null = self.define(1, 1, format!("icmp eq ptr {name}, null"));
                let load = |this: &mut Self| {
                    this.temporary(32, hint, format!("load i32, ptr {name}, align 1"))
                };
                let value = self.choose(&is_null, |this| this.constant(32), load);
                self.scope.ints.push(value);
            }
        }
    }

    /// An operand of this kind, without its type.
    fn operand(&mut self, kind: Kind) -> String {
        match kind {
            Kind::Void => String::new(),
            Kind::Int(width) if self.dice.percent(30) => self.constant(width).name,
            Kind::Int(width) => self.int(width).name,
            Kind::Float => self.float(),
            Kind::Record => self.record(),
            Kind::Depth => self.dice.within(0..=2).to_string(),
            Kind::Pair(first, second) if self.dice.percent(25) => {
                format!("{{ {}, {} }}", self.constant(first), self.constant(second))
            }
            Kind::Pair(first, second) => {
                let (ty, first, second) = (kind.ty(), self.int(first), self.int(second));
                let half = self.assign(format!("insertvalue {ty} poison, {first}, 0"));
                self.assign(format!("insertvalue {ty} {half}, {second}, 1"))
            }
            Kind::NullablePointer if self.dice.percent(35) => "null".to_owned(),
            Kind::ReadPointer | Kind::NullablePointer => {
                self.place(POINTEE_BYTES, Effect::Reads).name
            }
            Kind::WritePointer => self.place(POINTEE_BYTES, Effect::Writes).name,
            Kind::ByValue => {
                // Unlike any other pointer in scope, this one is sure to be aligned.
                let (slot, value) = (self.alloca("i64"), self.int(64));
                self.emit(format!("store {value}, ptr {slot}"));
                self.scope.places.push(Place::handed(slot.clone(), true, true));
                slot
            }
        }
    }

    /// Ends the block with a return.
    pub(super) fn leave(&mut self) {
        let kind = self.function.signature.result;
        let value = match kind {
            _ if self.dice.percent(30) && self.tail_call() => return,
            Kind::Int(width) if self.dice.percent(30) => self.digest(width).name,
            Kind::NullablePointer if self.dice.percent(40) => "null".to_owned(),
            Kind::WritePointer | Kind::NullablePointer => {
                let outlives = |place: &Place| {
                    place.is_writable && !place.is_local && place.bytes >= POINTEE_BYTES
                };
                self.dice
                    .recent(&self.scope.places, outlives)
                    .map_or(SPARE.to_owned(), |place| place.name)
            }
            _ => self.operand(kind),
        };
        self.emit(format!("ret {} {value}", kind.ty()));
    }

    /// Ends the block with a `musttail` call, if the next function suits one.
    fn tail_call(&mut self) -> bool {
        let (callee, signature) = (self.index + 1, &self.function.signature);
        let is_word = |kind: &Kind| matches!(kind, Kind::Int(..=64));
        if !self.may_call(callee)
            || self.plan.functions[callee].signature != *signature
            || !signature.parameters.iter().chain([&signature.result]).all(is_word)
        {
            return false;
        }
        let call = self.call_text(callee, &self.plan.functions[callee].name, None);
        let result = self.assign(format!("musttail call {call}"));
        self.emit(format!("ret {} {result}", signature.result.ty()));
        true
    }

    fn may_call(&self, callee: usize) -> bool {
        self.plan.functions.get(callee).is_some_and(|function| {
            (self.file == File::Seen || function.linkage.is_shared())
                && self.costs[callee] * self.repeats <= MOST_COST
        })
    }

    pub(super) fn call_forwards(&mut self) {
        let later: Vec<usize> = (self.index + 1..self.plan.functions.len()).rev().collect();
        let fits =
            |&callee: &usize| self.may_call(callee) && self.may(self.plan.functions[callee].effect);
        if let Some(callee) = self.dice.recent(&later, fits) {
            // Among the recursive functions the depth must never rise.
            self.call(callee, self.plan.recursive.contains(&self.index).then_some("%a0"));
        }
    }

    pub(super) fn call_backwards(&mut self) {
        if !self.plan.recursive.contains(&self.index) || self.repeats > 1 || self.backward_calls > 1
        {
            return;
        }
        let callee =
            self.plan.recursive.start + self.dice.below(self.index + 1 - self.plan.recursive.start);
        if !self.may_call(callee) {
            return;
        }
        self.backward_calls += 1;
        let (depth, width) = (Int { name: "%a0".to_owned(), width: 32, hint: 2 }, self.width());
        let goes_on = self.icmp(self.dice.pick(&["ne", "sgt"]), &depth, &Int::constant(32, 0));
        let recurse = |this: &mut Self| {
            let lower = this.with_constant("sub", &depth, 1);
            this.call(callee, Some(&lower.name));
            this.int(width)
        };
        let result = self.choose(&goes_on, recurse, |this| this.int(width));
        self.scope.ints.push(result);
    }

    /// Calls most functions and prints what comes of it, so that little of the program is idle.
    pub(super) fn call_everything(&mut self) {
        for callee in 1..self.plan.functions.len() {
            for _ in 0..self.dice.pick(&[0, 1, 1, 2, 2, 3]) {
                let known = self.scope.ints.len();
                self.call(callee, None);
                for value in self.scope.ints[known..].to_vec().iter().rev().take(2) {
                    self.observe(value);
                }
                if self.dice.percent(40) {
                    self.probe();
                }
            }
        }
        for place in self.scope.places.clone() {
            let value = self.load_from(&place);
            self.observe(&value);
        }
    }

    /// At times, one place for all the pointers of a call.
    fn common_pointee(&mut self, signature: &Signature) -> Option<Place> {
        let is_pointer = |kind: &&Kind| matches!(kind, Kind::ReadPointer | Kind::WritePointer);
        if signature.parameters.iter().filter(is_pointer).count() < 2 || self.dice.percent(40) {
            return None;
        }
        if self.dice.percent(30) {
            return Some(self.place(POINTEE_BYTES, Effect::Writes));
        }
        // Its contents are known, and it stays out of the scope, where it would soon escape.
        let (slot, first, second) = (self.alloca("i64"), self.constant(32), self.constant(32));
        let high = self.assign(format!("getelementptr i8, ptr {slot}, i64 4"));
        self.emit(format!("store {first}, ptr {slot}"));
        self.emit(format!("store {second}, ptr {high}"));
        Some(Place::handed(slot, true, true))
    }

    /// All that follows `call` or `invoke`.
    fn call_text(&mut self, callee: usize, target: &str, depth: Option<&str>) -> String {
        let function = &self.plan.functions[callee];
        let (mut arguments, common) = (Vec::new(), self.common_pointee(&function.signature));
        for &kind in &function.signature.parameters {
            let value = match (kind, depth, &common) {
                (Kind::Depth, Some(depth), _) => depth.to_owned(),
                (Kind::ReadPointer | Kind::WritePointer, _, Some(place)) => place.name.clone(),
                _ => self.operand(kind),
            };
            arguments.push(format!("{}{} {value}", kind.ty(), function.noundef));
        }
        self.spend(self.costs[callee]);
        let (convention, result) = (function.signature.convention, function.signature.result.ty());
        format!("{convention} {result} {target}({})", arguments.join(", "))
    }

    /// The function, its alias, or a pointer to it or to the next function.
    fn target(&mut self, callee: usize) -> String {
        let function = &self.plan.functions[callee];
        let name = &function.name;
        if function.has_alias && self.file == File::Seen && self.dice.percent(50) {
            return format!("{name}.alias");
        }
        if self.may_call(callee + 1)
            && self.plan.functions[callee + 1].signature == function.signature
            && self.dice.percent(35)
        {
            let (condition, next) = (self.condition(), &self.plan.functions[callee + 1].name);
            self.spend(self.costs[callee + 1]);
            if self.dice.percent(50) {
                return self.assign(format!("select {condition}, ptr {name}, ptr {next}"));
            }
            let kind: &str = self.dice.pick(&["constant", "global"]);
            let table: String = format!("@table{callee}.{kind}");
            self.declare(format!("{table} = internal {kind} [2 x ptr] [ptr {name}, ptr {next}]"));
            let index: String = self.assign(format!("zext {condition} to i64"));
            let entry: String = self.assign(format!("getelementptr ptr, ptr {table}, i64 {index}"));
            return self.assign(format!("load ptr, ptr {entry}"));
        }
        if self.dice.percent(5) {
            let (slot, volatile) = (self.alloca("ptr"), self.dice.maybe(40, "volatile "));
            self.emit(format!("store ptr {name}, ptr {slot}"));
            return self.assign(format!("load {volatile}ptr, ptr {slot}"));
        }
        name.clone()
    }

    fn call(&mut self, callee: usize, depth: Option<&str>) {
        let target = self.target(callee);
        let call = self.call_text(callee, &target, depth);
        let kind = self.plan.functions[callee].signature.result;
        let result = self.fresh("%r");
        let assignment = if kind == Kind::Void { String::new() } else { format!("{result} = ") };
        let invokes = self.plan.throws
            && self.sees_stash()
            && self.may(Effect::Any)
            && self.dice.percent(if self.index == 0 { 90 } else { 40 });
        if !invokes {
            self.emit(format!("{assignment}call {call}"));
            return self.receive(kind, result);
        }

        let [normal, pad, join] = ["normal", "pad", "join"].map(|stem| self.fresh(stem));
        let (width, before) = (self.width(), self.block.clone());
        // With no block of its own on the normal edge, the phi uses the invoke's result directly.
        let is_direct = kind == Kind::Int(width) && self.dice.percent(50);
        let next = if is_direct { &join } else { &normal };
        self.emit(format!("{assignment}invoke {call} to label %{next} unwind label %{pad}"));
        let mut entries = vec![format!("[ {result}, %{before} ]")];
        if !is_direct {
            self.start(&normal);
            let value = self.scoped(|this| {
                this.receive(kind, result);
                this.int(width)
            });
            entries = vec![format!("[ {}, %{} ]", value.name, self.block)];
            self.emit(format!("br label %{join}"));
        }
        self.start(&pad);
        if let Some(value) = self.scoped(|this| this.landing_pad(width)) {
            entries.push(format!("[ {}, %{} ]", value.name, self.block));
            self.emit(format!("br label %{join}"));
        }
        self.start(&join);
        self.define(width, 1, format!("phi i{width} {}", entries.join(", ")));
    }

    /// Catches the exception and gives a value, or cleans up and resumes.
    fn landing_pad(&mut self, width: u32) -> Option<Int> {
        self.has_landing_pad = true;
        let catches = self.index == 0 || self.dice.percent(65);
        let clause = if catches { "catch ptr null" } else { "cleanup" };
        let exception = self.assign(format!("landingpad {{ ptr, i32 }} {clause}"));
        // The frame that lent a pointer may be gone.
        self.emit(format!("store ptr {SPARE}, ptr {STASH}"));
        let place = self.place(1, Effect::Reads);
        let value = self.load_from(&place);
        self.observe(&value);
        if !catches {
            self.emit(format!("resume {{ ptr, i32 }} {exception}"));
            return None;
        }
        let object = self.assign(format!("extractvalue {{ ptr, i32 }} {exception}, 0"));
        self.assign(format!("call ptr @__cxa_begin_catch(ptr {object})"));
        self.emit("call void @__cxa_end_catch()");
        Some(self.int(width))
    }

    pub(super) fn maybe_throw(&mut self) {
        if self.index > 0 {
            let condition = self.condition();
            self.spend(100);
            self.when(&condition, |this| {
                let flag = this.int(32);
                this.emit(format!("call void @throw_if({flag})"));
            });
        }
    }
}
