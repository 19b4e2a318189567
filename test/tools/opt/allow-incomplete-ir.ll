; `-allow-incomplete-ir` declares missing globals and drops missing attachments.
; RUN: opt -S -allow-incomplete-ir %s | FileCheck --match-full-lines %s

define ptr @f() {
  call void @called(i32 1), !missing !9
  ret ptr @used
}

; CHECK: @used = external global i8
; CHECK: define ptr @f() {
; CHECK: call void @called(i32 1)
; CHECK: ret ptr @used
; CHECK: }
; CHECK: declare void @called(i32)
