; RUN: attributor --passes values %s | opt -S | FileCheck %s

@written = internal global i32 0
@root = internal global ptr null

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @unknown()

define internal void @set(ptr %p, i32 %value) noinline {
  store i32 %value, ptr %p
  ret void
}

define internal void @set_both(ptr %p, ptr %q) noinline {
  store i32 1, ptr %q
  store i32 2, ptr %p
  store i32 3, ptr %q
  ret void
}

; CHECK-LABEL: @written_by_a_callee(
; CHECK: ret i32 7
define i32 @written_by_a_callee() {
  %local = alloca i32
  call void @set(ptr %local, i32 7)
  %value = load i32, ptr %local
  ret i32 %value
}

; CHECK-LABEL: @written_under_two_names(
; CHECK: ret i32 %value
define i32 @written_under_two_names() {
  %local = alloca i32
  call void @set_both(ptr %local, ptr %local)
  %value = load i32, ptr %local
  ret i32 %value
}

; CHECK-LABEL: @on_the_heap(
; CHECK: ret i32 %x
define i32 @on_the_heap(i32 %x) {
  %p = call ptr @malloc(i64 4)
  store i32 %x, ptr %p
  call void @unknown()
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: @through_a_choice(
; CHECK: ret i1 true
define i1 @through_a_choice(i1 %c) {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %a
  store i32 2, ptr %b
  %either = select i1 %c, ptr %a, ptr %b
  %value = load i32, ptr %either
  %is_small = icmp ult i32 %value, 3
  ret i1 %is_small
}

; CHECK-LABEL: @through_a_struct(
; CHECK: ret i32 5
define i32 @through_a_struct() {
  %local = alloca i32
  %holder = alloca { i64, ptr }
  %field = getelementptr i8, ptr %holder, i64 8
  store ptr %local, ptr %field
  %copy = load ptr, ptr %field
  store i32 5, ptr %copy
  %value = load i32, ptr %local
  ret i32 %value
}

; CHECK-LABEL: @stores_to_globals(
; CHECK-NEXT: store ptr %p, ptr @root
; CHECK-NEXT: ret void
define void @stores_to_globals(i32 %x, ptr %p) {
  store i32 %x, ptr @written
  store ptr %p, ptr @root
  ret void
}

; CHECK-LABEL: @exact_and_rounded(
; CHECK-NEXT: fdiv double 2.500000e+00, 3.000000e+00
define double @exact_and_rounded() {
  %exact = fadd double 2.0, 0.5
  %rounded = fdiv double %exact, 3.0
  ret double %rounded
}

; CHECK-LABEL: @through_null(
; CHECK-NEXT: store volatile
; CHECK-NEXT: @unknown
; CHECK-NEXT: unreachable
define void @through_null() {
  store volatile i32 0, ptr null
  call void @unknown()
  store i32 0, ptr null
  call void @unknown()
  ret void
}

; CHECK-LABEL: @null_is_an_address(
; CHECK-NEXT: store
define void @null_is_an_address() null_pointer_is_valid {
  store i32 0, ptr null
  ret void
}
