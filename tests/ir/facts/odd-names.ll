; Quotes, backslashes, line ends and bytes that are not UTF-8 stay text in every format.

; RUN: attributor facts %s | opt -passes=verify -disable-output
; RUN: attributor facts --format json %s | FileCheck %s --check-prefix=JSON
; RUN: attributor facts --format dot %s | FileCheck %s --check-prefix=DOT

; JSON: "name": "a\"];b\\\n\u001b&lt;",
; JSON: "name": "x\ny",
; JSON: "name": "{{.+}}\"}",

; DOT: label="a\"];b\\\l\\1B&amp;lt;";
; DOT-NEXT: f0b0 [label="{{.+}}\"}: ; live{{([^"\\]|\\.)*}}"];
; DOT-NEXT: }

define i1 @"a\22];b\5C\0A\1B&lt;"(i1 %"x\0Ay") {
"\FF\22}":
  %"\0Dret" = or i1 %"x\0Ay", false
  ret i1 %"\0Dret"
}
