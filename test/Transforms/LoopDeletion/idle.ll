; RUN: opt -S -passes=loop-deletion -verify-loop-info %s | FileCheck %s

; CHECK-LABEL: @ends(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %exit
define void @ends(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; With an odd %n it never does.
; CHECK-LABEL: @may_not_end(
; CHECK: br i1 %more
define void @may_not_end(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
