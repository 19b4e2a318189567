; Old alias tags and module flags become those of today.
; RUN: opt -S %s | FileCheck --match-full-lines %s

target triple = "aarch64"
define void @f(ptr %p) {
  store i8 0, ptr %p, !tbaa !2
  ret void
}
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"PIC Level", i32 2}
!1 = !{i32 1, !"branch-target-enforcement", i32 1}
!2 = !{!"char", !{!"root"}}

; CHECK: target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
; CHECK: target triple = "aarch64"
; CHECK: define void @f(ptr %p) #0 {
; CHECK: store i8 0, ptr %p, align 1, !tbaa !2
; CHECK: ret void
; CHECK: }
; CHECK: attributes #0 = { "branch-target-enforcement" }
; CHECK: !llvm.module.flags = !{!0, !1}
; CHECK: !0 = !{i32 8, !"PIC Level", i32 2}
; CHECK: !1 = !{i32 8, !"branch-target-enforcement", i32 2}
; CHECK: !2 = !{!3, !3, i64 0}
; CHECK: !3 = !{!"char", !4}
; CHECK: !4 = !{!"root"}
