; Which calls of the C library leave an ICV alone.
; RUN: attributor %s | FileCheck %s --check-prefixes=CHECK,STRICT
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --check-prefixes=CHECK,RUNTIME

declare void @omp_set_dynamic(i32)
declare i32 @omp_get_dynamic()
declare i64 @strlen(ptr)
declare i32 @puts(ptr)
declare void @strcmp(ptr)
declare extern_weak i32 @memcmp(ptr, ptr, i64)
declare ptr @_Znwm(i64) nobuiltin

; CHECK-LABEL: @computes(
; CHECK:         ret i32 0
define i32 @computes(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call i64 @strlen(ptr %p)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @prints(
; STRICT:        ret i32 %n
; RUNTIME:       ret i32 0
define i32 @prints(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call i32 @puts(ptr %p)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @allocates(
; STRICT:        ret i32 %n
; RUNTIME:       ret i32 0
define i32 @allocates(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call ptr @_Znwm(i64 1) builtin
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @waits_for_a_signal(
; STRICT:        ret i32 %n
; RUNTIME:       ret i32 0
define i32 @waits_for_a_signal(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  load volatile i32, ptr %p
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @calls_operator_by_name(
; CHECK:         ret i32 %n
define i32 @calls_operator_by_name(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call ptr @_Znwm(i64 1)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @other_type(
; CHECK:         ret i32 %n
define i32 @other_type(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call void @strcmp(ptr %p)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @weak(
; CHECK:         ret i32 %n
define i32 @weak(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call i32 @memcmp(ptr %p, ptr %p, i64 1)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @no_builtin_call(
; CHECK:         ret i32 %n
define i32 @no_builtin_call(ptr %p) {
  call void @omp_set_dynamic(i32 0)
  call i64 @strlen(ptr %p) nobuiltin
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @freestanding(
; CHECK:         ret i32 %n
define i32 @freestanding(ptr %p) "no-builtins" {
  call void @omp_set_dynamic(i32 0)
  call i64 @strlen(ptr %p)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

; CHECK-LABEL: @no_builtin_name(
; CHECK:         ret i32 %n
define i32 @no_builtin_name(ptr %p) "no-builtin-strlen" {
  call void @omp_set_dynamic(i32 0)
  call i64 @strlen(ptr %p)
  %n = call i32 @omp_get_dynamic()
  ret i32 %n
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
