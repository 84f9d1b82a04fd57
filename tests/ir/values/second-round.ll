; A call that becomes direct, and a path that is cut, each show more to a second round.

; RUN: attributor --passes values %s | FileCheck %s

declare void @abort() noreturn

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
