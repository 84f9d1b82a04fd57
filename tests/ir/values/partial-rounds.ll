; A call that becomes direct, a path that is cut and an escape that is deleted each show more to a
; partial round. A large unrelated function changes nothing.

; RUN: attributor --passes values %s | FileCheck %s
; RUN: { cat %s; echo 'define void @unrelated() {'; seq -f '  call void @count(i32 %%g)' 50000; \
; RUN:   echo 'ret void }'; } > %t.ll
; RUN: attributor --passes values %t.ll | FileCheck %s

declare void @abort() noreturn
declare void @count(i32)
declare void @publish(ptr)
declare i1 @llvm.is.constant.i32(i32)

@verbose = internal global i1 false
@level = internal global i32 4
@shared = internal global i32 5

define internal i32 @one() {
  ret i32 1
}

define internal i32 @apply(ptr %f) {
  %result = call i32 %f()
  ret i32 %result
}

; CHECK-LABEL: @through_pointer(
; CHECK: ret i32 1
define i32 @through_pointer() {
  %result = call i32 @apply(ptr @one)
  ret i32 %result
}

define internal void @fail() {
  call void @abort()
  unreachable
}

define weak void @may_return() {
  call void @abort()
  unreachable
}

; CHECK-LABEL: @after_fail(
; CHECK: ret i1 true
define i1 @after_fail(i32 %x) {
  %is_bad = icmp ugt i32 %x, 9
  br i1 %is_bad, label %bad, label %done
bad:
  call void @fail()
  br label %done
done:
  %r = icmp ult i32 %x, 10
  ret i1 %r
}

; CHECK-LABEL: @after_may_return(
; CHECK: ret i1 %r
define i1 @after_may_return(i32 %x) {
  %is_bad = icmp ugt i32 %x, 9
  br i1 %is_bad, label %bad, label %done
bad:
  call void @may_return()
  br label %done
done:
  %r = icmp ult i32 %x, 10
  ret i1 %r
}

; CHECK-LABEL: @slot(
; CHECK: ret i32 3
define i32 @slot() {
  %slot = alloca i32
  store i32 3, ptr %slot
  %on = load i1, ptr @verbose
  br i1 %on, label %show, label %done
show:
  call void @publish(ptr %slot)
  br label %done
done:
  %r = load i32, ptr %slot
  ret i32 %r
}

define internal void @log(ptr %what) {
  %on = load i1, ptr @verbose
  br i1 %on, label %show, label %done
show:
  call void @publish(ptr %what)
  call void @publish(ptr @level)
  call void @publish(ptr @shared)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @slot_in_caller(
; CHECK: ret i32 8
define i32 @slot_in_caller() {
  %slot = alloca i32
  store i32 8, ptr %slot
  call void @log(ptr %slot)
  %r = load i32, ptr %slot
  ret i32 %r
}

; CHECK-LABEL: @global(
; CHECK: ret i32 4
define i32 @global() {
  %r = load i32, ptr @level
  ret i32 %r
}

; The writer of @shared and the other caller of @twice are not in the partial round, and still count.
; CHECK-LABEL: define internal i32 @twice(
; CHECK: add i32 %x, %x
define internal i32 @twice(i32 %x) {
  %r = add i32 %x, %x
  ret i32 %r
}

; CHECK-LABEL: @written_elsewhere(
; CHECK: %seen = load i32, ptr @shared
; CHECK: add i32 3, %seen
define i32 @written_elsewhere(ptr %out) {
  %a = call i32 @apply(ptr @one)
  %b = call i32 @twice(i32 %a)
  %c = add i32 %a, %b
  %seen = load i32, ptr @shared
  %r = add i32 %c, %seen
  ret i32 %r
}

; What feeds `llvm.is.constant` keeps a function out of every partial round.
; CHECK-LABEL: @far_away(
; CHECK: call i1 @llvm.is.constant.i32(i32 %x)
define i1 @far_away(i32 %x) {
  store i32 %x, ptr @shared
  %y = call i32 @twice(i32 %x)
  call void @count(i32 %y)
  %r = call i1 @llvm.is.constant.i32(i32 %x)
  ret i1 %r
}

define internal i32 @two(i1 %unused) {
  ret i32 2
}

define internal i32 @apply_for_test(ptr %f) {
  %result = call i32 %f(i1 false)
  ret i32 %result
}

; CHECK-LABEL: @feeds_test(
; CHECK: call i1 @far_away(i32 %x)
define i1 @feeds_test() {
  %x = call i32 @apply_for_test(ptr @two)
  %r = call i1 @far_away(i32 %x)
  ret i1 %r
}

; A parameter that has become a constant is no longer `returned`.
; CHECK-LABEL: define internal i32 @hands_back(i32 %x)
define internal i32 @hands_back(i32 returned %x) {
  call void @count(i32 0)
  ret i32 %x
}

define i32 @passes_constant() {
  %r = call i32 @hands_back(i32 42)
  ret i32 %r
}
