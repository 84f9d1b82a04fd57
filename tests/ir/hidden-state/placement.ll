; Getters are deleted, merged and hoisted, but not past anything that may change their answer.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s
; RUN: attributor --icv-semantics runtime --passes hidden-state %s | FileCheck %s --check-prefix=ALONE
; RUN: attributor %s | FileCheck %s --check-prefix=STRICT

declare i32 @omp_get_max_threads() nounwind
declare i32 @omp_get_thread_num() nounwind
declare i32 @omp_get_team_size(i32) nounwind
declare void @omp_get_schedule(ptr, ptr) nounwind
declare void @unknown(i32)
declare i32 @personality(...)

; CHECK-LABEL: @unused(
; CHECK-NEXT:    ret void
; STRICT-LABEL: @unused(
; STRICT-NEXT:    call i32 @omp_get_max_threads
define void @unused() {
  %n = call i32 @omp_get_max_threads()
  ret void
}

; An unknown call restores the thread number, but not nthreads.
; CHECK-LABEL: @repeated(
; CHECK:         %id = call i32 @omp_get_thread_num
; CHECK-NOT:     @omp_get_thread_num
; CHECK:         %m = call i32 @omp_get_max_threads
; CHECK-NEXT:    add i32 %id, %m
define i32 @repeated() {
  %n = call i32 @omp_get_max_threads()
  %id = call i32 @omp_get_thread_num()
  call void @unknown(i32 %n)
  call void @unknown(i32 %id)
  %again = call i32 @omp_get_thread_num()
  %m = call i32 @omp_get_max_threads()
  %sum = add i32 %again, %m
  ret i32 %sum
}

; CHECK-LABEL: @keys(
; CHECK-NEXT:    %a = call i32 @omp_get_team_size(i32 %x)
; CHECK-NEXT:    %b = call i32 @omp_get_team_size(i32 %y)
; CHECK-NEXT:    %ab = add i32 %a, %b
; CHECK-NEXT:    mul i32 %ab, %a
define i32 @keys(i32 %x, i32 %y) {
  %a = call i32 @omp_get_team_size(i32 %x)
  %b = call i32 @omp_get_team_size(i32 %y)
  %c = call i32 @omp_get_team_size(i32 %x)
  %ab = add i32 %a, %b
  %all = mul i32 %ab, %c
  ret i32 %all
}

; %x is 1 on one path only.
; CHECK-LABEL: @siblings(
; CHECK:         call i32 @omp_get_team_size(i32 1)
; CHECK-NEXT:    br i1
; CHECK-NOT:     @omp_get_team_size
define i32 @siblings(i32 %x) {
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %left, label %right
left:
  %a = call i32 @omp_get_team_size(i32 %x)
  ret i32 %a
right:
  %b = call i32 @omp_get_team_size(i32 1)
  %twice = shl i32 %b, 1
  ret i32 %twice
}

; CHECK-LABEL: @hoisted(
; CHECK:         call i32 @omp_get_thread_num
; CHECK:       loop:
; CHECK-NOT:     @omp_get_thread_num
; CHECK:         call i32 @omp_get_max_threads
define void @hoisted(i1 %c) {
  br label %loop
loop:
  %id = call i32 @omp_get_thread_num()
  %n = call i32 @omp_get_max_threads()
  %sum = add i32 %id, %n
  call void @unknown(i32 %sum)
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; The only place before the loop is also before the call that may change the state.
; CHECK-LABEL: @after_invoke(
; CHECK-NEXT:    invoke void @unknown
define void @after_invoke(ptr %p, i1 %c) personality ptr @personality {
  invoke void @unknown(i32 0) to label %loop unwind label %pad
loop:
  %n = call i32 @omp_get_max_threads()
  store i32 %n, ptr %p
  br i1 %c, label %loop, label %exit
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
exit:
  ret void
}

; CHECK-LABEL: @convergent(
; CHECK:       loop:
; CHECK-NEXT:    call i32 @omp_get_thread_num
define void @convergent(ptr %p, i1 %c) {
  br label %loop
loop:
  %id = call i32 @omp_get_thread_num() convergent
  store i32 %id, ptr %p
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @out_parameters(
; CHECK:         call void @omp_get_schedule
; CHECK:       loop:
; CHECK-NOT:     @omp_get_schedule
define void @out_parameters(ptr %p, i1 %c) {
  %kind = alloca i32
  %chunk = alloca i32
  br label %loop
loop:
  call void @omp_get_schedule(ptr %kind, ptr %chunk)
  %size = load i32, ptr %chunk
  store i32 %size, ptr %p
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @method(
define i32 @method(ptr noundef dereferenceable(8) %this) {
  %id = call i32 @omp_get_thread_num()
  ret i32 %id
}

; CHECK-LABEL: @valid_object(
; CHECK-NEXT:    call i32 @method(
define void @valid_object(ptr dereferenceable(8) %object, ptr %p) {
  br label %loop
loop:
  %c = load volatile i1, ptr %p
  br i1 %c, label %body, label %exit
body:
  %id = call i32 @method(ptr %object)
  store i32 %id, ptr %p
  br label %loop
exit:
  ret void
}

; The object need not be valid unless the loop uses it.
; CHECK-LABEL: @doubtful_object(
; CHECK:       body:
; CHECK-NEXT:    call i32 @method(
define void @doubtful_object(ptr %object, ptr %p) {
  br label %loop
loop:
  %c = load volatile i1, ptr %p
  br i1 %c, label %body, label %exit
body:
  %id = call i32 @method(ptr %object)
  store i32 %id, ptr %p
  br label %loop
exit:
  ret void
}

define internal i32 @only_for_thread_one() {
  %id = call i32 @omp_get_thread_num()
  %is_one = icmp eq i32 %id, 1
  br i1 %is_one, label %fine, label %fails
fine:
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
fails:
  call void @unknown(i32 0) nounwind
  unreachable
}

; The wrapper is harmless only under the test that guards it.
; ALONE-LABEL: @guarded_wrapper(
; ALONE:       body:
; ALONE-NEXT:    call i32 @only_for_thread_one
define void @guarded_wrapper(ptr %p, i1 %c) {
  %id = call i32 @omp_get_thread_num()
  br label %loop
loop:
  %is_one = icmp eq i32 %id, 1
  br i1 %is_one, label %body, label %latch
body:
  %n = call i32 @only_for_thread_one()
  store i32 %n, ptr %p
  br label %latch
latch:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
