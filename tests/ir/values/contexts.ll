; A context rewrites its call site, never the body that all calls share.

; RUN: attributor --passes values %s | FileCheck %s --check-prefixes=CHECK,ON
; RUN: attributor --passes values --context-depth 3 %s | FileCheck %s --check-prefixes=CHECK,ON
; RUN: attributor --passes values --context-depth 2 %s | FileCheck %s --check-prefixes=CHECK,OFF
; RUN: attributor --passes values --context-depth 0 %s | FileCheck %s --check-prefixes=CHECK,OFF
; RUN: attributor --passes values --stats %s -o %t 2>&1 | FileCheck %s --check-prefix=STATS

; CHECK-LABEL: @scale(
; CHECK: ret i32 %result
define i32 @scale(i32 %x, i32 %unused) {
  %doubled = mul i32 %x, 2
  %shifted = add i32 %doubled, 1
  %result = mul i32 %shifted, 3
  ret i32 %result
}

; CHECK-LABEL: @caller(
; ON: ret i32 33
; OFF: ret i32 %r
define i32 @caller() {
  %a = call i32 @scale(i32 1, i32 7)
  %b = call i32 @scale(i32 1, i32 8)
  %c = call i32 @scale(i32 2, i32 8)
  %sum = add i32 %a, %b
  %r = add i32 %sum, %c
  ret i32 %r
}

; STATS: contexts: 2
; STATS: contexts-saved-by-pathway: 1
