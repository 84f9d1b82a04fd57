; A function is `nounwind` if no exception can leave it.
; `opt` prints the attributes of each function in a comment above it.
; RUN: attributor --passes attributes %s | opt -S | FileCheck %s

; CHECK: nounwind{{.*}}
; CHECK-NEXT: define {{.*}} @recursive(
define void @recursive() {
  call void @recursive()
  ret void
}

; CHECK-NOT: nounwind
; CHECK: define {{.*}} @calls_unknown(
define void @calls_unknown() {
  call void @unknown()
  ret void
}

; Only live calls count.
; CHECK: nounwind{{.*}}
; CHECK-NEXT: define {{.*}} @dead_call(
define void @dead_call() {
  br i1 false, label %never, label %done
never:
  call void @unknown()
  ret void
done:
  ret void
}

; CHECK: nounwind{{.*}}
; CHECK-NEXT: define {{.*}} @catches_all(
define void @catches_all() personality ptr @personality {
  invoke void @unknown() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
done:
  ret void
}

; The search for a handler goes past a pad that catches one type.
; CHECK-NOT: nounwind
; CHECK: define {{.*}} @catches_one(
define void @catches_one() personality ptr @personality {
  invoke void @unknown() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @type
  ret void
done:
  ret void
}

; CHECK-NOT: nounwind
; CHECK: define {{.*}} @rethrows(
define void @rethrows() personality ptr @personality {
  invoke void @unknown() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  resume { ptr, i32 } %e
done:
  ret void
}

; An intrinsic needs no declaration.
; CHECK: nounwind{{.*}}
; CHECK-NEXT: define {{.*}} @intrinsic(
define double @intrinsic(double %x) {
  %r = call double @llvm.fabs.f64(double %x)
  ret double %r
}

@type = external constant i8
declare void @unknown()
declare i32 @personality(...)
