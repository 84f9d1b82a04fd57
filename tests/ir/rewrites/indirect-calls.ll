; RUN: attributor --passes values,heap-to-stack %s | opt -S | FileCheck %s
; RUN: attributor facts %s | grep 'this calls @first or @second'

@table = internal constant [2 x ptr] [ptr @first, ptr @second]
@mixed = internal constant [2 x ptr] [ptr @first, ptr @swift]
@open = global ptr @first

declare void @first(ptr)
declare void @second(ptr)
declare void @swift(ptr swifterror)
declare ptr @malloc(i64)

; CHECK-LABEL: @from_a_table(
; CHECK: icmp eq ptr %callee, @first
; CHECK-DAG: call void @first(ptr %p)
; CHECK-DAG: call void @second(ptr %p)
; CHECK-NOT: call void %
; CHECK: ret void
define void @from_a_table(i64 %index, ptr %p) {
  %entry = getelementptr ptr, ptr @table, i64 %index
  %callee = load ptr, ptr %entry
  call void %callee(ptr %p)
  ret void
}

; CHECK-LABEL: @others_may_store(
; CHECK: call void %callee
define void @others_may_store() {
  %callee = load ptr, ptr @open
  call void %callee(ptr null)
  ret void
}

; CHECK-LABEL: @other_abi(
; CHECK: call void %callee
define void @other_abi(i64 %index, ptr %p) {
  %entry = getelementptr ptr, ptr @mixed, i64 %index
  %callee = load ptr, ptr %entry
  call void %callee(ptr %p)
  ret void
}

; CHECK-LABEL: @must_stay(
; CHECK: call void %callee
; CHECK: call void %callee
define void @must_stay(i1 %c) {
  %callee = select i1 %c, ptr @first, ptr @second
  call void %callee(ptr null) convergent
  call void %callee(ptr null) alwaysinline
  ret void
}

; CHECK-LABEL: @gets_a_slot(
; CHECK-NEXT: alloca
; CHECK-NOT: tail call
; CHECK: ret void
define void @gets_a_slot(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %callee = select i1 %c, ptr @first, ptr @second
  tail call void %callee(ptr nofree captures(none) %p)
  ret void
}

define i32 @one() memory(none) nounwind willreturn {
  ret i32 1
}

define i32 @two() memory(none) nounwind willreturn {
  ret i32 2
}

; The editor asks whether the new calls may go.
; CHECK-LABEL: @without_effects(
; CHECK: phi i32
define i32 @without_effects(i1 %c) {
  %callee = select i1 %c, ptr @one, ptr @two
  %r = call i32 %callee()
  ret i32 %r
}

; Another shared library may supply the table, with its own copies of the functions.
@inline_table = linkonce_odr constant [2 x ptr] [ptr @hidden_a, ptr @hidden_b]

declare hidden void @hidden_a()
declare hidden void @hidden_b()

; CHECK-LABEL: @from_a_shared_table(
; CHECK: call void %callee
define void @from_a_shared_table(i64 %index) {
  %entry = getelementptr ptr, ptr @inline_table, i64 %index
  %callee = load ptr, ptr %entry
  call void %callee()
  ret void
}
