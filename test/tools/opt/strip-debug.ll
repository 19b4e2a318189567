; `-strip-debug` removes locations, records and what only they need.
; RUN: opt -S -strip-debug %s | FileCheck --match-full-lines %s

define void @f(i32 %a) !dbg !3 {
  br label %loop, !dbg !5
loop:
  #dbg_value(i32 %a, !4, !DIExpression(), !5)
  br label %loop, !llvm.loop !7
}
!7 = distinct !{!7, !5, !{!"llvm.loop.mustprogress"}}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !DISubroutineType(types: !{null}), flags: DIFlagPrototyped | DIFlagPublic, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "x", scope: !3, type: !6)
!5 = !DILocation(line: 4, column: 2, scope: !3)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)

; CHECK: define void @f(i32 %a) {
; CHECK: br label %loop
; CHECK: loop: ; preds = %loop, %0
; CHECK: br label %loop, !llvm.loop !1
; CHECK: }
; CHECK: !llvm.module.flags = !{!0}
; CHECK: !0 = !{i32 2, !"Debug Info Version", i32 3}
; CHECK: !1 = distinct !{!1, !2}
; CHECK: !2 = !{!"llvm.loop.mustprogress"}
