; A capture that nothing can write while the region runs is loaded once. Each near miss stays.
; RUN: attributor --passes captures %s --remarks 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WHY <%t

target datalayout = "e-p:64:64-i64:64"

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @keep(ptr)
declare void @look(ptr captures(none))
declare i1 @more()

; The closure's field and the variable behind it, although the loop calls unknown code.
; CHECK-LABEL: define internal void @through_closure(
; CHECK-SAME: ptr noalias readonly {{.*}}%closure)
; CHECK: [[FIELD:%.*]] = getelementptr i8, ptr %closure, i64 8
; CHECK-NEXT: [[BOUND:%.*]] = load ptr, ptr [[FIELD]]
; CHECK-NEXT: [[VALUE:%.*]] = load i32, ptr [[BOUND]]
; CHECK: loop:
; CHECK-NOT: load
; CHECK: store i32 [[VALUE]], ptr %out
define internal void @through_closure(ptr %id, ptr %zero, ptr %out, ptr captures(none) %closure) {
  br label %loop
loop:
  %field = getelementptr { i64, ptr }, ptr %closure, i64 0, i32 1
  %bound = load ptr, ptr %field
  %value = load i32, ptr %bound
  store i32 %value, ptr %out
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: define void @fork_closure(
; CHECK: @through_closure, ptr %out, ptr %closure)
define void @fork_closure(ptr %out) {
  %bound = alloca i32
  %closure = alloca { i64, ptr }
  call void @look(ptr %bound)
  %field = getelementptr i8, ptr %closure, i64 8
  store ptr %bound, ptr %field
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 2, ptr @through_closure, ptr %out, ptr %closure)
  ret void
}

; The field may never have been set, so only the field itself is loaded early.
; CHECK-LABEL: define internal void @unset_field(
; CHECK-NEXT: [[BOUND:%.*]] = load ptr, ptr %closure
; CHECK: loop:
; CHECK: load i32, ptr [[BOUND]]
define internal void @unset_field(ptr %id, ptr %zero, ptr %closure) {
  br label %loop
loop:
  %again = call i1 @more()
  br i1 %again, label %use, label %done
use:
  %bound = load ptr, ptr %closure
  %value = load i32, ptr %bound
  br label %loop
done:
  ret void
}

define void @fork_unset(i1 %is_used) {
  %bound = alloca i32
  %closure = alloca ptr
  br i1 %is_used, label %set, label %fork
set:
  store ptr %bound, ptr %closure
  br label %fork
fork:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @unset_field, ptr %closure)
  ret void
}

; The same where such a field is copied over one that was set, by a store or by `memcpy`.
; CHECK-LABEL: define internal void @unset_stored(
; CHECK-NEXT: [[BOUND:%.*]] = load ptr, ptr %closure
; CHECK: loop:
; CHECK: load i32, ptr [[BOUND]]
define internal void @unset_stored(ptr %id, ptr %zero, ptr %closure) {
  br label %loop
loop:
  %again = call i1 @more()
  br i1 %again, label %use, label %done
use:
  %bound = load ptr, ptr %closure
  %value = load i32, ptr %bound
  br label %loop
done:
  ret void
}

; CHECK-LABEL: define internal void @unset_copied(
; CHECK-NEXT: [[BOUND:%.*]] = load ptr, ptr %closure
; CHECK: loop:
; CHECK: load i32, ptr [[BOUND]]
define internal void @unset_copied(ptr %id, ptr %zero, ptr %closure) {
  br label %loop
loop:
  %again = call i1 @more()
  br i1 %again, label %use, label %done
use:
  %bound = load ptr, ptr %closure
  %value = load i32, ptr %bound
  br label %loop
done:
  ret void
}

; And where it is passed by value.
; CHECK-LABEL: define internal void @unset_argument(
; CHECK-NEXT: br label %loop
define internal void @unset_argument(ptr %id, ptr %zero, ptr %bound) {
  br label %loop
loop:
  %again = call i1 @more()
  br i1 %again, label %use, label %done
use:
  %value = load i32, ptr %bound
  br label %loop
done:
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @fork_copies(i1 %is_used) {
  %bound = alloca i32
  %original = alloca ptr
  %stored = alloca ptr
  %copied = alloca ptr
  store ptr %bound, ptr %copied
  br i1 %is_used, label %set, label %fork
set:
  store ptr %bound, ptr %original
  br label %fork
fork:
  %field = load ptr, ptr %original
  store ptr %field, ptr %stored
  call void @llvm.memcpy.p0.p0.i64(ptr %copied, ptr %original, i64 8, i1 false)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @unset_stored, ptr %stored)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @unset_copied, ptr %copied)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @unset_argument, ptr %field)
  ret void
}

; CHECK-LABEL: define internal void @near_misses(
; CHECK-SAME: ptr %escaped, ptr %written, ptr %alias, ptr %outer, ptr %published)
; CHECK-NEXT: br label %loop
; WHY: because other code may have its address
; WHY: its address gets out of sight here
; WHY: call void @keep(ptr %escaped)
; WHY: because the region also writes it
; WHY: because an enclosing region writes it
; WHY: because other code may have its address
define internal void @near_misses(ptr %id, ptr %zero, ptr %escaped, ptr %written, ptr %alias, ptr %outer, ptr %published) {
  br label %loop
loop:
  %a = load i32, ptr %escaped
  %b = load i32, ptr %written
  %c = load i32, ptr %outer
  %d = load i32, ptr %published
  store i32 0, ptr %alias
  %again = call i1 @more()
  br i1 %again, label %loop, label %done
done:
  ret void
}

@mailbox = internal global ptr null

define void @called_back() {
  %found = load ptr, ptr @mailbox
  store i32 1, ptr %found
  ret void
}

define internal void @enclosing(ptr %id, ptr %zero, ptr %outer) {
  %escaped = alloca i32
  %written = alloca i32
  %published = alloca i32
  store ptr %published, ptr @mailbox
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 5, ptr @near_misses, ptr %escaped, ptr %written, ptr %written, ptr %outer, ptr %published)
  call void @keep(ptr %escaped)
  store i32 1, ptr %outer
  ret void
}

define void @fork_enclosing() {
  %outer = alloca i32
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @enclosing, ptr %outer)
  ret void
}
