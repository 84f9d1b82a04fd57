; RUN: attributor --icv-semantics runtime --check-facts --stats %s -o %t.ll 2> %t.stats
; RUN: FileCheck %s --check-prefix=STATS < %t.stats
; RUN: clang -w %t.ll %S/Inputs/false-openmp.ll -o %t
; RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=STATE
; RUN: not --crash %t 1 2>&1 | FileCheck %s --check-prefix=DOMAIN

; STATS: checks-domain: 1
; STATS: checks-hidden-state:

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare i32 @__kmpc_global_thread_num(ptr)
declare i32 @__kmpc_master(ptr, i32)

define i32 @main(i32 %argc) {
  %is_first = icmp eq i32 %argc, 1
  br i1 %is_first, label %state, label %domain
state:
  call void @omp_set_num_threads(i32 4)
; STATE: false fact in @main, line [[@LINE+1]]: the value is one of {4}
  %count = call i32 @omp_get_max_threads()
  ret i32 %count
domain:
  %thread = call i32 @__kmpc_global_thread_num(ptr null)
  %chosen = call i32 @__kmpc_master(ptr null, i32 %thread)
  %is_chosen = icmp ne i32 %chosen, 0
  br i1 %is_chosen, label %master, label %done
master:
; DOMAIN: false fact in @main, line [[@LINE+1]]: only thread 0 gets here
  br label %done
done:
  ret i32 0
}
