; A caller that is too large for a partial round may still hand a function to a broker, or call it as
; `builtin`. Each PAD line becomes 1,100 instructions.
; RUN: awk '{ for (i = 0; i < ($0 == "; PAD" ? 1100 : 0); i++) print "call void @work(i64 0)"; print }' %s \
; RUN:   | attributor --llvm-version 22 | FileCheck %s

@debug = internal thread_local global i1 false

declare void @work(i64)
declare void @publish(ptr)
declare !callback !0 void @broker(ptr, ...)

; CHECK: define internal void @step(i64 %depth) {
; CHECK: call void @work(i64 1)
define internal void @step(i64 %depth) {
  %slot = alloca i64
  store i64 1, ptr %slot
  %on = load i1, ptr @debug
  br i1 %on, label %show, label %done
show:
  call void @publish(ptr %slot)
  br label %done
done:
  %one = load i64, ptr %slot
  call void @work(i64 %one)
  call void @work(i64 %depth)
  ret void
}

; Clang marks the body of a region so, although a nested region enters it again.
define internal void @outlined(i64 %depth) norecurse {
  call void @step(i64 %depth)
  ret void
}

define void @region(i64 %depth) {
; PAD
  call void (ptr, ...) @broker(ptr @outlined, i64 %depth)
  ret void
}

; CHECK: define i64 @replaced() {
; CHECK: ret i64 2
define i64 @replaced() {
  %slot = alloca i64
  store i64 2, ptr %slot
  %on = load i1, ptr @debug
  br i1 %on, label %show, label %done
show:
  call void @publish(ptr %slot)
  br label %done
done:
  %two = load i64, ptr %slot
  ret i64 %two
}

define i64 @calls_as_builtin() {
; PAD
  %r = call i64 @replaced() builtin
  ret i64 %r
}

!0 = !{!1}
!1 = !{i64 0, i1 true}
