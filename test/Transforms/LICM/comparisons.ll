; RUN: opt -S -passes=licm %s | FileCheck %s

; CHECK-LABEL: @one_side(
; CHECK: %invariant.op = sub nsw i32 %a, 4
; CHECK: {{^}}loop:
; CHECK: %more = icmp sgt i32 %x, %invariant.op
define void @one_side(ptr %p, i32 range(i32 0, 100) %a) {
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %rest = sub nsw i32 %a, %x
  %more = icmp slt i32 %rest, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @bound_might_wrap(
; CHECK: %more = icmp slt i32 %sum, 4
define void @bound_might_wrap(ptr %p, i32 %a) {
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %sum = add nsw i32 %x, %a
  %more = icmp slt i32 %sum, 4
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @two_bounds(
; CHECK:      %b.fr = freeze i32 %b
; CHECK-NEXT: %invariant.umax = call i32 @llvm.umax.i32(i32 %a, i32 %b.fr)
; CHECK:      {{^}}loop:
; CHECK:      %more = icmp ult i32 %x, %invariant.umax
define void @two_bounds(ptr %p, i32 %a, i32 %b) {
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %first = icmp ult i32 %x, %a
  %second = icmp ugt i32 %b, %x
  %more = select i1 %first, i1 true, i1 %second
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
