; RUN: attributor --model %S/Inputs/more_keys.toml --model %S/Inputs/keys.toml %s | opt -S | FileCheck %s
; RUN: attributor model check %S/Inputs/more_keys.toml %S/Inputs/keys.toml | FileCheck %s --check-prefix=ASKS
; RUN: not attributor model check %S/Inputs/more_keys.toml 2>&1 | grep 'no model `keys` with a state `cell`'
; RUN: attributor model show tbb | grep execution_slot
; RUN: attributor --model %S/Inputs/keys.toml --remarks %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=WHY

; ASKS: more_keys.toml:10:44: warning: this key is a pointer
; WHY-DAG: in @in_a_buffer: the call of look_up stays: its key is a text that may change
; WHY-DAG: in @unstable: the call of configured stays: its model does not say that it is stable for this key
; WHY-DAG: in @changing_value: the call of set_scale stays in its loop: each iteration may read another scale

@home = constant [5 x i8] c"HOME\00"
@home_again = constant [6 x i8] c"HOME\00x"

declare ptr @look_up(ptr)
declare i64 @configured(i32)
declare void @_ZN4grid3setEiii(i32, i32, i32)
declare i32 @_ZN4grid6cornerEv()
declare void @set_scale(i32)
declare void @set_size(i32)
declare i32 @size()
declare void @log_cells()

; CHECK-LABEL: @same_text(
; CHECK-NEXT: ret i1 true
define i1 @same_text() {
  %a = call ptr @look_up(ptr @home)
  %b = call ptr @look_up(ptr @home_again)
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

; CHECK-LABEL: @in_a_buffer(
; CHECK-COUNT-2: @look_up
define i1 @in_a_buffer(ptr %name) {
  %a = call ptr @look_up(ptr %name)
  store i8 66, ptr %name
  %b = call ptr @look_up(ptr %name)
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

; CHECK-LABEL: @stable(
; CHECK-NEXT: @configured
; CHECK-NEXT: add
define i64 @stable() {
  %a = call i64 @configured(i32 30)
  %b = call i64 @configured(i32 30)
  %sum = add i64 %a, %b
  ret i64 %sum
}

; CHECK-LABEL: @unstable(
; CHECK-COUNT-2: @configured
define i64 @unstable(i32 %key) {
  %a = call i64 @configured(i32 %key)
  %b = call i64 @configured(i32 %key)
  %sum = add i64 %a, %b
  ret i64 %sum
}

; CHECK-LABEL: @two_parts(
; CHECK: ret i32 7
define i32 @two_parts(i32 %row) {
  call void @_ZN4grid3setEiii(i32 0, i32 0, i32 7)
  call void @_ZN4grid3setEiii(i32 %row, i32 1, i32 8)
  call void @log_cells()
  %corner = call i32 @_ZN4grid6cornerEv()
  ret i32 %corner
}

; CHECK-LABEL: @another_state(
; CHECK: ret i32 11
define i32 @another_state() {
  call void @set_scale(i32 2)
  call void @set_size(i32 3)
  call void @set_scale(i32 5)
  %size = call i32 @size()
  ret i32 %size
}

; CHECK-LABEL: @another_state_changes(
; CHECK-COUNT-2: @size
define i32 @another_state_changes(i32 %scale) {
  %a = call i32 @size()
  call void @set_scale(i32 %scale)
  %b = call i32 @size()
  %sum = add i32 %a, %b
  ret i32 %sum
}

define void @changing_value(i32 %n) {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  call void @set_scale(i32 %i)
  call void @set_size(i32 1)
  %next = add i32 %i, 1
  %goes_on = icmp slt i32 %next, %n
  br i1 %goes_on, label %loop, label %end
end:
  ret void
}
