; Constants that do not fit their type.
; RUN: split-file %s %t
; RUN: not opt %t/inexact.ll 2>&1 | FileCheck %t/inexact.ll
; RUN: not opt %t/length.ll 2>&1 | FileCheck %t/length.ll
; RUN: not opt %t/field.ll 2>&1 | FileCheck %t/field.ll
; RUN: not opt %t/null.ll 2>&1 | FileCheck %t/null.ll
; RUN: not opt %t/cast.ll 2>&1 | FileCheck %t/cast.ll
; RUN: not opt %t/removed.ll 2>&1 | FileCheck %t/removed.ll
; RUN: not opt %t/label.ll 2>&1 | FileCheck %t/label.ll

;--- inexact.ll
; CHECK: inexact.ll:[[#@LINE+1]]:19: error: floating point constant invalid for type
@g = global float 0.1

;--- length.ll
; CHECK: length.ll:[[#@LINE+1]]:22: error: constant expression type mismatch: got type '[3 x i8]' but expected '[2 x i8]'
@g = global [2 x i8] c"abc"

;--- field.ll
; CHECK: field.ll:[[#@LINE+1]]:20: error: element 0 of struct initializer doesn't match struct element type
@g = global { i8 } { i16 1 }

;--- null.ll
; CHECK: null.ll:[[#@LINE+1]]:16: error: null must be a pointer type
@g = global i8 null

;--- cast.ll
; CHECK: cast.ll:[[#@LINE+1]]:16: error: invalid cast opcode for cast from 'i8' to 'i8'
@g = global i8 trunc (i8 1 to i8)

;--- removed.ll
; CHECK: removed.ll:[[#@LINE+1]]:16: error: mul constexprs are no longer supported
@g = global i8 mul (i8 1, i8 2)

;--- label.ll
; CHECK: label.ll:[[#@LINE+1]]:30: error: cannot take blockaddress inside a declaration
@g = global ptr blockaddress(@f, %a)
declare void @f()
