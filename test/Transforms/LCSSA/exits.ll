; RUN: opt -S -passes=lcssa %s | FileCheck %s

declare i32 @next()

; CHECK-LABEL: @two_exits(
; CHECK: left:
; CHECK-NEXT: [[LEFT:%x.lcssa.*]] = phi i32 [ %x, %loop ]
; CHECK: right:
; CHECK-NEXT: [[RIGHT:%x.lcssa.*]] = phi i32 [ %x, %latch ]
; CHECK: join:
; CHECK-NEXT: [[BOTH:%.*]] = phi i32 [ [[RIGHT]], %right ], [ [[LEFT]], %left ]
; CHECK-NEXT: ret i32 [[BOTH]]
define i32 @two_exits(i1 %c) {
entry:
  br label %loop
loop:
  %x = call i32 @next()
  br i1 %c, label %left, label %latch
latch:
  br i1 %c, label %right, label %loop
left:
  br label %join
right:
  br label %join
join:
  ret i32 %x
}

; CHECK-LABEL: @two_levels(
; CHECK: %x.lcssa = phi i32 [ %x, %inner ]
; CHECK: %x.lcssa.lcssa = phi i32 [ %x.lcssa, %latch ]
; CHECK-NEXT: ret i32 %x.lcssa.lcssa
define i32 @two_levels(i1 %c) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %x = call i32 @next()
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %exit
exit:
  ret i32 %x
}
