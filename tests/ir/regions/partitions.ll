; RUN: attributor --passes partitions --remarks=all %s -o %t.ll 2> %t.remarks
; RUN: FileCheck %s < %t.ll
; RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
; A second run leaves the memos alone.
; RUN: attributor --passes partitions %t.ll | cmp - %t.ll
; Nothing is remembered in a module that can change the schedule.
; RUN: (cat %s; echo 'declare void @kmp_set_defaults(ptr)') > %t.defaults.ll
; RUN: attributor --passes partitions --remarks=all %t.defaults.ll 2> %t.why | cmp - %t.defaults.ll
; RUN: grep -q 'kmp_set_defaults may change the schedule' %t.why

@sink = global i32 0

; CHECK-LABEL: define void @same_bounds(
; CHECK:      [[FILLED:%.*]] = alloca i1
; CHECK:      store i1 false, ptr [[FILLED]]
; CHECK-NEXT: call void @unknown()
; CHECK:      load i1, ptr [[FILLED]]
; CHECK-COUNT-4: icmp eq i32
; CHECK:      call void @__kmpc_for_static_init_4(
; CHECK-NEXT: call void @__kmpc_for_static_fini(
; CHECK:      store i1 true, ptr [[FILLED]]
; CHECK:      store i32 {{.*}}, ptr %lower
; CHECK-NOT:  __kmpc_for_static
; CHECK:      ret void
; REMARK-DAG: this loop asks for its partition only when its bounds have changed
define void @same_bounds(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  call void @unknown()
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  call void @__kmpc_barrier(ptr null, i32 %thread)
  call void @quiet()
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  ret void
}

; The third loop is in another stretch.
; CHECK-LABEL: define void @neighbours(
; CHECK:         [[FILLED:%.*]] = alloca i1
; CHECK-COUNT-2: load i1, ptr [[FILLED]]
; CHECK:         call void @unknown()
; CHECK:         @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: this loop and another with the same bounds share a partition
define void @neighbours(i32 %thread, i32 %n) {
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first2 = load i32, ptr %lower
  store volatile i32 %first2, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  call void @unknown()
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first3 = load i32, ptr %lower
  store volatile i32 %first3, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  ret void
}

; CHECK-LABEL: define void @triangle(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: its bounds change with the loop round it
define void @triangle(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %count, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  ret void
}

; CHECK-LABEL: define void @fiber(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: the loop round it may change the team or the schedule
define void @fiber(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  call void @reaches_unknown()
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  ret void
}

; CHECK-LABEL: define void @serialized(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
define void @serialized(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  call void @__kmpc_serialized_parallel(ptr null, i32 %thread)
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  ret void
}

; CHECK-LABEL: define void @simd(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: its schedule has the modifier `simd`
define void @simd(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 45, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  ret void
}

; CHECK-LABEL: define void @unpaired(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: its calls of the runtime are entangled
define void @unpaired(i32 %thread, i32 %n) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  %count = phi i32 [ 0, %entry ], [ %next, %round ]
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  %next = add i32 %count, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %round, label %end
end:
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  ret void
}

; CHECK-LABEL: define void @task(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
define void @task(i32 %thread, i32 %n, i1 %more) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  %task = call ptr @__kmpc_omp_task_alloc(ptr null, i32 %thread, i32 1, i64 40, i64 0, ptr @unknown)
  br i1 %more, label %round, label %end
end:
  ret void
}

; CHECK-LABEL: define void @jumps(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
; REMARK-DAG: its function uses setjmp
define void @jumps(i32 %thread, i32 %n, i1 %more) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  %again = call i32 @setjmp(ptr null)
  br label %round
round:
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  br i1 %more, label %round, label %end
end:
  ret void
}

; In the first round, the closing call ends a loop that the caller has begun.
; CHECK-LABEL: define void @side_entry(
; CHECK: @__kmpc_for_static_init_4({{.*}} ptr %lower,
define void @side_entry(i32 %thread, i32 %n, i1 %more) {
entry:
  %last = alloca i32
  %lower = alloca i32
  %upper = alloca i32
  %stride = alloca i32
  br label %round
round:
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  store i32 0, ptr %lower
  store i32 %n, ptr %upper
  call void @__kmpc_for_static_init_4(ptr null, i32 %thread, i32 34, ptr %last, ptr %lower, ptr %upper, ptr %stride, i32 1, i32 1)
  %first = load i32, ptr %lower
  store volatile i32 %first, ptr @sink
  br i1 %more, label %round, label %end
end:
  call void @__kmpc_for_static_fini(ptr null, i32 %thread)
  ret void
}

define internal void @quiet() {
  store i32 1, ptr @sink
  ret void
}

define internal void @reaches_unknown() {
  call void @unknown()
  ret void
}

declare void @unknown()
declare i32 @setjmp(ptr) returns_twice
declare ptr @__kmpc_omp_task_alloc(ptr, i32, i32, i64, i64, ptr)
declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32)
declare void @__kmpc_for_static_fini(ptr, i32)
declare void @__kmpc_barrier(ptr, i32)
declare void @__kmpc_serialized_parallel(ptr, i32)

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
