; A global may replace a parameter, but not below a function whose attributes need the access to be
; based on its own parameter.

; RUN: attributor --passes values %s | FileCheck %s

@g = global i32 0

; CHECK-LABEL: @below_plain(
; CHECK-NEXT: store i32 1, ptr @g
define internal void @below_plain(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @plain(ptr %p) {
  call void @below_plain(ptr %p)
  ret void
}

; CHECK-LABEL: @below_restricted(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @below_restricted(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @restricted(ptr noalias %p) {
  call void @below_restricted(ptr %p)
  ret void
}

; CHECK-LABEL: @below_limited(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @below_limited(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @limited(ptr %p) memory(argmem: write) {
  call void @below_limited(ptr %p)
  ret void
}

; CHECK-LABEL: @below_limited_call(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @below_limited_call(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define internal void @limited_call(ptr %p) {
  call void @below_limited_call(ptr %p)
  ret void
}

define void @caller() {
  call void @plain(ptr @g)
  call void @restricted(ptr @g)
  call void @limited(ptr @g)
  call void @limited_call(ptr @g) memory(argmem: write)
  ret void
}
