; Under OMP_NUM_THREADS=1,1,3 libomp gives the second nested region three threads, and the first one.
; RUN: attributor %s -o out.ll --remarks 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s < out.ll

; REMARK: an enclosing region

target datalayout = "e-i64:64"
target triple = "x86_64-pc-linux-gnu"

@ident = constant [24 x i8] zeroinitializer
@out = global i32 0

declare !callback !0 void @__kmpc_fork_call(ptr, i32, ptr, ...) nounwind

; CHECK-LABEL: define void @enclosed(
; CHECK-COUNT-2: @__kmpc_fork_call({{.*}} @count)
define void @enclosed() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident, i32 0, ptr @count)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident, i32 0, ptr @count)
  ret void
}

; CHECK-LABEL: define void @outermost(
; CHECK:         @__kmpc_fork_call({{.*}} @outermost.omp_merged)
define void @outermost() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident, i32 0, ptr @count)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident, i32 0, ptr @count)
  ret void
}

define void @start() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident, i32 0, ptr @enclosing)
  ret void
}

define internal void @enclosing(ptr noalias %thread, ptr noalias %bound) {
  call void @enclosed()
  ret void
}

define internal void @count(ptr noalias %thread, ptr noalias %bound) {
  %old = atomicrmw add ptr @out, i32 1 monotonic
  ret void
}

!llvm.module.flags = !{!2}
!0 = !{!1}
!1 = !{i64 2, i64 -1, i64 -1, i1 true}
!2 = !{i32 7, !"openmp", i32 51}
