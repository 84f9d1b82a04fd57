; Attributes are spelled as the input's LLVM spells them.
; RUN: attributor %s | FileCheck %s
; VERIFIER: 14

; CHECK: define i32 @get(i32* nocapture nonnull noundef readonly dereferenceable(4) %p) #[[GET:[0-9]+]]
; CHECK: attributes #[[GET]] = { argmemonly mustprogress nofree norecurse nosync nounwind readonly willreturn }
define i32 @get(i32* %p) {
  %v = load i32, i32* %p
  %r = and i32 %v, 3
  ret i32 %r
}
