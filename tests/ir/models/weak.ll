; A weak function may be missing, so its call stays behind the test of its address.
; RUN: attributor --model fenv %s | FileCheck %s
; RUN: attributor --model fenv --icv-semantics runtime %s | FileCheck %s

target triple = "x86_64-pc-linux-gnu"

declare extern_weak i32 @fegetround()
declare extern_weak i32 @omp_get_thread_num()

; CHECK:      rounds:
; CHECK-NEXT:   call i32 @fegetround()
; CHECK:      numbers:
; CHECK-NEXT:   call i32 @omp_get_thread_num()
define void @f(ptr %out, i32 %end) {
entry:
  br label %first
first:
  %i = phi i32 [ 0, %entry ], [ %i.next, %first.latch ]
  %has_fenv = icmp ne ptr @fegetround, null
  br i1 %has_fenv, label %rounds, label %first.latch
rounds:
  %mode = call i32 @fegetround()
  store i32 %mode, ptr %out
  br label %first.latch
first.latch:
  %i.next = add i32 %i, 1
  %i.again = icmp ult i32 %i.next, %end
  br i1 %i.again, label %first, label %second
second:
  %j = phi i32 [ 0, %first.latch ], [ %j.next, %second.latch ]
  %has_openmp = icmp ne ptr @omp_get_thread_num, null
  br i1 %has_openmp, label %numbers, label %second.latch
numbers:
  %number = call i32 @omp_get_thread_num()
  store i32 %number, ptr %out
  br label %second.latch
second.latch:
  %j.next = add i32 %j, 1
  %j.again = icmp ult i32 %j.next, %end
  br i1 %j.again, label %second, label %exit
exit:
  ret void
}
