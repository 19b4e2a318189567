; Instructions with operands that do not fit.
; RUN: split-file %s %t
; RUN: not opt %t/opcode.ll 2>&1 | FileCheck %t/opcode.ll
; RUN: not opt %t/float.ll 2>&1 | FileCheck %t/float.ll
; RUN: not opt %t/result.ll 2>&1 | FileCheck %t/result.ll
; RUN: not opt %t/index.ll 2>&1 | FileCheck %t/index.ll
; RUN: not opt %t/ordering.ll 2>&1 | FileCheck %t/ordering.ll
; RUN: not opt %t/case.ll 2>&1 | FileCheck %t/case.ll
; RUN: not opt %t/argument.ll 2>&1 | FileCheck %t/argument.ll
; RUN: not opt %t/asm.ll 2>&1 | FileCheck %t/asm.ll
; RUN: not opt %t/intrinsic.ll 2>&1 | FileCheck %t/intrinsic.ll

;--- opcode.ll
; CHECK: opcode.ll:[[#@LINE+2]]:8: error: expected instruction opcode
define void @f() {
  %x = plus i8 1, 2
  ret void
}

;--- float.ll
; CHECK: float.ll:[[#@LINE+2]]:13: error: invalid operand type for instruction
define void @f() {
  %x = fadd i8 1, 2
  ret void
}

;--- result.ll
; CHECK: result.ll:[[#@LINE+2]]:7: error: value doesn't match function result type 'i8'
define i8 @f() {
  ret void
}

;--- index.ll
; CHECK: index.ll:[[#@LINE+2]]:30: error: invalid getelementptr indices
define void @f() {
  %x = getelementptr { i8 }, ptr null, i32 0, i32 1
  ret void
}

;--- ordering.ll
; CHECK: ordering.ll:[[#@LINE+2]]:16: error: atomic store cannot use Acquire ordering
define void @f() {
  store atomic i8 0, ptr null acquire, align 1
  ret void
}

;--- case.ll
; CHECK: case.ll:[[#@LINE+2]]:41: error: duplicate case value in switch
define void @f() {
  switch i8 0, label %a [i8 1, label %a i8 1, label %a]
a:
  ret void
}

;--- argument.ll
; CHECK: argument.ll:[[#@LINE+2]]:21: error: argument is not of expected type 'i8'
define void @f() {
  call void (i8) @f(i16 1)
  ret void
}

;--- asm.ll
; CHECK: asm.ll:[[#@LINE+2]]:13: error: number of input constraints does not match number of parameters
define void @f() {
  call void asm "", "r"()
  ret void
}

;--- intrinsic.ll
; CHECK: intrinsic.ll:[[#@LINE+2]]:13: error: invalid intrinsic signature
define void @f() {
  call void @llvm.smax(i8 1)
  ret void
}
