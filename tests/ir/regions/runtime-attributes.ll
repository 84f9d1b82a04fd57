; RUN: attributor --passes runtime-attributes %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; A second run finds nothing to do.
; RUN: attributor --passes runtime-attributes --remarks=all %t.ll -o %t.again.ll 2>&1 | not grep 'is declared'
; Without `-fopenmp`, the functions may be anything.
; RUN: grep -v "^!" %s | attributor --passes runtime-attributes - | not grep "^declare.*kmpc.*captures"

; CHECK: @__kmpc_for_static_init_4(ptr, i32, i32, ptr writeonly captures(none), ptr captures(none), ptr captures(none), ptr writeonly captures(none), i32, i32){{$}}
declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
; CHECK: @__kmpc_dist_for_static_init_8u(ptr, i32, i32, ptr captures(none), ptr captures(none), ptr captures(none), ptr captures(none), ptr captures(none), i64, i64){{$}}
declare void @__kmpc_dist_for_static_init_8u(ptr, i32, i32, ptr, ptr, ptr, ptr, ptr, i64, i64)
; CHECK: @__kmpc_dispatch_next_8(ptr, i32, ptr captures(none), ptr captures(none), ptr captures(none), ptr captures(none)){{$}}
declare i32 @__kmpc_dispatch_next_8(ptr, i32, ptr, ptr, ptr, ptr)
; CHECK: @__kmpc_doacross_wait(ptr, i32, ptr readonly captures(none)){{$}}
declare void @__kmpc_doacross_wait(ptr, i32, ptr)

; Other threads see these pointers.
; CHECK: @__kmpc_reduce(ptr, i32, i32, i64, ptr, ptr, ptr){{$}}
declare i32 @__kmpc_reduce(ptr, i32, i32, i64, ptr, ptr, ptr)
; CHECK: @__kmpc_copyprivate(ptr, i32, i64, ptr, ptr, i32){{$}}
declare void @__kmpc_copyprivate(ptr, i32, i64, ptr, ptr, i32)
; CHECK: @__kmpc_critical(ptr, i32, ptr){{$}}
declare void @__kmpc_critical(ptr, i32, ptr)
; CHECK: @omp_set_lock(ptr){{$}}
declare void @omp_set_lock(ptr)
; CHECK: @__kmpc_barrier(ptr, i32){{$}}
declare void @__kmpc_barrier(ptr, i32)

; Another signature, a symbol that may be missing, and the program's own function.
; CHECK: @__kmpc_for_static_init_8(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32){{$}}
declare void @__kmpc_for_static_init_8(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
; CHECK: @__kmpc_dispatch_next_4(ptr, i32, ptr, ptr, ptr, ptr){{$}}
declare extern_weak i32 @__kmpc_dispatch_next_4(ptr, i32, ptr, ptr, ptr, ptr)
; CHECK: @__kmpc_doacross_post(ptr %location, i32 %thread, ptr %vector) {
define void @__kmpc_doacross_post(ptr %location, i32 %thread, ptr %vector) {
  call void @keep(ptr %vector)
  ret void
}

declare void @keep(ptr)
declare void @look(ptr captures(none))

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
