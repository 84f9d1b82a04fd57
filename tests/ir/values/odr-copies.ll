; Callers learn from an ODR body only through a private copy, made only if it folds something.

; RUN: attributor --passes values %s | FileCheck %s

$limit = comdat any

@address = global ptr @limit

; CHECK: @address = global ptr @limit{{$}}
; CHECK: define linkonce_odr i32 @limit() comdat
define linkonce_odr i32 @limit() comdat {
  store volatile i32 0, ptr @address
  ret i32 8
}

define linkonce_odr i32 @says_nothing(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define linkonce i32 @interposable() {
  ret i32 8
}

; CHECK-LABEL: @folds(
; CHECK-NEXT: call i32 @limit.copy()
; CHECK-NEXT: ret i32 8
define i32 @folds() {
  %r = call i32 @limit()
  ret i32 %r
}

; CHECK-LABEL: @gains_nothing(
; CHECK-NEXT: call i32 @says_nothing(ptr %p)
define i32 @gains_nothing(ptr %p) {
  %r = call i32 @says_nothing(ptr %p)
  ret i32 %r
}

; CHECK-LABEL: @learns_nothing(
; CHECK-NEXT: %r = call i32 @interposable()
; CHECK-NEXT: ret i32 %r
define i32 @learns_nothing() {
  %r = call i32 @interposable()
  ret i32 %r
}

; CHECK: define internal i32 @limit.copy() {
; CHECK-NOT: define
