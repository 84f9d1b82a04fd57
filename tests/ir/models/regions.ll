; A model file has the means that the OpenMP plugin has.
; RUN: attributor --model %S/Inputs/regions.toml %s | FileCheck %s

declare void @rt_set_level(i32)
declare void @rt_set_level_(ptr)
declare i32 @rt_get_level()
declare i32 @rt_worker()
declare void @rt_enter()
declare void @rt_leave()
declare void @rt_fork(ptr, ptr)
declare void @rt_migrate()
declare void @use(i32)

; CHECK-LABEL: @bracket(
; CHECK: call void @use(i32 {{(noundef )?}}3)
; CHECK: ret i32 3
define i32 @bracket() {
  call void @rt_set_level(i32 3)
  call void @rt_enter()
  %inside = call i32 @rt_get_level()
  call void @use(i32 %inside)
  call void @rt_leave()
  %after = call i32 @rt_get_level()
  ret i32 %after
}

; CHECK-LABEL: define internal void @body(
; CHECK: call void @use(i32 {{(noundef )?}}6)
define internal void @body(i32 %thread, ptr %data) {
  %level = call i32 @rt_get_level()
  call void @use(i32 %level)
  ret void
}

; CHECK-LABEL: @spawn(
; CHECK: call void @rt_set_level(i32 5)
; CHECK: ret i32 5
define i32 @spawn(ptr %data) {
  call void @rt_set_level(i32 5)
  call void @rt_fork(ptr @body, ptr %data)
  %after = call i32 @rt_get_level()
  ret i32 %after
}

; CHECK-LABEL: @by_reference(
; CHECK: ret i32 7
define i32 @by_reference() {
  %slot = alloca i32
  store i32 7, ptr %slot
  call void @rt_set_level_(ptr %slot)
  %level = call i32 @rt_get_level()
  ret i32 %level
}

; The worker survives the user's calls, and not the runtime's.
; CHECK-LABEL: @restored(
; CHECK: %first = call i32 @rt_worker()
; CHECK-NEXT: call void @use(i32 %first)
; CHECK-NEXT: call void @use(i32 %first)
; CHECK-NEXT: call void @rt_migrate()
; CHECK-NEXT: %third = call i32 @rt_worker()
define i32 @restored() {
  %first = call i32 @rt_worker()
  call void @use(i32 %first)
  %second = call i32 @rt_worker()
  call void @use(i32 %second)
  call void @rt_migrate()
  %third = call i32 @rt_worker()
  ret i32 %third
}
