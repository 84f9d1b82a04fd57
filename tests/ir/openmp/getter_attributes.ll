; Once LLVM has inlined a function with a getter into a loop, it can hoist the getter.
; RUN: attributor %s | opt -O2 -S | FileCheck %s
; RUN: attributor --icv-semantics runtime %s | opt -O2 -S | FileCheck %s

declare i32 @omp_get_max_threads()
declare void @omp_set_num_threads(i32)

define internal void @count(ptr %bins, i32 %key) {
  %n = call i32 @omp_get_max_threads()
  %owner = urem i32 %key, %n
  %bin = getelementptr i32, ptr %bins, i32 %owner
  store i32 %key, ptr %bin
  ret void
}

; CHECK-LABEL: @hot(
; CHECK:         call i32 @omp_get_max_threads
; CHECK:       loop:
; CHECK-NOT:     @omp_get_max_threads
define void @hot(ptr %bins, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @count(ptr %bins, i32 %i)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @changing(
; CHECK:       loop:
; CHECK:         call i32 @omp_get_max_threads
define void @changing(ptr %bins, i32 %end) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @count(ptr %bins, i32 %i)
  call void @omp_set_num_threads(i32 %i)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %end
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
