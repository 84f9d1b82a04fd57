; The program breaks what its attributes and its accesses promise. The number of arguments picks how.

; RUN: attributor --llvm-version 22 --check-facts --stats %s -o %t.ll 2> %t.stats
; RUN: FileCheck %s --check-prefix=STATS < %t.stats
; RUN: clang -w %t.ll -o %t
; RUN: %t
; RUN: not --crash %t 1 2>&1 | FileCheck %s --check-prefix=ALIGN
; RUN: not --crash %t 1 2 2>&1 | FileCheck %s --check-prefix=CLASS
; RUN: not --crash %t 1 2 3 2>&1 | FileCheck %s --check-prefix=NULL
; RUN: not --crash %t 1 2 3 4 2>&1 | FileCheck %s --check-prefix=CALLEE
; RUN: not --crash %t 1 2 3 4 5 2>&1 | FileCheck %s --check-prefix=BY-VALUE
; RUN: not --crash %t 1 2 3 4 5 6 2>&1 | FileCheck %s --check-prefix=SOLE

; STATS: checks-align:
; STATS: checks-by-value:
; STATS: checks-callees: 1
; STATS: checks-dereferenceable:
; STATS: checks-lifetime:
; STATS: checks-noalias:
; STATS: checks-nofpclass:
; STATS: checks-number:
; STATS: checks-undefined: 1

@bytes = global [16 x i8] zeroinitializer, align 8
@zero = global double 0.0
@stolen = global ptr null

declare ptr @malloc(i64)
declare void @free(ptr)

define void @wants_alignment(ptr noundef %p) {
; ALIGN: false fact in @wants_alignment, {{.*}} is align 8
  store i64 0, ptr %p, align 8
  ret void
}

define void @alignment() {
  call void @wants_alignment(ptr getelementptr (i8, ptr @bytes, i64 1))
  ret void
}

define void @wants_number(double noundef nofpclass(zero) %x) {
; CLASS: false fact in @wants_number, {{.*}} is nofpclass(zero)
  ret void
}

define void @class() {
  %x = load double, ptr @zero
  call void @wants_number(double %x)
  ret void
}

define void @null() {
; NULL: false fact in @null, {{.*}} this does not run
  store i32 0, ptr null
  ret void
}

; Its declaration of `captures(none)` is false.
define weak void @steal(ptr captures(none) %p) {
  store ptr %p, ptr @stolen
  ret void
}

define void @callee() {
  %slot = alloca ptr
  call void @steal(ptr %slot)
  %address = load ptr, ptr @stolen
  %is_set = icmp ne ptr %address, null
  %chosen = select i1 %is_set, ptr @honest, ptr @null
  store ptr %chosen, ptr %slot
  store ptr @class, ptr %address
  %function = load ptr, ptr %slot
; CALLEE: false fact in @callee, {{.*}} this calls @null or @honest
  call void %function()
  ret void
}

define internal void @reads_late(ptr %p) {
  %address = load ptr, ptr @stolen
  store i8 1, ptr %address
; BY-VALUE: false fact in @reads_late, {{.*}} is as it was on entry
  %value = load i8, ptr %p
  store i8 %value, ptr @bytes
  ret void
}

define void @by_value() {
  %slot = alloca i8
  call void @steal(ptr %slot)
  %value = load i8, ptr @zero
  store i8 %value, ptr %slot
  call void @reads_late(ptr %slot)
  ret void
}

define internal void @writes_both(ptr noundef %p, ptr noundef %q) {
; SOLE: false fact in @writes_both, {{.*}} argument 0 is not argument 1
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret void
}

define void @sole() {
  %slot = alloca i8
  call void @steal(ptr %slot)
  %address = load ptr, ptr @stolen
  call void @writes_both(ptr %slot, ptr %address)
  ret void
}

define void @honest() {
  %object = call ptr @malloc(i64 8)
  %sum = fadd double 1.0, 2.0
  store volatile double %sum, ptr %object
  call void @free(ptr %object)
  ret void
}

@cases = global [7 x ptr] [ptr @honest, ptr @alignment, ptr @class, ptr @null, ptr @callee, ptr @by_value, ptr @sole]

define i32 @main(i32 %argc) {
  %index = sub i32 %argc, 1
  %slot = getelementptr ptr, ptr @cases, i32 %index
  %case = load ptr, ptr %slot
  call void %case()
  ret i32 0
}
