; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

declare void @barrier() convergent

; CHECK: Function Attrs: mustprogress
; CHECK-NEXT: @leaf(
define i32 @leaf(i32 %x) convergent {
  ret i32 %x
}

; CHECK: Function Attrs: mustprogress
; CHECK-NEXT: @calls_leaf(
define i32 @calls_leaf(i32 %x) convergent {
  %y = call i32 @leaf(i32 %x)
  ret i32 %y
}

; CHECK: Function Attrs: convergent
; CHECK-NEXT: @waits(
define void @waits() convergent {
  call void @barrier()
  ret void
}

; CHECK: Function Attrs: convergent
; CHECK-NEXT: @replaceable(
define weak void @replaceable() convergent {
  ret void
}
