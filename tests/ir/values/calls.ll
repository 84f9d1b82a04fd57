; Values through arguments and results.

; RUN: attributor --passes values %s | FileCheck %s

declare void @keep(ptr)

define internal i32 @identity(i32 %x) {
  ret i32 %x
}

define weak i32 @replaceable() {
  ret i32 1
}

define internal { i32, i32 } @pair(i32 %x) {
  %both = insertvalue { i32, i32 } { i32 poison, i32 4 }, i32 %x, 0
  ret { i32, i32 } %both
}

; CHECK-LABEL: @same_value(
; CHECK: ret i32 %x
define i32 @same_value(i32 %x) {
  %r = call i32 @identity(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @other_signature(
; CHECK: ret i32 %r
define i32 @other_signature() {
  %r = call i32 @identity(i64 3)
  ret i32 %r
}

; CHECK-LABEL: @interposable(
; CHECK: ret i32 %r
define i32 @interposable() {
  %r = call i32 @replaceable()
  ret i32 %r
}

; CHECK-LABEL: @known_field(
; CHECK: ret i32 4
define i32 @known_field(i32 %x) {
  %both = call { i32, i32 } @pair(i32 %x)
  %r = extractvalue { i32, i32 } %both, 1
  ret i32 %r
}

; CHECK-LABEL: @unknown_field(
; CHECK: ret i32 %r
define i32 @unknown_field(i32 %x) {
  %both = call { i32, i32 } @pair(i32 %x)
  %r = extractvalue { i32, i32 } %both, 0
  ret i32 %r
}

; CHECK-LABEL: @all_callers_known(
; CHECK: ret i32 3
define internal i32 @all_callers_known(i32 %x) {
  call void @keep(ptr null)
  ret i32 %x
}

; CHECK-LABEL: @address_taken(
; CHECK: ret i32 %x
define internal i32 @address_taken(i32 %x) {
  ret i32 %x
}

; CHECK-LABEL: @forced_tail_call(
; CHECK: ret i32 %r
define i32 @forced_tail_call(i32 %x) {
  %a = call i32 @address_taken(i32 3)
  call void @keep(ptr @address_taken)
  %r = musttail call i32 @all_callers_known(i32 3)
  ret i32 %r
}
