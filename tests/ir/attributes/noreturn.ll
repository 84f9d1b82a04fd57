; A function is `noreturn` if no `ret` in it is live.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: noreturn{{.*}}
; CHECK-NEXT: define {{.*}} @exits(
define void @exits() {
  call void @exit(i32 1)
  ret void
}

; CHECK: noreturn{{.*}}
; CHECK-NEXT: define {{.*}} @through_callee(
define void @through_callee() {
  call void @exits()
  ret void
}

; CHECK: noreturn{{.*}}
; CHECK-NEXT: define {{.*}} @spins(
define void @spins() {
  br label %loop
loop:
  br label %loop
}

; CHECK-NOT: noreturn
; CHECK: define {{.*}} @may_exit(
define void @may_exit(i1 %c) {
  br i1 %c, label %stop, label %done
stop:
  call void @exits()
  ret void
done:
  ret void
}

; Assembly returns from a naked function.
; CHECK-NOT: noreturn
; CHECK: define {{.*}} @naked(
define void @naked() naked {
  call void asm sideeffect "ret", ""()
  unreachable
}

declare void @exit(i32) noreturn
