; An intrinsic may stand for code that its attributes do not describe, so what they say of a pointer
; is believed only for those that just access memory.

; RUN: attributor %s | FileCheck %s

; CHECK-LABEL: @promise(ptr readnone %p)
define ptr @promise(ptr %p) {
  %frame = call ptr @llvm.coro.promise(ptr %p, i32 8, i1 true)
  ret ptr %frame
}

; CHECK-LABEL: @resume(ptr %p)
define void @resume(ptr %p) {
  %frame = call ptr @llvm.coro.promise(ptr captures(none) %p, i32 8, i1 true)
  call void @llvm.coro.resume(ptr %frame)
  ret void
}

; CHECK-LABEL: @free_frame(ptr %p)
define void @free_frame(ptr %p) {
  %memory = call ptr @llvm.coro.free(token none, ptr %p)
  call void @release(ptr %memory)
  ret void
}

; CHECK-LABEL: @base(ptr writeonly %p)
define void @base(ptr %p) {
  %base = call ptr @llvm.experimental.gc.get.pointer.base.p0.p0(ptr %p)
  store i32 1, ptr %base
  ret void
}

; CHECK-LABEL: @offset(ptr readnone %p)
define i64 @offset(ptr %p) {
  %offset = call i64 @llvm.experimental.gc.get.pointer.offset.p0(ptr %p)
  ret i64 %offset
}

; CHECK-LABEL: @through_unknown(
; CHECK: ret i32 %v
define i32 @through_unknown() {
  %slot = alloca i32
  store i32 1, ptr %slot
  %same = call ptr @llvm.not.yet.invented(ptr %slot)
  store i32 2, ptr %same
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @past_masked_load(
; CHECK: ret i32 1
define i32 @past_masked_load(<1 x i1> %mask, ptr %out) {
  %slot = alloca i32
  store i32 1, ptr %slot
  %lanes = call <1 x i32> @llvm.masked.load.v1i32.p0(ptr %slot, <1 x i1> %mask, <1 x i32> poison)
  store <1 x i32> %lanes, ptr %out
  %v = load i32, ptr %slot
  ret i32 %v
}

; CHECK-LABEL: @masked_load(ptr readonly captures(none) %p,
define <1 x i32> @masked_load(ptr %p, <1 x i1> %mask) {
  %lanes = call <1 x i32> @llvm.masked.load.v1i32.p0(ptr %p, <1 x i1> %mask, <1 x i32> poison)
  ret <1 x i32> %lanes
}

; CHECK-LABEL: @virtual_slot(ptr readonly %table)
define { ptr, i1 } @virtual_slot(ptr %table) {
  %entry = call { ptr, i1 } @llvm.type.checked.load(ptr %table, i32 0, metadata !"type")
  ret { ptr, i1 } %entry
}

declare void @release(ptr)
declare ptr @llvm.coro.promise(ptr captures(none), i32, i1) nounwind memory(none)
declare void @llvm.coro.resume(ptr)
declare ptr @llvm.coro.free(token, ptr readonly captures(none)) nounwind memory(argmem: read)
declare ptr @llvm.experimental.gc.get.pointer.base.p0.p0(ptr readnone captures(none)) nounwind memory(none)
declare i64 @llvm.experimental.gc.get.pointer.offset.p0(ptr readnone captures(none)) nounwind memory(none)
declare ptr @llvm.not.yet.invented(ptr readnone captures(none)) nounwind memory(none)
declare <1 x i32> @llvm.masked.load.v1i32.p0(ptr captures(none), <1 x i1>, <1 x i32>) nounwind memory(argmem: read)
declare { ptr, i1 } @llvm.type.checked.load(ptr, i32, metadata) nounwind memory(none)
