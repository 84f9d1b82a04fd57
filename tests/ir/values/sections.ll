; `#pragma clang section` gives a section by an attribute. The program can reach its contents through
; the symbols that the linker defines for its bounds.

; RUN: attributor %s | FileCheck %s --implicit-check-not=@placed_inline.copy
; RUN: attributor --whole-program --export read %s | FileCheck %s --check-prefixes=CHECK,WHOLE

; WHOLE: @data = global
; WHOLE: @read_only = constant
; WHOLE: @relocated = constant
; WHOLE: @other = internal global
@data = global i32 1 #0
@read_only = constant i32 2 "rodata-section"="c"
@relocated = constant ptr @data "relro-section"="d"
@other = global i32 3 "other"="e"
@zeroed = internal global i32 0 "bss-section"="b"
@plain = internal global i32 4

; CHECK: @table = internal constant ptr @listed
@table = internal constant ptr @listed "relro-section"="d"

; CHECK: define internal void @listed(
define internal void @listed() {
  ret void
}

; WHOLE: define void @placed(
define void @placed() "implicit-section-name"="f" {
  ret void
}

define linkonce_odr i32 @placed_inline() "implicit-section-name"="f" {
  ret i32 5
}

; CHECK-LABEL: @read(
; CHECK: @show(i32 %a, i32 %b, i32 4,
define void @read() {
  %a = load i32, ptr @data
  %b = load i32, ptr @zeroed
  %c = load i32, ptr @plain
  %d = call i32 @placed_inline()
  call void (...) @show(i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

declare void @show(...)

attributes #0 = { "data-section"="a" }
