; What one instruction can do of several.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: immediates:
; CHECK:      add [[A:x[0-9]+]], x0, #5, lsl #12
; CHECK-NEXT: and x0, [[A]], #0xff00ff00ff00ff00
define i64 @immediates(i64 %x) {
  %a = add i64 %x, 20480
  %b = and i64 %a, -71777214294589696
  ret i64 %b
}

; CHECK-LABEL: operands:
; CHECK:      add [[A:x[0-9]+]], x0, w1, sxth #2
; CHECK-NEXT: eor x0, [[A]], x2, lsr #7
define i64 @operands(i64 %x, i16 %y, i64 %z) {
  %wide = sext i16 %y to i64
  %scaled = shl i64 %wide, 2
  %sum = add i64 %x, %scaled
  %low = lshr i64 %z, 7
  %r = xor i64 %low, %sum
  ret i64 %r
}

; CHECK-LABEL: fields:
; CHECK:     bfi w0, w1, #8, #4
; CHECK-NOT: and
; CHECK:     ret
define i32 @fields(i32 %x, i32 %y) {
  %kept = and i32 %x, -3841
  %low = and i32 %y, 15
  %moved = shl i32 %low, 8
  %r = or i32 %kept, %moved
  ret i32 %r
}

; CHECK-LABEL: extracted:
; CHECK: ubfx w0, w0, #5, #3
define i32 @extracted(i32 %x) {
  %a = lshr i32 %x, 5
  %r = and i32 %a, 7
  ret i32 %r
}

; CHECK-LABEL: long_product:
; CHECK: smaddl x0, w0, w1, x2
define i64 @long_product(i32 %x, i32 %y, i64 %z) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %p = mul i64 %a, %b
  %r = add i64 %p, %z
  ret i64 %r
}

; CHECK-LABEL: by_ten:
; CHECK-NOT:  udiv
; CHECK:      umull [[P:x[0-9]+]], w0
; CHECK-NEXT: lsr x0, [[P]], #35
define i32 @by_ten(i32 %x) {
  %r = udiv i32 %x, 10
  ret i32 %r
}

; CHECK-LABEL: both:
; CHECK:      cmp w0, w1
; CHECK-NEXT: ccmp w2, #7, #0, lt
; CHECK-NEXT: csinc w0, w3, w4, eq
define i32 @both(i32 %a, i32 %b, i32 %c, i32 %x, i32 %y) {
  %less = icmp slt i32 %a, %b
  %seven = icmp eq i32 %c, 7
  %test = and i1 %less, %seven
  %next = add i32 %y, 1
  %r = select i1 %test, i32 %x, i32 %next
  ret i32 %r
}

; CHECK-LABEL: wide:
; CHECK:      adds x0, x0, x2
; CHECK-NEXT: adc x1, x1, x3
define i128 @wide(i128 %x, i128 %y) {
  %r = add i128 %x, %y
  ret i128 %r
}

; CHECK-LABEL: already_extended:
; CHECK:      orr w0, w{{[0-9]+}}, w{{[0-9]+}}
; CHECK-NEXT: ret
define i64 @already_extended(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %c = or i8 %a, %b
  %r = zext i8 %c to i64
  ret i64 %r
}

; CHECK-LABEL: difference_and_flags:
; CHECK:     subs
; CHECK-NOT: cmp
; CHECK:     csel
define i32 @difference_and_flags(i32 %x, i32 %y) {
  %d = sub i32 %x, %y
  %more = icmp ugt i32 %x, %y
  %r = select i1 %more, i32 %d, i32 0
  ret i32 %r
}
