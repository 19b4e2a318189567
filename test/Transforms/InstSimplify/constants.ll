; RUN: opt -S -passes=instsimplify -data-layout=e %s | FileCheck %s --check-prefixes=CHECK,LITTLE
; RUN: opt -S -passes=instsimplify -data-layout=E %s | FileCheck %s --check-prefixes=CHECK,BIG

@table = constant { i8, [2 x i16] } { i8 1, [2 x i16] [i16 515, i16 1029] }
@weak = weak constant i32 7

; CHECK-LABEL: @across_elements(
; LITTLE-NEXT: ret i32 67437059
; BIG-NEXT: ret i32 33752069
define i32 @across_elements() {
  %v = load i32, ptr getelementptr (i8, ptr @table, i64 2)
  ret i32 %v
}

; CHECK-LABEL: @replaceable_at_link_time(
; CHECK-NEXT: load i32, ptr @weak
define i32 @replaceable_at_link_time() {
  %v = load i32, ptr @weak
  ret i32 %v
}

; CHECK-LABEL: @rounds_in_its_own_format(
; CHECK-NEXT: ret half 0xH6800
define half @rounds_in_its_own_format() {
  %v = fadd half 2048.0, 1.0
  ret half %v
}

; CHECK-LABEL: @flushes_subnormals(
; CHECK-NEXT: ret float -0.000000e+00
define float @flushes_subnormals() "denormal-fp-math"="preserve-sign,preserve-sign" {
  %v = fmul float 0x3810000000000000, -0.5
  ret float %v
}

; CHECK-LABEL: @overflowing_division(
; CHECK-NEXT: ret <2 x i8> <i8 poison, i8 -3>
define <2 x i8> @overflowing_division() {
  %v = sdiv <2 x i8> <i8 -128, i8 7>, <i8 -1, i8 -2>
  ret <2 x i8> %v
}

; CHECK-LABEL: @would_set_errno(
; CHECK-NEXT: call double @sqrt(double -1.0
define double @would_set_errno() {
  %v = call double @sqrt(double -1.0)
  ret double %v
}

declare double @sqrt(double)
