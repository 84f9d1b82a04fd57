; A pointer that enters a vector, an aggregate or an integer escapes, and one that leaves may point
; anywhere. `opt` prints the attributes of each function in a comment above it.

; RUN: attributor %s | opt -S | FileCheck %s

@lane = internal global i32 0
@splat = internal global i32 0
@untouched = internal global i32 0

; CHECK: memory(argmem: write)
; CHECK-NEXT: @from_pointer(
define void @from_pointer(ptr %v) {
  %p = bitcast ptr %v to ptr
  store i32 7, ptr %p
  ret void
}

; CHECK: memory(write, inaccessiblemem: none)
; CHECK-NEXT: @from_argument(<1 x ptr> %v)
define void @from_argument(<1 x ptr> %v) {
  %p = bitcast <1 x ptr> %v to ptr
  store i32 7, ptr %p
  ret void
}

; CHECK: memory(write, inaccessiblemem: none)
; CHECK-NEXT: @round_vector(ptr writeonly %q)
define void @round_vector(ptr %q) {
  %v = bitcast ptr %q to <1 x ptr>
  %p = bitcast <1 x ptr> %v to ptr
  store i32 7, ptr %p
  ret void
}

; CHECK: memory(write, inaccessiblemem: none)
; CHECK-NEXT: @round_struct(ptr writeonly %q)
define void @round_struct(ptr %q) {
  %s = insertvalue { ptr } poison, ptr %q, 0
  %p = extractvalue { ptr } %s, 0
  store i32 7, ptr %p
  ret void
}

; CHECK: memory(write, inaccessiblemem: none)
; CHECK-NEXT: @round_integer(ptr writeonly %q)
define void @round_integer(ptr %q) {
  %i = ptrtoint ptr %q to i64
  %p = inttoptr i64 %i to ptr
  store i32 7, ptr %p
  ret void
}

; A lane that joins a slot in a select is not that slot.
; CHECK-LABEL: @lane_or_slot(
; CHECK: ret i32 %x
define i32 @lane_or_slot(i1 %c, ptr %q) {
  %slot = alloca i32
  store i32 1, ptr %slot
  %v = getelementptr i8, ptr %q, <1 x i64> zeroinitializer
  %lane = bitcast <1 x ptr> %v to ptr
  %p = select i1 %c, ptr %slot, ptr %lane
  store i32 7, ptr %p
  %x = load i32, ptr %slot
  ret i32 %x
}

; CHECK-LABEL: @constants(
; CHECK: @show(i32 %a, i32 %b, i32 0)
define void @constants() {
  store i32 7, ptr bitcast (<1 x ptr> <ptr @lane> to ptr)
  call void @from_argument(<1 x ptr> splat (ptr @splat))
  %a = load i32, ptr @lane
  %b = load i32, ptr @splat
  %c = load i32, ptr @untouched
  call void (...) @show(i32 %a, i32 %b, i32 %c)
  ret void
}

declare void @show(...)
