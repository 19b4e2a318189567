; Text that is no token.
; RUN: split-file %s %t
; RUN: not opt %t/string.ll 2>&1 | FileCheck %t/string.ll
; RUN: not opt %t/comment.ll 2>&1 | FileCheck %t/comment.ll
; RUN: not opt %t/width.ll 2>&1 | FileCheck %t/width.ll
; RUN: not opt %t/nul.ll 2>&1 | FileCheck %t/nul.ll
; RUN: not opt %t/entity.ll 2>&1 | FileCheck %t/entity.ll

;--- string.ll
; CHECK: string.ll:[[#@LINE+1]]:23: error: end of file in string constant
@g = global [1 x i8] c"a

;--- comment.ll
; CHECK: comment.ll:[[#@LINE+1]]:1: error: unterminated comment
/* never closed

;--- width.ll
; CHECK: width.ll:[[#@LINE+1]]:22: error: bitwidth for integer type out of range
@g = external global i8388609

;--- nul.ll
; CHECK: nul.ll:[[#@LINE+1]]:1: error: NUL character is not allowed in names
@"a\00" = global i8 0

;--- entity.ll
; CHECK: entity.ll:[[#@LINE+1]]:1: error: expected top-level entity
bogus
