; RUN: attributor --passes align %s | opt -S | FileCheck %s

declare void @lax(ptr align 32) nounwind willreturn

; CHECK-LABEL: @callee(ptr align 16 %whole, ptr align 4 %part, ptr %odd)
; CHECK-NEXT: store i64 0, ptr %whole, align 8
; CHECK-NEXT: store i64 0, ptr %part, align 4
; CHECK-NEXT: store i64 0, ptr %odd, align 1
define internal void @callee(ptr %whole, ptr %part, ptr %odd) {
  store i64 0, ptr %whole, align 1
  store i64 0, ptr %part, align 1
  store i64 0, ptr %odd, align 1
  ret void
}

define void @caller() {
  %buffer = alloca [32 x i8], align 16
  %part = getelementptr i8, ptr %buffer, i64 12
  %odd = getelementptr i8, ptr %buffer, i64 21
  call void @callee(ptr %buffer, ptr %part, ptr %odd)
  ret void
}

; A wrong alignment only poisons an argument that is not noundef.
; CHECK-LABEL: @from_uses(ptr align 8 %accessed, ptr %passed)
define void @from_uses(ptr %accessed, ptr %passed) {
  store i64 0, ptr %accessed, align 8
  call void @lax(ptr align 32 %passed)
  ret void
}
