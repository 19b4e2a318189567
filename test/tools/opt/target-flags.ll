; The flags for the target set the triple, its layout and the attributes that a function lacks.
; RUN: opt -S -mtriple=aarch64-linux-gnu -mcpu=cortex-a53 -mattr=+crc,aes -frame-pointer=all -denormal-fp-math=preserve-sign -denormal-fp-math-f32=ieee %s | FileCheck --match-full-lines %s

define void @plain() {
  %slot = alloca i8
  ret void
}
declare void @particular() "target-cpu"="neoverse-n1" "target-features"="+lse" "frame-pointer"="none"

; CHECK: target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
; CHECK: target triple = "aarch64-unknown-linux-gnu"
; CHECK: define void @plain() #0 {
; CHECK: %slot = alloca i8, align 4
; CHECK: ret void
; CHECK: }
; CHECK: declare void @particular() #1
; CHECK: attributes #0 = { "denormal-fp-math"="preserve-sign,preserve-sign" "denormal-fp-math-f32"="ieee,ieee" "frame-pointer"="all" "target-cpu"="cortex-a53" "target-features"="+crc,+aes" }
; CHECK: attributes #1 = { "denormal-fp-math"="preserve-sign,preserve-sign" "denormal-fp-math-f32"="ieee,ieee" "frame-pointer"="none" "target-cpu"="neoverse-n1" "target-features"="+lse,+crc,+aes" }
