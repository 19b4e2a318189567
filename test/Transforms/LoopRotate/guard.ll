; RUN: opt -S -passes=loop-rotate -verify-loop-info %s | FileCheck %s
; RUN: opt -S -passes=loop-rotate -rotation-max-header-size=1 %s | FileCheck %s --check-prefix=LARGE

declare void @use(i32)

; CHECK-LABEL: @counts(
; CHECK:      [[ANY:%.*]] = icmp slt i32 0, %n
; CHECK-NEXT: br i1 [[ANY]], label %body.lr.ph, label %exit
; CHECK:      body:
; CHECK:      %more = icmp slt i32 %next, %n
; CHECK-NEXT: br i1 %more, label %body, label %test.exit_crit_edge, !llvm.loop
; CHECK:      phi i32 [ %split, %test.exit_crit_edge ], [ 0, %entry ]
; LARGE: br label %test, !llvm.loop
define i32 @counts(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test, !llvm.loop !0
exit:
  ret i32 %i
}

!0 = distinct !{!0}
