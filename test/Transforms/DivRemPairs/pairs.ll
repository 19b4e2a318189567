; RUN: opt -S -passes=div-rem-pairs -mtriple=aarch64 %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: @remainder_first(
; CHECK-NEXT: %[[X:.+]] = freeze i32 %x
; CHECK-NEXT: %q = sdiv i32 %[[X]], %y
; CHECK-NEXT: %[[PRODUCT:.+]] = mul i32 %q, %y
; CHECK-NEXT: %r = sub i32 %[[X]], %[[PRODUCT]]
define i32 @remainder_first(i32 %x, i32 noundef %y) {
  %r = srem i32 %x, %y
  call void @use(i32 %r)
  %q = sdiv exact i32 %x, %y
  ret i32 %q
}

; CHECK-LABEL: @other_sign(
; CHECK: urem
define i32 @other_sign(i32 %x, i32 %y) {
  %q = sdiv i32 %x, %y
  call void @use(i32 %q)
  %r = urem i32 %x, %y
  ret i32 %r
}

; CHECK-LABEL: @other_paths(
; CHECK: urem
define i32 @other_paths(i32 %x, i32 %y, i1 %c) {
  br i1 %c, label %a, label %b
a:
  %q = udiv i32 %x, %y
  ret i32 %q
b:
  %r = urem i32 %x, %y
  ret i32 %r
}
