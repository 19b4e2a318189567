; RUN: opt -S -passes=loop-unswitch %s | FileCheck %s

; CHECK-LABEL: @flag(
; CHECK:      %[[FROZEN:.+]] = freeze i1 %c
; CHECK-NEXT: br i1 %[[FROZEN]], label %loop, label %loop.us
; CHECK:      br i1 true, label %then, label %latch
; CHECK:      br i1 false, label %then.us, label %latch.us
; CHECK:      phi i32 [ %i, %latch ], [ %i.us, %latch.us ]
define i32 @flag(ptr %p, i1 %c, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch
then:
  store i32 %i, ptr %p
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %i
}

; CHECK-LABEL: @small(
; CHECK-NOT: .us
define void @small(i1 %c) optsize {
entry:
  br label %loop
loop:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
