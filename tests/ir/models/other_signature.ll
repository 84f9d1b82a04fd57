; RUN: attributor --model %S/Inputs/regions.toml %s 2> %t.err | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING < %t.err

; WARNING: `rt_set_level` is declared as `void (i64)` but its model has the signature `void (i32)`
; WARNING-NOT: is declared as

declare void @rt_set_level(i64)
declare i32 @rt_get_level()

; CHECK-LABEL: @f(
; CHECK-NEXT: call void @rt_set_level(i64 1)
; CHECK-NEXT: call void @rt_set_level(i64 2)
; CHECK-NEXT: %level = call i32 @rt_get_level()
define i32 @f() {
  call void @rt_set_level(i64 1)
  call void @rt_set_level(i64 2)
  %level = call i32 @rt_get_level()
  ret i32 %level
}
