; A callback learns its arguments from its broker, and memory only if the broker waits for it.

; RUN: attributor --passes values %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

declare void @use(i32)
declare !callback !0 void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare !callback !2 i32 @pthread_create(ptr, ptr, ptr, ptr)

; CHECK-LABEL: @region(
; CHECK: call void @use(i32 4)
define internal void @region(ptr %global_id, ptr %id, ptr %shared) {
  %value = load i32, ptr %shared
  call void @use(i32 %value)
  ret void
}

; CHECK-LABEL: @thread(
; CHECK: call void @use(i32 %value)
define internal ptr @thread(ptr %shared) {
  %value = load i32, ptr %shared
  call void @use(i32 %value)
  ret ptr null
}

; CHECK-LABEL: @other_type(
; CHECK: call void @use(i32 %value)
define internal void @other_type(ptr %global_id, ptr %id, i32 %value) {
  call void @use(i32 %value)
  ret void
}

define void @starts(ptr %handle) {
  %a = alloca i32
  %b = alloca i32
  store i32 4, ptr %a
  store i32 4, ptr %b
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @region, ptr %a)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @other_type, i64 4294967297)
  %failed = call i32 @pthread_create(ptr %handle, ptr null, ptr @thread, ptr %b)
  store i32 5, ptr %a
  store i32 5, ptr %b
  ret void
}

!0 = !{!1}
!1 = !{i64 2, i64 -1, i64 -1, i1 true}
!2 = !{!3}
!3 = !{i64 2, i64 3, i1 false}
