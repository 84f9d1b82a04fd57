; LLVM makes a local of a static that only one `norecurse` function uses, even if threads meet in it.
; `opt` prints the attributes of each function in a comment above it.

; RUN: split-file %s %t
; RUN: attributor --passes attributes %t/anchors.ll | opt -S | FileCheck %t/anchors.ll
; RUN: attributor --passes attributes %t/statics.ll | opt -S | FileCheck %t/statics.ll

;--- anchors.ll
; The `norecurse` of a callback, of what it calls, or of a function whose address is taken proves
; nothing about their callees.

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @under_region(
define internal void @under_region() {
  call void @unknown(ptr null)
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @under_debug_body(
define internal void @under_debug_body() {
  call void @unknown(ptr null)
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @under_thread(
define internal void @under_thread() {
  call void @unknown(ptr null)
  ret void
}

; CHECK: norecurse
; CHECK-NEXT: define {{.*}} @under_start(
define internal void @under_start() {
  call void @unknown(ptr null)
  ret void
}

define internal void @region() norecurse {
  call void @under_region()
  call void @debug_body()
  ret void
}

define internal void @debug_body() norecurse {
  call void @under_debug_body()
  ret void
}

define void @thread() norecurse {
  call void @under_thread()
  ret void
}

define void @start() norecurse {
  call void @broker(ptr @region)
  call void @unknown(ptr @thread)
  call void @under_start()
  ret void
}

declare void @unknown(ptr)
declare !callback !0 void @broker(ptr)

!0 = !{!1}
!1 = !{i64 0, i1 false}

;--- statics.ll
@winner = internal global i32 0

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @spins(
define i32 @spins(i32 %x, ptr %arrived) {
  store i32 %x, ptr @winner
  %count = atomicrmw add ptr %arrived, i32 1 seq_cst
  %v = load i32, ptr @winner
  ret i32 %v
}

; Another module may hand @exported to several threads.
; CHECK-NOT: norecurse
; CHECK: define {{.*}} @under_exported(
define internal void @under_exported(ptr %shared) {
  store i32 1, ptr %shared
  call void @barrier()
  ret void
}

; CHECK: norecurse
; CHECK-NEXT: define {{.*}} @never_synchronises(
define void @never_synchronises() {
  store i32 1, ptr @winner
  ret void
}

; CHECK: norecurse
; CHECK-NEXT: define {{.*}} @under_main(
define internal void @under_main() {
  store i32 1, ptr @winner
  call void @barrier()
  ret void
}

define void @exported() norecurse {
  call void @under_exported(ptr @winner)
  ret void
}

define i32 @main() norecurse {
  call void @under_main()
  ret i32 0
}

declare void @barrier()
