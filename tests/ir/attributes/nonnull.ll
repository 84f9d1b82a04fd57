; `nonnull` on parameters and results. @keep stops other attributes from being deduced.
; RUN: attributor --passes attributes %s | opt -S \
; RUN:   | sed -E 's/ (noundef|noalias|nofree|align [0-9]+|dereferenceable[a-z_]*\([0-9]+\))//g' | FileCheck %s

@global = global i8 0
@weak = extern_weak global i8

; CHECK: @loads(ptr nonnull %p
define void @loads(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 8
  load i8, ptr %q
  call void @keep(ptr %p)
  ret void
}

; Without `inbounds`, the offset may be the whole address.
; CHECK: @loads_anywhere(ptr %p
define void @loads_anywhere(ptr %p, i64 %at) {
  %q = getelementptr i8, ptr %p, i64 %at
  load i8, ptr %q
  call void @keep(ptr %p)
  ret void
}

; The call may exit.
; CHECK: @loads_late(ptr %p
define void @loads_late(ptr %p) {
  call void @keep(ptr %p)
  load i8, ptr %p
  ret void
}

; CHECK: @passes_on(ptr nonnull %p
define void @passes_on(ptr %p) {
  call void @loads(ptr %p)
  ret void
}

; CHECK: @passes_to_strict(ptr nonnull %p
define void @passes_to_strict(ptr %p) {
  call void @keep(ptr noundef nonnull %p)
  ret void
}

; Without `noundef`, null only becomes poison.
; CHECK: @passes_to_lax(ptr %p
define void @passes_to_lax(ptr %p) {
  call void @keep(ptr nonnull %p)
  ret void
}

; CHECK: @both_arms(ptr nonnull %p
define void @both_arms(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  load i8, ptr %p
  call void @keep(ptr %p)
  ret void
b:
  store i8 0, ptr %p
  ret void
}

; CHECK: @one_arm(ptr %p
define void @one_arm(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  load i8, ptr %p
  call void @keep(ptr %p)
  ret void
b:
  ret void
}

; The loop may never end.
; CHECK: @after_loop(ptr %p
define void @after_loop(ptr %p, i1 %c) {
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  load i8, ptr %p
  call void @keep(ptr %p)
  ret void
}

; CHECK: @spilled(ptr nonnull %p
define void @spilled(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %q = load ptr, ptr %slot
  load i8, ptr %q
  call void @keep(ptr %p)
  ret void
}

; CHECK: @spilled_over(ptr %p
define void @spilled_over(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  store ptr @global, ptr %slot
  %q = load ptr, ptr %slot
  load i8, ptr %q
  call void @keep(ptr %p)
  ret void
}

; CHECK: @volatile(ptr %p
define void @volatile(ptr %p) {
  load volatile i8, ptr %p
  call void @keep(ptr %p)
  ret void
}

; CHECK: @null_is_valid(ptr %p
define void @null_is_valid(ptr %p) null_pointer_is_valid {
  load i8, ptr %p
  call void @keep(ptr %p)
  ret void
}

; The sanitizer is there to report this access.
; CHECK: @sanitized(ptr %p
define void @sanitized(ptr %p) sanitize_address {
  load i8, ptr %p
  call void @keep(ptr %p)
  ret void
}

; CHECK: @always_given(ptr nonnull %p
define internal void @always_given(ptr %p) {
  call void @keep(ptr %p)
  call void @always_given(ptr %p)
  ret void
}

; CHECK: @given_too_early(ptr %p
define internal void @given_too_early(ptr %p) {
  call void @keep(ptr %p)
  ret void
}

; CHECK: @given_undef(ptr %p
define internal void @given_undef(ptr %p) {
  call void @keep(ptr %p)
  ret void
}

define void @caller(ptr %q, i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @given_too_early(ptr %q)
  load i8, ptr %q
  call void @always_given(ptr %q)
  ret void
b:
  call void @given_undef(ptr @global)
  call void @given_undef(ptr undef)
  call void @always_given(ptr @global)
  ret void
}

; CHECK: define nonnull ptr @field(
define ptr @field(ptr %p) {
  %q = getelementptr inbounds { i8, i8 }, ptr %p, i64 0, i32 1
  ret ptr %q
}

; CHECK: define ptr @first_field(
define ptr @first_field(ptr %p) {
  %q = getelementptr inbounds { i8, i8 }, ptr %p, i64 0, i32 0
  ret ptr %q
}

; CHECK: define nonnull ptr @either(
define ptr @either(ptr %p, i1 %c) {
  %q = call ptr @field(ptr %p)
  %r = select i1 %c, ptr %q, ptr @global
  ret ptr %r
}

; CHECK: define ptr @or_undef(
define ptr @or_undef(i1 %c) {
  %r = select i1 %c, ptr undef, ptr @global
  ret ptr %r
}

; CHECK: define ptr @weak_symbol(
define ptr @weak_symbol() {
  ret ptr @weak
}

declare void @keep(ptr)
