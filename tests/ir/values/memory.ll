; Values through allocas, globals and pointer arguments.

; RUN: attributor --passes values %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@mode = internal global i32 2
@shared = global i32 2
@table = constant [4 x i32] [i32 2, i32 4, i32 6, i32 8]

declare void @keep(ptr)
declare void @look(ptr readonly captures(none))
declare i32 @setjmp(ptr) returns_twice

define void @set_mode() {
  store i32 4, ptr @mode
  ret void
}

define internal i32 @reads(ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define internal i32 @writes_then_reads(ptr %out, ptr %p) {
  store i32 9, ptr %out
  %value = load i32, ptr %p
  ret i32 %value
}

define internal i32 @reads_copy(ptr byval(i32) %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

define internal i32 @changes_copy(ptr byval(i32) %p) {
  call void @keep(ptr %p)
  %value = load i32, ptr %p
  ret i32 %value
}

; CHECK-LABEL: @looked_at(
; CHECK: ret i32 4
define i32 @looked_at() {
  %p = alloca i32
  store i32 4, ptr %p
  call void @look(ptr %p)
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @escaped(
; CHECK: ret i32 %r
define i32 @escaped() {
  %p = alloca i32
  call void @keep(ptr %p)
  store i32 4, ptr %p
  call void @keep(ptr null)
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @volatile(
; CHECK: ret i32 %r
define i32 @volatile() {
  %p = alloca i32
  store i32 4, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @second_return(
; CHECK: ret i32 %r
define i32 @second_return() {
  %p = alloca i32
  store i32 4, ptr %p
  %again = call i32 @setjmp(ptr null)
  %r = load i32, ptr %p
  store i32 5, ptr %p
  call void @keep(ptr null)
  ret i32 %r
}

; CHECK-LABEL: @by_reference(
; CHECK: ret i32 4
define i32 @by_reference() {
  %p = alloca i32
  store i32 4, ptr %p
  %r = call i32 @reads(ptr %p)
  ret i32 %r
}

; CHECK-LABEL: @aliased(
; CHECK: ret i32 %r
define i32 @aliased() {
  %p = alloca i32
  store i32 4, ptr %p
  %r = call i32 @writes_then_reads(ptr %p, ptr %p)
  ret i32 %r
}

; CHECK-LABEL: @by_value(
; CHECK: ret i32 4
define i32 @by_value() {
  %p = alloca i32
  store i32 4, ptr %p
  %r = call i32 @reads_copy(ptr byval(i32) %p)
  ret i32 %r
}

; CHECK-LABEL: @changed_copy(
; CHECK: ret i32 %r
define i32 @changed_copy() {
  %p = alloca i32
  store i32 4, ptr %p
  %r = call i32 @changes_copy(ptr byval(i32) %p)
  ret i32 %r
}

; CHECK-LABEL: @internal_global(
; CHECK: ret i1 false
define i1 @internal_global() {
  %x = load i32, ptr @mode
  %r = icmp eq i32 %x, 3
  ret i1 %r
}

; CHECK-LABEL: @stored_value(
; CHECK: ret i1 %r
define i1 @stored_value() {
  %x = load i32, ptr @mode
  %r = icmp eq i32 %x, 4
  ret i1 %r
}

; CHECK-LABEL: @external_global(
; CHECK: ret i1 %r
define i1 @external_global() {
  %x = load i32, ptr @shared
  %r = icmp eq i32 %x, 3
  ret i1 %r
}

; CHECK-LABEL: @looked_up(
; CHECK: ret i1 false
define i1 @looked_up(i64 %i) {
  %low = and i64 %i, 3
  %p = getelementptr [4 x i32], ptr @table, i64 0, i64 %low
  %x = load i32, ptr %p
  %r = icmp eq i32 %x, 5
  ret i1 %r
}
