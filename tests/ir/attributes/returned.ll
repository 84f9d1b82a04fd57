; `returned` marks the parameter that every live `ret` hands back.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s --implicit-check-not=returned

; CHECK: @identity(i32 returned %x)
define i32 @identity(i32 %x) {
  ret i32 %x
}

; CHECK: @through_call(i32 %other, i32 returned %x)
define i32 @through_call(i32 %other, i32 %x) {
  %r = call i32 @identity(i32 %x)
  ret i32 %r
}

; CHECK: @either(i32 %x, i32 %y, i1 %c)
define i32 @either(i32 %x, i32 %y, i1 %c) {
  %r = select i1 %c, i32 %x, i32 %y
  ret i32 %r
}

; CHECK: @or_undef(i32 %x, i1 %c)
define i32 @or_undef(i32 %x, i1 %c) {
  %r = select i1 %c, i32 %x, i32 undef
  ret i32 %r
}

; The callee has a copy at another address.
; CHECK: @copy(
define ptr @copy(ptr byval(i8) %p) {
  ret ptr %p
}

; A constant takes the place of this parameter, and LLVM then passes poison for it.
; CHECK: @constant(
define internal i32 @constant(i32 %x) {
  ret i32 %x
}

define i32 @caller() {
  %r = call i32 @constant(i32 3)
  ret i32 %r
}
