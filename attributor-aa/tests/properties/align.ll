; The line above each definition has the attributes that its result and its parameters must end with.

declare void @may_exit()
declare void @strict(ptr noundef align 8)
declare void @lax(ptr align 8)
declare align 16 ptr @allocate()
declare i1 @llvm.is.constant.p0(ptr)
declare !callback !0 void @broker(ptr, ptr)

; wanted: -, align 8
define void @strongest_access(ptr %p) {
  load i32, ptr %p, align 4
  store i64 0, ptr %p, align 8
  ret void
}

; wanted: -, align 4, -
define void @weaker_arm(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  store i64 0, ptr %p, align 16
  ret void
b:
  store i32 0, ptr %p, align 4
  ret void
}

; wanted: -, -, -
define void @one_arm(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  store i64 0, ptr %p, align 8
  ret void
b:
  ret void
}

; What follows the call counts for the result alone.
; wanted: align 16, align 2
define ptr @after_a_call(ptr %p) {
  store i16 0, ptr %p, align 2
  call void @may_exit()
  store i64 0, ptr %p, align 16
  ret ptr %p
}

; The stronger access does not dominate the second return.
; wanted: align 4, -, -
define ptr @sibling(ptr %p, i1 %c) {
  call void @may_exit()
  store i32 0, ptr %p, align 4
  br i1 %c, label %a, label %b
a:
  store i64 0, ptr %p, align 16
  br label %b
b:
  ret ptr %p
}

; wanted: -, align 4, align 8, -
define void @offsets(ptr %p, ptr %q, i64 %i) {
  %field = getelementptr i8, ptr %p, i64 12
  store i64 0, ptr %field, align 16
  %element = getelementptr { i64, i64, i64 }, ptr %q, i64 %i, i32 2
  store i64 0, ptr %element, align 32
  ret void
}

; wanted: -, align 8, align 8, -
define void @passes_on(ptr %p, ptr %q, ptr %r) {
  call void @strongest_access(ptr %p)
  call void @strict(ptr %q)
  call void @lax(ptr %r)
  ret void
}

; Without `noundef`, a wrong argument only becomes poison.
; wanted: -, -
define void @passes_to_lax(ptr %p) {
  call void @lax(ptr %p)
  ret void
}

; wanted: align 8, -
define ptr @walks(i1 %c) {
entry:
  %start = call ptr @allocate()
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i64, ptr %p, i64 1
  br i1 %c, label %loop, label %done
done:
  ret ptr %p
}

; wanted: align 8, -
define ptr @chooses(i1 %c) {
  %a = call ptr @allocate()
  %b = call ptr @walks(i1 %c)
  %p = select i1 %c, ptr %a, ptr %b
  ret ptr %p
}

; wanted: -, -
define ptr @chooses_undef(i1 %c) {
  %a = call ptr @allocate()
  %p = select i1 %c, ptr %a, ptr undef
  ret ptr %p
}

; wanted: align 64
define ptr @from_a_range() {
  %address = add i64 4096, 64
  %p = inttoptr i64 %address to ptr
  ret ptr %p
}

; wanted: -, -
define ptr @from_a_choice_of_undef(i1 %c) {
  %address = select i1 %c, i64 4096, i64 undef
  %p = inttoptr i64 %address to ptr
  ret ptr %p
}

; wanted: -, align 8
define internal void @given(ptr %p) {
  call void @may_exit()
  ret void
}

; wanted: -, align 32
define internal void @called_back(ptr %p) {
  ret void
}

; wanted: -, -
define internal void @given_a_copy(ptr byval(i8) %p) {
  ret void
}

; wanted: -, -
define void @caller(ptr %unknown) {
  %a = alloca i64, align 32
  %b = alloca i64, align 8
  call void @given(ptr %a)
  call void @given(ptr %b)
  call void @given_a_copy(ptr byval(i8) %a)
  call void @broker(ptr @called_back, ptr %a)
  %never = icmp eq i32 1, 2
  br i1 %never, label %dead, label %done
dead:
  call void @given(ptr %unknown)
  br label %done
done:
  ret void
}

; wanted: -, -
define linkonce_odr ptr @replaceable(ptr %p) {
  store i64 0, ptr %p, align 8
  ret ptr %p
}

; wanted: -, -
define ptr @calls_replaceable(ptr %p) {
  %q = call ptr @replaceable(ptr %p)
  ret ptr %q
}

; wanted: -
define ptr @tail_pair() {
  %p = musttail call ptr @allocate()
  ret ptr %p
}

; wanted: -, -
define i1 @tests_constancy(ptr %p) {
  store i64 0, ptr %p, align 8
  %c = call i1 @llvm.is.constant.p0(ptr %p)
  ret i1 %c
}

; wanted: -, -
define void @called_as_builtin(ptr %p) nobuiltin {
  store i64 0, ptr %p, align 8
  ret void
}

; wanted: -, -
define void @calls_builtin(ptr %p) {
  call void @called_as_builtin(ptr %p) builtin
  ret void
}

; wanted: -, align 64
define void @says_more_already(ptr align 64 %p) {
  store i64 0, ptr %p, align 8
  ret void
}

!0 = !{!1}
!1 = !{i64 0, i64 1, i1 false}
