; Every kind of entity, instruction and constant, in the layout that the writer prints.
source_filename = "all syntax.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl from_assembly"

%pair = type { i32, ptr }
%"packed pair" = type <{ i8, i64 }>
%hidden = type opaque
%0 = type { %pair, [2 x <2 x half>] }

$shared = comdat any
$table = comdat largest

@0 = private unnamed_addr constant [4 x i8] c"a\22\\\00", align 1
@table = weak_odr hidden global [2 x %pair] [%pair { i32 1, ptr @0 }, %pair zeroinitializer], section ".data.t", comdat, align 8, !note !0
@"quoted name" = external thread_local(initialexec) addrspace(1) externally_initialized global i32, code_model "large"
@wide = internal global i256 -57896044618658097711785492504343953926634992332820282019728792003956564819968, no_sanitize_address #2
@outside = extern_weak global %hidden
@second = alias %pair, getelementptr inbounds (%pair, ptr @table, i64 1)
@chosen = ifunc void (), ptr @resolver

define internal ptr @resolver() {
  ret ptr null
}

declare !note !0 void @sink(...)

declare i32 @personality(...)

declare dllimport x86_stdcallcc zeroext i8 @imported(ptr byval(%pair) align 8, i32 signext range(i32 -1, 5)) local_unnamed_addr #1

define linkonce_odr dso_local protected fastcc noundef i32 @header(i32 %0, ptr captures(none) %"a b") unnamed_addr #0 section ".text.h" partition "p" comdat($shared) align 16 gc "shadow-stack" prefix i32 7 prologue i8 -112 personality ptr @personality !note !0 {
  ret i32 %0
}

define void @arithmetic(i32 %a, float %f, <2 x i32> %v, ptr %p) {
entry:
  %add = add nuw nsw i32 %a, -1
  %sub = sub i32 0, %a
  %mul = mul nsw <2 x i32> %v, <i32 2, i32 poison>
  %udiv = udiv exact i32 %a, 2
  %sdiv = sdiv i32 %a, -2147483648
  %urem = urem i32 %a, 3
  %srem = srem i32 %a, undef
  %shl = shl nuw <2 x i32> %v, splat (i32 1)
  %lshr = lshr exact i32 %a, 1
  %ashr = ashr i32 %a, 1
  %and = and i1 true, false
  %or = or disjoint i32 %a, 1
  %xor = xor i128 170141183460469231731687303715884105727, -170141183460469231731687303715884105728
  %fneg = fneg fast float %f
  %fadd = fadd reassoc nnan ninf float %f, 1.500000e+00
  %fsub = fsub nsz arcp contract afn double 0x7FF8000000000000, -2.500000e-01
  %fmul = fmul half 0xH3C00, 0xH4000
  %fdiv = fdiv x86_fp80 0xK3FFF8000000000000000, 0xK40008000000000000000
  %frem = frem bfloat 0xR3F80, 0xR4000
  %icmp = icmp samesign ult i32 %a, 4
  %lanes = icmp eq <2 x i32> %v, zeroinitializer
  %fcmp = fcmp nnan uno float %f, %f
  %select = select nsz i1 %icmp, float %f, float %fneg
  %freeze = freeze i32 %a
  %trunc = trunc nuw i32 %a to i7
  %zext = zext nneg i32 %a to i64
  %sext = sext <2 x i1> %lanes to <2 x i16>
  %fptrunc = fptrunc float %f to half
  %fpext = fpext contract float %f to fp128
  %fptoui = fptoui float %f to i8
  %fptosi = fptosi ppc_fp128 0xM00000000000000000000000000000000 to i8
  %uitofp = uitofp i32 %a to double
  %sitofp = sitofp i32 %a to double
  %ptrtoint = ptrtoint ptr %p to i64
  %ptrtoaddr = ptrtoaddr ptr %p to i64
  %inttoptr = inttoptr i32 %a to ptr addrspace(270)
  %bitcast = bitcast <2 x i32> %v to double
  %space = addrspacecast ptr %p to ptr addrspace(1)
  ret void
}

define void @aggregates(%0 %nest, <vscale x 4 x i32> %scalable, <2 x ptr> %pointers, target("spirv.Image", i8, 1) %image) {
  %1 = extractvalue %0 %nest, 1, 0
  %2 = insertvalue %0 %nest, i32 5, 0, 0
  %3 = extractelement <2 x half> %1, i64 1
  %4 = insertelement <2 x half> %1, half %3, i8 0
  %5 = shufflevector <2 x half> %1, <2 x half> %4, <3 x i32> <i32 0, i32 3, i32 poison>
  %6 = shufflevector <vscale x 4 x i32> %scalable, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
  %7 = getelementptr nusw nuw %pair, <2 x ptr> %pointers, i64 1, <2 x i32> splat (i32 1)
  ret void
}

define void @constants() {
  call void (...) @sink(%"packed pair" <{ i8 1, i64 2 }>, {} {}, [2 x i8] c"\0A~", [1 x ptr] [ptr null])
  call void (...) @sink(i64 add (i64 ptrtoint (ptr @table to i64), i64 1), ptr inttoptr (i64 8 to ptr))
  call void (...) @sink(ptr getelementptr inbounds inrange(-8, 8) (i8, ptr @table, i64 8))
  call void (...) @sink(ptr dso_local_equivalent @resolver, ptr no_cfi @resolver, ptr ptrauth (ptr @table, i32 0, i64 3))
  ret void
}

