; Only declarations with the runtime's names and signatures are understood.
; RUN: split-file %s %t
; RUN: attributor --icv-semantics runtime %t/unlisted.ll | FileCheck %s
; RUN: attributor --icv-semantics runtime %t/signature.ll | FileCheck %s
; RUN: attributor --icv-semantics runtime --model fenv %t/defined.ll | FileCheck %s --implicit-check-not=inaccessiblemem

; CHECK: define internal i32 @kept(
; CHECK: %second = call i32 @omp_get_

;--- unlisted.ll
declare i32 @omp_get_thread_num()
declare void @GOMP_parallel_end()
@escape = global ptr @kept

define internal i32 @kept() {
  %first = call i32 @omp_get_thread_num()
  call void @GOMP_parallel_end()
  %second = call i32 @omp_get_thread_num()
  %sum = add i32 %first, %second
  ret i32 %sum
}

;--- signature.ll
declare void @omp_set_num_threads(i64)
declare i32 @omp_get_max_threads()
@escape = global ptr @kept

define internal i32 @kept() {
  call void @omp_set_num_threads(i64 4)
  %second = call i32 @omp_get_max_threads()
  ret i32 %second
}

;--- defined.ll
declare i32 @omp_get_max_threads()
declare i32 @fegetround()
@threads = external global i32

define void @omp_set_num_threads(i32 %n) {
  store i32 %n, ptr @threads
  ret void
}

define internal i32 @kept() {
  %first = call i32 @omp_get_max_threads()
  call void @omp_set_num_threads(i32 4)
  %second = call i32 @omp_get_max_threads()
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i32 @caller() {
  %sum = call i32 @kept()
  ret i32 %sum
}
