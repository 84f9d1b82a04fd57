; A region that only reads and always returns goes, and its clauses go with it.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --implicit-check-not=@cycle
; RUN: attributor --icv-semantics runtime --passes openmp %s | FileCheck %s --check-prefix=ALONE
; RUN: attributor %s | FileCheck %s --check-prefix=STRICT

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_push_num_threads(ptr, i32, i32)
declare i32 @omp_get_thread_num()
declare void @between()
declare void @may_hang() nounwind memory(read)

@global = global i32 0

define internal void @reads(ptr %gtid, ptr %bound) {
  %value = load i32, ptr @global
  %id = call i32 @omp_get_thread_num()
  ret void
}

define internal void @writes(ptr %gtid, ptr %bound) {
  store i32 1, ptr @global
  ret void
}

define internal void @hangs(ptr %gtid, ptr %bound) {
  call void @may_hang()
  ret void
}

; CHECK-LABEL: @deleted(
; CHECK-NEXT:    @__kmpc_fork_call({{.*}} @writes)
; CHECK-NEXT:    @between(
; CHECK-NEXT:    @__kmpc_fork_call({{.*}} @hangs)
; CHECK-NEXT:    ret void
; STRICT-LABEL: @deleted(
; STRICT-NEXT:    @__kmpc_push_num_threads
; STRICT-NEXT:    @__kmpc_fork_call({{.*}} @reads)
define void @deleted(i32 %gtid) {
  call void @__kmpc_push_num_threads(ptr null, i32 %gtid, i32 3)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @reads)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @writes)
  call void @between()
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @hangs)
  ret void
}

; CHECK-LABEL: @shared_clause(
; CHECK-NEXT:    @__kmpc_push_num_threads
; CHECK:         @__kmpc_fork_call({{.*}} @reads)
define void @shared_clause(i32 %gtid, i1 %c) {
  call void @__kmpc_push_num_threads(ptr null, i32 %gtid, i32 3)
  br i1 %c, label %idle, label %busy
idle:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @reads)
  br label %busy
busy:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @writes)
  ret void
}

; Nothing calls this cycle, so the region, its body and its caller all go in one run.
; ALONE: define internal void @cycle_a(
define internal void @cycle_a() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @cycle_body)
  call void @cycle_b()
  ret void
}

define internal void @cycle_b() {
  call void @cycle_a()
  ret void
}

define internal void @cycle_body(ptr %gtid, ptr %bound) {
  %id = call i32 @omp_get_thread_num()
  ret void
}

; Here the region is all that keeps its body, and the cycle behind a dead branch, alive.
; CHECK-LABEL: @last_user(
; CHECK-NOT:     call
; CHECK:         ret void
define void @last_user() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @cycle_body)
  br i1 false, label %dead, label %exit
dead:
  call void @cycle_a()
  br label %exit
exit:
  ret void
}
