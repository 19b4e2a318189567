; Debug-info nodes with wrong fields.
; RUN: split-file %s %t
; RUN: not opt %t/missing.ll 2>&1 | FileCheck %t/missing.ll
; RUN: not opt %t/unknown.ll 2>&1 | FileCheck %t/unknown.ll
; RUN: not opt %t/twice.ll 2>&1 | FileCheck %t/twice.ll
; RUN: not opt %t/large.ll 2>&1 | FileCheck %t/large.ll
; RUN: not opt %t/tag.ll 2>&1 | FileCheck %t/tag.ll
; RUN: not opt %t/distinct.ll 2>&1 | FileCheck %t/distinct.ll
; RUN: not opt %t/local.ll 2>&1 | FileCheck %t/local.ll

;--- missing.ll
; CHECK: missing.ll:[[#@LINE+1]]:27: error: missing required field 'directory'
!0 = !DIFile(filename: "a")

;--- unknown.ll
; CHECK: unknown.ll:[[#@LINE+1]]:14: error: invalid field 'name'
!0 = !DIFile(name: "a")

;--- twice.ll
; CHECK: twice.ll:[[#@LINE+1]]:28: error: field 'size' cannot be specified more than once
!0 = !DIBasicType(size: 1, size: 2)

;--- large.ll
; CHECK: large.ll:[[#@LINE+1]]:26: error: value for 'column' too large, limit is 65535
!0 = !DILocation(column: 65536, scope: !0)

;--- tag.ll
; CHECK: tag.ll:[[#@LINE+1]]:24: error: invalid DWARF tag 'DW_TAG_nothing'
!0 = !DIBasicType(tag: DW_TAG_nothing)

;--- distinct.ll
; CHECK: distinct.ll:[[#@LINE+1]]:6: error: missing 'distinct', required for !DISubprogram that is a Definition
!0 = !DISubprogram(spFlags: DISPFlagDefinition)

;--- local.ll
; CHECK: local.ll:[[#@LINE+2]]:32: error: invalid use of function-local name
define void @f() {
  %x = add i8 1, 1, !note !{i8 %x}
  ret void
}
