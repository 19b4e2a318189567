; Convergence tokens nest, and enter a cycle only through its heart.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Cannot mix controlled and uncontrolled convergence in the same function.
; CHECK: Entry intrinsic can occur only in a convergent function.
; CHECK: Convergence region is not well-nested.
; CHECK: Convergence token used by an instruction other than llvm.experimental.convergence.loop in a cycle that does not contain the token's definition.
; CHECK: depth=1: entries(head) latch
; CHECK: Cycle heart must dominate all blocks in the cycle.
; CHECK: depth=1: entries(head) latch
; CHECK: Cycle heart must dominate all blocks in the cycle.
; CHECK: depth=1: entries(right left)
; CHECK: Convergence control tokens can only be produced by calls to the convergence control intrinsics.
; CHECK: error: input module is broken!

declare void @barrier() convergent

define void @crossed() {
  %a = call token @llvm.experimental.convergence.anchor()
  %b = call token @llvm.experimental.convergence.anchor()
  call void @barrier() [ "convergencectrl"(token %a) ]
  call void @barrier() [ "convergencectrl"(token %b) ]
  call void @barrier()
  %e = call token @llvm.experimental.convergence.entry()
  ret void
}

define void @no_heart(i1 %c) {
entry:
  %a = call token @llvm.experimental.convergence.anchor()
  br label %head
head:
  call void @barrier() [ "convergencectrl"(token %a) ]
  br label %latch
latch:
  %l = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %a) ]
  br i1 %c, label %head, label %exit
exit:
  ret void
}

define void @irreducible(i1 %c) {
entry:
  %a = call token @llvm.experimental.convergence.anchor()
  br i1 %c, label %left, label %right
left:
  %l = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %a) ]
  br label %right
right:
  br label %left
}

define void @foreign_token() {
  call void @barrier() [ "convergencectrl"(token none) ]
  ret void
}
