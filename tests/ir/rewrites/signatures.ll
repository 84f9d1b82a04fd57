; RUN: attributor --passes signatures %s | opt -S | FileCheck %s
; RUN: attributor facts %s | grep 'what parameter 0 points to can be passed by value'

target datalayout = "e-i64:64"

@sink = global i32 0

declare i32 @llvm.experimental.deoptimize.i32(...)

; CHECK-LABEL: define internal void @unused(i32 %kept)
define internal i32 @unused(i32 %dropped, i32 %kept, i32 %only_returned) {
  store i32 %kept, ptr @sink
  ret i32 %only_returned
}

; CHECK-LABEL: define i32 @exported(i32 %unused)
define i32 @exported(i32 %unused) {
  ret i32 0
}

; CHECK-LABEL: define internal i32 @deoptimizes(
define internal i32 @deoptimizes() {
  %r = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %r
}

; CHECK-LABEL: @promoted(i32 %{{[^,]*}})
; CHECK-NOT: load
; CHECK: ret void
define internal void @promoted(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 4
  %value = load i32, ptr %field
  store i32 %value, ptr @sink
  ret void
}

; CHECK-LABEL: @written_first(ptr %p, ptr %q)
define internal void @written_first(ptr %p, ptr %q) {
  store i32 1, ptr %q
  %value = load i32, ptr %p
  store i32 %value, ptr @sink
  ret void
}

; CHECK-LABEL: @past_the_end(ptr %p, i1 %c)
define internal void @past_the_end(ptr %p, i1 %c) {
  br i1 %c, label %far, label %end
far:
  %field = getelementptr i8, ptr %p, i64 8
  %value = load i32, ptr %field
  store i32 %value, ptr @sink
  br label %end
end:
  ret void
}

; CHECK-LABEL: @privatized(i32 %{{[^,]*}}, i32 %{{[^,]*}})
; CHECK-NEXT: alloca
define internal void @privatized(ptr byval({ i32, i32 }) %p) {
  store volatile i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @padded(ptr byval
define internal void @padded(ptr byval({ i8, i32 }) %p) {
  store volatile i32 1, ptr %p
  ret void
}

; CHECK-LABEL: @caller(
; CHECK: call void @unused(i32 2)
; CHECK: [[FIELD:%.*]] = load i32
; CHECK-NEXT: call void @promoted(i32 [[FIELD]])
define void @caller(i64 %bits, i1 %c) {
  %pair = alloca i64
  store i64 %bits, ptr %pair
  call i32 @unused(i32 1, i32 2, i32 3)
  call i32 @exported(i32 1)
  call i32 @deoptimizes()
  call void @promoted(ptr %pair)
  call void @written_first(ptr %pair, ptr %pair)
  call void @past_the_end(ptr %pair, i1 %c)
  call void @privatized(ptr byval({ i32, i32 }) %pair)
  call void @padded(ptr byval({ i8, i32 }) %pair)
  ret void
}

; CHECK-LABEL: @wide(ptr %p)
define internal void @wide(ptr %p) "min-legal-vector-width"="0" {
  %value = load <16 x float>, ptr %p
  store <16 x float> %value, ptr @sink
  ret void
}

; CHECK-LABEL: @allocates(i32 %unused, i64 %size)
define internal ptr @allocates(i32 %unused, i64 %size) allocsize(1) {
  ret ptr @sink
}

define ptr @more_calls(<16 x float> %value) "min-legal-vector-width"="0" {
  %slot = alloca <16 x float>
  store <16 x float> %value, ptr %slot
  call void @wide(ptr %slot)
  %new = call ptr @allocates(i32 0, i64 4)
  ret ptr %new
}
