; RUN: attributor facts %s | FileCheck %s --check-prefix=TEXT
; RUN: attributor facts %s | opt -passes=verify -disable-output
; RUN: attributor facts --format json %s | FileCheck %s --check-prefix=JSON
; RUN: attributor facts --format dot %s | FileCheck %s --check-prefix=DOT

; TEXT: ; attributes: {{.*}}nounwind{{.*}} memory(none)
; TEXT: ; returns: set {2, 8} range [2, 9)
; TEXT: ; argument pathway: %c{{$}}
; TEXT: %x = select {{.*}} ; set {2, 8} range [2, 9)
; TEXT: never:
; TEXT-NEXT: ; dead
; TEXT: ; dead
; TEXT-NEXT: define internal void @unused(

; JSON: "version": 1,
; JSON: "name": "pick",
; JSON-NEXT: "live": true,
; JSON: "returns": {
; JSON-NEXT: "set": "{2, 8}",
; JSON-NEXT: "range": "[2, 9)"
; JSON: "pathway": [
; JSON-NEXT: "c"
; JSON-NEXT: ],
; JSON: "name": "never",
; JSON-NEXT: "live": false,
; JSON: "name": "unused",
; JSON-NEXT: "live": false,

; DOT: digraph module {
; DOT: label="pick";
; DOT: f0b0 -> f0b1 [style=dashed, color=gray];
; DOT-NEXT: f0b0 -> f0b2;
; DOT-NEXT: f0b1 [label="never: ; dead{{.*}}style=dashed

define i32 @pick(i1 %c, i32 %ignored) {
entry:
  %x = select i1 %c, i32 2, i32 8
  %is_five = icmp eq i32 %x, 5
  br i1 %is_five, label %never, label %done
never:
  br label %done
done:
  ret i32 %x
}

define internal void @unused() {
  ret void
}
