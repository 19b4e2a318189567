; RUN: opt -S -passes=loop-unroll -unroll-runtime -verify-loop-info %s | FileCheck %s
; RUN: opt -disable-output -passes=loop-unroll -unroll-runtime -pass-remarks=unroll %s 2>&1 | FileCheck %s --check-prefix=REMARK

declare void @use(i8)

; The counter wraps on its way.
; CHECK-LABEL: @whole(
; CHECK:      @use(i8 -6)
; CHECK-NEXT: @use(i8 -2)
; CHECK-NEXT: @use(i8 2)
; CHECK-NEXT: ret void
; REMARK: completely unrolled loop with 3 iterations
define void @whole() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 250, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 4
  %more = icmp ne i8 %next, 6
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @at_run_time(
; CHECK:       %xtraiter = and i8 {{.*}}, 7
; CHECK-COUNT-8: call void @use(i8 %{{i|next}}
; CHECK:       call void @use(i8 %i.epil)
; REMARK: unrolled loop by a factor of 8 with run-time trip count
define void @at_run_time(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @first_differs(
; CHECK: @use(i8 1)
; CHECK: loop:
; CHECK: @use(i8 0)
; REMARK: peeled loop by 1 iterations
define void @first_differs(i1 %more) {
entry:
  br label %loop
loop:
  %first = phi i8 [ 1, %entry ], [ 0, %loop ]
  call void @use(i8 %first)
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
