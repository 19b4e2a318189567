; RUN: opt -S -passes=gvn %s | FileCheck %s

declare ptr @_Znwm(i64) nobuiltin

; CHECK-LABEL: @expression(
; CHECK: ret i32 1
define i32 @expression(ptr %p) {
  store i32 1, ptr %p
  %new = call ptr @_Znwm(i64 4) builtin
  %x = load i32, ptr %p
  ret i32 %x
}

; CHECK-LABEL: @plain_call(
; CHECK: ret i32 %x
define i32 @plain_call(ptr %p) {
  store i32 1, ptr %p
  %new = call ptr @_Znwm(i64 4)
  %x = load i32, ptr %p
  ret i32 %x
}
