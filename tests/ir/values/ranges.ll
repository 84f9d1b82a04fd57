; Ranges from arithmetic, intrinsics, metadata and loops.

; RUN: attributor --passes values %s | FileCheck %s

declare i1 @unknown()
declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.ctpop.i32(i32)
declare i32 @llvm.abs.i32(i32, i1)

; CHECK-LABEL: @minimum(
; CHECK: ret i1 true
define i1 @minimum(i32 %x) {
  %y = call i32 @llvm.umin.i32(i32 %x, i32 50)
  %r = icmp ule i32 %y, 50
  ret i1 %r
}

; CHECK-LABEL: @bits(
; CHECK: ret i1 true
define i1 @bits(i32 %x) {
  %y = call i32 @llvm.ctpop.i32(i32 %x)
  %r = icmp ule i32 %y, 32
  ret i1 %r
}

; CHECK-LABEL: @all_bits(
; CHECK: ret i1 %r
define i1 @all_bits(i32 %x) {
  %y = call i32 @llvm.ctpop.i32(i32 %x)
  %r = icmp ult i32 %y, 32
  ret i1 %r
}

; CHECK-LABEL: @absolute(
; CHECK: ret i1 true
define i1 @absolute(i32 %x) {
  %y = call i32 @llvm.abs.i32(i32 %x, i1 true)
  %r = icmp sge i32 %y, 0
  ret i1 %r
}

; CHECK-LABEL: @absolute_of_minimum(
; CHECK: ret i1 %r
define i1 @absolute_of_minimum(i32 %x) {
  %y = call i32 @llvm.abs.i32(i32 %x, i1 false)
  %r = icmp sge i32 %y, 0
  ret i1 %r
}

; CHECK-LABEL: @wrapping_metadata(
; CHECK: ret i1 false
define i1 @wrapping_metadata(ptr %p) {
  %x = load i8, ptr %p, !range !0
  %r = icmp eq i8 %x, 0
  ret i1 %r
}

; CHECK-LABEL: @counted_loop(
; CHECK: ret i1 true
define i1 @counted_loop() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 1000
  br i1 %again, label %loop, label %exit
exit:
  %r = icmp ult i32 %i, 1000
  ret i1 %r
}

; CHECK-LABEL: @open_loop(
; CHECK: ret i1 %r
define i1 @open_loop() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = call i1 @unknown()
  br i1 %again, label %loop, label %exit
exit:
  %r = icmp ult i32 %i, 1000
  ret i1 %r
}

!0 = !{i8 100, i8 -100}
