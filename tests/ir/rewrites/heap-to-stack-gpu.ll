; RUN: attributor --passes heap-to-stack %s | opt -S | FileCheck %s

target datalayout = "e-p5:32:32-A5"
target triple = "amdgcn-amd-amdhsa"

@for_the_team = global ptr null

declare noalias ptr @__kmpc_alloc_shared(i64)
declare void @__kmpc_free_shared(ptr, i64)
declare void @use(ptr nofree captures(none)) nocallback

; CHECK-LABEL: @private(
; CHECK-NEXT: [[SLOT:%.*]] = alloca [4 x i8], align 16, addrspace(5)
; CHECK-NEXT: addrspacecast ptr addrspace(5) [[SLOT]] to ptr
; CHECK-NEXT: @use
; CHECK-NEXT: ret void
define void @private() {
  %p = call ptr @__kmpc_alloc_shared(i64 4)
  call void @use(ptr %p)
  call void @__kmpc_free_shared(ptr %p, i64 4)
  ret void
}

; CHECK-LABEL: @shared(
; CHECK-NEXT: @__kmpc_alloc_shared
define void @shared() {
  %p = call ptr @__kmpc_alloc_shared(i64 4)
  store ptr %p, ptr @for_the_team
  call void @__kmpc_free_shared(ptr %p, i64 4)
  ret void
}
