; An unsigned remainder whose hint is a power of two needs only the mask, which also serves a lower cap.
; RUN: attributor %s | FileCheck %s
; RUN: attributor %s | attributor --stats --disable-output 2>&1 | not grep divisors-hinted

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()

; CHECK-LABEL: define {{.*}} @owner(
; CHECK-NEXT:    %[[MASK:.*]] = sub i32 %parts, 1
; CHECK-NEXT:    %[[UPPER:.*]] = and i32 %parts, %[[MASK]]
; CHECK-NEXT:    %[[IS:.*]] = icmp eq i32 %[[UPPER]], 0
; CHECK-NEXT:    br i1 %[[IS]], {{.*}} !prof
; CHECK:         and i32 %key, %[[MASK]]
; CHECK:         urem i32 %key, %parts
define internal i32 @owner(i32 %key, i32 %parts) {
  %owner = urem i32 %key, %parts
  ret i32 %owner
}

define i32 @run(i32 %key) {
  call void @omp_set_num_threads(i32 4)
  %parts = call i32 @omp_get_max_threads()
  %owner = call i32 @owner(i32 %key, i32 %parts)
  ret i32 %owner
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
