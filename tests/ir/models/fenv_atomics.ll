; An atomic or volatile update of a floating-point number reads the rounding mode.
; RUN: attributor --model fenv %s | FileCheck %s

target triple = "x86_64-pc-linux-gnu"

declare i32 @fesetround(i32)

; CHECK-LABEL: @floats(
; CHECK-NEXT:    @fesetround(i32 2048)
; CHECK-NEXT:    fadd
; CHECK-NEXT:    @fesetround(i32 1024)
; CHECK-NEXT:    fsub
; CHECK-NEXT:    add
define void @floats(ptr %p) {
  call i32 @fesetround(i32 2048)
  atomicrmw fadd ptr %p, double 1.0 monotonic
  call i32 @fesetround(i32 1024)
  atomicrmw volatile fsub ptr %p, float 1.0 seq_cst
  call i32 @fesetround(i32 2048)
  atomicrmw add ptr %p, i32 1 monotonic
  call i32 @fesetround(i32 0)
  ret void
}
