; One thread runs the sequential code of a generic-mode kernel; all threads run that of an SPMD kernel.
; RUN: attributor facts %s | FileCheck %s
; RUN: sed s/nvptx64/amdgcn-amd-amdhsa/ %s | attributor facts | FileCheck %s
; RUN: attributor -pass-remarks-analysis=openmp %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=REMARK

; REMARK:      a variable is globalized here; one thread of each team allocates it
; REMARK-NEXT: a variable is globalized here; all threads may allocate it
; REMARK-NOT:  barrier

target triple = "nvptx64"

%configuration = type { i8, i8, i8 }
@generic_mode = constant { %configuration, ptr } { %configuration { i8 1, i8 0, i8 1 }, ptr null }
@spmd_mode = constant { %configuration, ptr } { %configuration { i8 0, i8 0, i8 2 }, ptr null }

declare i32 @__kmpc_target_init(ptr, ptr)
declare ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_barrier(ptr, i32)

; CHECK-LABEL: define void @generic(
; CHECK:       {{^}}user:
; CHECK-NEXT:    threads: primary
; CHECK:       {{^}}exit:
; CHECK-NEXT:    threads: any
define void @generic() {
  %kind = call i32 @__kmpc_target_init(ptr @generic_mode, ptr null)
  %is_main = icmp eq i32 %kind, -1
  br i1 %is_main, label %user, label %exit
user:
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  call void @__kmpc_barrier(ptr null, i32 0)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: define void @spmd(
; CHECK:       {{^}}user:
; CHECK-NEXT:    threads: any
define void @spmd() {
  %kind = call i32 @__kmpc_target_init(ptr @spmd_mode, ptr null)
  %is_main = icmp eq i32 %kind, -1
  br i1 %is_main, label %user, label %exit
user:
  %variable = call ptr @__kmpc_alloc_shared(i64 4)
  br label %exit
exit:
  ret void
}
