; LLVM may delete or merge the calls of an allocator, so its body does not say what a call does.

; RUN: attributor %s | FileCheck %s --implicit-check-not=.copy
; RUN: attributor --shallow-wrappers %s | FileCheck %s --implicit-check-not=.body
; RUN: attributor --whole-program --export caller %s | FileCheck %s

@block = global [8 x i8] zeroinitializer

; CHECK: define {{(internal )?}}ptr @replaced(i64 %size) {{nobuiltin|#0}} {
define ptr @replaced(i64 %size) nobuiltin {
  ret ptr @block
}

; CHECK: define {{(internal )?}}ptr @called_as_builtin(i64 %size) {
define ptr @called_as_builtin(i64 %size) {
  ret ptr @block
}

; CHECK: define ptr @_Znwm(i64 %size) {
define ptr @_Znwm(i64 %size) {
  ret ptr @block
}

; LLVM may add calls of its own, with other arguments.
; CHECK: define internal ptr @allocator(i64 %size) allockind("alloc") {
; CHECK-NEXT: call void @use(i64 %size)
define internal ptr @allocator(i64 %size) allockind("alloc") {
  call void @use(i64 %size)
  ret ptr @block
}

define linkonce_odr i32 @inline_one() nobuiltin {
  ret i32 1
}

define ptr @plain(i64 %size) {
  ret ptr @block
}

; CHECK-LABEL: @caller(
; CHECK: call void (...) @show(ptr %a, ptr %b, ptr %c, ptr %d, i32 %e, ptr @block)
define void @caller() {
  %a = call ptr @replaced(i64 4)
  %b = call ptr @called_as_builtin(i64 4) builtin
  %c = call ptr @_Znwm(i64 4)
  %d = call ptr @allocator(i64 4)
  %e = call i32 @inline_one()
  ; On a call, `nobuiltin` only makes it more certain that the body runs.
  %f = call ptr @plain(i64 4) nobuiltin
  call void (...) @show(ptr %a, ptr %b, ptr %c, ptr %d, i32 %e, ptr %f)
  ret void
}

declare void @use(i64)
declare void @show(...)
