; A `noalias` result is an object of its own only if its bytes cannot come back unseen.
; Each `freeze` hides an origin that LLVM would know by itself.
; RUN: attributor --passes alias-scopes %s | FileCheck %s

target datalayout = "e-p:64:64-i64:64"

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare noalias ptr @malloc(i64)
declare i1 @more()

; Link-time optimization must not inline what the scopes take for a call.
; CHECK-LABEL: define noalias ptr @wrapper(
; CHECK-NEXT: call ptr @malloc(i64 4) [[KEPT:#[0-9]+]]
define noalias ptr @wrapper() {
  %fresh = call ptr @malloc(i64 4)
  ret ptr %fresh
}

; CHECK-LABEL: define void @wrapped(
; CHECK: call ptr @wrapper(){{$}}
; CHECK: store i32 %value, ptr %other{{.*}}, !alias.scope
define void @wrapped() {
  %one = call ptr @wrapper()
  %second = call ptr @wrapper()
  %other = freeze ptr %second
  br label %loop
loop:
  %value = load i32, ptr %one
  store i32 %value, ptr %other
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; The next call reads what this one writes, and this may be inlined into the loop that calls it.
; CHECK-LABEL: define internal noalias ptr @successor(
; CHECK-NOT: !alias.scope
; CHECK: ret ptr
define internal noalias ptr @successor(ptr %old) {
  %new = call ptr @malloc(i64 4)
  br label %loop
loop:
  %value = load i32, ptr %old
  store i32 %value, ptr %new
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret ptr %new
}

define void @generations() {
entry:
  %first = call ptr @wrapper()
  br label %loop
loop:
  %old = phi ptr [ %first, %entry ], [ %new, %loop ]
  %new = call ptr @successor(ptr %old)
  br label %loop
}

define internal noalias ptr @from_arena(ptr %arena, i64 %used) {
  %block = getelementptr i8, ptr %arena, i64 %used
  ret ptr %block
}

; CHECK-LABEL: define void @arena(
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @arena(i64 %used, i64 %reset) {
  %arena = call ptr @malloc(i64 64)
  %one = call ptr @from_arena(ptr %arena, i64 %used)
  %second = call ptr @from_arena(ptr %arena, i64 %reset)
  %other = freeze ptr %second
  br label %loop
loop:
  %value = load i32, ptr %one
  store i32 %value, ptr %other
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

@last = internal global ptr null

define internal noalias ptr @remembering() {
  %fresh = call ptr @malloc(i64 4)
  store ptr %fresh, ptr @last
  ret ptr %fresh
}

; CHECK-LABEL: define void @recycled(
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @recycled() {
  %one = call ptr @remembering()
  %other = load ptr, ptr @last
  br label %loop
loop:
  %value = load i32, ptr %one
  store i32 %value, ptr %other
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

@block = global i32 0

define linkonce_odr noalias ptr @not_followed() {
  ret ptr @block
}

; CHECK-LABEL: define void @may_be_inlined(
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @may_be_inlined() {
  %one = call ptr @not_followed()
  %second = call ptr @not_followed()
  %other = freeze ptr %second
  br label %loop
loop:
  %value = load i32, ptr %one
  store i32 %value, ptr %other
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: attributes [[KEPT]] = { noinline }
