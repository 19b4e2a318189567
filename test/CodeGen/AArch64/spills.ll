; More values cross the rare call than calls preserve. They are stored around it, and the loop's own
; path touches no memory.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s
; RUN: llc -pass-remarks-missed=regalloc %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK
; REMARK: remark: {{.*}} spills {{.*}} reloads {{.*}} generated in function

; CHECK-LABEL: mix:
; CHECK:       [[LOOP:.LBB[0-9_]+]]:
; CHECK-NOT:   sp
; CHECK:       b.ne [[LOOP]]
; CHECK:       // Spill
; CHECK:       bl rand
; CHECK:       // Reload
declare i32 @rand()

define internal i64 @mix(i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a0 = phi i64 [ 0, %entry ], [ %b0, %latch ]
  %a1 = phi i64 [ 1, %entry ], [ %b1, %latch ]
  %a2 = phi i64 [ 2, %entry ], [ %b2, %latch ]
  %a3 = phi i64 [ 3, %entry ], [ %b3, %latch ]
  %a4 = phi i64 [ 4, %entry ], [ %b4, %latch ]
  %a5 = phi i64 [ 5, %entry ], [ %b5, %latch ]
  %a6 = phi i64 [ 6, %entry ], [ %b6, %latch ]
  %a7 = phi i64 [ 7, %entry ], [ %b7, %latch ]
  %a8 = phi i64 [ 8, %entry ], [ %b8, %latch ]
  %a9 = phi i64 [ 9, %entry ], [ %b9, %latch ]
  %a10 = phi i64 [ 10, %entry ], [ %b10, %latch ]
  %a11 = phi i64 [ 11, %entry ], [ %b11, %latch ]
  %a12 = phi i64 [ 12, %entry ], [ %b12, %latch ]
  %a13 = phi i64 [ 13, %entry ], [ %b13, %latch ]
  %is_rare = icmp eq i64 %i, 3
  br i1 %is_rare, label %rare, label %latch, !prof !0
rare:
  call i32 @rand()
  br label %latch
latch:
  %b0 = add i64 %a0, %i
  %b1 = add i64 %a1, %b0
  %b2 = add i64 %a2, %b1
  %b3 = add i64 %a3, %b2
  %b4 = add i64 %a4, %b3
  %b5 = add i64 %a5, %b4
  %b6 = add i64 %a6, %b5
  %b7 = add i64 %a7, %b6
  %b8 = add i64 %a8, %b7
  %b9 = add i64 %a9, %b8
  %b10 = add i64 %a10, %b9
  %b11 = add i64 %a11, %b10
  %b12 = add i64 %a12, %b11
  %b13 = add i64 %a13, %b12
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %b13
}

define i32 @main() {
  %r = call i64 @mix(i64 6)
  %is_wrong = icmp ne i64 %r, 54264
  %code = zext i1 %is_wrong to i32
  ret i32 %code
}

!0 = !{!"branch_weights", i32 1, i32 100000}
