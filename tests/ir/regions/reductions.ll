; RUN: attributor --passes reductions --remarks=all %s -o %t.ll 2> %t.remarks
; RUN: FileCheck %s < %t.ll
; RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
; RUN: opt -S -passes=sroa %t.ll | FileCheck %s --check-prefix=PROMOTED
; A second run leaves the copies alone.
; RUN: attributor --passes reductions %t.ll | cmp - %t.ll

target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"

@lock = common global [8 x i32] zeroinitializer
@seen = global ptr null

; CHECK-LABEL: define double @number_and_pair(
; CHECK:      [[SUM:%.*]] = alloca double, align 8
; CHECK-NEXT: [[PAIR:%.*]] = alloca [2 x i32], align 4
; CHECK:      store ptr [[SUM]], ptr %list
; CHECK:      store ptr [[PAIR]], ptr %second
; CHECK-NEXT: [[BEFORE:%.*]] = load double, ptr %sum
; CHECK-NEXT: store double [[BEFORE]], ptr [[SUM]]
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr [[PAIR]], ptr %pair, i64 8,
; CHECK-NEXT: call i32 @__kmpc_reduce(
; CHECK-NEXT: [[AFTER:%.*]] = load double, ptr [[SUM]]
; CHECK-NEXT: store double [[AFTER]], ptr %sum
; CHECK-NEXT: call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr [[PAIR]], i64 8,
; PROMOTED-LABEL: define double @number_and_pair(
; PROMOTED-NOT:   {{%sum|%pair}} = alloca
; PROMOTED:       ret double
define double @number_and_pair(i32 %thread) {
  %sum = alloca double, align 8
  %pair = alloca [2 x i32], align 4
  %list = alloca [2 x ptr], align 8
  store double 1.0, ptr %sum
  store i64 7, ptr %pair, align 4
  br label %end
end:
  store ptr %sum, ptr %list
  %second = getelementptr [2 x ptr], ptr %list, i64 0, i64 1
  store ptr %pair, ptr %second
  %how = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 2, i64 16, ptr %list, ptr @add, ptr @lock)
  %result = load double, ptr %sum
  ret double %result
}

; The combiner keeps the second address only.
; CHECK-LABEL: define void @combiner_keeps(
; CHECK: store ptr %{{[0-9]+}}, ptr %list
; CHECK: store ptr %kept, ptr %second
; REMARK-DAG: the combiner may keep its address
define void @combiner_keeps(i32 %thread) {
  %sum = alloca double, align 8
  %kept = alloca double, align 8
  %list = alloca [2 x ptr], align 8
  store double 1.0, ptr %sum
  store double 1.0, ptr %kept
  br label %end
end:
  store ptr %sum, ptr %list
  %second = getelementptr i8, ptr %list, i64 8
  store ptr %kept, ptr %second
  %how = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 2, i64 16, ptr %list, ptr @keep_second, ptr @lock)
  ret void
}

; A task could write it during the call.
; CHECK-LABEL: define void @escapes_or_is_large(
; CHECK: store ptr %sum, ptr %list
; CHECK: store ptr %large, ptr %second
; REMARK-DAG: other code may keep its address
; REMARK-DAG: it may be larger than 256 bytes
define void @escapes_or_is_large(i32 %thread) {
  %sum = alloca double, align 8
  %large = alloca [65 x i32], align 4
  %list = alloca [2 x ptr], align 8
  store double 1.0, ptr %sum
  store i32 1, ptr %large
  call void @unknown(ptr %sum)
  br label %end
end:
  store ptr %sum, ptr %list
  %second = getelementptr i8, ptr %list, i64 8
  store ptr %large, ptr %second
  %how = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 2, i64 16, ptr %list, ptr @add, ptr @lock)
  ret void
}

; CHECK-LABEL: define void @list_escapes(
; CHECK: store ptr %sum, ptr %list
define void @list_escapes(i32 %thread) {
  %sum = alloca double, align 8
  %list = alloca [1 x ptr], align 8
  store double 1.0, ptr %sum
  br label %end
end:
  store ptr %sum, ptr %list
  call void @unknown(ptr %list)
  %how = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 1, i64 8, ptr %list, ptr @add, ptr @lock)
  ret void
}

; The second call would find the copy that was made for the first.
; CHECK-LABEL: define void @list_used_again(
; CHECK: store ptr %sum, ptr %list
define void @list_used_again(i32 %thread) {
  %sum = alloca double, align 8
  %list = alloca [1 x ptr], align 8
  store double 1.0, ptr %sum
  br label %end
end:
  store ptr %sum, ptr %list
  %how = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 1, i64 8, ptr %list, ptr @add, ptr @lock)
  store double 2.0, ptr %sum
  %again = call i32 @__kmpc_reduce(ptr null, i32 %thread, i32 1, i64 8, ptr %list, ptr @add, ptr @lock)
  ret void
}

define internal void @add(ptr %outs, ptr %ins) {
  %out = load ptr, ptr %outs
  %in = load ptr, ptr %ins
  %left = load double, ptr %out
  %right = load double, ptr %in
  %sum = fadd double %left, %right
  store double %sum, ptr %out
  ret void
}

define internal void @keep_second(ptr %outs, ptr %ins) {
  %second = getelementptr i8, ptr %ins, i64 8
  %in = load ptr, ptr %second
  store ptr %in, ptr @seen
  ret void
}

declare void @unknown(ptr)
declare i32 @__kmpc_reduce(ptr, i32, i32, i64, ptr, ptr, ptr)

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"openmp", i32 51}
