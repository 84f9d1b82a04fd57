; Accesses of different objects get scopes. What may overlap gets none.
; RUN: attributor --passes alias-scopes %s | FileCheck %s

target datalayout = "e-p:64:64-i64:64"

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare noalias ptr @malloc(i64)
declare void @keep(ptr)
declare ptr @find()
declare i1 @more()

; `restrict` holds for one call, so its scopes are declared.
; CHECK-LABEL: define internal void @restricted(
; CHECK-NEXT: call void @llvm.experimental.noalias.scope.decl(metadata [[OUT:![0-9]+]])
; CHECK: load i32, ptr %in{{.*}}, !noalias [[OUT]]{{$}}
; CHECK-NEXT: store i32 %value, ptr %out{{.*}}, !alias.scope [[OUT]]{{$}}
; CHECK-NEXT: call i1 @more(){{$}}
define internal void @restricted(ptr %id, ptr %zero, ptr %out, ptr %in) {
  br label %loop
loop:
  %value = load i32, ptr %in
  store i32 %value, ptr %out
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

define void @fork_restricted(ptr noalias %out, ptr %in) {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @restricted, ptr %out, ptr %in)
  ret void
}

; Static pointers hold their allocations. One has escaped, and so may be what `find` returns.
@first = internal global ptr null
@second = internal global ptr null

define void @allocate() {
  %first = call ptr @malloc(i64 4)
  store ptr %first, ptr @first
  %second = call ptr @malloc(i64 4)
  store ptr %second, ptr @second
  call void @keep(ptr %second)
  ret void
}

; CHECK-LABEL: define void @statics(
; CHECK-NOT: scope.decl
; CHECK: load i32, ptr %first{{.*}}, !alias.scope [[FIRST:![0-9]+]], !noalias [[SECOND:![0-9]+]]{{$}}
; CHECK-NEXT: store i32 %value, ptr %second{{.*}}, !alias.scope [[SECOND]], !noalias [[FIRST]]{{$}}
; CHECK-NEXT: store i32 %value, ptr %found{{.*}}, !noalias [[FIRST]]{{$}}
define void @statics() {
  %first = load ptr, ptr @first
  %second = load ptr, ptr @second
  %found = call ptr @find()
  br label %loop
loop:
  %value = load i32, ptr %first
  store i32 %value, ptr %second
  store i32 %value, ptr %found
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; A copy of the pointer's bits may come back as any pointer.
; CHECK-LABEL: define void @through_bits(
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @through_bits(ptr %out) {
  %slot = alloca ptr
  %copy = alloca i64
  %fresh = call ptr @malloc(i64 4)
  store ptr %fresh, ptr %slot
  %bits = load i64, ptr %slot
  store i64 %bits, ptr %copy
  %one = load ptr, ptr %slot
  %other = load ptr, ptr %copy
  br label %loop
loop:
  %value = load i32, ptr %one
  store i32 %value, ptr %other
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; After its call, a `noalias` pointer is just the caller's again.
@remembered = internal global ptr null

define void @remember(ptr noalias %pointer) {
  store ptr %pointer, ptr @remembered
  ret void
}

; CHECK-LABEL: define void @after_the_call(
; CHECK-NOT: !alias.scope
; CHECK: ret void
define void @after_the_call() {
  %fresh = call ptr @malloc(i64 4)
  call void @remember(ptr %fresh)
  %same = load ptr, ptr @remembered
  br label %loop
loop:
  %value = load i32, ptr %fresh
  store i32 %value, ptr %same
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; Whoever borrows a pointer may pass it to a function that also finds the array by name.
@lent = internal global ptr null
declare void @borrow(ptr captures(none))

define void @lend() {
  %fresh = call ptr @malloc(i64 4)
  store ptr %fresh, ptr @lent
  call void @borrow(ptr %fresh)
  ret void
}

; CHECK-LABEL: define void @called_by_borrower(
; CHECK-NOT: !noalias
; CHECK: ret void
define void @called_by_borrower(ptr %out) {
  %same = load ptr, ptr @lent
  br label %loop
loop:
  %value = load i32, ptr %same
  store i32 %value, ptr %out
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}
