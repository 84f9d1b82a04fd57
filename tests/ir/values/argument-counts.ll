; A call may have more or fewer arguments than its callee has parameters.

; RUN: attributor %s | FileCheck %s
; RUN: attributor facts %s > %t

define i32 @only_ellipsis(...) {
  ret i32 3
}

define internal i32 @local_ellipsis(...) {
  ret i32 4
}

; CHECK-LABEL: @no_parameters(
; CHECK-NEXT: ret i32 14
define i32 @no_parameters() {
  %a = call i32 (...) @only_ellipsis(i32 42)
  %b = call i32 (...) @only_ellipsis(i32 7, i32 8)
  %c = call i32 (...) @local_ellipsis(i32 1)
  %d = call i32 (...) @local_ellipsis(ptr null, i32 2)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  ret i32 %sum
}

define internal i32 @first_extra(ptr %p, ...) {
  %list = alloca [24 x i8]
  %v = load i32, ptr %p
  call void @use(i32 %v)
  call void @llvm.va_start.p0(ptr %list)
  %extra = va_arg ptr %list, i32
  call void @llvm.va_end.p0(ptr %list)
  ret i32 %extra
}

; The second argument is not the value behind the first, which the callee is told of next.
; CHECK-LABEL: @returned_extra(
; CHECK: ret i32 %r
define i32 @returned_extra(i32 %x) {
  %slot = alloca i32
  store i32 5, ptr %slot
  %r = call i32 (ptr, ...) @first_extra(ptr %slot, i32 returned %x)
  ret i32 %r
}

; CHECK-LABEL: @gets_too_few(
; CHECK-NEXT: call void @use(i32 1)
; CHECK-NEXT: load i32, ptr %p
define internal void @gets_too_few(i32 %x, ptr %p) {
  call void @use(i32 %x)
  %v = load i32, ptr %p
  call void @use(i32 %v)
  ret void
}

define internal void @gets_too_many() {
  ret void
}

; CHECK-LABEL: @mismatched(
; CHECK-NEXT: call void @use(i32 %x)
define internal void @mismatched(i32 %x) {
  call void @use(i32 %x)
  ret void
}

define void @other_counts() {
  call void (ptr, ...) @broker(ptr @gets_too_few, i32 1)
  call void (ptr, ...) @broker(ptr @gets_too_many, i32 1, i32 2)
  call void @mismatched(i32 1)
  call void @mismatched()
  call void @mismatched(i32 2, i32 3)
  ret void
}

declare void @use(i32)
declare !callback !0 void @broker(ptr, ...)

!0 = !{!1}
!1 = !{i64 0, i1 true}
