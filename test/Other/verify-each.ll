; Broken IR that gets past the first check is caught after the first pass, or by the verify pass.
; RUN: not opt -S -disable-verify -verify-each -passes=no-op-function %s 2>&1 | FileCheck %s -check-prefixes=CHECK,EACH
; RUN: not opt -S -disable-verify -passes=verify %s 2>&1 | FileCheck %s -check-prefixes=CHECK,PASS

; CHECK: Instruction does not dominate all uses!
; EACH: LLVM ERROR: Broken function found after pass "NoOpFunctionPass", compilation aborted!
; PASS: LLVM ERROR: Broken module found, compilation aborted!
; CHECK-NOT: define

define i32 @f() {
  %a = add i32 %b, 1
  %b = add i32 1, 1
  ret i32 %a
}
