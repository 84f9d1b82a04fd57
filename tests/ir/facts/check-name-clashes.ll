; The module has the C library's functions with other types, and names that the checks want.

; RUN: attributor --check-facts %s -o %t.ll
; RUN: clang -w %t.ll -o %t
; RUN: not --crash %t 2>&1 | FileCheck %s

@attributor.facts.epoch = global i8 0

declare i32 @abort(...)
declare void @dprintf()
declare i32 @getpid() noreturn

define void @attributor.facts.check() {
  ret void
}

define i32 @main() {
; CHECK: false fact in @main, line [[@LINE+1]]: the call does not return
  %id = call i32 @getpid()
  ret i32 0
}
