; A debugger can still compute the value of an instruction that is gone.
; RUN: opt -S -passes=dce %s | FileCheck %s

; CHECK-LABEL: @f(
; CHECK-NEXT: #dbg_value(i32 %a, {{.*}}, !DIExpression(DW_OP_plus_uconst, 4, DW_OP_constu, 3, DW_OP_mul, DW_OP_stack_value),
; CHECK-NEXT: #dbg_value(!DIArgList(i32 %a, i32 %b), {{.*}}, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value),
; CHECK-NEXT: #dbg_value(ptr %p, {{.*}}, !DIExpression(DW_OP_plus_uconst, 12, DW_OP_stack_value),
; CHECK-NEXT: #dbg_value(i32 poison,
; CHECK-NEXT: ret void
define void @f(i32 %a, i32 %b, ptr %p) !dbg !3 {
  %sum = add i32 %a, 4
  %product = mul i32 %sum, 3
    #dbg_value(i32 %product, !4, !DIExpression(), !5)
  %difference = sub i32 %a, %b
    #dbg_value(i32 %difference, !4, !DIExpression(), !5)
  %field = getelementptr { i32, i32 }, ptr %p, i64 1, i32 1
    #dbg_value(ptr %field, !4, !DIExpression(), !5)
  %loaded = load i32, ptr %p
    #dbg_value(i32 %loaded, !4, !DIExpression(), !5)
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "f.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "x", scope: !3, type: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed))
!5 = !DILocation(line: 2, scope: !3)
