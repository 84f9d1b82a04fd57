source_filename = "usual.c"
target triple = "x86_64-unknown-linux-gnu"

%pair = type { i32, [4 x i8] }
%"a b" = type { ptr, double }

$first = comdat any

@count = internal global i32 0, align 4
@seen = internal global i32 0, align 4

define linkonce_odr i32 @first(ptr noundef %0, i32 %n) #0 comdat !dbg !1 {
  %2 = alloca %pair, align 4
  %3 = alloca i64, align 8, addrspace(5)
    #dbg_declare(ptr %2, !2, !DIExpression(), !3)
    #dbg_value(ptr @seen, !2, !DIExpression(), !3)
    #dbg_value(!DIArgList(i32 %n, i32 7), !2, !DIExpression(DW_OP_LLVM_arg, 0), !3)
  %4 = getelementptr inbounds nuw %pair, ptr %2, i32 0, i32 1, i64 2, !dbg !3
  %"x y" = getelementptr %"a b", ptr %0, i64 -1, i32 1
  store i8 -128, ptr %4, align 1, !dbg !3, !tbaa !4
  %5 = load i32, ptr @count, align 4, !tbaa !4, !noundef !0
  %6 = load volatile i64, ptr addrspace(5) %3, align 8
  %7 = load double, ptr %"x y", align 8
  %8 = fcmp fast olt double %7, 1.500000e+00
  br i1 %8, label %9, label %done, !dbg !3

9:                                                ; preds = %9, %1
  %i = phi i32 [ 0, %1 ], [ %next, %9 ]
  %next = add nuw nsw i32 %i, 123456789
  %10 = zext nneg i32 %next to i64
  %11 = call i32 @second(ptr noundef %0, i32 noundef 1) #1, !dbg !3
  %12 = tail call noundef i32 @second(ptr noundef nonnull align 8 %0, i32 noundef %11) #1
  %13 = call i32 (ptr, ...) @third(ptr noundef nonnull align 8 @count, i64 %10, ptr null)
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %0) ]
  %14 = icmp samesign ult i32 %12, %n
  br i1 %14, label %9, label %done, !llvm.loop !5

done:                                             ; preds = %9, %1
  %15 = phi i32 [ %5, %1 ], [ %13, %9 ], !dbg !3
  ret i32 %15, !dbg !3
}

define i32 @second(ptr %p, i32 %n) personality ptr @third {
start:
  %r = invoke fastcc i32 %p(ptr byval(%pair) %p, <2 x i8> <i8 1, i8 2>) #1
          to label %good unwind label %bad

good:                                             ; preds = %start
  call void asm sideeffect "inc count", ""()
  %v = getelementptr i8, ptr %p, <2 x i64> zeroinitializer
  %w = icmp eq <2 x ptr> %v, %v
  store atomic ptr blockaddress(@first, %done), ptr %p syncscope("one") release, align 8
  call void @wrapped(metadata ptr @count, metadata !0)
  ret i32 %r

bad:                                              ; preds = %start
  %pad = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %pad
}

declare i32 @third(ptr, ...) section "text"

declare void @wrapped(metadata, metadata)

attributes #0 = { nounwind "frame-pointer"="all" }
attributes #1 = { memory(read) }

!named = !{!0, !5}

!0 = !{}
!1 = distinct !DISubprogram(name: "first (!9)", line: 1)
!2 = !DILocalVariable(name: "x", scope: !1)
!3 = !DILocation(line: 2, column: 3, scope: !1)
!4 = !{!0, !{i32 1}, ptr @third}
!5 = distinct !{!5, !"loop"}
!6 = !DITemplateValueParameter(value: ptr @seen)
