; `captures(none)`, `readonly`, `readnone` and `writeonly` on parameters.
; Null is valid here, which keeps `nonnull` out of the way.
; RUN: attributor --passes attributes %s | opt -S \
; RUN:   | sed -E 's/ (noundef|noalias|nofree|align [0-9]+|dereferenceable[a-z_]*\([0-9]+\))//g' | FileCheck %s

@global = global ptr null

; CHECK: @ignores(ptr readnone captures(none) %p
define void @ignores(ptr %p) null_pointer_is_valid {
  call void @unknown()
  ret void
}

; CHECK: @reads(ptr readonly captures(none) %p
define void @reads(ptr %p) null_pointer_is_valid {
  %q = getelementptr i8, ptr %p, i64 4
  load i8, ptr %q
  call void @unknown()
  ret void
}

; CHECK: @writes(ptr writeonly captures(none) %p
define void @writes(ptr %p) null_pointer_is_valid {
  store i8 0, ptr %p
  ret void
}

; CHECK: @both(ptr captures(none) %p
define void @both(ptr %p) null_pointer_is_valid {
  call void @reads(ptr %p)
  call void @writes(ptr %p)
  ret void
}

; CHECK: @recursive(ptr readonly captures(none) %p
define void @recursive(ptr %p) null_pointer_is_valid {
  load i8, ptr %p
  call void @unknown()
  call void @recursive(ptr %p)
  ret void
}

; CHECK: @spills(ptr readonly captures(none) %p
define void @spills(ptr %p) null_pointer_is_valid {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  call void @reads(ptr %q)
  ret void
}

; CHECK: @dead_escape(ptr readnone captures(none) %p
define void @dead_escape(ptr %p) null_pointer_is_valid {
  br i1 false, label %never, label %done
never:
  store ptr %p, ptr @global
  ret void
done:
  call void @unknown()
  ret void
}

; Anything may be done through the copy.
; CHECK: @publishes(ptr %p
define void @publishes(ptr %p) null_pointer_is_valid {
  store ptr %p, ptr @global
  call void @unknown()
  ret void
}

; CHECK: @compares(ptr readnone %p
define i1 @compares(ptr %p) null_pointer_is_valid {
  %c = icmp eq ptr %p, null
  ret i1 %c
}

; CHECK: @to_integer(ptr readnone %p
define i64 @to_integer(ptr %p) null_pointer_is_valid {
  %i = ptrtoint ptr %p to i64
  ret i64 %i
}

; CHECK: @offsets(ptr readnone %p
define ptr @offsets(ptr %p) null_pointer_is_valid {
  %q = getelementptr i8, ptr %p, i64 1
  ret ptr %q
}

; CHECK: @writes_through_result(ptr writeonly %p
define void @writes_through_result(ptr %p) null_pointer_is_valid {
  %q = call ptr @offsets(ptr %p)
  store i8 0, ptr %q
  ret void
}

; CHECK: @drops_result(ptr readnone captures(none) %p
define void @drops_result(ptr %p) null_pointer_is_valid {
  call ptr @offsets(ptr %p)
  call void @unknown()
  ret void
}

; A callee that only reads through it may still keep it.
; CHECK: @lends(ptr %p
define void @lends(ptr %p) null_pointer_is_valid {
  call void @keeps(ptr %p)
  call void @unknown()
  ret void
}

; A callee that only reads may still throw it.
; CHECK: @throws(ptr readonly %p
define void @throws(ptr %p) null_pointer_is_valid {
  call void @reader(ptr %p)
  ret void
}

; The address of a volatile access is observed.
; CHECK: @volatile(ptr %p
define void @volatile(ptr %p) null_pointer_is_valid {
  load volatile i8, ptr %p
  ret void
}

; CHECK: @variadic(ptr %p
define void @variadic(ptr %p) null_pointer_is_valid {
  call void (...) @takes_any(ptr %p)
  ret void
}

; CHECK: @in_bundle(ptr %p
define void @in_bundle(ptr %p) null_pointer_is_valid {
  call void @unknown() [ "unknown"(ptr %p) ]
  ret void
}

; CHECK: @copied(ptr readonly captures(none) %p
define void @copied(ptr %p) null_pointer_is_valid {
  call void @keeps_copy(ptr byval(i8) %p)
  ret void
}

; An operand bundle is not bound by the callee's attributes.
; CHECK: @beside_bundle(ptr %p
define void @beside_bundle(ptr %p) null_pointer_is_valid {
  call void @reads(ptr readonly captures(none) %p) [ "unknown"() ]
  ret void
}

; CHECK: @writes_own_copy(ptr nonnull writeonly byval(i8) captures(none) %p
define void @writes_own_copy(ptr byval(i8) %p) memory(none) {
  store i8 0, ptr %p
  ret void
}

define void @takes_any(...) {
  %list = alloca [24 x i8]
  call void @llvm.va_start.p0(ptr %list)
  call void @unknown()
  ret void
}

declare void @unknown()
declare void @keeps(ptr readonly)
declare void @keeps_copy(ptr byval(i8))
declare void @reader(ptr) memory(read)
