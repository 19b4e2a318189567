; RUN: opt -S -passes='simplifycfg<hoist-common-insts;sink-common-insts>' %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: @diamond(
; CHECK:      %up = add i32 %x, 1
; CHECK-NEXT: = select i1 %c, i32 %up, i32 %x
define i32 @diamond(i1 %c, i32 %x) {
  br i1 %c, label %then, label %1
then:
  %up = add i32 %x, 1
  br label %1
1:
  %r = phi i32 [ %up, %then ], [ %x, %0 ]
  ret i32 %r
}

; CHECK-LABEL: @may_trap(
; CHECK-NOT: select
; CHECK: phi
define i32 @may_trap(i1 %c, i32 %x) {
  br i1 %c, label %then, label %join
then:
  %q = udiv i32 1, %x
  br label %join
join:
  %r = phi i32 [ %q, %then ], [ 0, %0 ]
  ret i32 %r
}

; The second condition may be poison where the first is true, so `or` would be wrong.
; CHECK-LABEL: @short_circuit(
; CHECK: %or.cond = select i1 %c, i1 true, i1 %small
define void @short_circuit(i1 %c, i32 %x) {
  br i1 %c, label %yes, label %second
second:
  %small = icmp ult i32 %x, 8
  br i1 %small, label %yes, label %no
yes:
  call void @use(i32 0)
  br label %no
no:
  ret void
}

; CHECK-LABEL: @common_ends(
; CHECK:      call void @use(i32 0)
; CHECK-NEXT: [[WHICH:%.*]] = select i1 %c, i32 1, i32 2
; CHECK-NEXT: call void @use(i32 [[WHICH]])
; CHECK-NEXT: ret void
define void @common_ends(i1 %c) {
  br i1 %c, label %a, label %b
a:
  call void @use(i32 0)
  call void @use(i32 1)
  br label %join
b:
  call void @use(i32 0)
  call void @use(i32 2)
  br label %join
join:
  ret void
}

; CHECK-LABEL: @keeps_loop_hints(
; CHECK: br label %loop, !llvm.loop
define void @keeps_loop_hints() {
  br label %loop
loop:
  call void @use(i32 0)
  br i1 true, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @cannot_throw(
; CHECK:      call void @use(i32 0)
; CHECK-NEXT: ret void
define void @cannot_throw() personality ptr @use {
  invoke void @use(i32 0) nounwind to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad i32 cleanup
  resume i32 %e
}

!0 = distinct !{!0}
