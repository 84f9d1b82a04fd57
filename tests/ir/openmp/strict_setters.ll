; In libomp even a setter that nothing reads has effects, so only an opt-in deletes one.
; RUN: attributor %s | FileCheck %s --check-prefix=KEPT
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --check-prefix=GONE
; RUN: attributor -openmp-deduce-icv-values %s | FileCheck %s --check-prefix=GONE
; RUN: attributor -openmp-deduce-icv-values --icv-semantics strict %s | FileCheck %s --check-prefix=KEPT

; GONE-NOT:  call void @omp_set_num_threads(i32 2)
; GONE:      call void @omp_set_num_threads(i32 1)
; GONE-NOT:  call
; KEPT:      call void @omp_set_num_threads(i32 2)
; KEPT-NEXT: call void @omp_set_num_threads(i32 1)
; KEPT-NEXT: call void @omp_set_num_threads(i32 1)

declare void @omp_set_num_threads(i32)

define void @thrice() {
  call void @omp_set_num_threads(i32 2)
  call void @omp_set_num_threads(i32 1)
  call void @omp_set_num_threads(i32 1)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
