; The first load at a join serves the later ones, also when a debug record starts its block.
; RUN: attributor --passes values %s | FileCheck %s
; RUN: opt -S -strip-debug %s | attributor --passes values - | FileCheck %s

declare void @fill(ptr captures(none)) nounwind

; CHECK-LABEL: define i32 @f(
; CHECK:         %first = load i32, ptr %slot
; CHECK-NOT:     load
; CHECK:         mul i32 %first, %first
define i32 @f(i1 %c, i32 %x) !dbg !3 {
entry:
  %slot = alloca i32
  store i32 %x, ptr %slot
  br i1 %c, label %call, label %join
call:
  call void @fill(ptr %slot)
  br label %join
join:
    #dbg_value(i32 %x, !4, !DIExpression(), !5)
  %first = load i32, ptr %slot
  %second = load i32, ptr %slot
  %square = mul i32 %first, %second
  ret i32 %square
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "x", scope: !3, type: !6)
!5 = !DILocation(line: 1, scope: !3)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
