; A runtime that ignores its setter, and lets thread 1 into `master`.

define void @omp_set_num_threads(i32 %count) {
  ret void
}

define i32 @omp_get_max_threads() {
  ret i32 9
}

define i32 @omp_get_thread_num() {
  ret i32 1
}

define i32 @__kmpc_global_thread_num(ptr %location) {
  ret i32 1
}

define i32 @__kmpc_master(ptr %location, i32 %thread) {
  ret i32 1
}
