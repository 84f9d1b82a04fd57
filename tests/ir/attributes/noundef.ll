; RUN: attributor --passes noundef %s | opt -S | FileCheck %s

declare void @may_exit()

; CHECK-LABEL: define noundef i32 @computed(i32 noundef %a)
define i32 @computed(i32 noundef %a) {
  %sum = add i32 %a, 1
  %bits = call i32 @llvm.ctpop.i32(i32 %sum)
  ret i32 %bits
}

; CHECK-LABEL: define i32 @may_overflow(
define i32 @may_overflow(i32 noundef %a) {
  %sum = add nsw i32 %a, 1
  ret i32 %sum
}

; CHECK-LABEL: define i32 @may_shift_too_far(
define i32 @may_shift_too_far(i32 noundef %a) {
  %shifted = shl i32 1, %a
  ret i32 %shifted
}

; CHECK-LABEL: define i32 @limited_by_metadata(
define i32 @limited_by_metadata(i32 noundef %a) {
  %bits = call i32 @llvm.ctpop.i32(i32 %a), !range !{i32 0, i32 5}
  ret i32 %bits
}

; CHECK-LABEL: define float @limited_argument(
define float @limited_argument(float noundef %a) {
  %size = call float @llvm.fabs.f32(float nofpclass(nan) %a)
  ret float %size
}

; CHECK-LABEL: @used_in_time(ptr noundef %early, ptr %late)
define void @used_in_time(ptr %early, ptr %late) {
  store i8 0, ptr %early
  call void @may_exit()
  store i8 0, ptr %late
  ret void
}
