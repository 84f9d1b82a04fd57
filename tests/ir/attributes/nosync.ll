; A function is `nosync` if it cannot communicate with another thread.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: nosync{{.*}}
; CHECK-NEXT: define {{.*}} @relaxed(
define void @relaxed(ptr %p) {
  atomicrmw add ptr %p, i32 1 monotonic
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @acquires(
define void @acquires(ptr %p) {
  load atomic i32, ptr %p acquire, align 4
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @acquires_on_failure(
define void @acquires_on_failure(ptr %p) {
  cmpxchg ptr %p, i32 0, i32 1 monotonic acquire
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @fences(
define void @fences() {
  fence release
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @volatile(
define void @volatile(ptr %p) {
  store volatile i32 0, ptr %p
  ret void
}

; CHECK: nosync{{.*}}
; CHECK-NEXT: define {{.*}} @copies(
define void @copies(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @copies_volatile(
define void @copies_volatile(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 true)
  ret void
}

; CHECK: nosync{{.*}}
; CHECK-NEXT: define {{.*}} @calls_pure(
define void @calls_pure() {
  call void @pure()
  ret void
}

; CHECK-NOT: nosync
; CHECK: define {{.*}} @calls_barrier(
define void @calls_barrier() {
  call void @barrier()
  ret void
}

declare void @pure() memory(none)
declare void @barrier() convergent memory(none)
