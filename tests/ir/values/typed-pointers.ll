; LLVM 14 gets the same gains, in its own spellings.

; VERIFIER: 14
; RUN: attributor %s | FileCheck %s --implicit-check-not='memory(' --implicit-check-not='range('
; RUN: attributor --check-facts %s -o %t

target datalayout = "e-i64:64"

declare i32 @dprintf(i32, i16*, ...)
declare void @llvm.lifetime.start.p0i8(i64, i8*)

; CHECK: define i32 @reads(i32* {{.*}}nocapture{{.*}} %p)
define i32 @reads(i32* %p) {
  %value = load i32, i32* %p
  ret i32 %value
}

; CHECK-LABEL: @caller(
; CHECK: ret i32 4
define i32 @caller() {
  %p = alloca i32
  %bytes = bitcast i32* %p to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %bytes)
  store i32 4, i32* %p
  %r = call i32 @reads(i32* %p)
  ret i32 %r
}

; CHECK: attributes #0 = { {{.*}}argmemonly
