; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

declare i32 @puts(ptr)
@text = private constant [5 x i8] c"slow\00"

; The likely path has no frame, and a value is stored only on the other one.
; CHECK-LABEL: rarely:
; CHECK-NOT:   sp
; CHECK:       ret
; CHECK:       [sp, #-{{[0-9]+}}]!
; CHECK:       bl puts
define i32 @rarely(i32 %x, i32 %y) {
entry:
  %sum = mul i32 %x, %y
  %is_rare = icmp eq i32 %sum, 42
  br i1 %is_rare, label %rare, label %done, !prof !0
rare:
  call i32 @puts(ptr @text)
  br label %done
done:
  %r = add i32 %sum, %y
  ret i32 %r
}

; A block below an epilogue gets the state of the frame back.
; CHECK-LABEL: two_ways:
; CHECK:       .cfi_remember_state
; CHECK:       .cfi_def_cfa_offset 0
; CHECK:       ret
; CHECK-NEXT:  .LBB{{[0-9_]+}}:
; CHECK-NEXT:  .cfi_restore_state
; CHECK:       bl thrower
define i32 @two_ways(i1 %throws) {
entry:
  %n = call i32 @puts(ptr @text)
  br i1 %throws, label %rare, label %done, !prof !0
rare:
  call void @thrower()
  unreachable
done:
  ret i32 %n
}
declare void @thrower()

; CHECK-LABEL: jumps:
; CHECK-NOT:   sp
; CHECK:       b puts
define i32 @jumps(ptr %p) {
  %r = tail call i32 @puts(ptr %p)
  ret i32 %r
}

; CHECK-LABEL: guarded:
; CHECK:       __stack_chk_guard
; CHECK:       bl __stack_chk_fail
define void @guarded() sspstrong {
  %buffer = alloca [16 x i8]
  call i32 @puts(ptr %buffer)
  ret void
}

; CHECK-LABEL: probed:
; CHECK:       str xzr, [x16]
; CHECK-NEXT:  b.hi #-16
define void @probed() "probe-stack"="inline-asm" {
  %buffer = alloca [70000 x i8]
  call i32 @puts(ptr %buffer)
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 1000}
