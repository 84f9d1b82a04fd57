; A result's attributes would make LLVM fold the `ret` of a musttail pair, and then fail.
; RUN: attributor --llvm-version 22 %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: opt -O2 -disable-output %t.ll

declare void @work(i32)

; CHECK: define i32 @three(
define i32 @three(i32 %x) noinline {
  call void @work(i32 %x)
  ret i32 3
}

; CHECK: define i32 @forwards(
define i32 @forwards(i32 %x) {
  %r = musttail call i32 @three(i32 %x)
  ret i32 %r
}

; CHECK: define range(i32 0, 4) i32 @few(
define i32 @few(i32 %x) noinline {
  %r = and i32 %x, 3
  ret i32 %r
}

; Its musttail caller may be in another file.
; CHECK: define noundef i32 @four(
define i32 @four(i32 %x) noinline {
  call void @work(i32 %x)
  ret i32 4
}
