; A set value is a hint for the divisions that it reaches, and the getter still decides.
; RUN: attributor %s | FileCheck %s
; RUN: attributor %s | attributor --stats --disable-output 2>&1 | not grep divisors-hinted
; RUN: attributor --icv-semantics runtime %s | FileCheck %s --check-prefix=RUNTIME

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare void @use(i64)

; CHECK-LABEL: define {{.*}} @share(
; CHECK:         %[[IS:.*]] = icmp eq i64 %parts, 6
; CHECK-NEXT:    br i1 %[[IS]], {{.*}} !prof
; CHECK:         sdiv exact i64 %items, 6
; CHECK:         sdiv exact i64 %items, %parts
; RUNTIME:       %share = sdiv exact i64 %items, 6
define internal i64 @share(i64 %items, i64 %parts) {
  %share = sdiv exact i64 %items, %parts
  ret i64 %share
}

; CHECK-LABEL: define {{.*}} @owner(
; CHECK:         urem i64 %key, 6
; CHECK:         and i64 %key,
; CHECK:         urem i64 %key, %parts
define linkonce_odr i64 @owner(i64 %key, i64 %parts) {
  %owner = urem i64 %key, %parts
  ret i64 %owner
}

; CHECK-LABEL: define {{.*}} @run(
; CHECK-NOT:     icmp
; CHECK:         ret void
define void @run(i64 %items) {
  call void @omp_set_num_threads(i32 6)
  %n = call i32 @omp_get_max_threads()
  %parts = sext i32 %n to i64
  %once = udiv i64 %items, %parts
  %share = call i64 @share(i64 %once, i64 %parts)
  %owner = call i64 @owner(i64 %share, i64 %parts)
  call void @use(i64 %owner)
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
