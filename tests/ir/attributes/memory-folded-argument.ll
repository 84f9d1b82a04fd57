; A global that takes the place of a parameter is not argument memory.
; RUN: attributor %s | opt -S | FileCheck %s

@global = global i32 0

; CHECK: memory(write, inaccessiblemem: none)
; CHECK-NEXT: define internal void @deduced(
; CHECK-NEXT: store i32 1, ptr @global
define internal void @deduced(ptr %p) {
  store i32 1, ptr %p
  ret void
}

; CHECK: define internal void @declared(
; CHECK-NEXT: store i32 2, ptr %p
define internal void @declared(ptr %p) memory(argmem: write) {
  store i32 2, ptr %p
  ret void
}

; CHECK: define internal void @declared_by_call(
; CHECK-NEXT: store i32 3, ptr %p
define internal void @declared_by_call(ptr %p) {
  store i32 3, ptr %p
  ret void
}

define void @caller() {
  call void @deduced(ptr @global)
  call void @declared(ptr @global)
  call void @declared_by_call(ptr @global) memory(argmem: write)
  ret void
}
