; A function is `willreturn` if its loops end and its calls come back.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @leaf(
define void @leaf() {
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @calls_leaf(
define void @calls_leaf() {
  call void @leaf()
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @calls_reader(
define void @calls_reader() {
  call void @reader()
  ret void
}

; Optimism proves nothing round a cycle.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @ping(
define void @ping(i1 %c) {
  br i1 %c, label %again, label %done
again:
  call void @pong(i1 %c)
  ret void
done:
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @pong(
define void @pong(i1 %c) {
  call void @ping(i1 %c)
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @volatile(
define void @volatile(ptr %p) {
  store volatile i8 0, ptr %p
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @counts(
define void @counts(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; The bound may be the largest value.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @counts_inclusive(
define void @counts_inclusive(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ule i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Overflow would give poison to the branch.
; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @counts_without_overflow(
define void @counts_without_overflow(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; An even step can miss the bound.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @steps_over(
define void @steps_over(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @steps_over_the_top(
define void @steps_over_the_top(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @steps_in_range(
define void @steps_in_range(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

; An odd step reaches every value.
; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @steps_by_three(
define void @steps_by_three(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @moving_bound(
define void @moving_bound(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = add i32 %i, %n
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %v
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Nothing tests the counter, so it may be poison for ever.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @untested(
define void @untested(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %next = add nsw i32 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @promised(
define void @promised(i32 %n, ptr %p) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @promised_by_loop(
define void @promised_by_loop(i32 %n, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %next = add i32 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

; Waiting on an atomic counts as progress.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @waits(
define void @waits(i32 %n, ptr %p) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load atomic i32, ptr %p monotonic, align 4
  %next = add i32 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; So does I/O.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @prints(
define void @prints(i32 %n, ptr %p) mustprogress {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = call i32 @print()
  %next = add i32 %i, 1
  %more = icmp ne i32 %v, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK: willreturn{{.*}}
; CHECK-NEXT: define {{.*}} @counter_in_memory(
define void @counter_in_memory(i32 %n) {
  %i = alloca i32
  store i32 0, ptr %i
  br label %test
test:
  %a = load i32, ptr %i
  %more = icmp ult i32 %a, %n
  br i1 %more, label %body, label %done
body:
  %b = load i32, ptr %i
  %next = add i32 %b, 1
  store i32 %next, ptr %i
  br label %test
done:
  ret void
}

; One way round skips the test.
; CHECK-NOT: willreturn
; CHECK: define {{.*}} @skips_test(
define void @skips_test(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %latch, label %test
test:
  %more = icmp ult i32 %i, 9
  br i1 %more, label %latch, label %done
latch:
  %next = add i32 %i, 1
  br label %loop
done:
  ret void
}

; CHECK-NOT: willreturn
; CHECK: define {{.*}} @irreducible(
define void @irreducible(i1 %c, i1 %d) {
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br i1 %d, label %a, label %done
done:
  ret void
}

declare void @reader() nounwind memory(read)
declare i32 @print() nosync nounwind willreturn

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
