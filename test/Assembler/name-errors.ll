; Names that are missing, taken or out of order.
; RUN: split-file %s %t
; RUN: not opt %t/local.ll 2>&1 | FileCheck %t/local.ll
; RUN: not opt %t/global.ll 2>&1 | FileCheck %t/global.ll
; RUN: not opt %t/twice.ll 2>&1 | FileCheck %t/twice.ll
; RUN: not opt %t/order.ll 2>&1 | FileCheck %t/order.ll
; RUN: not opt %t/type.ll 2>&1 | FileCheck %t/type.ll
; RUN: not opt %t/function.ll 2>&1 | FileCheck %t/function.ll
; RUN: not opt %t/comdat.ll 2>&1 | FileCheck %t/comdat.ll
; RUN: not opt %t/node.ll 2>&1 | FileCheck %t/node.ll

;--- local.ll
; CHECK: local.ll:[[#@LINE+2]]:15: error: use of undefined value '%y'
define void @f() {
  %x = add i8 %y, 1
  ret void
}

;--- global.ll
; CHECK: global.ll:[[#@LINE+1]]:17: error: use of undefined value '@h'
@g = global ptr @h

;--- twice.ll
; CHECK: twice.ll:[[#@LINE+3]]:3: error: multiple definition of local value named 'x'
define void @f() {
  %x = add i8 1, 1
  %x = add i8 1, 1
  ret void
}

;--- order.ll
; CHECK: order.ll:[[#@LINE+2]]:3: error: instruction expected to be numbered '%1' or greater
define void @f() {
  %0 = add i8 1, 1
  ret void
}

;--- type.ll
; CHECK: type.ll:[[#@LINE+2]]:16: error: '%x' defined with type 'i8' but expected 'i16'
define void @f(i8 %x) {
  %y = add i16 %x, 1
  ret void
}

;--- function.ll
; CHECK: function.ll:[[#@LINE+2]]:14: error: invalid redefinition of function 'f'
declare void @f()
declare void @f()

;--- comdat.ll
; CHECK: comdat.ll:[[#@LINE+1]]:26: error: use of undefined comdat '$c'
@g = global i8 0, comdat($c)

;--- node.ll
; CHECK: node.ll:[[#@LINE+1]]:9: error: use of undefined metadata '!1'
!0 = !{!1}
