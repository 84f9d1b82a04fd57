; A getter gives way to a constant, a setter's argument or a phi, unless something may intervene.
; RUN: attributor --icv-semantics runtime %s | FileCheck %s
; RUN: attributor --icv-semantics spec %s | FileCheck %s --check-prefix=SPEC
; RUN: attributor %s | FileCheck %s --check-prefix=STRICT

declare void @omp_set_num_threads(i32) nounwind
declare i32 @omp_get_max_threads() nounwind
declare void @omp_set_max_active_levels(i32) nounwind
declare i32 @omp_get_max_active_levels() nounwind
declare void @omp_set_schedule(i32, i32) nounwind
declare void @omp_get_schedule(ptr, ptr) nounwind
declare void @unknown()
declare void @use(i32) nounwind "llvm.assume"="omp_no_openmp"

; CHECK-LABEL: @constant(
; CHECK:         ret i32 4
; STRICT-LABEL: @constant(
; STRICT:         call i32 @omp_get_max_threads
define i32 @constant() {
  call void @omp_set_num_threads(i32 4)
  call void @use(i32 0)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @past_unknown_call(
; CHECK:         call i32 @omp_get_max_threads
; STRICT-LABEL: @past_unknown_call(
define i32 @past_unknown_call() {
  call void @omp_set_num_threads(i32 4)
  call void @unknown()
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @argument(
; CHECK:         [[POSITIVE:%.*]] = icmp sgt i32 %wanted, 1
; CHECK-NEXT:    [[N:%.*]] = select i1 [[POSITIVE]], i32 %wanted, i32 1
; CHECK-NEXT:    ret i32 [[N]]
; SPEC-LABEL: @argument(
; SPEC:         ret i32 %wanted
define i32 @argument(i32 %wanted) {
  call void @omp_set_num_threads(i32 %wanted)
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @ignored_write(
; CHECK:         ret i32 2
define i32 @ignored_write() {
  call void @omp_set_max_active_levels(i32 2)
  call void @omp_set_max_active_levels(i32 -1)
  %n = call i32 @omp_get_max_active_levels()
  ret i32 %n
}

; CHECK-LABEL: @two_paths(
; CHECK:         [[N:%.*]] = phi i32
; CHECK-NEXT:    ret i32 [[N]]
define i32 @two_paths(i1 %c) {
  call void @omp_set_num_threads(i32 2)
  br i1 %c, label %more, label %join
more:
  call void @omp_set_num_threads(i32 8)
  br label %join
join:
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; CHECK-LABEL: @one_path_unknown(
; CHECK:       join:
; CHECK-NEXT:    call i32 @omp_get_max_threads
define i32 @one_path_unknown(i1 %c) {
  br i1 %c, label %more, label %join
more:
  call void @omp_set_num_threads(i32 8)
  br label %join
join:
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

; The setter's argument is that of the previous iteration.
; CHECK-LABEL: @round_back_edge(
; CHECK:         phi i32 [ 7, %entry ], [ {{%.*}}, %loop ]
; CHECK-NOT:     @omp_get_max_threads
; CHECK:         ret void
define void @round_back_edge() {
entry:
  call void @omp_set_num_threads(i32 7)
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %n = call i32 @omp_get_max_threads()
  call void @use(i32 %n)
  %next = add nsw i32 %i, 1
  call void @omp_set_num_threads(i32 %i)
  %again = icmp slt i32 %next, 50
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @range_alone(
; CHECK-NEXT:    ret i1 true
define i1 @range_alone() {
  %n = call i32 @omp_get_max_threads()
  %positive = icmp sgt i32 %n, 0
  ret i1 %positive
}

; CHECK-LABEL: @out_parameters(
; CHECK:         store i32 2, ptr %kind
; CHECK-NEXT:    store i32 1, ptr %chunk
; CHECK-NEXT:    ret void
define void @out_parameters(ptr %kind, ptr %chunk) {
  call void @omp_set_schedule(i32 2, i32 0)
  call void @omp_get_schedule(ptr %kind, ptr %chunk)
  ret void
}

; The runtimes disagree on the chunk of `auto`.
; CHECK-LABEL: @auto_schedule(
; CHECK:         call void @omp_get_schedule
define void @auto_schedule(ptr %kind, ptr %chunk) {
  call void @omp_set_schedule(i32 4, i32 5)
  call void @omp_get_schedule(ptr %kind, ptr %chunk)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
