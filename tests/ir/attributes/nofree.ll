; A function is `nofree` if all that it calls is.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: nofree{{.*}}
; CHECK-NEXT: define {{.*}} @stores(
define void @stores(ptr %p) {
  store i8 0, ptr %p
  call void @stores(ptr %p)
  ret void
}

; Freeing is a write.
; CHECK: nofree{{.*}}
; CHECK-NEXT: define {{.*}} @calls_reader(
define void @calls_reader(ptr %p) {
  call void @reader(ptr %p)
  ret void
}

; CHECK-NOT: nofree
; CHECK: define {{.*}} @frees(
define void @frees(ptr %p) {
  call void @free(ptr %p)
  ret void
}

; CHECK-NOT: nofree
; CHECK: define {{.*}} @through_callee(
define void @through_callee(ptr %p) {
  call void @frees(ptr %p)
  ret void
}

; CHECK-NOT: nofree
; CHECK: define {{.*}} @indirect(
define void @indirect(ptr %f) {
  call void %f()
  ret void
}

; CHECK-NOT: nofree
; CHECK: define {{.*}} @bundle(
define void @bundle(ptr %p) {
  call void @stores(ptr %p) [ "unknown"() ]
  ret void
}

declare void @free(ptr)
declare void @reader(ptr) memory(read)
