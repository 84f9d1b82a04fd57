; Attributes settle in one run, count as rewrites, and stay true when the budget runs out.
; RUN: attributor %s -o %t.ll
; RUN: attributor %t.ll --stats -o %t.again.ll 2>&1 | FileCheck %s --check-prefix=AGAIN
; RUN: cmp %t.ll %t.again.ll
; RUN: attributor --passes attributes --bisect 1 %s | FileCheck %s --check-prefix=ONE
; RUN: attributor --budget 1 %s | FileCheck %s --check-prefix=SPENT

; AGAIN-NOT: functions-annotated
; ONE: define void @leaf({{.*}} #
; ONE: define void @frees(ptr %p) {
; SPENT: define void @frees(ptr %p)
; SPENT-NOT: nofree
define void @leaf(ptr %p) {
  call void @free(ptr nocapture %p)
  ret void
}

define void @frees(ptr %p) {
  call void @leaf(ptr %p)
  ret void
}

declare void @free(ptr) nounwind
