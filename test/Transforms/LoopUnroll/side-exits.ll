; RUN: opt -S -passes=loop-unroll -unroll-runtime -unroll-runtime-multi-exit -unroll-count=2 %s | FileCheck %s
; RUN: opt -S -passes=loop-unroll -unroll-runtime %s | FileCheck %s --check-prefix=PLAIN
; RUN: not opt -passes=loop-unroll -unroll-count=2 -unroll-peel-count=2 %s 2>&1 | FileCheck %s --check-prefix=BOTH
; PLAIN-NOT: xtraiter
; BOTH: Cannot specify both explicit peel count and explicit unroll count

; Each copy, and the loop for the rounds that are left over, keeps the search's own exit.
; CHECK:     %xtraiter = and i64
; CHECK-DAG: br i1 %is_zero, label
; CHECK-DAG: br i1 %is_zero.1, label
; CHECK-DAG: br i1 %is_zero.epil, label
; CHECK-DAG: phi i64 [ %next, %latch ], [ %i, %loop ]
; CHECK-DAG: phi i64 {{.*}}[ %i.epil, %loop.epil ]
define i64 @search(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %at = getelementptr i8, ptr %p, i64 %i
  %byte = load i8, ptr %at
  %is_zero = icmp eq i8 %byte, 0
  br i1 %is_zero, label %exit, label %latch
latch:
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %found = phi i64 [ %i, %loop ], [ -1, %latch ]
  ret i64 %found
}
