; `range` on results, and on the parameters of functions whose callers are all known.
; RUN: attributor --passes attributes %s | opt -S \
; RUN:   | sed -E 's/ noundef//g' | FileCheck %s

; CHECK: define range(i32 0, 100) i32 @bucket(i32 %x)
define i32 @bucket(i32 %x) {
  %r = urem i32 %x, 100
  ret i32 %r
}

; CHECK: define range(i32 0, 4) i32 @narrowed(
define range(i32 0, 9) i32 @narrowed(i32 %x) {
  %r = and i32 %x, 3
  ret i32 %r
}

; The attribute would turn undef into poison.
; CHECK: define i32 @or_undef(
define i32 @or_undef(i1 %c) {
  %r = select i1 %c, i32 undef, i32 1
  ret i32 %r
}

; CHECK: @internal(i32 range(i32 -1, 6) %x)
define internal void @internal(i32 %x) {
  ret void
}

; CHECK: @external(i32 %x)
define void @external(i32 %x) {
  ret void
}

; CHECK: @given_undef(i32 %x)
define internal void @given_undef(i32 %x) {
  ret void
}

define void @caller() {
  call void @internal(i32 -1)
  call void @internal(i32 5)
  call void @external(i32 5)
  call void @given_undef(i32 5)
  call void @given_undef(i32 undef)
  ret void
}
