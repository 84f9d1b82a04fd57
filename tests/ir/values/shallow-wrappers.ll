; The body gets attributes, and the symbol and its callers get nothing.

; RUN: attributor --shallow-wrappers %s -o %t.once
; RUN: FileCheck %s < %t.once
; RUN: attributor --shallow-wrappers %t.once | cmp - %t.once

; CHECK-LABEL: define weak hidden fastcc signext i8 @replaceable(i8 signext %x) {
; CHECK-NEXT: tail call fastcc signext i8 @replaceable.body(i8 signext %x) [[CALL:#[0-9]+]]
; CHECK-NEXT: ret i8 %
define weak hidden fastcc signext i8 @replaceable(i8 signext %x) {
  ret i8 1
}

; CHECK-LABEL: define weak i8 @variadic(...) {
; CHECK-NEXT: ret i8 1
define weak i8 @variadic(...) {
  ret i8 1
}

; CHECK-LABEL: @caller(
; CHECK: ret i8 %r
define i8 @caller() {
  %r = call fastcc signext i8 @replaceable(i8 signext 0)
  ret i8 %r
}

; CHECK: define internal fastcc {{.*}} @replaceable.body({{.*}}) [[BODY:#[0-9]+]]
; CHECK-NOT: define
; CHECK-DAG: attributes [[CALL]] = { noinline }
; CHECK-DAG: attributes [[BODY]] = { {{.*}}nounwind
