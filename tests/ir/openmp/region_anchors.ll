; A region that we empty is not left for LLVM to delete, which would leave its clause behind.
; RUN: attributor %s | opt -O2 -S | FileCheck %s
; RUN: attributor --passes values %s | opt -O2 -S | FileCheck %s
; RUN: attributor --icv-semantics runtime --passes values,attributes %s | opt -O2 -S | FileCheck %s
; RUN: attributor %s | attributor | grep -c '^  call void @llvm.sideeffect' | grep -x 1
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --check-prefix=DELETED
; RUN: attributor --passes none %s | cmp - %s

; CHECK:       call void @__kmpc_push_num_threads
; CHECK-NEXT:  @__kmpc_fork_call
; DELETED-NOT: call {{.*}}@__kmpc

declare void @__kmpc_push_num_threads(ptr, i32, i32)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @trace()

define internal void @body(ptr %gtid, ptr %bound, ptr %flag) {
  %is_tracing = load i1, ptr %flag
  br i1 %is_tracing, label %traces, label %done
traces:
  call void @trace()
  br label %done
done:
  ret void
}

define void @run(i32 %gtid) {
  %flag = alloca i1
  store i1 false, ptr %flag
  call void @__kmpc_push_num_threads(ptr null, i32 %gtid, i32 5)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 1, ptr @body, ptr %flag)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
