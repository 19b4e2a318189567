; RUN: opt -S -passes=loop-unroll %s | FileCheck %s

declare void @use(i8)

; The first step has room in the low bit. The second would pass 127, but never 255.
; CHECK-LABEL: @steps(
; CHECK: %next = add nuw nsw i8 %i, 1
; CHECK: %next.1 = add nuw i8 %i, 2
define void @steps() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  call void @use(i8 %i)
  %next = add i8 %i, 1
  %more = icmp ne i8 %next, 200
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @minimum(
; CHECK-COUNT-2: call void @use(i8 %least.peel
; CHECK:         {{^}}loop:
; CHECK-NEXT:    phi
; CHECK-NEXT:    call void @use(i8 2)
define void @minimum(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %least = call i8 @llvm.umin.i8(i8 %i, i8 2)
  call void @use(i8 %least)
  %next = add nsw i8 %i, 1
  %more = icmp ne i8 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.count", i32 2}}
