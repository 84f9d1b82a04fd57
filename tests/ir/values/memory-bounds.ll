; A global replaces a parameter only where `memory(...)` is sure to allow the access by name, and a
; call is taken to do all that it may allow. No LLVM has the location `futuremem`.

; RUN: attributor %s | FileCheck %s
; VERIFIER: none

@g = global i32 0

; CHECK-LABEL: @only_errno(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @only_errno(ptr %p) memory(argmem: write, errnomem: write) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @all_but_errno(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @all_but_errno(ptr %p) memory(write, errnomem: none) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @only_target(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @only_target(ptr %p) memory(argmem: write, target_mem0: write) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @all_but_target(
; CHECK-NEXT: store i32 1, ptr @g
define internal void @all_but_target(ptr %p) memory(write, target_mem0: none) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @all_but_future(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @all_but_future(ptr %p) memory(write, futuremem: none) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @limited_by_call(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @limited_by_call(ptr %p) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @unaliased_by_call(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @unaliased_by_call(ptr %p) {
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @limited_by_broker(
; CHECK-NEXT: store i32 1, ptr %p
define internal void @limited_by_broker(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define void @caller() {
  call void @only_errno(ptr @g)
  call void @all_but_errno(ptr @g)
  call void @only_target(ptr @g)
  call void @all_but_target(ptr @g)
  call void @all_but_future(ptr @g)
  call void @limited_by_call(ptr @g) memory(argmem: write, errnomem: write)
  call void @unaliased_by_call(ptr noalias @g)
  call void @broker(ptr @limited_by_broker, ptr @g)
  ret void
}

; CHECK-LABEL: @past_calls(
; CHECK: call void @writes_errno(
; CHECK: @show(i32 1, i32 %y)
define void @past_calls() {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 1, ptr %b
  call void @writes_errno(ptr %a)
  call void @writes_future(ptr %b)
  %x = load i32, ptr %a
  %y = load i32, ptr %b
  call void @show(i32 %x, i32 %y)
  ret void
}

declare void @show(i32, i32)
declare void @writes_errno(ptr captures(none)) nounwind willreturn memory(errnomem: write)
declare void @writes_future(ptr captures(none)) memory(futuremem: write)
declare !callback !0 void @broker(ptr, ptr) memory(argmem: readwrite)

!0 = !{!1}
!1 = !{i64 0, i64 1, i1 false}
