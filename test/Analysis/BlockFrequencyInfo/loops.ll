; RUN: opt -disable-output -passes='print<block-freq>' %s 2>&1 | FileCheck %s

; CHECK-LABEL: block-frequency-info: nested
; CHECK-NEXT: - entry: float = 1.0, int = [[#]], count = 10
; CHECK-NEXT: - outer: float = 4.0, int = [[#]], count = 40
; CHECK-NEXT: - inner: float = 32.0, int = 18014398509481984, count = 320
; CHECK-NEXT: - latch: float = 4.0,
; CHECK-NEXT: - dead: float = 0.0, int = 0
; CHECK-NEXT: - exit: float = 1.0,
define void @nested(i1 %c) !prof !{!"function_entry_count", i64 10} {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %latch, !prof !{!"branch_weights", i32 7, i32 1}
latch:
  br i1 %c, label %outer, label %exit, !prof !{!"branch_weights", i32 3, i32 1}
dead:
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: block-frequency-info: two_entries
; CHECK: - a: float = 2.0,
; CHECK: - b: float = 2.0,
; CHECK: - exit: float = 1.0,
define void @two_entries(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br i1 %c, label %b, label %exit, !prof !{!"branch_weights", i32 3, i32 1}
b:
  br i1 %c, label %a, label %exit, !prof !{!"branch_weights", i32 3, i32 1}
exit:
  ret void
}

; CHECK-LABEL: block-frequency-info: endless
; CHECK: - loop: float = 4096.0,
define void @endless() {
entry:
  br label %loop
loop:
  br label %loop
}
