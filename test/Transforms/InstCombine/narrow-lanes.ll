; RUN: opt -S -passes=instcombine %s | FileCheck %s

; CHECK-LABEL: @average(
; CHECK-NOT: i32
; CHECK:     lshr <8 x i16>
define <8 x i8> @average(<8 x i8> %a, <8 x i8> %b) {
  %x = zext <8 x i8> %a to <8 x i32>
  %y = zext <8 x i8> %b to <8 x i32>
  %scaled = mul <8 x i32> %x, splat (i32 1000)
  %sum = add <8 x i32> %scaled, %y
  %high = lshr <8 x i32> %sum, splat (i32 8)
  %result = trunc <8 x i32> %high to <8 x i8>
  ret <8 x i8> %result
}

; Bit 16 of the product is needed.
; CHECK-LABEL: @too_high(
; CHECK: lshr <8 x i32>
define <8 x i8> @too_high(<8 x i8> %a) {
  %x = zext <8 x i8> %a to <8 x i32>
  %scaled = mul <8 x i32> %x, splat (i32 1001)
  %high = lshr <8 x i32> %scaled, splat (i32 9)
  %result = trunc <8 x i32> %high to <8 x i8>
  ret <8 x i8> %result
}
