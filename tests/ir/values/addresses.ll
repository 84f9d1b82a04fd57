; Comparisons of pointers.

; RUN: attributor --passes values %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

@a = global i32 0
@b = global i32 0
@mergeable = unnamed_addr constant i32 0
@empty = global {} zeroinitializer
@declared = external global i32
@absent = extern_weak global i32

; CHECK-LABEL: @not_null(
; CHECK: ret i1 false
define i1 @not_null() {
  %r = icmp eq ptr @a, null
  ret i1 %r
}

; CHECK-LABEL: @maybe_null(
; CHECK: ret i1 %r
define i1 @maybe_null() {
  %r = icmp eq ptr @absent, null
  ret i1 %r
}

; CHECK-LABEL: @distinct(
; CHECK: ret i1 false
define i1 @distinct() {
  %r = icmp eq ptr @a, @b
  ret i1 %r
}

; CHECK-LABEL: @may_be_merged(
; CHECK: ret i1 %r
define i1 @may_be_merged() {
  %r = icmp eq ptr @a, @mergeable
  ret i1 %r
}

; CHECK-LABEL: @takes_no_room(
; CHECK: ret i1 %r
define i1 @takes_no_room() {
  %r = icmp eq ptr @a, @empty
  ret i1 %r
}

; CHECK-LABEL: @may_be_an_alias(
; CHECK: ret i1 %r
define i1 @may_be_an_alias() {
  %r = icmp eq ptr @a, @declared
  ret i1 %r
}

; CHECK-LABEL: @one_past_the_end(
; CHECK: ret i1 %r
define i1 @one_past_the_end() {
  %r = icmp eq ptr getelementptr inbounds (i32, ptr @a, i64 1), @b
  ret i1 %r
}

; CHECK-LABEL: @stack(
; CHECK: ret i1 false
define i1 @stack() {
  %p = alloca i32
  %r = icmp eq ptr %p, null
  ret i1 %r
}

; CHECK-LABEL: @stack_at_zero(
; CHECK: ret i1 %r
define i1 @stack_at_zero() null_pointer_is_valid {
  %p = alloca i32
  %r = icmp eq ptr %p, null
  ret i1 %r
}
