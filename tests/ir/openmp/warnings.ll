; A setter whose value is lost, and a barrier that one thread reaches, each beside a near miss.
; RUN: attributor --remarks %s -o %t.ll 2>&1 | grep '^warning' | FileCheck %s --implicit-check-not=warning

; CHECK: warning[setter-lost]: in @lost:
; CHECK: warning[barrier-one-thread]: in @waits:

declare void @omp_set_num_threads(i32)
declare i32 @__kmpc_single(ptr, i32)
declare void @__kmpc_barrier(ptr, i32)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @library()

define internal void @lost(ptr %gtid, ptr %bound) {
  call void @omp_set_num_threads(i32 4)
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

define internal void @used(ptr %gtid, ptr %bound) {
  call void @omp_set_num_threads(i32 1)
  call void @library()
  ret void
}

define internal void @waits() {
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

define void @main() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @lost)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @used)
  %chosen = call i32 @__kmpc_single(ptr null, i32 0)
  %test = icmp ne i32 %chosen, 0
  br i1 %test, label %one, label %all
one:
  call void @waits()
  br label %all
all:
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @omp_set_num_threads(i32 2)
  ret void
}
