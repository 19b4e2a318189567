; A variable that lived in a slot is told each value that the slot had.
; RUN: opt -S -passes=mem2reg %s | FileCheck %s -implicit-check-not=dbg_declare

; CHECK: #dbg_value(i32 1, [[X:![0-9]+]], !DIExpression(),
; CHECK: #dbg_value(i32 2, [[X]],
; CHECK: %x.0 = phi
; CHECK-NEXT: #dbg_value(i32 %x.0, [[X]],
define i32 @f(i1 %c) !dbg !3 {
entry:
  %x = alloca i32
    #dbg_declare(ptr %x, !4, !DIExpression(), !5)
  store i32 1, ptr %x
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %x
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "x", scope: !3, type: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))
!5 = !DILocation(line: 2, scope: !3)
