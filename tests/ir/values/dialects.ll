; New attributes use the spellings of the version given.

; RUN: attributor --llvm-version 16 %s | FileCheck %s --check-prefixes=CHECK,V16
; RUN: attributor --llvm-version 19 %s | FileCheck %s --check-prefixes=CHECK,V19
; RUN: attributor --llvm-version 22 %s | FileCheck %s --check-prefixes=CHECK,V22

; V16: define i32 @low_bits(ptr {{.*}}nocapture
; V19: define range(i32 0, 16) i32 @low_bits(ptr {{.*}}nocapture
; V22: define range(i32 0, 16) i32 @low_bits(ptr {{.*}}captures(none)
; CHECK: memory(argmem: read)
define i32 @low_bits(ptr %p) {
  %value = load i32, ptr %p
  %low = and i32 %value, 15
  ret i32 %low
}
