; The code of a shared team.
; RUN: attributor --passes merge-regions %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

@loc = private constant [24 x i8] zeroinitializer
@cell = global i32 0
@other = global i32 0
@real = global double 0.0

declare !callback !1 void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_push_num_threads(ptr, i32, i32)
declare i32 @fesetround(i32)

define internal void @add(ptr %global, ptr %bound, ptr readonly captures(none) %amount) {
  %value = load i32, ptr %amount
  %old = atomicrmw add ptr @cell, i32 %value monotonic
  ret void
}

define internal void @count(ptr %global, ptr %bound) {
  %old = atomicrmw add ptr @cell, i32 1 monotonic
  ret void
}

define internal void @large(ptr %global, ptr %bound) alwaysinline {
  %buffer = alloca [8192 x i8]
  store volatile i8 0, ptr %buffer
  ret void
}

; The clause is pushed once, and the result comes back through the stack.
; CHECK-LABEL: define i32 @time_loop(
; CHECK:         call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 3)
; CHECK-NOT:     @__kmpc
; CHECK:         @__kmpc_fork_call({{.*}} ptr @time_loop.omp_merged,
; CHECK-NEXT:    [[NEXT:%.+]] = load i32
; CHECK-NEXT:    ret i32 [[NEXT]]
define i32 @time_loop(i32 %steps) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %step = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %step, ptr %slot
  call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 3)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 1, ptr @add, ptr %slot)
  %next = add i32 %step, 1
  %more = icmp slt i32 %next, %steps
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; With no iteration, no team may start.
; CHECK-LABEL: define void @may_not_run(
; CHECK:         @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
define void @may_not_run(i32 %steps) {
entry:
  br label %loop
loop:
  %step = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %step, %steps
  br i1 %more, label %body, label %done
body:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  %next = add i32 %step, 1
  br label %loop
done:
  ret void
}

; These clauses are for a later fork, so they are not the team's to delete.
; CHECK-LABEL: define void @pushes_for_later(
; CHECK:         call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 2)
; CHECK:         call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 3)
define void @pushes_for_later(i1 %which) {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  br i1 %which, label %left, label %right
left:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 2)
  br label %last
right:
  call void @__kmpc_push_num_threads(ptr @loc, i32 0, i32 3)
  br label %last
last:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  ret void
}

; This module sets the rounding mode, so only the thread that forks may divide.
; CHECK-LABEL: define void @once(
; CHECK:         %ratio = fdiv double %x, 3.0
; CHECK-NEXT:    %frozen = freeze i32 %n
; CHECK:         @__kmpc_fork_call({{.*}} ptr @once.omp_merged,
; CHECK-NOT:     call
; CHECK:         ret void
define void @once(double %x, i32 %n) {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  %ratio = fdiv double %x, 3.0
  %frozen = freeze i32 %n
  store double %ratio, ptr @real
  store i32 %frozen, ptr @other
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  ret void
}

; CHECK-LABEL: define void @divides_what_it_loads(
; CHECK-COUNT-2: @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
define void @divides_what_it_loads() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  %x = load double, ptr @real
  %ratio = fdiv double %x, 3.0
  store double %ratio, ptr @real
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  ret void
}

; CHECK-LABEL: define void @freezes_what_it_loads(
; CHECK-COUNT-2: @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
define void @freezes_what_it_loads() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  %n = load i32, ptr @other
  %frozen = freeze i32 %n
  store i32 %frozen, ptr @other
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  ret void
}

define void @much_stack() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @large)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @loc, i32 0, ptr @count)
  ret void
}

; Each thread has a slot of its own, and waits only on the way back.
; CHECK-LABEL: define internal void @time_loop.omp_merged(
; CHECK:         [[SLOT:%.+]] = alloca i32
; CHECK:         [[STEP:%.+]] = phi i32
; CHECK-NEXT:    store i32 [[STEP]], ptr [[SLOT]]
; CHECK-NOT:     @__kmpc
; CHECK:         atomicrmw add ptr @cell
; CHECK:         br i1
; CHECK:         call void @__kmpc_barrier(
; CHECK-NOT:     call

; Only the primary thread stores to shared memory.
; CHECK-LABEL: define internal void @once.omp_merged(
; CHECK:         [[NUMBER:%.+]] = load i32, ptr %1
; CHECK:         [[PRIMARY:%.+]] = icmp eq i32 [[NUMBER]], 0
; CHECK:         atomicrmw add ptr @cell
; CHECK:         br i1 [[PRIMARY]], label %[[STORE:.+]], label
; CHECK:       {{^}}[[STORE]]:
; CHECK-NEXT:    store double {{.*}}, ptr @real
; CHECK:         call void @__kmpc_barrier(
; CHECK:         atomicrmw add ptr @cell

; CHECK-LABEL: define internal void @much_stack.omp_merged(
; CHECK:         call void @large(ptr %0, ptr %1) [[NOINLINE:#[0-9]+]]
; CHECK:       attributes [[NOINLINE]] = { noinline }

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{!2}
!2 = !{i64 2, i64 -1, i64 -1, i1 true}
