; Once the helper's result is dropped, its getter is unused. If that only read, unoptimized code
; would lose the call that starts the runtime.
; RUN: attributor --llvm-version 22 %s | FileCheck %s --implicit-check-not="inaccessiblemem: read)"

declare i32 @omp_get_max_threads()

; CHECK-LABEL: define internal void @helper(
; CHECK:         call i32 @omp_get_max_threads()
define internal i32 @helper() {
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

define void @f() {
  %unused = call i32 @helper()
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
