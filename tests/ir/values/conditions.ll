; What a test says about the code that it guards.

; RUN: attributor --passes values %s | FileCheck %s

declare i1 @unknown()
declare void @llvm.assume(i1)
declare i64 @llvm.expect.i64(i64, i64)

; CHECK-LABEL: @branch(
; CHECK: ret i1 true
define i1 @branch(i32 %x) {
  %c = icmp ult i32 %x, 10
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @branch_off_by_one(
; CHECK: ret i1 %r
define i1 @branch_off_by_one(i32 %x) {
  %c = icmp ult i32 %x, 10
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 9
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @shared_cases(
; CHECK: ret i1 false
define i1 @shared_cases(i32 %x) {
  switch i32 %x, label %outside [ i32 1, label %inside i32 5, label %inside i32 9, label %outside ]
inside:
  %r = icmp eq i32 %x, 3
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @shared_with_default(
; CHECK: ret i1 %r
define i1 @shared_with_default(i32 %x) {
  switch i32 %x, label %inside [ i32 1, label %inside i32 5, label %inside i32 9, label %outside ]
inside:
  %r = icmp eq i32 %x, 3
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @either(
; CHECK: ret i1 false
define i1 @either(i32 %x) {
  %a = icmp eq i32 %x, 1
  br i1 %a, label %inside, label %second
second:
  %c = icmp eq i32 %x, 5
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp eq i32 %x, 3
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @either_of_two_values(
; CHECK: ret i1 %r
define i1 @either_of_two_values(i32 %x, i32 %y) {
  %a = icmp eq i32 %x, 1
  br i1 %a, label %inside, label %second
second:
  %c = icmp eq i32 %y, 5
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp eq i32 %x, 3
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @expected(
; CHECK: ret i1 true
define i1 @expected(i32 %x) {
  %small = icmp ult i32 %x, 10
  %wide = zext i1 %small to i64
  %hint = call i64 @llvm.expect.i64(i64 %wide, i64 1)
  %c = icmp ne i64 %hint, 0
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @stored_flag(
; CHECK: ret i1 true
define i1 @stored_flag(i32 %x) {
  %small = icmp ult i32 %x, 10
  %wide = zext i1 %small to i64
  %c = trunc i64 %wide to i1
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @changed_flag(
; CHECK: ret i1 %r
define i1 @changed_flag(i32 %x, i64 %y) {
  %small = icmp ult i32 %x, 10
  %wide = zext i1 %small to i64
  %sum = add i64 %wide, %y
  %c = trunc i64 %sum to i1
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @short_circuit_and(
; CHECK: ret i1 true
define i1 @short_circuit_and(i32 %x) {
entry:
  %a = icmp ult i32 %x, 10
  br i1 %a, label %second, label %join
second:
  %b = call i1 @unknown()
  br label %join
join:
  %c = phi i1 [ false, %entry ], [ %b, %second ]
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @short_circuit_or(
; CHECK: ret i1 %r
define i1 @short_circuit_or(i32 %x) {
entry:
  %a = icmp ult i32 %x, 10
  br i1 %a, label %second, label %join
second:
  %b = call i1 @unknown()
  br label %join
join:
  %c = phi i1 [ true, %entry ], [ %b, %second ]
  br i1 %c, label %inside, label %outside
inside:
  %r = icmp ult i32 %x, 10
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; The flag speaks of an earlier %x.
; CHECK-LABEL: @flag_of_last_iteration(
; CHECK: ret i1 %r
define i1 @flag_of_last_iteration() {
entry:
  br label %loop
loop:
  %c = phi i1 [ false, %entry ], [ %x, %latch ]
  %x = call i1 @unknown()
  %again = call i1 @unknown()
  br i1 %again, label %latch, label %exit
latch:
  br label %loop
exit:
  br i1 %c, label %inside, label %outside
inside:
  %r = xor i1 %x, true
  ret i1 %r
outside:
  %other = call i1 @unknown()
  ret i1 %other
}

; CHECK-LABEL: @assumed(
; CHECK: ret i1 true
define i1 @assumed(i32 %x) {
  %c = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %c)
  %r = icmp ult i32 %x, 20
  ret i1 %r
}

; CHECK-LABEL: @assumed_later(
; CHECK: ret i1 %r
define i1 @assumed_later(i32 %x) {
  %r = icmp ult i32 %x, 20
  %may_exit = call i1 @unknown()
  %c = icmp ult i32 %x, 10
  call void @llvm.assume(i1 %c)
  ret i1 %r
}

; CHECK-LABEL: @arm(
; CHECK: ret i1 true
define i1 @arm(i32 %x) {
  %c = icmp ult i32 %x, 10
  %y = select i1 %c, i32 %x, i32 3
  %r = icmp ult i32 %y, 10
  ret i1 %r
}

; CHECK-LABEL: @other_arm(
; CHECK: ret i1 %r
define i1 @other_arm(i32 %x) {
  %c = icmp ult i32 %x, 10
  %y = select i1 %c, i32 3, i32 %x
  %r = icmp ult i32 %y, 10
  ret i1 %r
}

; Equal pointers need not have the same provenance.
; CHECK-LABEL: @equal_pointers(
; CHECK: ret ptr %r
define ptr @equal_pointers(ptr %p, ptr %q) {
  %c = icmp eq ptr %p, %q
  %r = select i1 %c, ptr %p, ptr %q
  ret ptr %r
}
