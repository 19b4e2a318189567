; Broken debug info costs a warning and the debug info, not the module.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: fragment covers entire variable
; CHECK: Entry values are only allowed in MIR unless they target a swiftasync Argument
; CHECK: location of #dbg_declare must be a pointer or int
; CHECK: mismatched subprogram between #dbg_label label and !dbg attachment
; CHECK: DVRAssign not in same function as inst
; CHECK: DbgLoc uses atomGroup but DISubprogram doesn't have Key Instructions enabled
; CHECK: inst not in same function as #dbg_assign
; CHECK: DISubprogram attached to more than one function
; CHECK: invalid checksum length
; CHECK: array types must have a base type
; CHECK: extraData must be ConstantAsMetadata, MDString, DIObjCProperty, or MDTuple with single ConstantAsMetadata operand
; CHECK: invalid retained nodes, retained node does not belong to subprogram
; CHECK: Count must be signed constant or DIVariable or DIExpression
; CHECK: GenericSubrange must contain stride
; CHECK: definition subprograms cannot be nested within DICompositeType when enabling ODR
; CHECK: warning: ignoring invalid debug info
; CHECK: invalid checksum length
; CHECK: array types must have a base type
; CHECK: extraData must be ConstantAsMetadata, MDString, DIObjCProperty, or MDTuple with single ConstantAsMetadata operand
; CHECK: invalid retained nodes, retained node does not belong to subprogram
; CHECK: Count must be signed constant or DIVariable or DIExpression
; CHECK: GenericSubrange must contain stride
; CHECK: definition subprograms cannot be nested within DICompositeType when enabling ODR
; CHECK: error: input module is broken!

define void @f(i32 %x, ptr %p) !dbg !3 {
    #dbg_value(i32 %x, !5, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !4)
    #dbg_value(i32 %x, !5, !DIExpression(DW_OP_LLVM_entry_value, 1), !4)
    #dbg_declare(float 0.0, !5, !DIExpression(), !4)
    #dbg_label(!8, !4)
  store i32 %x, ptr %p, !DIAssignID !9
  ret void, !dbg !DILocation(line: 1, scope: !3, atomGroup: 1, atomRank: 1)
}

define void @g(ptr %p) !dbg !7 {
    #dbg_assign(i32 0, !5, !DIExpression(), !9, ptr %p, !DIExpression(), !4)
  ret void
}

define void @shares() !dbg !7 {
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!others = !{!10, !11, !12, !13, !14, !15, !16}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 1, scope: !3)
!5 = !DILocalVariable(name: "x", scope: !3, type: !6)
!6 = !DIBasicType(name: "int", size: 32)
!7 = distinct !DISubprogram(name: "g", spFlags: DISPFlagDefinition, unit: !1)
!8 = !DILabel(scope: !7, name: "out", file: !2, line: 1)
!9 = distinct !DIAssignID()
!10 = !DIFile(filename: "b.c", directory: "/", checksumkind: CSK_MD5, checksum: "12")
!11 = !DICompositeType(tag: DW_TAG_array_type)
!12 = !DIDerivedType(tag: DW_TAG_member, baseType: !6, extraData: !6)
!13 = distinct !DISubprogram(name: "h", spFlags: DISPFlagDefinition, unit: !1, retainedNodes: !{!5})
!14 = !DISubrange(count: !6)
!15 = !DIGenericSubrange(count: 1, lowerBound: 1)
!16 = distinct !DISubprogram(scope: !DICompositeType(tag: DW_TAG_class_type, identifier: "C"), spFlags: DISPFlagDefinition, unit: !1)
