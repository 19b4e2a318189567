; RUN: opt -S -passes=loop-simplify -verify-loop-info %s | FileCheck %s

declare i1 @test()
declare i32 @personality(...)

; CHECK-LABEL: @all_three(
; CHECK: loop.preheader:
; CHECK: %i = phi i32 [ 0, %loop.preheader ], [ %i.be, %loop.backedge ]
; CHECK: loop.backedge:
; CHECK-NEXT: %i.be = phi i32 [ 2, %more ], [ 1, %loop ]
; CHECK-NEXT: br label %loop, !llvm.loop
; CHECK: exit.loopexit:
define void @all_three(i1 %c) {
entry:
  br i1 %c, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %loop ], [ 2, %more ]
  br i1 %c, label %loop, label %more, !llvm.loop !0
more:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; A phi that keeps its value on one back edge shows two loops.
; CHECK-LABEL: @two_loops(
; CHECK: loop.outer:
; CHECK-NEXT: %i.ph = phi i32 [ %next, %step ], [ 0, %entry ]
; CHECK: loop:
; CHECK-NOT: phi
; CHECK: %next = add i32 %i.ph, 1
define void @two_loops(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i, %loop ], [ %next, %step ]
  br i1 %c, label %loop, label %step
step:
  %next = add i32 %i, 1
  br label %loop
}

; CHECK-LABEL: @shared_landing_pad(
; CHECK: pad.loopexit:
; CHECK-NEXT: %lpad.loopexit = landingpad
; CHECK: pad.loopexit.split-lp:
; CHECK-NEXT: %lpad.loopexit.split-lp = landingpad
; CHECK: resume i32 %lpad.phi
define void @shared_landing_pad() personality ptr @personality {
entry:
  invoke i1 @test() to label %loop unwind label %pad
loop:
  invoke i1 @test() to label %loop unwind label %pad
pad:
  %caught = landingpad i32 cleanup
  resume i32 %caught
}

; Splitting this landing pad makes one more loop, so the loops are found again.
; CHECK-LABEL: @landing_pad_as_header(
; CHECK: pad.loopexit:
define void @landing_pad_as_header() personality ptr @personality {
entry:
  invoke i1 @test() to label %exit unwind label %pad
pad:
  %caught = landingpad i32 cleanup
  invoke i1 @test() to label %inner unwind label %pad
inner:
  invoke i1 @test() to label %inner unwind label %pad
exit:
  ret void
}

; The second condition may be poison where it was not reached, so a select joins the two.
; CHECK-LABEL: @two_exiting_branches(
; CHECK: %or.cond = select i1 %first, i1 true, i1 %second
; CHECK-NEXT: br i1 %or.cond, label %exit, label %latch
define void @two_exiting_branches(i32 %n) {
entry:
  br label %loop
loop:
  %first = call i1 @test()
  br i1 %first, label %exit, label %next
next:
  %second = icmp eq i32 %n, 0
  br i1 %second, label %exit, label %latch
latch:
  br label %loop
exit:
  ret void
}

; CHECK-LABEL: @computed(
; CHECK-NOT: preheader
; CHECK: ret void
define void @computed(ptr %p) {
entry:
  indirectbr ptr %p, [label %loop, label %exit]
loop:
  br label %loop
exit:
  ret void
}

!0 = distinct !{!0}
