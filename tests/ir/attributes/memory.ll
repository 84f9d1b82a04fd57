; `memory(...)` names each location that callers can see being accessed.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

@global = global i32 0
@table = constant [2 x i32] [i32 1, i32 2]

; CHECK: memory(none){{$}}
; CHECK-NEXT: define {{.*}} @local_and_constant(
define i32 @local_and_constant(i64 %i) {
  %slot = alloca i32
  %p = getelementptr i32, ptr @table, i64 %i
  %v = load i32, ptr %p
  store i32 %v, ptr %slot
  ret i32 %v
}

; CHECK: memory(argmem: write){{$}}
; CHECK-NEXT: define {{.*}} @set(
define void @set(ptr %p) {
  store i32 1, ptr %p
  ret void
}

; CHECK: memory(argmem: read){{$}}
; CHECK-NEXT: define {{.*}} @through_spill_slot(
define i32 @through_spill_slot(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  %v = load i32, ptr %q
  ret i32 %v
}

; CHECK: memory(none){{$}}
; CHECK-NEXT: define {{.*}} @sets_local(
define void @sets_local() {
  %slot = alloca i32
  call void @set(ptr %slot)
  ret void
}

; CHECK: memory(write, argmem: none, inaccessiblemem: none){{$}}
; CHECK-NEXT: define {{.*}} @sets_global(
define void @sets_global() {
  call void @set(ptr @global)
  ret void
}

; The global may be what %p points to.
; CHECK: memory(write, inaccessiblemem: none){{$}}
; CHECK-NEXT: define {{.*}} @calls_global_writer(
define void @calls_global_writer(ptr %p) {
  call void @sets_global()
  ret void
}

; CHECK: memory(write, argmem: readwrite, inaccessiblemem: none){{$}}
; CHECK-NEXT: define {{.*}} @through_loaded(
define void @through_loaded(ptr %p) {
  %q = load ptr, ptr %p
  store i32 0, ptr %q
  ret void
}

; CHECK: memory(argmem: readwrite, inaccessiblemem: readwrite){{$}}
; CHECK-NEXT: define {{.*}} @volatile(
define void @volatile(ptr %p) {
  load volatile i32, ptr %p
  ret void
}

; CHECK: memory(argmem: readwrite){{$}}
; CHECK-NEXT: define {{.*}} @relaxed(
define void @relaxed(ptr %p) {
  load atomic i32, ptr %p monotonic, align 4
  ret void
}

; CHECK-NOT: memory(
; CHECK: define {{.*}} @acquires(
define void @acquires(ptr %p) {
  load atomic i32, ptr %p acquire, align 4
  ret void
}

; The caller makes the copy.
; CHECK: memory(argmem: read){{$}}
; CHECK-NEXT: define {{.*}} @passes_copy(
define void @passes_copy(ptr %p) {
  call void @takes_copy(ptr byval(i32) %p)
  ret void
}

; CHECK: memory(write, inaccessiblemem: none){{$}}
; CHECK-NEXT: define {{.*}} @scatters(
define void @scatters(<2 x ptr> %all) {
  call void @scatter(<2 x ptr> %all)
  ret void
}

; A prefetch keeps the calls of its function alive.
; CHECK: memory(inaccessiblemem: readwrite){{$}}
; CHECK-NEXT: define {{.*}} @prefetches(
define void @prefetches(ptr %p) {
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 3, i32 1)
  ret void
}

; CHECK-NOT: memory(
; CHECK: define {{.*}} @assembly(
define void @assembly() {
  call void asm sideeffect "nop", ""() memory(none)
  ret void
}

; CHECK: memory(readwrite, inaccessiblemem: none){{$}}
; CHECK-NEXT: define {{.*}} @forwards_extra_arguments(
define void @forwards_extra_arguments(...) {
  musttail call void (...) @sets_all(...)
  ret void
}

declare void @sets_all(...) memory(argmem: write)
declare void @takes_copy(ptr byval(i32)) memory(none)
declare void @scatter(<2 x ptr>) memory(argmem: write)
