; RUN: attributor --llvm-version 18 --passes noalias %s | opt -S | FileCheck %s

@kept = global ptr null

declare ptr @malloc(i64)
declare i32 @_setjmp(ptr) returns_twice

; CHECK-LABEL: @apart(ptr noalias %to, ptr noalias %from)
define internal void @apart(ptr %to, ptr %from) noinline {
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  ret void
}

; CHECK-LABEL: @together(ptr %to, ptr %from)
define internal void @together(ptr %to, ptr %from) noinline {
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  ret void
}

; CHECK-LABEL: @escaped(ptr %p)
define internal void @escaped(ptr %p) noinline {
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @jumps(ptr %stage)
define internal void @jumps(ptr %stage) {
  store i32 0, ptr %stage
  call i32 @_setjmp(ptr @kept)
  ret void
}

; Before LLVM 19, the store may come to use %p.
; CHECK-LABEL: @compares(ptr noalias %unused, ptr %p, ptr %q)
define internal i1 @compares(ptr %unused, ptr %p, ptr %q) {
  store i32 0, ptr %q
  %same = icmp eq ptr %p, %q
  ret i1 %same
}

define i1 @caller(ptr %unknown) {
  %a = alloca i32
  %b = alloca i32
  %public = alloca i32
  store ptr %public, ptr @kept
  call void @apart(ptr %a, ptr %b)
  call void @together(ptr %a, ptr %a)
  call void @escaped(ptr %public)
  call void @jumps(ptr %b)
  %same = call i1 @compares(ptr %unknown, ptr %unknown, ptr %unknown)
  ret i1 %same
}

; CHECK-LABEL: define noalias ptr @makes(
define ptr @makes(i64 %size) {
  %new = call ptr @malloc(i64 %size)
  store i8 0, ptr %new
  ret ptr %new
}

; CHECK-LABEL: define ptr @keeps_a_copy(
define ptr @keeps_a_copy() {
  %new = call ptr @makes(i64 8)
  store ptr %new, ptr @kept
  ret ptr %new
}
