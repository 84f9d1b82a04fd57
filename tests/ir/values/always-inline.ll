; Callers learn from an ODR function that is inlined everywhere, and that no other file needs.
; RUN: attributor --passes attributes,values %s | opt -S | FileCheck %s

$alone = comdat any
$shared = comdat any
$addressed = comdat any

@companion = linkonce_odr global i32 0, comdat($shared)
@table = global ptr @addressed

; CHECK: define internal void @alone(ptr {{.*}}writeonly
define linkonce_odr void @alone(ptr %p) alwaysinline comdat {
  store i32 0, ptr %p
  ret void
}

; CHECK: define linkonce_odr void @shared(ptr %p)
define linkonce_odr void @shared(ptr %p) alwaysinline comdat {
  store i32 0, ptr %p
  ret void
}

; CHECK: define linkonce_odr void @addressed(ptr %p)
define linkonce_odr void @addressed(ptr %p) alwaysinline comdat {
  store i32 0, ptr %p
  ret void
}

; CHECK: define weak_odr void @instantiated(ptr %p)
define weak_odr void @instantiated(ptr %p) alwaysinline {
  store i32 0, ptr %p
  ret void
}

define void @caller(ptr %p) {
  call void @alone(ptr %p)
  call void @shared(ptr %p)
  call void @addressed(ptr %p)
  call void @instantiated(ptr %p)
  ret void
}
