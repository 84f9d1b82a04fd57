; A getter that feeds `llvm.is.constant` is not folded, since LLVM alone would not know its value.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare i1 @llvm.is.constant.i32(i32)

; CHECK: call i1 @llvm.is.constant.i32(i32 %n)
define i1 @f() {
  call void @omp_set_num_threads(i32 4)
  %n = call i32 @omp_get_max_threads()
  %is_constant = call i1 @llvm.is.constant.i32(i32 %n)
  ret i1 %is_constant
}
