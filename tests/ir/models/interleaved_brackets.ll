; The brackets of two runtimes need not nest.
; RUN: attributor --model %S/Inputs/regions.toml --model %S/Inputs/other.toml %s | FileCheck %s

declare void @rt_set_level(i32)
declare i32 @rt_get_level()
declare void @rt_enter()
declare void @rt_leave()
declare i32 @other_depth()
declare void @other_enter()
declare void @other_leave()

; CHECK-LABEL: @f(
; CHECK: ret i32 2
define i32 @f() {
  call void @other_enter()
  call void @rt_set_level(i32 1)
  call void @rt_enter()
  call void @rt_set_level(i32 2)
  call void @rt_enter()
  call void @other_leave()
  call void @rt_leave()
  %level = call i32 @rt_get_level()
  call void @rt_leave()
  ret i32 %level
}
