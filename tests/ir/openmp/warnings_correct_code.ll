; Correct code that looks like a lost setter or a lone barrier, and one real mistake.
; RUN: attributor --remarks %s -o %t.ll 2>&1 | grep '^warning' | FileCheck %s --implicit-check-not=warning

; CHECK: warning[barrier-one-thread]: in @hangs:

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare i32 @omp_get_thread_num()
declare i32 @omp_get_num_threads()
declare void @__kmpc_push_num_threads(ptr, i32, i32)
declare void @__kmpc_barrier(ptr, i32)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @library()

define internal void @set(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  ret void
}

define internal void @restores(ptr %gtid, ptr %bound) {
  %saved = call i32 @omp_get_max_threads()
  call void @set(i32 1)
  call void @library()
  call void @set(i32 %saved)
  ret void
}

define internal void @resets(ptr %gtid, ptr %bound) {
  call void @omp_set_num_threads(i32 1)
  call void @library()
  call void @omp_set_num_threads(i32 8)
  ret void
}

define internal void @hangs(ptr %gtid, ptr %bound) {
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  br i1 %is_primary, label %waits, label %done
waits:
  call void @__kmpc_barrier(ptr null, i32 0)
  br label %done
done:
  ret void
}

define internal void @team_of_one(ptr %gtid, ptr %bound) {
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  br i1 %is_primary, label %waits, label %done
waits:
  call void @__kmpc_barrier(ptr null, i32 0)
  br label %done
done:
  ret void
}

define void @may_be_serial(ptr %gtid, ptr %bound) {
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  br i1 %is_primary, label %waits, label %done
waits:
  call void @__kmpc_barrier(ptr null, i32 0)
  br label %done
done:
  ret void
}

define internal void @tests_size(ptr %gtid, ptr %bound) {
  %number = call i32 @omp_get_thread_num()
  %is_primary = icmp eq i32 %number, 0
  br i1 %is_primary, label %primary, label %done
primary:
  %size = call i32 @omp_get_num_threads()
  %is_alone = icmp eq i32 %size, 1
  br i1 %is_alone, label %waits, label %done
waits:
  call void @__kmpc_barrier(ptr null, i32 0)
  br label %done
done:
  ret void
}

define void @teams() {
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @restores)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @resets)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @hangs)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @tests_size)
  ret void
}

define void @serial(i32 %gtid) {
  call void @__kmpc_push_num_threads(ptr null, i32 %gtid, i32 1)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @team_of_one)
  ret void
}
