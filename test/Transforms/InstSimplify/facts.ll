; RUN: opt -S -passes=instsimplify %s | FileCheck %s

; CHECK-LABEL: @decided_by_a_branch(
; CHECK: small:
; CHECK-NEXT: ret i1 true
; CHECK: other:
; CHECK-NEXT: icmp ult i32 %x, 20
define i1 @decided_by_a_branch(i32 %x) {
  %c = icmp ult i32 %x, 10
  br i1 %c, label %small, label %other
small:
  %a = icmp slt i32 %x, 20
  ret i1 %a
other:
  %b = icmp ult i32 %x, 20
  ret i1 %b
}

; CHECK-LABEL: @assumption_keeps_its_own_test(
; CHECK-NEXT: %c = icmp ne i32 %x, 0
; CHECK-NEXT: call void @llvm.assume(i1 %c)
; CHECK-NEXT: ret i1 false
define i1 @assumption_keeps_its_own_test(i32 %x) {
  %c = icmp ne i32 %x, 0
  call void @llvm.assume(i1 %c)
  %zero = icmp eq i32 %x, 0
  ret i1 %zero
}

; CHECK-LABEL: @sign_of_zero(
; CHECK-NEXT: %a = fadd double %x, 0.0
; CHECK-NEXT: ret double %a
define double @sign_of_zero(double %x) {
  %a = fadd double %x, 0.0
  %b = fadd double %a, -0.0
  %c = fadd nsz double %b, 0.0
  ret double %c
}

; CHECK-LABEL: @select_hides_poison(
; CHECK-NEXT: %both = and i1 %a, %b
; CHECK-NEXT: select i1 %a, i1 %both, i1 false
define i1 @select_hides_poison(i1 %a, i1 %b) {
  %both = and i1 %a, %b
  %v = select i1 %a, i1 %both, i1 false
  ret i1 %v
}

; CHECK-LABEL: @poison_lane_that_was_not_always_chosen(
; CHECK-NEXT: ret <2 x i1> zeroinitializer
define <2 x i1> @poison_lane_that_was_not_always_chosen(<2 x i8> %x) {
  %zero = icmp eq <2 x i8> %x, zeroinitializer
  %one = icmp eq <2 x i8> %x, splat (i8 1)
  %v = select <2 x i1> %zero, <2 x i1> %one, <2 x i1> <i1 poison, i1 false>
  ret <2 x i1> %v
}
