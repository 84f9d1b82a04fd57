; RUN: attributor --passes heap-to-stack %s | opt -S | FileCheck %s
; RUN: attributor --passes heap-to-stack --remarks=all %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: attributor facts %s | grep 'these 12 bytes can be on the stack'

; REMARK-DAG: other code may keep its address or free it
; REMARK-DAG: a loop may allocate it again before it is freed
; REMARK-DAG: recursion would multiply it
; REMARK-DAG: the frame has grown enough

@kept = global ptr null

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @aligned_alloc(i64, i64)
declare void @free(ptr)
declare ptr @_Znwm(i64) nobuiltin
declare void @_ZdlPv(ptr) nobuiltin
declare void @use(ptr nofree captures(none)) nocallback nounwind
declare void @unknown()

; CHECK-LABEL: @each_allocator(
; CHECK-DAG: alloca [12 x i8], align 16
; CHECK-DAG: alloca [8 x i64], align 64
; CHECK-DAG: store [3 x i64] zeroinitializer
; CHECK-NOT: {{tail|alloc\(|free|_Z}}
; CHECK: ret void
define void @each_allocator() noinline {
  %plain = call ptr @malloc(i64 12)
  %zeroed = call ptr @calloc(i64 3, i64 8)
  %aligned = call ptr @aligned_alloc(i64 64, i64 64)
  %new = call ptr @_Znwm(i64 4) builtin
  tail call void @use(ptr %plain)
  call void @use(ptr %zeroed)
  call void @use(ptr %aligned)
  call void @use(ptr %new)
  call void @free(ptr %plain)
  call void @free(ptr %zeroed)
  call void @_ZdlPv(ptr %new) builtin
  ret void
}

; CHECK-LABEL: @not_a_new_expression(
; CHECK-NEXT: @_Znwm
define void @not_a_new_expression() {
  %new = call ptr @_Znwm(i64 4)
  call void @use(ptr %new)
  call void @_ZdlPv(ptr %new)
  ret void
}

; CHECK-LABEL: @escapes(
; CHECK-NEXT: @malloc
define void @escapes() {
  %p = call ptr @malloc(i64 8)
  store ptr %p, ptr @kept
  call void @unknown()
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @freed_through_a_copy(
; CHECK-NEXT: @malloc
define void @freed_through_a_copy(i1 %c, ptr %slot) {
  %p = call ptr @malloc(i64 8)
  store ptr %p, ptr @kept
  br i1 %c, label %other, label %end
other:
  %copy = load ptr, ptr %slot
  call void @free(ptr %copy)
  br label %spin
spin:
  br label %spin
end:
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @one_at_a_time(
; CHECK-NEXT: [[SLOT:%.*]] = alloca
; CHECK: loop:
; CHECK-NEXT: @llvm.lifetime.start.p0(ptr [[SLOT]])
; CHECK-NEXT: @use(ptr [[SLOT]])
; CHECK-NEXT: br
define void @one_at_a_time(i1 %c) {
  br label %loop
loop:
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  call void @free(ptr %p)
  br i1 %c, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @piles_up(
; CHECK: @malloc
define void @piles_up(i1 %c) {
  br label %loop
loop:
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  br i1 %c, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @inlined_into_recursion(
; CHECK-NEXT: @malloc
define internal void @inlined_into_recursion() {
  %p = call ptr @malloc(i64 8)
  call void @use(ptr %p)
  ret void
}

define void @recursive() {
  call void @inlined_into_recursion()
  call void @recursive()
  ret void
}

; CHECK-LABEL: @too_much_together(
; CHECK-NEXT: alloca [100 x i64]
; CHECK-NEXT: %second = call ptr @malloc
define void @too_much_together() noinline {
  %first = call ptr @malloc(i64 800)
  %second = call ptr @malloc(i64 800)
  call void @use(ptr %first)
  call void @use(ptr %second)
  ret void
}
