; Some attributes become calls of a hook after this optimizer has run. The hook may do anything.

; RUN: attributor %s | FileCheck %s --implicit-check-not=.copy
; RUN: attributor --shallow-wrappers %s | FileCheck %s --implicit-check-not=.body
; RUN: attributor --whole-program --export caller --export traps %s | FileCheck %s --check-prefix=WHOLE

; The hook gets the address, and may call it with any argument. The body is still simplified.
; CHECK: define internal i32 @on_entry(i32 %x)
; CHECK-NEXT: %sum = add i32 %x, 3
define internal i32 @on_entry(i32 %x) "instrument-function-entry"="__cyg_profile_func_enter" {
  %three = add i32 1, 2
  %sum = add i32 %x, %three
  ret i32 %sum
}

define linkonce_odr i32 @on_exit() "instrument-function-exit"="__cyg_profile_func_exit" { ret i32 1 }
define i32 @late_entry() "instrument-function-entry-inlined"=".mcount" { ret i32 1 }
define i32 @late_exit() "instrument-function-exit-inlined"="__cyg_profile_func_exit" { ret i32 1 }
define i32 @fentry() "fentry-call"="true" { ret i32 1 }
define i32 @xray() "function-instrument"="xray-always" { ret i32 1 }
define i32 @patchable() "patchable-function-entry"="5" { ret i32 1 }
define i32 @exempt() "function-instrument"="xray-never" "patchable-function-entry"="0" { ret i32 1 }

; CHECK-LABEL: @caller(
; CHECK-NEXT: call i32 @late_exit()
; CHECK: @show(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 1)
define void @caller() {
  %unused = call i32 @late_exit()
  %a = call i32 @on_entry(i32 1)
  %b = call i32 @on_exit()
  %c = call i32 @late_entry()
  %d = call i32 @fentry()
  %e = call i32 @xray()
  %f = call i32 @patchable()
  %g = call i32 @exempt()
  call void (...) @show(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g)
  ret void
}

; CHECK: define void @traps() [[TRAPS:#[0-9]+]]
; CHECK: attributes [[TRAPS]] = { noreturn nounwind }
define void @traps() {
  call void @llvm.trap() "trap-func-name"="on_trap"
  unreachable
}

; What only an attribute or a module flag names is still needed.
; WHOLE: @canary = global
; WHOLE: define void @on_trap(
; WHOLE: define void @probe(
; WHOLE: define void @.mcount(
; WHOLE-NOT: @unnamed(
@canary = global i64 0
define void @on_trap() "probe-stack"="probe" { ret void }
define void @probe() { ret void }
define void @.mcount() { ret void }
define void @unnamed() { ret void }

declare void @show(...)
declare void @llvm.trap() noreturn nounwind memory(inaccessiblemem: write)

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"stack-protector-guard-symbol", !"canary"}
