; A lifetime marker discards the contents of a slot. Freezing what is read then may give anything.

; RUN: split-file %s %t
; RUN: attributor --passes values %t/whole.ll | FileCheck %t/whole.ll
; RUN: attributor --passes values %t/sized.ll | FileCheck %t/sized.ll

;--- whole.ll
; CHECK-LABEL: @within(
; CHECK: ret i32 5
define i32 @within() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 5, ptr %slot
  %v = load i32, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  %fixed = freeze i32 %v
  ret i32 %fixed
}

; CHECK-LABEL: @restarted(
; CHECK: ret i32 %fixed
define i32 @restarted() {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 5, ptr %slot
  call void @llvm.lifetime.start.p0(ptr %slot)
  %v = load i32, ptr %slot
  %fixed = freeze i32 %v
  ret i32 %fixed
}

; CHECK-LABEL: @ended_on_one_path(
; CHECK: ret i32 %fixed
define i32 @ended_on_one_path(i1 %c) {
  %slot = alloca [2 x i32]
  %second = getelementptr i32, ptr %slot, i64 1
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 5, ptr %second
  br i1 %c, label %end, label %join
end:
  call void @llvm.lifetime.end.p0(ptr %slot)
  br label %join
join:
  %v = load i32, ptr %second
  %fixed = freeze i32 %v
  ret i32 %fixed
}

; CHECK-LABEL: @copied_for_callee(
; CHECK: ret i32 %fixed
define i32 @copied_for_callee() {
  %slot = alloca i32
  %copy = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 5, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %slot, i64 4, i1 false)
  %v = call i32 @get(ptr %copy)
  %fixed = freeze i32 %v
  ret i32 %fixed
}

define internal i32 @get(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

; What an earlier lifetime stored does not spoil a later one.
; CHECK-LABEL: @forgotten(
; CHECK: ret i32 7
define i32 @forgotten(i1 %c, i32 %x) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 %x, ptr %slot
  call void @llvm.lifetime.end.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %slot)
  br i1 %c, label %set, label %join
set:
  store i32 7, ptr %slot
  br label %join
join:
  %v = load i32, ptr %slot
  ret i32 %v
}

;--- sized.ll
; Before LLVM 22, a marker may cover a part of an object, or stand in a callee.

; CHECK-LABEL: @beyond_the_size(
; CHECK: ret i32 %v
define i32 @beyond_the_size(i1 %c, i32 %x) {
  %slot = alloca [2 x i32]
  %second = getelementptr i32, ptr %slot, i64 1
  store i32 %x, ptr %second
  call void @llvm.lifetime.start.p0(i64 4, ptr %slot)
  br i1 %c, label %set, label %join
set:
  store i32 7, ptr %second
  br label %join
join:
  %v = load i32, ptr %second
  ret i32 %v
}

; CHECK-LABEL: @restarted_by_callee(
; CHECK: ret i32 %fixed
define i32 @restarted_by_callee() {
  %slot = alloca i32
  store i32 5, ptr %slot
  call void @restart(ptr %slot)
  %v = load i32, ptr %slot
  %fixed = freeze i32 %v
  ret i32 %fixed
}

define internal void @restart(ptr %p) {
  call void @llvm.lifetime.start.p0(i64 4, ptr %p)
  ret void
}

declare void @llvm.lifetime.start.p0(i64, ptr)
