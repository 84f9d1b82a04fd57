; Which threads can run each block.
; RUN: attributor facts --icv-semantics runtime %s | FileCheck %s
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --check-prefix=FOLD

declare i32 @omp_get_thread_num()
declare i32 @__kmpc_master(ptr, i32)
declare i32 @__kmpc_masked(ptr, i32, i32)
declare i32 @__kmpc_single(ptr, i32)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @use(i32)
declare void @keep(ptr)

; CHECK-LABEL: define void @plain(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: primary
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @plain(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp eq i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @swapped_operands(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: primary
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @swapped_operands(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp eq i32 0, %id
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @swapped_edges(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: primary
define void @swapped_edges(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp ne i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @not_negative(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
define void @not_negative(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp sge i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @other_thread(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @other_thread(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp eq i32 %id, 1
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @switch(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: primary
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @switch(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  switch i32 %id, label %no [ i32 0, label %yes ]
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @shared_case(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @shared_case(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  switch i32 %id, label %no [ i32 0, label %yes  i32 1, label %yes ]
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @simplified(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: primary
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @simplified(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %zero = and i32 %gtid, 0
  %test = icmp eq i32 %id, %zero
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; It is not 0 on the primary thread.
; CHECK-LABEL: define void @master(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: primary
define void @master(i32 %gtid) {
  %id = call i32 @__kmpc_master(ptr null, i32 %gtid)
  %test = icmp eq i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @single(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: one
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @single(i32 %gtid) {
  %id = call i32 @__kmpc_single(ptr null, i32 %gtid)
  %test = icmp ne i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @masked(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: one
; CHECK:       {{^}}no:
; CHECK-NEXT:    threads: any
define void @masked(i32 %gtid) {
  %id = call i32 @__kmpc_masked(ptr null, i32 %gtid, i32 2)
  %test = icmp ne i32 %id, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @every_thread_masked(
; CHECK:       {{^}}yes:
; CHECK-NEXT:    threads: any
define void @every_thread_masked(i32 %gtid) {
  %id = call i32 @omp_get_thread_num()
  %chosen = call i32 @__kmpc_masked(ptr null, i32 %gtid, i32 %id)
  %test = icmp ne i32 %chosen, 0
  br i1 %test, label %yes, label %no
yes:
  ret void
no:
  ret void
}

; CHECK-LABEL: define void @both_edges(
; CHECK:       {{^}}join:
; CHECK-NEXT:    threads: any
define void @both_edges() {
  %id = call i32 @omp_get_thread_num()
  %test = icmp eq i32 %id, 0
  br i1 %test, label %join, label %join
join:
  ret void
}

; CHECK:       1/1 blocks thread 0 only
; CHECK-NEXT:  define internal void @inherits(
; FOLD-LABEL: define internal void @inherits(
; FOLD-NEXT:    call void @use(i32 0)
define internal void @inherits() {
  %id = call i32 @omp_get_thread_num()
  call void @use(i32 %id)
  ret void
}

; CHECK:       0/1 blocks thread 0 only
; CHECK-NEXT:  define internal void @mixed_callers(
; FOLD-LABEL: define internal void @mixed_callers(
; FOLD-NEXT:    call i32 @omp_get_thread_num
define internal void @mixed_callers() {
  %id = call i32 @omp_get_thread_num()
  call void @use(i32 %id)
  ret void
}

; CHECK:       0/1 blocks thread 0 only
; CHECK-NEXT:  define internal void @called_indirectly(
; FOLD-LABEL: define internal void @called_indirectly(
; FOLD-NEXT:    call i32 @omp_get_thread_num
define internal void @called_indirectly() {
  %id = call i32 @omp_get_thread_num()
  call void @use(i32 %id)
  ret void
}

; CHECK:       0/1 blocks thread 0 only
; CHECK-NEXT:  define internal void @region(
; FOLD-LABEL: define internal void @region(
; FOLD-NEXT:    call i32 @omp_get_thread_num
define internal void @region(ptr %gtid, ptr %bound) {
  %id = call i32 @omp_get_thread_num()
  call void @use(i32 %id)
  ret void
}

; CHECK:       1/3 blocks thread 0 only
; CHECK-NEXT:  define void @caller(
define void @caller(ptr %unknown) {
  %id = call i32 @omp_get_thread_num()
  %test = icmp eq i32 %id, 0
  br i1 %test, label %primary, label %all
primary:
  call void @inherits()
  call void @mixed_callers()
  call void @called_indirectly()
  call void @keep(ptr @called_indirectly)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @region)
  br label %all
all:
  call void @mixed_callers()
  call void %unknown()
  ret void
}
