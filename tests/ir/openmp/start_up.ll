; A getter that may start the runtime runs exactly where the program runs it.
; RUN: attributor %s | FileCheck %s --check-prefixes=CHECK,LINUX
; RUN: sed s/x86_64-pc-linux-gnu/arm64-apple-macosx/ %s | attributor | FileCheck %s --check-prefixes=CHECK,APPLE

target triple = "x86_64-pc-linux-gnu"

declare i32 @omp_get_max_threads()
declare i32 @omp_get_dynamic()
declare i32 @omp_get_thread_num()
declare i32 @omp_get_max_active_levels()
declare void @omp_set_dynamic(i32)
declare void @omp_set_num_threads(i32)
declare void @omp_set_max_active_levels(i32)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @unknown()
@sink = global i32 0

; CHECK-LABEL: @unused(
; APPLE-NEXT:    call i32 @omp_get_thread_num
; CHECK-NEXT:    call i32 @omp_get_dynamic
; CHECK-NEXT:    call i32 @omp_get_max_threads
; CHECK-NEXT:    call void @unknown
; CHECK-NEXT:    call i32 @omp_get_dynamic
; CHECK-NEXT:    ret void
define void @unused() {
  call i32 @omp_get_thread_num()
  call i32 @omp_get_dynamic()
  call i32 @omp_get_dynamic()
  call i32 @omp_get_max_threads()
  call i32 @omp_get_max_active_levels()
  call void @unknown()
  call i32 @omp_get_dynamic()
  ret void
}

; The first query may replace what was set before it.
; CHECK-LABEL: @set_before_middle(
; CHECK:         %n = call i32 @omp_get_max_threads
; CHECK-NEXT:    ret i32 %n
define i32 @set_before_middle() {
  call void @omp_set_num_threads(i32 1)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; The value is known, but the call may still bind the thread.
; CHECK-LABEL: @set_after_middle(
; CHECK:         call i32 @omp_get_max_threads
; CHECK-NEXT:    ret i32 1
define i32 @set_after_middle() {
  call i32 @omp_get_max_active_levels()
  call void @omp_set_num_threads(i32 1)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @set_reaches_serial(
; CHECK-NEXT:    call void @omp_set_dynamic
; CHECK-NEXT:    ret i32 1
define i32 @set_reaches_serial() {
  call void @omp_set_dynamic(i32 7)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

define internal i32 @threads() {
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @guarded(
; CHECK:       asks:
; CHECK-NEXT:    call i32 @threads
define void @guarded(i1 %wanted, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %wanted, label %asks, label %latch
asks:
  %n = call i32 @threads()
  store i32 %n, ptr @sink
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @certain(
; CHECK-NEXT:  entry:
; CHECK-NEXT:    call i32 @omp_get_max_threads
; CHECK-NOT:     call
; CHECK:         ret void
define void @certain(i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %n = call i32 @omp_get_max_threads()
  store i32 %n, ptr @sink
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; Inside a region no call can start the runtime afresh.
; CHECK-LABEL: define {{.*}} @region(
; CHECK:         call void @unknown
; CHECK-NEXT:    call i32 @threads
; CHECK-NOT:     call
; CHECK:         ret void
define internal void @region(ptr %gtid, ptr %bound) {
entry:
  %end = load i32, ptr @sink
  call void @unknown()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %wanted = icmp ugt i32 %i, 5
  br i1 %wanted, label %asks, label %latch
asks:
  %n = call i32 @threads()
  store i32 %n, ptr @sink
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; A region starts the runtime, but need not bind the thread that forks it.
; CHECK-LABEL: @after_region(
; CHECK:         @__kmpc_fork_call
; CHECK-NEXT:    call i32 @omp_get_max_threads
; CHECK-NEXT:    ret void
define void @after_region() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @region)
  call i32 @omp_get_max_active_levels()
  call i32 @omp_get_max_threads()
  ret void
}

; A call may switch fibers.
; CHECK-LABEL: @position(
; CHECK:         %second = call i32 @omp_get_thread_num
; LINUX-NOT:     call
define i32 @position() {
  %first = call i32 @omp_get_thread_num()
  call void @unknown()
  %second = call i32 @omp_get_thread_num()
  %third = call i32 @omp_get_thread_num()
  %some = add i32 %first, %second
  %all = add i32 %some, %third
  ret i32 %all
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
