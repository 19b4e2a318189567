; RUN: opt -S -passes=instcombine %s | FileCheck %s

target datalayout = "e-n32:64"

; CHECK-LABEL: @range_test(
; CHECK-NEXT: [[MOVED:%.*]] = add i8 %c, -48
; CHECK-NEXT: %digit = icmp ult i8 [[MOVED]], 10
; CHECK-NEXT: ret i1 %digit
define i1 @range_test(i8 %c) {
  %wide = zext i8 %c to i32
  %above = icmp sge i32 %wide, 48
  %below = icmp sle i32 %wide, 57
  %digit = select i1 %above, i1 %below, i1 false
  ret i1 %digit
}

; CHECK-LABEL: @rotation(
; CHECK-NEXT: call i32 @llvm.fshl.i32(i32 %x, i32 %x, i32 5)
define i32 @rotation(i32 %x) {
  %left = shl i32 %x, 5
  %right = lshr i32 %x, 27
  %v = or i32 %left, %right
  ret i32 %v
}

; CHECK-LABEL: @field_of_an_element(
; CHECK-NEXT: [[INDEX:%.*]] = sext i32 %i to i64
; CHECK-NEXT: [[ELEMENT:%.*]] = getelementptr inbounds { i32, i32 }, ptr %p, i64 [[INDEX]]
; CHECK-NEXT: getelementptr inbounds nuw i8, ptr [[ELEMENT]], i64 4
define ptr @field_of_an_element(ptr %p, i32 %i) {
  %v = getelementptr inbounds { i32, i32 }, ptr %p, i32 %i, i32 1
  ret ptr %v
}

; CHECK-LABEL: @inverted_branch(
; CHECK-NEXT: %c = icmp eq i32 %x, 0
; CHECK-NEXT: br i1 %c, label %no, label %yes, !prof [[WEIGHTS:![0-9]+]]
define i32 @inverted_branch(i32 %x) {
  %c = icmp ne i32 %x, 0
  br i1 %c, label %yes, label %no, !prof !{!"branch_weights", i32 9, i32 1}
yes:
  ret i32 1
no:
  ret i32 2
}

; CHECK: [[WEIGHTS]] = !{!"branch_weights", i32 1, i32 9}
