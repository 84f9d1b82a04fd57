; Dead branches, cases, code after calls, and functions.

; RUN: attributor --passes values %s | FileCheck %s

declare void @exit() noreturn
declare void @effect()
declare void @quiet_effect() nounwind
declare i32 @personality(...)

define internal void @dies() {
  call void @exit()
  ret void
}

define weak void @may_be_replaced() {
  call void @exit()
  ret void
}

define internal void @quiet() {
  call void @quiet_effect()
  ret void
}

; CHECK-LABEL: @after_noreturn(
; CHECK-NEXT: call void @dies()
; CHECK-NEXT: unreachable
define void @after_noreturn() {
  call void @dies()
  call void @effect()
  ret void
}

; CHECK-LABEL: @after_weak(
; CHECK: call void @effect()
define void @after_weak() {
  call void @may_be_replaced()
  call void @effect()
  ret void
}

; CHECK-LABEL: @cannot_unwind(
; CHECK-NEXT: call void @quiet()
; CHECK-NEXT: ret void
define void @cannot_unwind() personality ptr @personality {
  invoke void @quiet() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}

; CHECK-LABEL: @may_unwind(
; CHECK-NEXT: invoke void @effect()
define void @may_unwind() personality ptr @personality {
  invoke void @effect() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %caught
}

; CHECK-LABEL: @dead_case(
; CHECK: i32 1, label %live
; CHECK-NEXT: ]{{$}}
define void @dead_case(i32 %x) {
  %low = and i32 %x, 3
  switch i32 %low, label %done [ i32 1, label %live i32 9, label %dead ], !prof !0
live:
  call void @effect()
  br label %done
dead:
  call void @only_from_dead_code()
  br label %done
done:
  ret void
}

; CHECK-NOT: @only_from_dead_code
define internal void @only_from_dead_code() {
  call void @effect()
  ret void
}

; CHECK: define internal void @named_by_a_global(
define internal void @named_by_a_global() {
  ret void
}

@llvm.used = appending global [1 x ptr] [ptr @named_by_a_global], section "llvm.metadata"

!0 = !{!"branch_weights", i32 10, i32 20, i32 30}
