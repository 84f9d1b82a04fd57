; A getter that stays names the call that blocked it, and what would help.
; RUN: attributor --icv-semantics runtime -pass-remarks=hidden-state -pass-remarks-missed=hidden-state %s -o %t.ll 2>&1 | FileCheck %s
; RUN: attributor facts --icv-semantics runtime %s | FileCheck %s --check-prefix=FACTS

; CHECK: remark: a.c:3:7: omp_get_max_threads is replaced by 4
; CHECK: remark: a.c:5:7: the call of omp_get_max_threads stays: the call of solve may change nthreads; if it does not, declare it with the assumption "omp_no_openmp_routines"
; CHECK-NEXT: note: a.c:4:3: nthreads is not known after this
; CHECK: stays: nthreads may come from a caller that is unknown; {{.*}}pass the value as an argument

; FACTS: %a = call i32 @omp_get_max_threads(){{.*}}nthreads = 4
; FACTS: %b = call i32 @omp_get_max_threads(){{.*}}nthreads in
; FACTS: dyn starts as 0, unless OMP_DYNAMIC is set

declare void @omp_set_num_threads(i32)
declare i32 @omp_get_max_threads()
declare void @solve(i32)

define i32 @blocked() !dbg !3 {
  call void @omp_set_num_threads(i32 4)
  %a = call i32 @omp_get_max_threads(), !dbg !13
  call void @solve(i32 %a), !dbg !14
  %b = call i32 @omp_get_max_threads(), !dbg !15
  ret i32 %b
}

define i32 @from_outside() {
  %n = call i32 @omp_get_max_threads()
  ret i32 %n
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "blocked", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!13 = !DILocation(line: 3, column: 7, scope: !3)
!14 = !DILocation(line: 4, column: 3, scope: !3)
!15 = !DILocation(line: 5, column: 7, scope: !3)
