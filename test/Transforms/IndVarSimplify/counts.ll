; RUN: opt -S -passes=indvars %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: @two_limits(
; CHECK:      @llvm.umin
; CHECK:      loop:
; CHECK-NOT:  icmp ult
; CHECK:      %exitcond = icmp ne i32 %next,
define void @two_limits(i32 %a, i32 %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add i32 %i, 1
  %first = icmp ult i32 %next, %a
  %second = icmp ult i32 %next, %b
  %both = select i1 %first, i1 %second, i1 false
  br i1 %both, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @only_counts(
; CHECK: phi i32 [ 30, %loop ]
define i32 @only_counts() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  %more = icmp ult i32 %next, 29
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}
