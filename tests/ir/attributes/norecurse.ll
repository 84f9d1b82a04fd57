; A function is `norecurse` if no call of it can lead to another.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: norecurse{{.*}}
; CHECK-NEXT: define {{.*}} @calls_leaf(
define void @calls_leaf() {
  call void @leaf()
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @calls_unknown(
define void @calls_unknown() {
  call void @unknown()
  ret void
}

; A callee that does not recurse may still call back once.
; CHECK-NOT: norecurse
; CHECK: define {{.*}} @calls_once(
define void @calls_once() {
  call void @once()
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @ping(
define void @ping(i1 %c) {
  br i1 %c, label %again, label %done
again:
  call void @pong(i1 %c)
  ret void
done:
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @pong(
define void @pong(i1 %c) {
  call void @ping(i1 %c)
  ret void
}

; CHECK: norecurse{{.*}}
; CHECK-NEXT: define {{.*}} @outside_the_cycle(
define void @outside_the_cycle(i1 %c) {
  call void @ping(i1 %c)
  ret void
}

; CHECK: norecurse{{.*}}
; CHECK-NEXT: define {{.*}} @first(
define void @first() norecurse {
  call void @under_one()
  call void @under_two()
  call void @broker(ptr @callback)
  ret void
}

; CHECK: norecurse{{.*}}
; CHECK-NEXT: define {{.*}} @second(
define void @second() norecurse {
  call void @under_two()
  ret void
}

; Every way here passes through @first.
; CHECK: norecurse{{.*}}
; CHECK-NEXT: define {{.*}} @under_one(
define internal void @under_one() {
  call void @unknown()
  ret void
}

; While @first waits for this, @unknown may call @second.
; CHECK-NOT: norecurse
; CHECK: define {{.*}} @under_two(
define internal void @under_two() {
  call void @unknown()
  ret void
}

; CHECK-NOT: norecurse
; CHECK: define {{.*}} @callback(
define internal void @callback() {
  call void @unknown()
  ret void
}

declare void @unknown()
declare void @leaf() nocallback
declare void @once() norecurse
declare !callback !0 void @broker(ptr)

!0 = !{!1}
!1 = !{i64 0, i1 false}
