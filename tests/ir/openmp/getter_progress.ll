; LLVM must not take a function that reaches an annotated getter to return, and so delete its calls.
; RUN: attributor %s -o %t.ll
; RUN: FileCheck %s --check-prefix=ANNOTATED < %t.ll
; RUN: opt -O2 -S %t.ll | FileCheck %s

; The default leaves the annotation out where it would be an assumption.
; RUN: (cat %s; echo '@environ = external global ptr') | attributor | not grep '^attributes.*inaccessiblemem'
; RUN: sed 's/= !{!0}/= !{!0, !1}/' %s | attributor | not grep '^attributes.*inaccessiblemem'

; ANNOTATED: declare i32 @omp_get_max_threads() #[[GETTER:[0-9]+]]
; ANNOTATED: attributes #[[GETTER]] = { {{.*}}inaccessiblemem

declare i32 @omp_get_max_threads()

define linkonce_odr i32 @share(i32 %items) mustprogress noinline nounwind {
  %n = call i32 @omp_get_max_threads()
  %share = udiv i32 %items, %n
  ret i32 %share
}

define internal i32 @apply(ptr %function) mustprogress noinline nounwind {
  %share = call i32 %function()
  ret i32 %share
}

define internal i32 @threads() mustprogress noinline nounwind {
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

define i32 @called(i32 %items) {
  %share = call i32 @share(i32 %items)
  ret i32 %share
}

; CHECK-LABEL: define {{.*}} @starts(
; CHECK:         call {{.*}}@apply(
define void @starts() mustprogress {
  call i32 @apply(ptr @threads)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
!1 = !{i32 1, !"EnableSplitLTOUnit", i32 1}
