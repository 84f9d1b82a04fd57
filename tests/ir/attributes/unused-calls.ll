; A call goes if it has no effect and nothing needs its result.
; RUN: attributor %s | FileCheck %s --check-prefixes=CHECK,ALL
; RUN: attributor --passes attributes %s | FileCheck %s --check-prefixes=CHECK,ALONE
; RUN: attributor --stats %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=STATS

define i32 @get(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @seven(ptr %p) {
  ret i32 7
}

define void @set(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define void @wait(ptr %p) {
  br label %loop
loop:
  %c = load i1, ptr %p
  br i1 %c, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: define {{.*}} @unused(
; CHECK-NEXT: ret void
define void @unused(ptr %p) {
  call i32 @get(ptr %p)
  ret void
}

; CHECK-LABEL: define {{.*}} @only_feeds_dead_code(
; CHECK-NEXT: ret void
define void @only_feeds_dead_code(ptr %p) {
  %v = call i32 @get(ptr %p)
  %q = getelementptr i8, ptr %p, i32 %v
  call i32 @get(ptr %q)
  ret void
}

; CHECK-LABEL: define {{.*}} @unused_invoke(
; CHECK-NOT: @get
define void @unused_invoke(ptr %p) personality ptr @personality {
  invoke i32 @get(ptr %p) to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
done:
  ret void
}

; CHECK-LABEL: define {{.*}} @folded(
; ALL-NEXT: ret i32 7
; ALONE-NEXT: call i32 @seven
define i32 @folded(ptr %p) {
  %v = call i32 @seven(ptr %p)
  ret i32 %v
}

; CHECK-LABEL: define {{.*}} @used(
; CHECK-NEXT: call i32 @get
define void @used(ptr %p) {
  %v = call i32 @get(ptr %p)
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: define {{.*}} @effects(
; CHECK-NEXT: call void @set
; CHECK-NEXT: call void @wait
; CHECK-NEXT: call void @may_throw
; ALONE-NEXT: call void @barrier
; CHECK-NEXT: call i32 @get
define void @effects(ptr %p) {
  call void @set(ptr %p)
  call void @wait(ptr %p)
  call void @may_throw()
  call void @barrier()
  call i32 @get(ptr %p) [ "unknown"() ]
  ret void
}

; CHECK-LABEL: define {{.*}} @forced_tail(
; CHECK-NEXT: musttail call
define i32 @forced_tail(ptr %p) {
  %v = musttail call i32 @seven(ptr %p)
  ret i32 %v
}

; STATS: calls-deleted: 5

declare void @may_throw() willreturn memory(none)
declare void @barrier() convergent nounwind willreturn memory(none)
declare i32 @personality(...)
