; A branch that cannot reach its target goes around a jump that can.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: bit:
; CHECK:       tbz w0, #3, [[NEAR:.LBB[0-9_]+]]
; CHECK-NEXT:  b .LBB
; CHECK-NEXT:  [[NEAR]]:
define internal i32 @bit(i32 %x) {
  %kept = and i32 %x, 8
  %is_set = icmp ne i32 %kept, 0
  br i1 %is_set, label %far, label %near, !prof !0
near:
  call void asm sideeffect "b 1f\0A.space 40000\0A1:", ""()
  ret i32 1
far:
  ret i32 2
}

; CHECK-LABEL: zero:
; CHECK:       cbnz w0,
; CHECK-NEXT:  b .LBB
; CHECK:       b.le
; CHECK-NEXT:  b .LBB
define internal i32 @zero(i32 %x) {
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %far, label %next, !prof !0
next:
  %is_large = icmp sgt i32 %x, 50
  br i1 %is_large, label %far, label %near, !prof !0
near:
  call void asm sideeffect "b 1f\0A.space 1100000\0A1:", ""()
  ret i32 10
far:
  %r = add i32 %x, 20
  ret i32 %r
}

define i32 @main() {
  %a = call i32 @bit(i32 8)
  %b = call i32 @bit(i32 7)
  %c = call i32 @zero(i32 0)
  %d = call i32 @zero(i32 1)
  %e = call i32 @zero(i32 60)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %e
  %wrong = sub i32 %all, 113
  ret i32 %wrong
}

!0 = !{!"branch_weights", i32 1, i32 1000}
