; RUN: attributor --model fenv %s | FileCheck %s
; RUN: sed 's/aarch64-unknown-linux-gnu/aarch64-linux-android/' %s > %t.ll
; RUN: attributor --model fenv %t.ll 2> %t.err | FileCheck %s --check-prefix=ANDROID
; RUN: FileCheck %s --check-prefix=WARNING < %t.err

; WARNING: no target for the triple "aarch64-linux-android"

target triple = "aarch64-unknown-linux-gnu"

declare i32 @fesetround(i32)
declare i32 @fegetround()
declare void @llvm.aarch64.set.fpcr(i64)

; CHECK-LABEL: @upward(
; CHECK: ret i32 4194304
; ANDROID-LABEL: @upward(
; ANDROID: call i32 @fegetround()
; ANDROID-NEXT: ret i32 %mode
define i32 @upward() {
  call i32 @fesetround(i32 4194304)
  %mode = call i32 @fegetround()
  ret i32 %mode
}

; x86-64's FE_UPWARD is no mode here, so the earlier one stays.
; CHECK-LABEL: @foreign_mode(
; CHECK: ret i32 8388608
define i32 @foreign_mode() {
  call i32 @fesetround(i32 8388608)
  call i32 @fesetround(i32 2048)
  %mode = call i32 @fegetround()
  ret i32 %mode
}

; CHECK-LABEL: @control_register(
; CHECK: call i32 @fegetround()
; CHECK-NEXT: ret i32 %mode
define i32 @control_register(i64 %bits) {
  call i32 @fesetround(i32 0)
  call void @llvm.aarch64.set.fpcr(i64 %bits)
  %mode = call i32 @fegetround()
  ret i32 %mode
}
