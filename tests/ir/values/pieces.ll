; Integers that are stored and loaded in different widths, as the C ABI does with small structs.

; RUN: attributor --passes values %s | FileCheck %s --check-prefixes=CHECK,LITTLE
; RUN: sed 's/"e-/"E-/' %s | attributor --passes values - | FileCheck %s --check-prefixes=CHECK,BIG
; RUN: sed '/^target/d' %s | attributor --passes values - | FileCheck %s --check-prefixes=CHECK,UNKNOWN

target datalayout = "e-i64:64"

@bytes = constant { i8, i8 } { i8 1, i8 2 }
@word = constant i16 513

; CHECK-LABEL: @narrow_load(
; LITTLE: ret i8 1
; BIG: ret i8 2
; UNKNOWN: ret i8 %r
define i8 @narrow_load() {
  %p = alloca i16
  %word = add i16 512, 1
  store i16 %word, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}

; CHECK-LABEL: @wide_load(
; LITTLE: ret i16 513
; BIG: ret i16 258
; UNKNOWN: ret i16 %r
define i16 @wide_load() {
  %p = alloca i16
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p
  store i8 2, ptr %second
  %r = load i16, ptr %p
  ret i16 %r
}

; CHECK-LABEL: @unknown_piece(
; LITTLE: ret i16 %r
; BIG: ret i16 %r
; UNKNOWN: ret i16 %r
define i16 @unknown_piece(i8 %x) {
  %p = alloca i16
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p
  store i8 %x, ptr %second
  %r = load i16, ptr %p
  ret i16 %r
}

; CHECK-LABEL: @overwritten_poison(
; LITTLE: ret i16 513
; BIG: ret i16 258
; UNKNOWN: ret i16 %r
define i16 @overwritten_poison() {
  %p = alloca i16
  %second = getelementptr i8, ptr %p, i64 1
  store i8 poison, ptr %p
  store i8 2, ptr %second
  store i8 1, ptr %p
  %r = load i16, ptr %p
  ret i16 %r
}

; The other bits of the first byte are not specified.
; CHECK-LABEL: @partial_byte(
; LITTLE: ret i16 %r
; BIG: ret i16 %r
; UNKNOWN: ret i16 %r
define i16 @partial_byte() {
  %p = alloca i16
  %second = getelementptr i8, ptr %p, i64 1
  store i1 true, ptr %p
  store i8 2, ptr %second
  %r = load i16, ptr %p
  ret i16 %r
}

; CHECK-LABEL: @wide_constant(
; LITTLE: ret i16 513
; BIG: ret i16 258
; UNKNOWN: ret i16 %r
define i16 @wide_constant() {
  %r = load i16, ptr @bytes
  ret i16 %r
}

; CHECK-LABEL: @narrow_constant(
; LITTLE: ret i8 1
; BIG: ret i8 2
; UNKNOWN: ret i8 %r
define i8 @narrow_constant() {
  %r = load i8, ptr @word
  ret i8 %r
}
