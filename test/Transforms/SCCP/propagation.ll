; RUN: opt -S -passes=sccp %s | FileCheck %s --check-prefixes=CHECK,LOCAL
; RUN: opt -S -passes=ipsccp %s | FileCheck %s --check-prefixes=CHECK,MODULE
; RUN: opt -S -passes=correlated-propagation %s | FileCheck %s --check-prefix=BRANCHES

; CHECK-LABEL: @constant_around_a_loop(
; CHECK-NOT: never:
; CHECK: ret i32 1
define i32 @constant_around_a_loop(i1 %more) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %x, %same ], [ 2, %never ]
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %same, label %never
never:
  br label %loop
same:
  br i1 %more, label %loop, label %done
done:
  ret i32 %x
}

define internal i32 @twice(i32 %x) {
  %v = shl i32 %x, 1
  ret i32 %v
}

define linkonce_odr i32 @may_be_another_copy() {
  ret i32 1
}

; CHECK-LABEL: @across_calls(
; LOCAL: add i32 %a, %b
; MODULE: add i32 6, %b
define i32 @across_calls() {
  %a = call i32 @twice(i32 3)
  %b = call i32 @may_be_another_copy()
  %v = add i32 %a, %b
  ret i32 %v
}

; BRANCHES-LABEL: @narrowed_by_a_branch(
; BRANCHES: udiv i32 %x, 3
; BRANCHES: sdiv i32 %x, 3
define i32 @narrowed_by_a_branch(i32 %x) {
  %c = icmp sgt i32 %x, 0
  br i1 %c, label %positive, label %other
positive:
  %a = sdiv i32 %x, 3
  ret i32 %a
other:
  %b = sdiv i32 %x, 3
  ret i32 %b
}
