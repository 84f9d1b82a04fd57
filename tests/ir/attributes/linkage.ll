; Only a body that is sure to run, and that may be edited, gives attributes.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: define weak void @weak(ptr %p) {
define weak void @weak(ptr %p) {
  ret void
}

; CHECK: define linkonce_odr void @odr(ptr %p) {
define linkonce_odr void @odr(ptr %p) {
  ret void
}

; CHECK: define void @unoptimized(ptr %p) #
define void @unoptimized(ptr %p) noinline optnone {
  ret void
}

; CHECK: define void @calls_weak(ptr %p) {
define void @calls_weak(ptr %p) {
  call void @weak(ptr %p)
  ret void
}

; CHECK: define void @calls_unoptimized(ptr %p) {
define void @calls_unoptimized(ptr %p) {
  call void @unoptimized(ptr %p)
  ret void
}

; CHECK: define void @exact(ptr readnone captures(none) %p) #
define void @exact(ptr %p) {
  ret void
}

; CHECK: define void @mismatched_call(ptr %p) {
define void @mismatched_call(ptr %p) {
  call fastcc void @exact(ptr %p)
  ret void
}
