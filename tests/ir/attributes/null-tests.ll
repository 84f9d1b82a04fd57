; A test for null is folded if the pointer is proved non-null.
; RUN: attributor %s | opt -S | FileCheck %s --check-prefixes=CHECK,ALL
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s
; RUN: attributor --remarks=all %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=REMARK

; REMARK: the pointer that this tests is never null

@sink = global i32 0

declare void @may_exit()
declare void @returns(i1) nounwind willreturn
declare void @lax(ptr nonnull) nounwind willreturn
declare i1 @llvm.is.constant.i1(i1)

define internal ptr @reads(ptr %p) noinline {
  %v = load i32, ptr %p
  store i32 %v, ptr @sink
  ret ptr %p
}

; CHECK-LABEL: @through_a_callee(
; CHECK: ret i1 false
define i1 @through_a_callee(ptr %p) {
  %q = call ptr @reads(ptr %p)
  %c = icmp eq ptr %q, null
  ret i1 %c
}

; CHECK-LABEL: @after_an_access(
; CHECK: ret i1 true
define i1 @after_an_access(ptr %p) {
  call void @may_exit()
  store i32 0, ptr %p
  %c = icmp ne ptr null, %p
  ret i1 %c
}

; CHECK-LABEL: @branches(
; CHECK-NOT: br i1
; CHECK-NOT: @may_exit
; CHECK: ret i32 {{2|%r}}
define i32 @branches(ptr %p) {
entry:
  store i32 0, ptr %p
  %c = icmp eq ptr %p, null
  br i1 %c, label %null, label %done
null:
  call void @may_exit()
  br label %done
done:
  %r = phi i32 [ 1, %null ], [ 2, %entry ]
  ret i32 %r
}

; CHECK-LABEL: @merged(
; CHECK: ret i1 false
define i1 @merged(ptr %p, ptr %q, i1 %which) {
  br i1 %which, label %a, label %b
a:
  store i32 0, ptr %p
  br label %done
b:
  store i32 0, ptr %q
  br label %done
done:
  %either = phi ptr [ %p, %a ], [ %q, %b ]
  %c = icmp eq ptr %either, null
  ret i1 %c
}

; CHECK-LABEL: @before_a_certain_access(
; CHECK: call void @returns(i1 false)
define void @before_a_certain_access(ptr %p) {
  %c = icmp eq ptr %p, null
  call void @returns(i1 %c)
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @before_a_call_that_may_exit(
; CHECK: call void @returns(i1 %c)
define void @before_a_call_that_may_exit(ptr %p) {
  %c = icmp eq ptr %p, null
  call void @returns(i1 %c)
  call void @may_exit()
  store i32 0, ptr %p
  ret void
}

; The access is reached only because of the test.
; CHECK-LABEL: @guard(
; CHECK: br i1 %c
define void @guard(ptr %p) {
  %c = icmp ne ptr %p, null
  br i1 %c, label %use, label %done
use:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

; As a sanitizer's check for null is.
; CHECK-LABEL: @reports(
; CHECK: br i1 %c
define void @reports(ptr %p) {
  %c = icmp eq ptr %p, null
  br i1 %c, label %report, label %use
report:
  call void @may_exit()
  br label %use
use:
  store i32 0, ptr %p
  ret void
}

; CHECK-LABEL: @spins_on_null(
; CHECK: br i1 %c
define void @spins_on_null(ptr %p) {
  br label %loop
loop:
  %c = icmp eq ptr %p, null
  br i1 %c, label %loop, label %use
use:
  store i32 0, ptr %p
  ret void
}

; The access in the previous iteration was to another node.
; CHECK-LABEL: @list(
; CHECK: br i1 %c
define void @list(ptr %head) {
entry:
  store i32 0, ptr %head
  br label %loop
loop:
  %node = phi ptr [ %head, %entry ], [ %next, %step ]
  %c = icmp eq ptr %node, null
  br i1 %c, label %done, label %step
step:
  %next = load ptr, ptr %node
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @only_poisoned(
; CHECK: ret i1 %c
define i1 @only_poisoned(ptr %p) {
  call void @lax(ptr %p)
  %c = icmp eq ptr %p, null
  ret i1 %c
}

; The offset may be poison, which `freeze` may turn into null.
; CHECK-LABEL: @frozen(
; CHECK: ret i1 %c
define i1 @frozen(ptr %p) {
  %field = getelementptr inbounds i8, ptr %p, i64 8
  %q = freeze ptr %field
  %c = icmp eq ptr %q, null
  ret i1 %c
}

; CHECK-LABEL: @or_undef(
; CHECK: ret i1 %c
define i1 @or_undef(ptr %p, i1 %which) {
  store i32 0, ptr %p
  %q = select i1 %which, ptr %p, ptr undef
  %c = icmp eq ptr %q, null
  ret i1 %c
}

; CHECK-LABEL: @out_of_bounds(
; CHECK: ret i1 %c
define i1 @out_of_bounds(ptr %p, i64 %address) {
  %q = getelementptr i8, ptr %p, i64 %address
  store i32 0, ptr %q
  %c = icmp eq ptr %p, null
  ret i1 %c
}

; CHECK-LABEL: @volatile(
; CHECK: ret i1 %c
define i1 @volatile(ptr %p) {
  store volatile i32 0, ptr %p
  %c = icmp eq ptr %p, null
  ret i1 %c
}

; CHECK-LABEL: @other_address_space(
; CHECK: ret i1 %c
define i1 @other_address_space(ptr addrspace(3) %p) {
  store i32 0, ptr addrspace(3) %p
  %c = icmp eq ptr addrspace(3) %p, null
  ret i1 %c
}

; CHECK-LABEL: @null_is_valid(
; CHECK: ret i1 %c
define i1 @null_is_valid(ptr %p) null_pointer_is_valid {
  %q = call ptr @reads(ptr %p)
  store i32 0, ptr %q
  %c = icmp eq ptr %q, null
  ret i1 %c
}

; CHECK-LABEL: @sanitized(
; CHECK: ret i1 %c
define i1 @sanitized(ptr %p) sanitize_address {
  %q = call ptr @reads(ptr %p)
  store i32 0, ptr %q
  %c = icmp eq ptr %q, null
  ret i1 %c
}

; Another copy may have lost the unused load.
define linkonce_odr void @replaceable(ptr %p) {
  load i32, ptr %p
  call void @may_exit()
  ret void
}

; CHECK-LABEL: @calls_replaceable(
; CHECK: ret i1 %c
define i1 @calls_replaceable(ptr %p) {
  call void @replaceable(ptr %p)
  %c = icmp eq ptr %p, null
  ret i1 %c
}

; CHECK-LABEL: @tests_constancy(
; CHECK: @llvm.is.constant.i1(i1 %c)
define i1 @tests_constancy(ptr %p) {
  store i32 0, ptr %p
  %c = icmp eq ptr %p, null
  %known = call i1 @llvm.is.constant.i1(i1 %c)
  ret i1 %known
}

; CHECK-LABEL: @unoptimized(
; CHECK: ret i1 %c
define i1 @unoptimized(ptr %p) noinline optnone {
  store i32 0, ptr %p
  %c = icmp eq ptr %p, null
  ret i1 %c
}

define internal i32 @has_value(ptr %p) {
  store i32 0, ptr %p
  %c = icmp ne ptr %p, null
  %wide = zext i1 %c to i32
  ret i32 %wide
}

; A result that is returned is folded in the caller too.
; ALL-LABEL: @uses_the_result(
; ALL: ret i32 2
define i32 @uses_the_result(ptr %p) {
  %has = call i32 @has_value(ptr %p)
  %sum = add i32 %has, 1
  ret i32 %sum
}

; A load of no bytes says nothing about its address.
; CHECK-LABEL: @empty_load(
; CHECK: icmp eq ptr %p, null
define i1 @empty_load(ptr %p) {
  %nothing = load {}, ptr %p
  %is_null = icmp eq ptr %p, null
  ret i1 %is_null
}
