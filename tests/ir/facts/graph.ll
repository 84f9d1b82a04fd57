; RUN: attributor facts --format graph --icv-semantics runtime %s | FileCheck %s

; A stack slot becomes a phi, and the loop's test gives the counter a narrower name on each edge.
; CHECK-LABEL: graph @count ; returns 100 noundef
; CHECK: head:
; CHECK-NEXT: [[I:v[0-9]+]]: i32 = phi [0, entry], {{\[}}[[NEW:v[0-9]+]], body] ; %i: [0, 101) noundef
; CHECK-NEXT: [[MORE:v[0-9]+]]: i1 = icmp slt [[I]], 100 ; %more: anything
; CHECK-NEXT: branch [[MORE]] -> body, done
; CHECK-NEXT: body:
; CHECK-NEXT: [[OLD:v[0-9]+]]: i32 = pi [[I]] slt 100 ; %old: [0, 100)
; CHECK-NEXT: [[NEW]]: i32 = add nsw [[OLD]], 1 ; %new: [1, 101)
; CHECK: i32 = pi [[I]] sge 100 ; %last: 100
; CHECK: branch {{v[0-9]+}} -> never (dead), exit
; CHECK-NEXT: never: ; dead
define i32 @count() {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %head
head:
  %i = load i32, ptr %slot
  %more = icmp slt i32 %i, 100
  br i1 %more, label %body, label %done
body:
  %old = load i32, ptr %slot
  %new = add nsw i32 %old, 1
  store i32 %new, ptr %slot
  br label %head
done:
  %last = load i32, ptr %slot
  %is_small = icmp slt i32 %last, 50
  br i1 %is_small, label %never, label %exit
never:
  ret i32 -1
exit:
  ret i32 %last
}

; The memory behind a pointer that is only read is one more input.
; CHECK-LABEL: graph @twice
; CHECK-NEXT: v1: ptr = input %p ; nonnull
; CHECK-NEXT: v2: i32 = input [%p+0] ; {1, 20}
; CHECK: observe v2 ; %v: {1, 20}
define internal i32 @twice(ptr %p) {
  %v = load i32, ptr %p
  %r = add i32 %v, %v
  ret i32 %r
}

; CHECK-LABEL: graph @both ; returns 42
; CHECK: call @twice({{v[0-9]+}}, [%p+0]: 1) ; %x: 2 noundef, from context 0
; CHECK-NEXT: call @twice({{v[0-9]+}}, [%p+0]: 20) ; %y: 40 noundef, from context 1
define i32 @both() {
  %a = alloca i32
  store i32 1, ptr %a
  %x = call i32 @twice(ptr %a)
  store i32 20, ptr %a
  %y = call i32 @twice(ptr %a)
  %sum = add i32 %x, %y
  ret i32 %sum
}

; Hidden state is an input and an output, with one output for each way out of the call.
; CHECK-LABEL: graph @set ; returns $nthreads: 4 noundef; unwinds $nthreads: 2 noundef
; CHECK: call @may_throw() ; may unwind
define internal void @set(i32 %n) {
  call void @omp_set_num_threads(i32 %n)
  call void @may_throw()
  call void @omp_set_num_threads(i32 4)
  ret void
}

; CHECK-LABEL: graph @get
; CHECK-NEXT: v1: i32 = input $nthreads
; CHECK: [[RETURNED:v[0-9]+]]: i32 = output $nthreads on return ; %n: 4
; CHECK-NEXT: [[UNWOUND:v[0-9]+]]: i32 = output $nthreads on unwind ; 2
; CHECK-NEXT: call @set(2, $nthreads: v1) -> ok, pad ; may unwind
; CHECK: return [[RETURNED]], $nthreads: [[RETURNED]]
; CHECK: unwind $nthreads: [[UNWOUND]]
define i32 @get() personality ptr @personality {
entry:
  invoke void @set(i32 2) to label %ok unwind label %pad
ok:
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; CHECK-LABEL: graph @unused ; dead
; CHECK-NOT: graph
define internal void @unused() {
  ret void
}

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare void @may_throw() memory(none)
declare i32 @personality(...)

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
