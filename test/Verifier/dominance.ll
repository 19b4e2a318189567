; A value is defined on every path to its use, and a phi has one value for each edge.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Instruction does not dominate all uses!
; CHECK: Instruction does not dominate all uses!
; CHECK: Only PHI nodes may reference their own value!
; CHECK: PHINode should have one entry for each predecessor of its parent basic block!
; CHECK: PHI node entries do not match predecessors!
; CHECK: Entry block to function must not have predecessors!
; CHECK: error: input module is broken!

define i32 @one_arm(i1 %c) {
entry:
  br i1 %c, label %then, label %join
then:
  %x = add i32 1, 2
  br label %join
join:
  ret i32 %x
}

define void @too_early() {
  %a = add i32 %b, 1
  %b = add i32 %b, 1
  ret void
dead:
  %loop = add i32 %loop, 1
  ret void
}

define i32 @edges(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  %short = phi i32 [ 0, %entry ], [ 1, %b ]
  br label %b
b:
  %wrong = phi i32 [ 0, %entry ], [ 1, %b ]
  ret i32 %wrong
}

define void @back_to_entry(i32 %x) {
entry:
  br label %entry
}
