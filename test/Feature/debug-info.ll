;; Debug-info nodes and debug records.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

@g = global i32 0, !dbg !0

define void @f(i32 %a) !dbg !15 {
    #dbg_value(i32 %later, !18, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !19)
  %slot = alloca i32, align 4, !DIAssignID !20
    #dbg_assign(i32 poison, !18, !DIExpression(), !20, ptr %slot, !DIExpression(), !19)
    #dbg_declare(ptr %slot, !18, !DIExpression(), !19)
  %later = add i32 %a, 1, !dbg !19
    #dbg_value(!DIArgList(i32 %a, i32 2), !18, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_mul), !19)
    #dbg_label(!21, !19)
  ret void
}

!types = !{!5, !8, !11, !12}
!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!14}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "g", scope: !2, type: !4, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: false, runtimeVersion: 0, emissionKind: FullDebug)
!3 = !DIFile(filename: "a.c", directory: "/src")
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "S", file: !3, size: 64, elements: !6, identifier: "_ZTS1S")
!6 = !{!7}
!7 = !DIDerivedType(tag: DW_TAG_member, name: "m", scope: !5, baseType: !4, size: 32, offset: 32)
!8 = !DICompositeType(tag: DW_TAG_array_type, baseType: !4, elements: !9)
!9 = !{!10}
!10 = !DISubrange(count: -1, lowerBound: 0)
!11 = !DIEnumerator(name: "Most", value: 18446744073709551615, isUnsigned: true)
!12 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !2, entity: !13)
!13 = !DINamespace(name: "n", scope: null)
!14 = !{i32 2, !"Debug Info Version", i32 3}
!15 = distinct !DISubprogram(name: "f", scope: null, file: !3, line: 3, type: !16, flags: DIFlagPublic | DIFlagPrototyped, spFlags: DISPFlagDefinition, unit: !2)
!16 = !DISubroutineType(types: !17)
!17 = !{null}
!18 = !DILocalVariable(name: "x", scope: !15, type: !4)
!19 = !DILocation(line: 4, column: 2, scope: !15)
!20 = distinct !DIAssignID()
!21 = !DILabel(scope: !15, name: "end", file: !3, line: 9)