define void @memory(ptr %p, i64 %n) {
  %one = alloca i32, align 4
  %many = alloca %pair, i64 %n, align 16, addrspace(5)
  %arguments = alloca inalloca i32, align 4
  %error = alloca swifterror ptr, align 8
  %plain = load i32, ptr %p, align 4, !note !{!"in place", i32 1}, !odd\20kind !0
  %atomic = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4
  store volatile i32 %plain, ptr %one, align 4
  store atomic i32 %plain, ptr %p release, align 4
  fence syncscope("agent") seq_cst
  %swap = cmpxchg weak volatile ptr %p, i32 0, i32 1 acq_rel monotonic, align 4
  %swapped = extractvalue { i32, i1 } %swap, 1
  %update = atomicrmw volatile uinc_wrap ptr %p, i32 1 monotonic, align 4
  %field = getelementptr inbounds nuw %pair, ptr %p, i64 %n, i32 1
  %next = va_arg ptr %p, double
  ret void
}

define i32 @control(i32 %x, i1 %c) {
entry:
  switch i32 %x, label %loop [
    i32 1, label %jump
    i32 -2, label %jump
  ], !prof !1

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %c, label %loop, label %jump

jump:                                             ; preds = %loop, %entry, %entry
  indirectbr ptr blockaddress(@control, %"far away"), [label %"far away"]

"far away":                                       ; preds = %jump
  callbr void asm sideeffect "jmp ${0:l}", "!i"()
          to label %0 [label %1]

0:                                                ; preds = %"far away"
  br label %1

1:                                                ; preds = %0, %"far away"
  ret i32 %x

never:                                            ; No predecessors!
  unreachable
}

define void @calls(ptr %f, ...) {
  %1 = tail call nnan fastcc noundef float %f(ptr nonnull align 8 dereferenceable(16) %f) #0 [ "deopt"(i32 1, ptr %f), "empty"() ]
  notail call cc42 addrspace(1) void addrspacecast (ptr @resolver to ptr addrspace(1))()
  call void asm sideeffect alignstack inteldialect unwind "nop", "~{dirflag}"() #9
  %2 = call i32 @llvm.ctpop.i32(i32 7)
  musttail call void (ptr, ...) @calls(ptr %f, ...)
  ret void
}

define void @landing() personality ptr @personality {
  invoke void (...) @sink()
          to label %1 unwind label %2

1:                                                ; preds = %0
  ret void

2:                                                ; preds = %0
  %3 = landingpad { ptr, i32 }
          cleanup
          catch ptr @table
          filter [1 x ptr] [ptr @table]
  resume { ptr, i32 } %3
}

define void @funclets() personality ptr @personality {
entry:
  invoke void (...) @sink()
          to label %done unwind label %first

first:                                            ; preds = %entry
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind label %dispatch

dispatch:                                         ; preds = %first
  %switch = catchswitch within none [label %handler] unwind label %last

handler:                                          ; preds = %dispatch
  %catching = catchpad within %switch [ptr null, i32 64]
  call void (...) @sink() [ "funclet"(token %catching) ]
  catchret from %catching to label %done

last:                                             ; preds = %dispatch
  %leaving = cleanuppad within none [i32 1]
  cleanupret from %leaving unwind to caller

done:                                             ; preds = %handler, %entry
  ret void
}

define i32 @debug(i32 %x, ptr %p) !dbg !5 {
    #dbg_value(i32 %x, !6, !DIExpression(), !7)
    #dbg_value(!DIArgList(i32 %x, i32 %sum), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !7)
    #dbg_declare(ptr %p, !6, !DIExpression(), !7)
    #dbg_label(!8, !7)
  %sum = add i32 %x, %x, !dbg !7
  %twice = mul i32 %sum, %x
  ret i32 %sum, !dbg !7
  uselistorder i32 %sum, { 1, 0 }
}

uselistorder ptr @resolver, { 1, 0, 2, 3 }

attributes #0 = { nounwind memory(argmem: read) alignstack=16 "key"="value" "flag" }
attributes #1 = { allocsize(1) uwtable(sync) vscale_range(1,4) }
attributes #2 = { "bss-section"=".b" }

!llvm.dbg.cu = !{!3}
!llvm.module.flags = !{!2}

!0 = !{}
!1 = !{!"branch_weights", i32 1, i32 2, i32 3}
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DICompileUnit(language: DW_LANG_C11, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "all syntax.c", directory: "/a) ; {")
!5 = distinct !DISubprogram(name: "debug", file: !4, line: 1, type: !DISubroutineType(types: !0), spFlags: DISPFlagDefinition, unit: !3)
!6 = !DILocalVariable(name: "x", scope: !5, file: !4)
!7 = !DILocation(line: 2, column: 3, scope: !5)
!8 = !DILabel(scope: !5, name: "here", file: !4, line: 2)

^0 = module: (path: "all syntax.o", hash: (0, 0, 0, 0, 0))
^1 = blockcount: 3
