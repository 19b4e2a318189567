; RUN: opt -S -passes=indvars %s | FileCheck %s

target triple = "aarch64-unknown-linux-gnu"

declare void @use(i64)

; CHECK-LABEL: @index(
; CHECK:      %[[LIMIT:.+]] = sext i32 %n to i64
; CHECK:      %i.wide = phi i64 [ 0, %loop.preheader ], [ %[[NEXT:.+]], %loop ]
; CHECK-NEXT: %[[BEFORE:.+]] = add nsw i64 %i.wide, -1
; CHECK-NEXT: call void @use(i64 %[[BEFORE]])
; CHECK-NEXT: %[[NEXT]] = add nuw nsw i64 %i.wide, 1
; CHECK-NEXT: icmp ne i64 %[[NEXT]], %[[LIMIT]]
define void @index(i32 %n) {
entry:
  %runs = icmp sgt i32 %n, 0
  br i1 %runs, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %before = add nsw i32 %i, -1
  %x = sext i32 %before to i64
  call void @use(i64 %x)
  %next = add nsw i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The counter may wrap, and may start past its limit.
; CHECK-LABEL: @wraps(
; CHECK: %i = phi i32
; CHECK: icmp slt i32 %next, %n
define void @wraps(i32 %from, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %from, %entry ], [ %next, %loop ]
  %x = sext i32 %i to i64
  call void @use(i64 %x)
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
