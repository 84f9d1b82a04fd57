; The OpenMP runtime keeps the thread count where no optimizer sees it, so this loop
; calls the runtime and divides by an unknown number in every iteration:
;
;   static unsigned owner(unsigned key) { return key % omp_get_max_threads(); }
;
;   void count(unsigned *load, unsigned n) {
;     omp_set_num_threads(4);
;     for (unsigned i = 0; i < n; i++) load[owner(i)]++;
;   }
;
; By default the division gets a mask as a fast path, and LLVM learns that it may hoist the call.
; With `--icv-semantics runtime`, which assumes that nothing caps the threads, the call folds to 4.

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()

define internal i32 @owner(i32 %key) {
entry:
  %threads = call i32 @omp_get_max_threads()
  %owner = urem i32 %key, %threads
  ret i32 %owner
}

define void @count(ptr %load, i32 %n) {
entry:
  call void @omp_set_num_threads(i32 4)
  br label %test

test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %done

body:
  %owner = call i32 @owner(i32 %i)
  %slot = getelementptr i32, ptr %load, i32 %owner
  %old = load i32, ptr %slot
  %new = add i32 %old, 1
  store i32 %new, ptr %slot
  %next = add i32 %i, 1
  br label %test

done:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
