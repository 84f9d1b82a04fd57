; `llvm.is.constant` and `llvm.objectsize` must not learn what LLVM cannot find out in the code that
; they guard. Nothing is folded on the way to them, and everything else is.

; RUN: attributor %s | FileCheck %s --implicit-check-not=.copy

@buffer = global [8 x i8] zeroinitializer
@setting = internal global i32 6

; CHECK-LABEL: @from_memory(
; CHECK: %width = load i32, ptr %r
; CHECK-NEXT: %bits = shl i32 %width, 1
; CHECK-NEXT: @llvm.is.constant.i32(i32 %bits)
; CHECK-NEXT: @show(i1 %known, i32 9)
define internal void @from_memory(ptr %r, i32 %other) {
  %width = load i32, ptr %r
  %bits = shl i32 %width, 1
  %known = call i1 @llvm.is.constant.i32(i32 %bits)
  call void (...) @show(i1 %known, i32 %other)
  ret void
}

; A range of one value would be a fold too.
; CHECK-LABEL: @from_argument(i32 %x)
; CHECK: store i32 %x, ptr %slot
; CHECK: @llvm.is.constant.i32(i32 %v)
define internal i1 @from_argument(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %v = load i32, ptr %slot
  %known = call i1 @llvm.is.constant.i32(i32 %v)
  ret i1 %known
}

; CHECK-LABEL: define internal i32 @from_result(
; CHECK-NEXT: %v = load i32, ptr @setting
define internal i32 @from_result() {
  %v = load i32, ptr @setting
  ret i32 %v
}

define linkonce_odr i32 @inline_one() {
  ret i32 1
}

; CHECK-LABEL: @from_branch(i32 %x)
; CHECK: br i1 %small, label %then, label %join
; CHECK: @llvm.is.constant.i32(i32 %v)
; CHECK-NEXT: @show(i1 %known)
; CHECK-NEXT: ret void
define internal void @from_branch(i32 %x) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  %small = icmp ult i32 %x, 10
  br i1 %small, label %then, label %join
then:
  store i32 2, ptr %slot
  br label %join
join:
  %v = load i32, ptr %slot
  %known = call i1 @llvm.is.constant.i32(i32 %v)
  call void (...) @show(i1 %known)
  %tiny = icmp ult i32 %x, 5
  br i1 %tiny, label %yes, label %no
yes:
  ret void
no:
  call void (...) @show()
  ret void
}

; CHECK-LABEL: @set_width(
; CHECK: store i32 %width, ptr %out
define internal void @set_width(ptr %out) {
  %width = load i32, ptr @setting
  store i32 %width, ptr %out
  ret void
}

; LLVM finds these stores once it has inlined.
; CHECK-LABEL: @from_other_writes(
; CHECK: store i32 %width, ptr %heap
; CHECK: store i64 6, ptr %next
define void @from_other_writes() {
  %slot = alloca i32
  call void @set_width(ptr %slot)
  %v = load i32, ptr %slot
  %a = call i1 @llvm.is.constant.i32(i32 %v)
  %heap = call ptr @allocate()
  %width = load i32, ptr @setting
  store i32 %width, ptr %heap
  %next = getelementptr i8, ptr %heap, i64 8
  %wide = zext i32 %width to i64
  store i64 %wide, ptr %next
  %w = load i32, ptr %heap
  %b = call i1 @llvm.is.constant.i32(i32 %w)
  call void (...) @show(i1 %a, i1 %b)
  ret void
}

; CHECK-LABEL: @size_of(
; CHECK: @llvm.objectsize.i64.p0(ptr %p,
define internal i64 @size_of(ptr %holder) {
  %p = load ptr, ptr %holder
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  ret i64 %size
}

; CHECK-LABEL: @caller(
; CHECK: store i32 %stored, ptr %r
; CHECK: @from_argument(i32 %result)
; CHECK: @llvm.is.constant.i32(i32 %one)
; CHECK: @show(i1 %a, i1 %b, i64 %c, i32 6)
define void @caller() {
  %r = alloca i32
  %holder = alloca ptr
  %stored = call i32 @from_result()
  store i32 %stored, ptr %r
  call void @from_memory(ptr %r, i32 9)
  %result = call i32 @from_result()
  %a = call i1 @from_argument(i32 %result)
  %one = call i32 @inline_one()
  %b = call i1 @llvm.is.constant.i32(i32 %one)
  call void @from_branch(i32 3)
  store ptr @buffer, ptr %holder
  %c = call i64 @size_of(ptr %holder)
  %elsewhere = call i32 @from_result()
  call void (...) @show(i1 %a, i1 %b, i64 %c, i32 %elsewhere)
  ret void
}

declare ptr @allocate()
declare void @show(...)
declare i1 @llvm.is.constant.i32(i32) convergent nounwind willreturn memory(none)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1) nounwind willreturn memory(none)
declare void @sets_the_dialect(i32 range(i32 0, 1))
