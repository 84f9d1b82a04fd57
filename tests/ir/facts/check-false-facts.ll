; The declarations lie about Inputs/liars.ll, so what is deduced from them is false. The number of
; arguments picks the lie that the program meets.

; RUN: attributor --check-facts --stats %s -o %t.ll 2> %t.stats
; RUN: FileCheck %s --check-prefix=STATS < %t.stats
; RUN: clang -w %t.ll %S/Inputs/liars.ll -o %t
; RUN: %t
; RUN: not --crash %t 1 2>&1 | FileCheck %s --check-prefix=RANGE
; RUN: not --crash %t 1 2 2>&1 | FileCheck %s --check-prefix=SET
; RUN: not --crash %t 1 2 3 2>&1 | FileCheck %s --check-prefix=NONNULL
; RUN: not --crash %t 1 2 3 4 2>&1 | FileCheck %s --check-prefix=NORETURN
; RUN: not --crash %t 1 2 3 4 5 2>&1 | FileCheck %s --check-prefix=NORECURSE
; RUN: not --crash %t 1 2 3 4 5 6 2>&1 | FileCheck %s --check-prefix=BLOCK
; RUN: not --crash %t 1 2 3 4 5 6 7 2>&1 | FileCheck %s --check-prefix=EDGE

; STATS: checks-dead-block: 1
; STATS: checks-dead-edge: 1
; STATS: checks-nonnull:
; STATS: checks-norecurse:
; STATS: checks-noreturn: 1
; STATS: checks-range:
; STATS: checks-set:

declare noundef range(i32 0, 100) i32 @percentage()
declare noundef range(i32 0, 2) i32 @bit()
declare noundef nonnull ptr @object()
declare void @stop() noreturn
declare void @leaf() nocallback

define void @range() {
; RANGE: attributor: false fact in @range, line [[@LINE+1]]: the value is in [0, 100)
  %value = call i32 @percentage()
  ret void
}

define void @set() {
; SET: false fact in @set, line [[@LINE+1]]: the value is one of {0, 1}
  %value = call i32 @bit()
  ret void
}

define void @"non\1Bnull"() {
; NONNULL: false fact in @non\u{1b}null, line [[@LINE+1]]: the value is not null
  %value = call ptr @object()
  ret void
}

define void @noreturn() {
; NORETURN: false fact in @noreturn, line [[@LINE+1]]: the call does not return
  call void @stop()
  ret void
}

define void @norecurse() {
; NORECURSE: false fact in @norecurse, line [[@LINE+1]]: it does not recurse
  call void @leaf()
  ret void
}

; A result that may be poison is not checked, so the lie shows only where it leads.
define void @block() {
  %never = call range(i1 0, 1) i1 @truth()
  br label %test
test:
  br i1 %never, label %dead, label %done
dead:
; BLOCK: false fact in @block, line [[@LINE+1]]: the block is dead
  br label %done
done:
  ret void
}

define void @edge() {
  %never = call range(i1 0, 1) i1 @truth()
  br label %test
test:
  br i1 %never, label %done, label %live
live:
  br label %done
done:
; EDGE: false fact in @edge, line [[@LINE+1]]: an edge to here is dead
  ret void
}

declare i1 @truth()

@cases = constant [8 x ptr] [ptr @honest, ptr @range, ptr @set, ptr @"non\1Bnull", ptr @noreturn, ptr @norecurse, ptr @block, ptr @edge]

define void @honest() {
  ret void
}

define i32 @main(i32 %argc) {
  %index = sub i32 %argc, 1
  %slot = getelementptr ptr, ptr @cases, i32 %index
  %case = load ptr, ptr %slot
  call void %case()
  ret i32 0
}
