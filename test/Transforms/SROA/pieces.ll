; RUN: opt -S -passes=sroa %s | FileCheck %s

target datalayout = "e-n32:64"
declare void @escape(ptr)

; CHECK-LABEL: @copied_struct(
; CHECK-NOT: alloca
; CHECK:      [[AT:%.*]] = getelementptr inbounds i8, ptr %from, i64 4
; CHECK-NEXT: [[Y:%.*]] = load float, ptr [[AT]]
; CHECK-NEXT: ret float [[Y]]
define float @copied_struct(ptr %from) {
  %s = alloca { i32, float }
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %from, i64 8, i1 false)
  %at = getelementptr i8, ptr %s, i64 4
  %y = load float, ptr %at
  ret float %y
}

; CHECK-LABEL: @filled(
; CHECK-NEXT: ret i32 16843009
define i32 @filled() {
  %s = alloca [4 x i32]
  call void @llvm.memset.p0.i64(ptr %s, i8 1, i64 16, i1 false)
  %at = getelementptr i8, ptr %s, i64 8
  %v = load i32, ptr %at
  ret i32 %v
}

; CHECK-LABEL: @lane(
; CHECK-NEXT: extractelement <4 x float> %v, i32 2
define float @lane(<4 x float> %v) {
  %s = alloca <4 x float>
  store <4 x float> %v, ptr %s
  %at = getelementptr i8, ptr %s, i64 8
  %x = load float, ptr %at
  ret float %x
}

; CHECK-LABEL: @chosen_field(
; CHECK-NEXT: select i1 %c, i32 1, i32 2
define i32 @chosen_field(i1 %c) {
  %s = alloca [2 x i32]
  %second = getelementptr i8, ptr %s, i64 4
  store i32 1, ptr %s
  store i32 2, ptr %second
  %p = select i1 %c, ptr %s, ptr %second
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @escapes(
; CHECK-NEXT: alloca [2 x i32]
define void @escapes() {
  %s = alloca [2 x i32]
  call void @escape(ptr %s)
  ret void
}

; CHECK-LABEL: @volatile(
; CHECK-NEXT: alloca i32
; CHECK-NEXT: store volatile
define void @volatile() {
  %s = alloca [2 x i32]
  store volatile i32 1, ptr %s
  ret void
}
