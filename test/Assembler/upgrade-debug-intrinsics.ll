; Calls of `llvm.dbg.*` become debug records.
; RUN: opt -S %s | FileCheck --match-full-lines %s

define void @f(i32 %a, ptr %p) !dbg !3 {
  call void @llvm.dbg.value(metadata i32 %a, metadata !4, metadata !DIExpression()), !dbg !5
  call void @llvm.dbg.declare(metadata ptr %p, metadata !4, metadata !DIExpression()), !dbg !5
  ret void
}
declare void @llvm.dbg.value(metadata, metadata, metadata)
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 3, type: !DISubroutineType(types: !{null}), flags: DIFlagPrototyped | DIFlagPublic, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "x", scope: !3, type: !6)
!5 = !DILocation(line: 4, column: 2, scope: !3)
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)

; CHECK: define void @f(i32 %a, ptr %p) !dbg !3 {
; CHECK: #dbg_value(i32 %a, !6, !DIExpression(), !8)
; CHECK: #dbg_declare(ptr %p, !6, !DIExpression(), !8)
; CHECK: ret void
; CHECK: }
; CHECK: !llvm.dbg.cu = !{!0}
; CHECK: !llvm.module.flags = !{!2}
; CHECK: !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
; CHECK: !1 = !DIFile(filename: "a.c", directory: "/src")
; CHECK: !2 = !{i32 2, !"Debug Info Version", i32 3}
; CHECK: !3 = distinct !DISubprogram(name: "f", scope: null, file: !1, line: 3, type: !4, flags: DIFlagPublic | DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !0)
; CHECK: !4 = !DISubroutineType(types: !5)
; CHECK: !5 = !{null}
; CHECK: !6 = !DILocalVariable(name: "x", scope: !3, type: !7)
; CHECK: !7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
; CHECK: !8 = !DILocation(line: 4, column: 2, scope: !3)
