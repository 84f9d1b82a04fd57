; A double that passes through the x87 may change its bits, which a union can read as an integer.
; RUN: attributor --passes signatures %s | FileCheck %s

target triple = "i686-pc-linux-gnu"

; CHECK: @bits(ptr byval
define internal i64 @bits(ptr byval({ double }) align 4 %p) {
  %value = load volatile i64, ptr %p
  ret i64 %value
}

define i64 @caller(ptr %p) {
  %value = call i64 @bits(ptr byval({ double }) align 4 %p)
  ret i64 %value
}
