; A setter goes if it changes nothing or nothing reads it.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s

declare void @omp_set_num_threads(i32) nounwind
declare i32 @omp_get_max_threads() nounwind
declare void @omp_set_max_active_levels(i32) nounwind
declare void @omp_set_num_teams(i32) nounwind
declare i32 @omp_get_max_teams() nounwind
declare void @reads() nounwind "llvm.assume"="omp_no_openmp_routines"
declare void @throws() "llvm.assume"="omp_no_openmp"
declare void @unknown()

; CHECK-LABEL: @overwritten(
; CHECK-NEXT:    call void @omp_set_num_threads(i32 3)
; CHECK-NEXT:    ret void
define void @overwritten() {
  call void @omp_set_num_threads(i32 2)
  call void @omp_set_num_threads(i32 3)
  ret void
}

; CHECK-LABEL: @read_first(
; CHECK-NEXT:    call void @omp_set_num_threads(i32 2)
; CHECK-NEXT:    call void @reads()
; CHECK-NEXT:    call void @omp_set_num_threads(i32 3)
; CHECK-NEXT:    call void @throws()
define void @read_first() {
  call void @omp_set_num_threads(i32 2)
  call void @reads()
  call void @omp_set_num_threads(i32 3)
  call void @throws()
  call void @omp_set_num_threads(i32 4)
  ret void
}

; A negative argument would leave the 2 in place.
; CHECK-LABEL: @may_be_ignored(
; CHECK-NEXT:    call void @omp_set_max_active_levels(i32 2)
define void @may_be_ignored(i32 %n) {
  call void @omp_set_max_active_levels(i32 2)
  call void @omp_set_max_active_levels(i32 %n)
  ret void
}

; CHECK-LABEL: @already_there(
; CHECK-NEXT:    call void @omp_set_num_threads(i32 %n)
; CHECK-NEXT:    call void @reads()
; CHECK-NEXT:    call void @unknown()
; CHECK-NEXT:    call void @omp_set_num_threads(i32 %n)
define void @already_there(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  call void @reads()
  call void @omp_set_num_threads(i32 %n)
  call void @unknown()
  call void @omp_set_num_threads(i32 %n)
  ret void
}

; Each call is the other's reason to go, and the last getter needs a value that outlives both.
; CHECK-LABEL: @set_of_get(
; CHECK-NEXT:    [[N:%.*]] = call i32 @omp_get_max_threads()
; CHECK-NEXT:    ret i32 [[N]]
define i32 @set_of_get() {
  %a = call i32 @omp_get_max_threads()
  call void @omp_set_num_threads(i32 %a)
  %b = call i32 @omp_get_max_threads()
  call void @omp_set_num_threads(i32 %b)
  %c = call i32 @omp_get_max_threads()
  ret i32 %c
}

; CHECK-LABEL: @save_set_restore(
; CHECK-NEXT:    ret i32 5
define i32 @save_set_restore() {
  %old = call i32 @omp_get_max_threads()
  call void @omp_set_num_threads(i32 5)
  %n = call i32 @omp_get_max_threads()
  call void @omp_set_num_threads(i32 %old)
  ret i32 %n
}

; nteams starts as 0, which libomp does not let a setter put back.
; CHECK-LABEL: @cannot_restore(
; CHECK:         call void @omp_set_num_teams(i32 5)
; CHECK-NEXT:    call void @omp_set_num_teams(i32 %old)
define void @cannot_restore() {
  %old = call i32 @omp_get_max_teams()
  call void @omp_set_num_teams(i32 5)
  call void @omp_set_num_teams(i32 %old)
  ret void
}

; All threads share nteams, and another may set it before this one goes on.
; CHECK-LABEL: @shared(
; CHECK:         call i32 @omp_get_max_teams
define i32 @shared() {
  call void @omp_set_num_teams(i32 5)
  fence acquire
  %n = call i32 @omp_get_max_teams()
  ret i32 %n
}
