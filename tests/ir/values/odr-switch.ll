; An ODR function that calls outside code is copied too, if that rules out a case of a switch.

; RUN: attributor --passes values %s | FileCheck %s

declare i1 @unknown()
declare void @effect()

define linkonce_odr i32 @two_or_eight() {
  %c = call i1 @unknown()
  %x = select i1 %c, i32 2, i32 8
  ret i32 %x
}

; CHECK-LABEL: @dead_case(
; CHECK-NEXT: call i32 @two_or_eight.copy()
; CHECK-NEXT: ret void
define void @dead_case() {
  %x = call i32 @two_or_eight()
  switch i32 %x, label %done [ i32 5, label %case ]
case:
  call void @effect()
  br label %done
done:
  ret void
}

; CHECK-LABEL: @live_case(
; CHECK-NEXT: call i32 @two_or_eight()
; CHECK-NEXT: switch
define void @live_case() {
  %x = call i32 @two_or_eight()
  switch i32 %x, label %done [ i32 8, label %case ]
case:
  call void @effect()
  br label %done
done:
  ret void
}
