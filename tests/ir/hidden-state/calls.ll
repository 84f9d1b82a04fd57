; State flows into callees, out of them, and round recursion.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s

declare void @omp_set_num_threads(i32) nounwind
declare i32 @omp_get_max_threads() nounwind
declare void @use(i32) nounwind "llvm.assume"="omp_no_openmp"

; CHECK-LABEL: @callers_agree(
; CHECK-NEXT:    call void @use(i32 4)
define internal void @callers_agree() {
  %n = call i32 @omp_get_max_threads()
  call void @use(i32 %n)
  ret void
}

; CHECK-LABEL: @callers_differ(
; CHECK-NEXT:    call i32 @omp_get_max_threads
define internal void @callers_differ() {
  %n = call i32 @omp_get_max_threads()
  call void @use(i32 %n)
  ret void
}

define void @caller() {
  call void @omp_set_num_threads(i32 4)
  call void @callers_agree()
  call void @callers_differ()
  call void @callers_agree()
  call void @omp_set_num_threads(i32 5)
  call void @callers_differ()
  ret void
}

define void @exact(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  ret void
}

define weak void @replaceable(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  ret void
}

; CHECK-LABEL: @callee_sets(
; CHECK:         call void @use(i32 3)
; CHECK:         call i32 @omp_get_max_threads
define i32 @callee_sets() {
  call void @exact(i32 3)
  %a = call i32 @omp_get_max_threads()
  call void @use(i32 %a)
  call void @replaceable(i32 6)
  %b = call i32 @omp_get_max_threads()
  ret i32 %b
}

; What the inner call leaves is not this frame's %n.
; CHECK-LABEL: @recursive(
; CHECK:         call i32 @recursive(
; CHECK-NEXT:    call i32 @omp_get_max_threads
define i32 @recursive(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  %deeper = icmp sgt i32 %n, 1
  br i1 %deeper, label %again, label %exit
again:
  %less = sub i32 %n, 1
  %inner = call i32 @recursive(i32 %less)
  %left = call i32 @omp_get_max_threads()
  ret i32 %left
exit:
  ret i32 0
}
