; A pointer that leads to `llvm.is.constant` is marked `nonnull`, unless it is compared on the way.
; RUN: attributor --passes attributes %s | FileCheck %s

declare i1 @llvm.is.constant.i1(i1)
declare i1 @llvm.is.constant.i32(i32)

; CHECK: @only_read(ptr {{[a-z ]*}}nonnull
define i1 @only_read(ptr %p) {
  %x = load i32, ptr %p
  %r = call i1 @llvm.is.constant.i32(i32 %x)
  ret i1 %r
}

; CHECK-LABEL: @compared(
; CHECK-NOT: nonnull
define internal i1 @compared(ptr %p) {
  %is_null = icmp eq ptr %p, null
  %r = call i1 @llvm.is.constant.i1(i1 %is_null)
  ret i1 %r
}

define i1 @passes_on(ptr %p) {
  store i32 0, ptr %p
  %r = call i1 @compared(ptr %p)
  ret i1 %r
}
