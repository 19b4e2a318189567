; Vectors are widened or split to fit NEON's registers.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: three:
; CHECK: fadd v0.4s, v0.4s, v1.4s
define <3 x float> @three(<3 x float> %a, <3 x float> %b) {
  %r = fadd <3 x float> %a, %b
  ret <3 x float> %r
}

; CHECK-LABEL: long_product:
; CHECK-DAG: umull v{{[0-9]+}}.8h, v0.8b, v1.8b
; CHECK-DAG: umull2 v{{[0-9]+}}.8h, v0.16b, v1.16b
define <16 x i16> @long_product(<16 x i8> %a, <16 x i8> %b) {
  %x = zext <16 x i8> %a to <16 x i16>
  %y = zext <16 x i8> %b to <16 x i16>
  %r = mul <16 x i16> %x, %y
  ret <16 x i16> %r
}

; CHECK-LABEL: choose:
; CHECK:      cmgt [[M:v[0-9]+]].4s, v0.4s, v1.4s
; CHECK-NEXT: bsl [[M]].16b, v2.16b, v3.16b
define <4 x i32> @choose(<4 x i32> %a, <4 x i32> %b, <4 x i32> %c, <4 x i32> %d) {
  %m = icmp sgt <4 x i32> %a, %b
  %r = select <4 x i1> %m, <4 x i32> %c, <4 x i32> %d
  ret <4 x i32> %r
}

; CHECK-LABEL: odd_lanes:
; CHECK: uzp2 v0.4s, v0.4s, v1.4s
define <4 x i32> @odd_lanes(<4 x i32> %a, <4 x i32> %b) {
  %r = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 1, i32 3, i32 5, i32 7>
  ret <4 x i32> %r
}

; CHECK-LABEL: sum:
; CHECK:      add [[V:v[0-9]+]].4s, v0.4s, v1.4s
; CHECK-NEXT: addv s{{[0-9]+}}, [[V]].4s
define i32 @sum(<8 x i32> %a) {
  %r = call i32 @llvm.vector.reduce.add(<8 x i32> %a)
  ret i32 %r
}
