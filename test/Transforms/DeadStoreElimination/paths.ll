; RUN: opt -S -passes=dse %s | FileCheck %s

; CHECK-LABEL: @overwritten_on_both_paths(
; CHECK-NEXT: br i1 %c
define void @overwritten_on_both_paths(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  store i64 3, ptr %p
  ret void
}

; CHECK-LABEL: @seen_on_unwinding(
; CHECK-NEXT: store i32 1
define void @seen_on_unwinding(ptr %p) {
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: @next_iteration_has_another_address(
; CHECK: store i32 1, ptr %here
; CHECK: store i32 2, ptr %here
define void @next_iteration_has_another_address(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %again ]
  %here = getelementptr i32, ptr %p, i64 %i
  store i32 1, ptr %here
  %more = icmp ult i64 %i, 9
  br i1 %more, label %again, label %done
again:
  store i32 2, ptr %here
  %next = add i64 %i, 1
  br label %loop
done:
  ret void
}

; CHECK-LABEL: @shortened(
; CHECK-NEXT: call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 24, i1 false)
define void @shortened(ptr %p, i64 %x) {
  call void @llvm.memset(ptr align 8 %p, i8 0, i64 32, i1 false)
  %last = getelementptr i8, ptr %p, i64 24
  store i64 %x, ptr %last
  ret void
}

declare void @may_throw() memory(none)
