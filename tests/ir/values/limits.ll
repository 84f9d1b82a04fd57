; `--bisect`, `--budget` and `--max-potential-values` each give less, never something else.

; RUN: attributor --passes values %s | FileCheck %s --check-prefixes=CHECK,ALL
; RUN: attributor --bisect 0 %s | cmp - %s
; RUN: attributor --passes values --bisect 1 %s | FileCheck %s --check-prefixes=CHECK,ONE
; RUN: attributor --passes values --budget 0 %s 2> %t | FileCheck %s --check-prefixes=CHECK,NONE
; RUN: FileCheck %s --check-prefix=WARNING < %t
; RUN: attributor --passes values --max-potential-values 2 %s | FileCheck %s --check-prefixes=CHECK,SMALL

; CHECK-LABEL: @first(
; NONE: ret i32 %r
; ONE: ret i32 2
; ALL: ret i32 2
; SMALL: ret i32 2
define i32 @first() {
  %r = add i32 1, 1
  ret i32 %r
}

; CHECK-LABEL: @second(
; NONE: ret i32 %r
; ONE: ret i32 %r
; ALL: ret i32 3
define i32 @second() {
  %r = add i32 2, 1
  ret i32 %r
}

; CHECK-LABEL: @three_values(
; ALL: ret i1 false
; SMALL: ret i1 %r
define i1 @three_values(i1 %c, i1 %d) {
  %x = select i1 %c, i32 0, i32 10
  %y = select i1 %d, i32 %x, i32 20
  %r = icmp eq i32 %y, 5
  ret i1 %r
}

; WARNING: the solver ran out of steps
