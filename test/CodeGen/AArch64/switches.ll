; A table's entries are as small as the distances between its targets allow.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s
; RUN: llc -verify-machineinstrs -O0 %s -o - | FileCheck %s --check-prefix=WHOLE
; WHOLE: .word .LBB0_{{[0-9]+}}-.LJTI0_0

@room = internal global [4096 x i8] zeroinitializer

; CHECK-LABEL: close:
; CHECK:       ldrb w17,
; CHECK:       .byte (.LBB0_{{[0-9]+}}-.LBB0_{{[0-9]+}})>>2
define internal i32 @close(i32 %x) {
  switch i32 %x, label %other [
    i32 0, label %c0 i32 1, label %c1 i32 2, label %c2 i32 3, label %c3
    i32 70, label %c0 i32 5, label %c1 i32 6, label %c2 i32 7, label %c3 i32 9, label %c0 ]
c0:
  %r0 = add i32 %x, 5
  ret i32 %r0
c1:
  %r1 = mul i32 %x, 6
  ret i32 %r1
c2:
  %r2 = shl i32 %x, 7
  ret i32 %r2
c3:
  %r3 = xor i32 %x, 8
  ret i32 %r3
other:
  ret i32 0
}

; CHECK-LABEL: apart:
; CHECK:       ldrh w17,
; CHECK:       .hword (.LBB1_{{[0-9]+}}-.LBB1_{{[0-9]+}})>>2
define internal i32 @apart(i32 %x) {
  switch i32 %x, label %other [
    i32 0, label %c0 i32 1, label %c1 i32 2, label %c2 i32 3, label %c3
    i32 70, label %c0 i32 5, label %c1 i32 6, label %c2 i32 7, label %c3 i32 9, label %c0 ]
c0:
  call void @llvm.memset.inline(ptr @room, i8 0, i64 4096, i1 true)
  %r0 = add i32 %x, 5
  ret i32 %r0
c1:
  call void @llvm.memset.inline(ptr @room, i8 0, i64 4096, i1 true)
  %r1 = mul i32 %x, 6
  ret i32 %r1
c2:
  call void @llvm.memset.inline(ptr @room, i8 0, i64 4096, i1 true)
  %r2 = shl i32 %x, 7
  ret i32 %r2
c3:
  call void @llvm.memset.inline(ptr @room, i8 0, i64 4096, i1 true)
  %r3 = xor i32 %x, 8
  ret i32 %r3
other:
  ret i32 0
}

; CHECK-LABEL: sparse:
; CHECK-NOT:   br x
; CHECK:       b.{{lo|hs}}
define i32 @sparse(i32 %x) {
  switch i32 %x, label %no [ i32 10, label %yes i32 200, label %yes i32 900, label %yes i32 4000, label %yes ]
yes:
  ret i32 1
no:
  ret i32 0
}

; 5 * 6 + (3 ^ 8) + (2 << 7) + (70 + 5) + 0
define i32 @main() {
  %a = call i32 @close(i32 5)
  %b = call i32 @close(i32 3)
  %c = call i32 @apart(i32 2)
  %d = call i32 @apart(i32 70)
  %e = call i32 @apart(i32 8)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %all = add i32 %abcd, %e
  %wrong = sub i32 %all, 372
  ret i32 %wrong
}
