; Barriers outside a region's own body, the order of deletions, and the remarks.
; RUN: attributor --passes barriers %s | FileCheck %s
; RUN: attributor --passes barriers --remarks %s 2>&1 >%t | FileCheck %s --check-prefix=REMARK

target datalayout = "e-p:64:64-i64:64"

@x = global i32 0
@y = global i32 0
@z = global i32 0

declare !callback !1 void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_barrier(ptr, i32)
declare i32 @__kmpc_single(ptr, i32)
declare void @__kmpc_end_single(ptr, i32)
declare i32 @omp_get_thread_num()

define internal void @once(ptr %p) {
  %answer = call i32 @__kmpc_single(ptr null, i32 0)
  %is_mine = icmp ne i32 %answer, 0
  br i1 %is_mine, label %work, label %done
work:
  store i32 1, ptr %p
  call void @__kmpc_end_single(ptr null, i32 0)
  br label %done
done:
  ret void
}

; REMARK-DAG: this barrier is deleted: neither side writes what the other uses
; REMARK-DAG: this barrier stays because of what the callers of its function do
; What the callers do keeps the first and the last.
; CHECK-LABEL: define internal void @same_arguments(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    call void @once(
; CHECK-NEXT:    load i32
; CHECK-NEXT:    call void @__kmpc_barrier(
define internal void @same_arguments(ptr noalias %p, ptr noalias %q) {
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @once(ptr %p)
  call void @__kmpc_barrier(ptr null, i32 0)
  %value = load i32, ptr %q
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

; REMARK-DAG: this barrier stays because of a pointer argument that may differ
; One thread's `%p` is another's `%q`.
; CHECK-LABEL: define internal void @own_arguments(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    call void @once(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    load i32
; CHECK-NEXT:    call void @__kmpc_barrier(
define internal void @own_arguments(ptr noalias %p, ptr noalias %q) {
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @once(ptr %p)
  call void @__kmpc_barrier(ptr null, i32 0)
  %value = load i32, ptr %q
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

; REMARK-DAG: this barrier stays because of a function that unknown code may call
; Other modules may pass anything.
; CHECK-LABEL: define void @exported(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    call void @once(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    load i32
; CHECK-NEXT:    call void @__kmpc_barrier(
define void @exported(ptr noalias %p, ptr noalias %q) {
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @once(ptr %p)
  call void @__kmpc_barrier(ptr null, i32 0)
  %value = load i32, ptr %q
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

; REMARK-DAG: this barrier stays because of a barrier under a condition that may differ
; The other threads wait in an inlined copy.
; CHECK-LABEL: define internal void @some_threads(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    call void @once(
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    load i32
; CHECK-NEXT:    call void @__kmpc_barrier(
define internal void @some_threads(ptr noalias %p, ptr noalias %q) {
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @once(ptr %p)
  call void @__kmpc_barrier(ptr null, i32 0)
  %value = load i32, ptr %q
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

define internal void @first_region(ptr %thread, ptr %bound) {
  call void @same_arguments(ptr @x, ptr @y)
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  %p = select i1 %is_primary, ptr @x, ptr @y
  %q = select i1 %is_primary, ptr @y, ptr @x
  call void @own_arguments(ptr %p, ptr %q)
  call void @exported(ptr @x, ptr @y)
  ret void
}

; CHECK-LABEL: define internal void @second_region(
; CHECK-COUNT-3: call void @__kmpc_barrier(
define internal void @second_region(ptr %thread, ptr %bound) {
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  br i1 %is_primary, label %called, label %inlined
called:
  call void @some_threads(ptr @x, ptr @y)
  ret void
inlined:
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @once(ptr @x)
  call void @__kmpc_barrier(ptr null, i32 0)
  call void @__kmpc_barrier(ptr null, i32 0)
  ret void
}

; Either barrier could go, but not both.
; REMARK-DAG: this barrier stays because of memory that different threads may use
; CHECK-LABEL: define internal void @third_region(
; CHECK:         call void @__kmpc_end_single(
; CHECK-NEXT:    br label %done
; CHECK:       done:
; CHECK-NEXT:    load i32, ptr @z
; CHECK-NEXT:    call void @__kmpc_barrier(
; CHECK-NEXT:    load i32, ptr @x
define internal void @third_region(ptr %thread, ptr %bound) {
  %answer = call i32 @__kmpc_single(ptr null, i32 0)
  %is_mine = icmp ne i32 %answer, 0
  br i1 %is_mine, label %work, label %done
work:
  store i32 1, ptr @x
  call void @__kmpc_end_single(ptr null, i32 0)
  br label %done
done:
  call void @__kmpc_barrier(ptr null, i32 0)
  %other = load i32, ptr @z
  call void @__kmpc_barrier(ptr null, i32 0)
  %value = load i32, ptr @x
  ret void
}

define void @run() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @first_region)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @second_region)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @third_region)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{!2}
!2 = !{i64 2, i64 -1, i64 -1, i1 true}
