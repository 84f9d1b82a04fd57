; Undef and poison are kept apart, and `freeze` keeps a fact only if it meets neither.

; RUN: attributor --passes values %s | FileCheck %s

; CHECK-LABEL: @undef_joins(
; CHECK: ret i32 7
define i32 @undef_joins(i1 %c) {
  %r = select i1 %c, i32 undef, i32 7
  ret i32 %r
}

; `and undef, 0` is 0, not undef.
; CHECK-LABEL: @masked_undef(
; CHECK: ret i32 %r
define i32 @masked_undef(i1 %c) {
  %zero = and i32 undef, 0
  %r = select i1 %c, i32 %zero, i32 7
  ret i32 %r
}

; CHECK-LABEL: @frozen_defined(
; CHECK: ret i1 false
define i1 @frozen_defined(i1 noundef %c) {
  %x = select i1 %c, i32 2, i32 8
  %y = freeze i32 %x
  %r = icmp eq i32 %y, 5
  ret i1 %r
}

; The condition may be poison.
; CHECK-LABEL: @frozen_poison(
; CHECK: ret i1 %r
define i1 @frozen_poison(i1 %c) {
  %x = select i1 %c, i32 2, i32 8
  %y = freeze i32 %x
  %r = icmp eq i32 %y, 5
  ret i1 %r
}

; CHECK-LABEL: @promise(
; CHECK: ret i1 true
define i1 @promise(i32 noundef range(i32 0, 4) %x) {
  %y = freeze i32 %x
  %r = icmp ult i32 %y, 4
  ret i1 %r
}

; CHECK-LABEL: @promise_without_noundef(
; CHECK: ret i1 %r
define i1 @promise_without_noundef(i32 range(i32 0, 4) %x) {
  %y = freeze i32 %x
  %r = icmp ult i32 %y, 4
  ret i1 %r
}
