; RUN: attributor --llvm-version 22 --passes attributes %s | opt -S | FileCheck %s
; RUN: attributor --llvm-version 16 %s | not grep '^define.*nofpclass'

; CHECK-LABEL: @is_nan(double {{.*}}nofpclass(nan inf nzero sub nnorm) %x)
; CHECK: ret i1 false
define internal i1 @is_nan(double %x) {
  %test = fcmp uno double %x, 0.0
  ret i1 %test
}

define i1 @of_an_integer(i32 %n) {
  %x = uitofp i32 %n to double
  %test = call i1 @is_nan(double %x)
  ret i1 %test
}

; CHECK-LABEL: @root_may_be_nan(
; CHECK: ret i1 %test
define i1 @root_may_be_nan(i32 %n) {
  %x = sitofp i32 %n to double
  %root = call double @llvm.sqrt.f64(double %x)
  %test = fcmp uno double %root, 0.0
  ret i1 %test
}

; CHECK-LABEL: @reciprocal(
; CHECK: ret i1 false
define i1 @reciprocal(i32 %n) {
  %x = uitofp i32 %n to double
  %quotient = fdiv double 1.0, %x
  %test = fcmp olt double %quotient, 0.0
  ret i1 %test
}

; The zero may count as a negative one.
; CHECK-LABEL: @reciprocal_without_signed_zeros(
; CHECK: ret i1 %test
define i1 @reciprocal_without_signed_zeros(i32 %n) {
  %x = uitofp i32 %n to double
  %quotient = fdiv nsz double 1.0, %x
  %test = fcmp olt double %quotient, 0.0
  ret i1 %test
}
