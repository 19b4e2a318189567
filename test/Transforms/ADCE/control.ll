; RUN: opt -S -passes=adce %s | FileCheck %s --check-prefixes=CHECK,KEPT
; RUN: opt -S -passes=adce -adce-remove-loops %s | FileCheck %s --check-prefixes=CHECK,REMOVED

; CHECK-LABEL: @branch_that_decides_nothing(
; CHECK-NEXT: br label %join
define i32 @branch_that_decides_nothing(i32 %x) {
  %c = icmp eq i32 %x, 0
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  ret i32 %x
}

; CHECK-LABEL: @loop_may_not_end(
; CHECK-NOT: %sum
; KEPT: br i1 %more, label %loop, label %done
; REMOVED: br label %done
define void @loop_may_not_end(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %sum.next, %loop ]
  %sum.next = add i32 %sum, %i
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
