; RUN: split-file %s %t
; RUN: cat %t/twice.ll | attributor --icv-semantics strict | FileCheck %s --check-prefix=GONE
; RUN: cat %t/twice.ll %t/teams.ll | attributor | FileCheck %s --check-prefix=GONE
; RUN: cat %t/twice.ll %t/device.ll | attributor | FileCheck %s --check-prefix=GONE
; RUN: cat %t/twice.ll %t/teams.ll | attributor --icv-semantics strict | FileCheck %s --check-prefix=KEPT
; RUN: cat %t/twice.ll %t/device.ll | attributor --icv-semantics strict | FileCheck %s --check-prefix=KEPT

; In libomp, `teams` and the default device can tell whether a dead setter ran.

; GONE-NOT:  call void @omp_set_num_threads(i32 2)
; GONE:      call void @omp_set_num_threads(i32 1)
; KEPT:      call void @omp_set_num_threads(i32 2)
; KEPT-NEXT: call void @omp_set_num_threads(i32 1)

;--- twice.ll
declare void @omp_set_num_threads(i32)

define void @twice() {
  call void @omp_set_num_threads(i32 2)
  call void @omp_set_num_threads(i32 1)
  ret void
}

;--- teams.ll
declare void @__kmpc_fork_teams(ptr, i32, ptr, ...)

;--- device.ll
declare void @omp_set_default_device(i32)
