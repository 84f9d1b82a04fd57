; A pointer that takes too many passes to trace may be based on any parameter. What is done through it
; still counts for no more than it is.
; RUN: attributor %s | opt -S | FileCheck %s

@other = global i32 0

declare i1 @more()

define void @reader(ptr %p) {
entry:
  br label %loop
loop:
  %p0 = phi ptr [ @other, %entry ], [ %p1, %loop ]
  %p1 = phi ptr [ @other, %entry ], [ %p2, %loop ]
  %p2 = phi ptr [ @other, %entry ], [ %p3, %loop ]
  %p3 = phi ptr [ @other, %entry ], [ %p4, %loop ]
  %p4 = phi ptr [ @other, %entry ], [ %p5, %loop ]
  %p5 = phi ptr [ @other, %entry ], [ %p6, %loop ]
  %p6 = phi ptr [ @other, %entry ], [ %p7, %loop ]
  %p7 = phi ptr [ @other, %entry ], [ %p8, %loop ]
  %p8 = phi ptr [ @other, %entry ], [ %p9, %loop ]
  %p9 = phi ptr [ @other, %entry ], [ %p10, %loop ]
  %p10 = phi ptr [ @other, %entry ], [ %p11, %loop ]
  %p11 = phi ptr [ @other, %entry ], [ %p12, %loop ]
  %p12 = phi ptr [ @other, %entry ], [ %p13, %loop ]
  %p13 = phi ptr [ @other, %entry ], [ %p14, %loop ]
  %p14 = phi ptr [ @other, %entry ], [ %p15, %loop ]
  %p15 = phi ptr [ @other, %entry ], [ %p16, %loop ]
  %p16 = phi ptr [ @other, %entry ], [ %p17, %loop ]
  %p17 = phi ptr [ @other, %entry ], [ %p18, %loop ]
  %p18 = phi ptr [ @other, %entry ], [ %p19, %loop ]
  %p19 = phi ptr [ @other, %entry ], [ %p20, %loop ]
  %p20 = phi ptr [ @other, %entry ], [ %p21, %loop ]
  %p21 = phi ptr [ @other, %entry ], [ %p22, %loop ]
  %p22 = phi ptr [ @other, %entry ], [ %p23, %loop ]
  %p23 = phi ptr [ @other, %entry ], [ %p24, %loop ]
  %p24 = phi ptr [ @other, %entry ], [ %p25, %loop ]
  %p25 = phi ptr [ @other, %entry ], [ %p26, %loop ]
  %p26 = phi ptr [ @other, %entry ], [ %p, %loop ]
  %read = load i32, ptr %p0
  %more = call i1 @more()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @writer(ptr %p) {
entry:
  br label %loop
loop:
  %p0 = phi ptr [ @other, %entry ], [ %p1, %loop ]
  %p1 = phi ptr [ @other, %entry ], [ %p2, %loop ]
  %p2 = phi ptr [ @other, %entry ], [ %p3, %loop ]
  %p3 = phi ptr [ @other, %entry ], [ %p4, %loop ]
  %p4 = phi ptr [ @other, %entry ], [ %p5, %loop ]
  %p5 = phi ptr [ @other, %entry ], [ %p6, %loop ]
  %p6 = phi ptr [ @other, %entry ], [ %p7, %loop ]
  %p7 = phi ptr [ @other, %entry ], [ %p8, %loop ]
  %p8 = phi ptr [ @other, %entry ], [ %p9, %loop ]
  %p9 = phi ptr [ @other, %entry ], [ %p10, %loop ]
  %p10 = phi ptr [ @other, %entry ], [ %p11, %loop ]
  %p11 = phi ptr [ @other, %entry ], [ %p12, %loop ]
  %p12 = phi ptr [ @other, %entry ], [ %p13, %loop ]
  %p13 = phi ptr [ @other, %entry ], [ %p14, %loop ]
  %p14 = phi ptr [ @other, %entry ], [ %p15, %loop ]
  %p15 = phi ptr [ @other, %entry ], [ %p16, %loop ]
  %p16 = phi ptr [ @other, %entry ], [ %p17, %loop ]
  %p17 = phi ptr [ @other, %entry ], [ %p18, %loop ]
  %p18 = phi ptr [ @other, %entry ], [ %p19, %loop ]
  %p19 = phi ptr [ @other, %entry ], [ %p20, %loop ]
  %p20 = phi ptr [ @other, %entry ], [ %p21, %loop ]
  %p21 = phi ptr [ @other, %entry ], [ %p22, %loop ]
  %p22 = phi ptr [ @other, %entry ], [ %p23, %loop ]
  %p23 = phi ptr [ @other, %entry ], [ %p24, %loop ]
  %p24 = phi ptr [ @other, %entry ], [ %p25, %loop ]
  %p25 = phi ptr [ @other, %entry ], [ %p26, %loop ]
  %p26 = phi ptr [ @other, %entry ], [ %p, %loop ]
  store i32 1, ptr %p0
  %more = call i1 @more()
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @calls_reader(
; CHECK: ret i32 7
define i32 @calls_reader() {
  %slot = alloca i32
  store i32 7, ptr %slot
  call void @reader(ptr %slot)
  %value = load i32, ptr %slot
  ret i32 %value
}

; CHECK-LABEL: @calls_writer(
; CHECK: ret i32 %value
define i32 @calls_writer() {
  %slot = alloca i32
  store i32 7, ptr %slot
  call void @writer(ptr %slot)
  %value = load i32, ptr %slot
  ret i32 %value
}
