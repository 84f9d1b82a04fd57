; A thread's last iteration is its own, but the end of the whole loop is only if it is the smaller.
; RUN: attributor --passes barriers %s | FileCheck %s

target datalayout = "e-p:64:64-i64:64"

@a = global [64 x i32] zeroinitializer

declare !callback !1 void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_barrier(ptr, i32)
declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
declare void @__kmpc_for_static_fini(ptr, i32)

; CHECK-LABEL: define internal void @smaller(
; CHECK-NOT:     call void @__kmpc_barrier(
define internal void @smaller(ptr %thread, ptr %bound) {
entry:
  %is_last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  store i32 0, ptr %lower
  store i32 63, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 34, ptr %is_last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  %last = load i32, ptr %upper
  call void @__kmpc_for_static_fini(ptr null, i32 0)
  %has_work = icmp sle i32 %first, %last
  br i1 %has_work, label %write, label %wait
write:
  %own = getelementptr i32, ptr @a, i32 %first
  store i32 1, ptr %own
  br label %wait
wait:
  call void @__kmpc_barrier(ptr null, i32 0)
  br i1 %has_work, label %read, label %done
read:
  %is_beyond = icmp sgt i32 %last, 63
  %index = select i1 %is_beyond, i32 63, i32 %last
  %chosen = getelementptr i32, ptr @a, i32 %index
  %value = load i32, ptr %chosen
  br label %done
done:
  ret void
}

; CHECK-LABEL: define internal void @larger(
; CHECK:         call void @__kmpc_barrier(
define internal void @larger(ptr %thread, ptr %bound) {
entry:
  %is_last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  store i32 0, ptr %lower
  store i32 63, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 34, ptr %is_last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  %last = load i32, ptr %upper
  call void @__kmpc_for_static_fini(ptr null, i32 0)
  %has_work = icmp sle i32 %first, %last
  br i1 %has_work, label %write, label %wait
write:
  %own = getelementptr i32, ptr @a, i32 %first
  store i32 1, ptr %own
  br label %wait
wait:
  call void @__kmpc_barrier(ptr null, i32 0)
  br i1 %has_work, label %read, label %done
read:
  %is_beyond = icmp sgt i32 %last, 63
  %index = select i1 %is_beyond, i32 %last, i32 63
  %chosen = getelementptr i32, ptr @a, i32 %index
  %value = load i32, ptr %chosen
  br label %done
done:
  ret void
}

; CHECK-LABEL: define internal void @either(
; CHECK:         call void @__kmpc_barrier(
define internal void @either(ptr %thread, ptr %bound) {
entry:
  %is_last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  store i32 0, ptr %lower
  store i32 63, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 0, i32 34, ptr %is_last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  %last = load i32, ptr %upper
  call void @__kmpc_for_static_fini(ptr null, i32 0)
  %has_work = icmp sle i32 %first, %last
  br i1 %has_work, label %write, label %wait
write:
  %own = getelementptr i32, ptr @a, i32 %first
  store i32 1, ptr %own
  br label %wait
wait:
  call void @__kmpc_barrier(ptr null, i32 0)
  br i1 %has_work, label %read, label %done
read:
  %is_first = icmp eq i32 %first, 0
  br i1 %is_first, label %other, label %join
other:
  br label %join
join:
  %index = phi i32 [ 63, %other ], [ %last, %read ]
  %chosen = getelementptr i32, ptr @a, i32 %index
  %value = load i32, ptr %chosen
  br label %done
done:
  ret void
}

define void @run() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @smaller)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @larger)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @either)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{!2}
!2 = !{i64 2, i64 -1, i64 -1, i1 true}
