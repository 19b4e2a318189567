; `-data-layout` replaces the layout before any alignment is taken from it.
; RUN: opt -S -data-layout=E-i64:16 %s | FileCheck --match-full-lines %s

target datalayout = "i64:64"
define i64 @f(ptr %p) {
  %x = load i64, ptr %p
  ret i64 %x
}

; CHECK: target datalayout = "E-i64:16"
; CHECK: define i64 @f(ptr %p) {
; CHECK: %x = load i64, ptr %p, align 2
; CHECK: ret i64 %x
; CHECK: }
