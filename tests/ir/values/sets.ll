; Small sets of constants.

; RUN: attributor --passes values %s | FileCheck %s

; CHECK-LABEL: @gap(
; CHECK: ret i1 false
define i1 @gap(i1 %c) {
  %x = select i1 %c, i32 2, i32 8
  %r = icmp eq i32 %x, 5
  ret i1 %r
}

; CHECK-LABEL: @member(
; CHECK: ret i1 %r
define i1 @member(i1 %c) {
  %x = select i1 %c, i32 2, i32 8
  %r = icmp eq i32 %x, 8
  ret i1 %r
}

; Dividing by 0 is undefined behaviour, so the divisor is 2.
; CHECK-LABEL: @zero_divisor(
; CHECK: ret i32 5
define i32 @zero_divisor(i1 %c) {
  %d = select i1 %c, i32 0, i32 2
  %r = udiv i32 10, %d
  ret i32 %r
}

; CHECK-LABEL: @two_divisors(
; CHECK: ret i32 %r
define i32 @two_divisors(i1 %c) {
  %d = select i1 %c, i32 1, i32 2
  %r = udiv i32 10, %d
  ret i32 %r
}

; CHECK-LABEL: @no_signed_wrap(
; CHECK: ret i8 4
define i8 @no_signed_wrap(i1 %c) {
  %x = select i1 %c, i8 127, i8 3
  %r = add nsw i8 %x, 1
  ret i8 %r
}

; CHECK-LABEL: @wraps(
; CHECK: ret i8 %r
define i8 @wraps(i1 %c) {
  %x = select i1 %c, i8 127, i8 3
  %r = add i8 %x, 1
  ret i8 %r
}

; CHECK-LABEL: @exact(
; CHECK: ret i8 3
define i8 @exact(i1 %c) {
  %x = select i1 %c, i8 7, i8 12
  %r = lshr exact i8 %x, 2
  ret i8 %r
}

; CHECK-LABEL: @inexact(
; CHECK: ret i8 %r
define i8 @inexact(i1 %c) {
  %x = select i1 %c, i8 7, i8 12
  %r = lshr i8 %x, 2
  ret i8 %r
}

; CHECK-LABEL: @unknown_bit(
; CHECK: ret i1 false
define i1 @unknown_bit(i1 %c) {
  %x = zext i1 %c to i32
  %y = mul i32 %x, 10
  %r = icmp eq i32 %y, 5
  ret i1 %r
}

; CHECK-LABEL: @widest(
; CHECK: ret i1 false
define i1 @widest(i1 %c) {
  %x = select i1 %c, i128 -1, i128 8
  %r = icmp eq i128 %x, 5
  ret i1 %r
}

; CHECK-LABEL: @too_wide(
; CHECK: ret i1 %r
define i1 @too_wide(i1 %c) {
  %x = select i1 %c, i129 -1, i129 8
  %r = icmp eq i129 %x, 5
  ret i1 %r
}
