; A missed remark says what an opt-in would do, and what it would assume.
; RUN: attributor -pass-remarks-missed=. %s --disable-output 2>&1 | FileCheck %s --implicit-check-not=stays
; RUN: grep -v '^!' %s | attributor -pass-remarks-missed=. --disable-output 2>&1 | FileCheck %s --check-prefix=STUBS
; RUN: attributor --icv-semantics runtime --remarks %s --disable-output 2>&1 | FileCheck %s --check-prefix=TAKEN --implicit-check-not=missed

; CHECK: --icv-semantics runtime would fold this call of omp_get_max_threads to 4; it assumes that no environment variable caps
; CHECK: --icv-semantics runtime would delete this call of omp_set_num_threads; it assumes that a setter does nothing but set
; STUBS: would fold {{.*}} not stubs
; TAKEN: omp_get_max_threads is replaced by 4

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()

define i32 @folds() {
  call void @omp_set_num_threads(i32 4)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

define void @sets() {
  call void @omp_set_num_threads(i32 4)
  call void @omp_set_num_threads(i32 5)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
