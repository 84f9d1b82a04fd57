; A parameter that holds the global thread id replaces the call that asks for it.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s

declare i32 @__kmpc_global_thread_num(ptr)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @use(i32)

; CHECK-LABEL: define internal void @always_passed(
; CHECK-NEXT:    call void @use(i32 %gtid)
define internal void @always_passed(i32 %gtid) {
  %id = call i32 @__kmpc_global_thread_num(ptr null)
  call void @use(i32 %id)
  ret void
}

; CHECK-LABEL: define internal void @sometimes_passed(
; CHECK-NEXT:    call i32 @__kmpc_global_thread_num
define internal void @sometimes_passed(i32 %gtid) {
  %id = call i32 @__kmpc_global_thread_num(ptr null)
  call void @use(i32 %id)
  ret void
}

; The id of the thread that opened the region is not that of the threads inside.
; CHECK-LABEL: define internal void @region(
; CHECK-NEXT:    [[ID:%.*]] = load i32, ptr %gtid
; CHECK-NEXT:    call void @always_passed(i32 [[ID]])
define internal void @region(ptr %gtid, ptr %bound, i32 %opener) {
  %id = call i32 @__kmpc_global_thread_num(ptr null)
  call void @always_passed(i32 %id)
  call void @sometimes_passed(i32 %opener)
  ret void
}

define void @opener() {
  %id = call i32 @__kmpc_global_thread_num(ptr null)
  call void @always_passed(i32 %id)
  call void @sometimes_passed(i32 %id)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @region, i32 %id)
  ret void
}
