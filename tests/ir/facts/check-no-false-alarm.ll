; A correct program that computes poison, passes undef, skips frames and makes a forced tail call.

; RUN: attributor --check-facts %s -o %t.ll
; RUN: clang -w %t.ll -o %t
; RUN: %t

@buffer = internal global [64 x i64] zeroinitializer, align 16

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn nocallback

define internal i8 @identity(i8 %x) {
  ret i8 %x
}

define i8 @speculates(i8 %x) {
  %low = and i8 %x, 127
  %sum = add nsw i8 %low, 100
  %slot = alloca i8
  store i8 %sum, ptr %slot
  %loaded = load i8, ptr %slot
  %passed = call i8 @identity(i8 %loaded)
  %fits = icmp ult i8 %low, 28
  %result = select i1 %fits, i8 %passed, i8 100
  ret i8 %result
}

define internal void @ignores(i32 %unused) {
  ret void
}

define internal void @escapes() {
  call void @_longjmp(ptr @buffer, i32 1)
  unreachable
}

define internal void @catches() {
  %again = call i32 @_setjmp(ptr @buffer)
  %is_first = icmp eq i32 %again, 0
  br i1 %is_first, label %first, label %done
first:
  call void @escapes()
  br label %done
done:
  ret void
}

define internal i32 @zero() {
  ret i32 0
}

define internal i32 @forwards() {
  %result = musttail call i32 @zero()
  ret i32 %result
}

define i32 @main() {
  %small = call i8 @speculates(i8 127)
  call void @ignores(i32 12345)
  call void @ignores(i32 poison)
  call void @ignores(i32 undef)
  call void @catches()
  call void @catches()
  %first = call i32 @forwards()
  %second = call i32 @forwards()
  ret i32 %second
}
