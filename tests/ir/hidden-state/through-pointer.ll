; A call that becomes direct is followed for its effect on hidden state, which takes a whole round.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s

declare void @omp_set_num_threads(i32) nounwind
declare i32 @omp_get_max_threads() nounwind

define internal void @nothing() {
  ret void
}

define internal void @apply(ptr %f) {
  call void %f()
  ret void
}

; CHECK-LABEL: @across(
; CHECK: ret i32 4
define i32 @across() {
  call void @omp_set_num_threads(i32 4)
  call void @apply(ptr @nothing)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}
