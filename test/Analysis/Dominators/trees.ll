; RUN: opt -disable-output -passes='print<domtree>,print<postdomtree>' %s 2>&1 | FileCheck %s

; CHECK:      DominatorTree for function: f
; CHECK:      [1] %entry
; CHECK-NEXT:   [2] %left
; CHECK-NEXT:   [2] %join
; CHECK-NEXT:   [2] %right
; CHECK-NEXT:     [3] %forever
; CHECK-NEXT: Roots: %entry

; A loop that never ends gets a root of its own.
; CHECK:      [1] <<exit node>>
; CHECK-NEXT:   [2] %join
; CHECK-NEXT:     [3] %left
; CHECK-NEXT:     [3] %dead
; CHECK-NEXT:   [2] %entry
; CHECK-NEXT:   [2] %right
; CHECK-NEXT:   [2] %forever
; CHECK-NEXT: Roots: %join %forever

define void @f(i1 %c) {
entry:
  br i1 %c, label %left, label %right
left:
  br label %join
right:
  br i1 %c, label %join, label %forever
forever:
  br label %forever
dead:
  br label %join
join:
  ret void
}
