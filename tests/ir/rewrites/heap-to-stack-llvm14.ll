; RUN: attributor --passes heap-to-stack %s | FileCheck %s
; VERIFIER: 14

declare i8* @malloc(i64)
declare void @free(i8*)
declare void @use(i8* nofree nocapture) nounwind

; CHECK-LABEL: @in_a_loop(
; CHECK: alloca [1 x i64], align 16
; CHECK: call void @llvm.lifetime.start.p0i8(i64 8, i8* %
; CHECK-NOT: @free
define void @in_a_loop(i1 %c) {
  br label %loop
loop:
  %p = call i8* @malloc(i64 8)
  call void @use(i8* %p)
  call void @free(i8* %p)
  br i1 %c, label %loop, label %end
end:
  ret void
}
