; An analysis runs once, outlives a pass that preserves it, and runs again after one that does not.
; RUN: opt -disable-output -debug-pass-manager %s 2>&1 \
; RUN:   -passes='require<loops>,require<no-op-function>,dce,require<loops>,invalidate<loops>,loop-simplify,require<domtree>' \
; RUN:   | FileCheck %s -implicit-check-not=analysis:

; CHECK: Running analysis: LoopAnalysis on f
; CHECK: Running analysis: DominatorTreeAnalysis on f
; CHECK: Running analysis: NoOpFunctionAnalysis on f
; CHECK: Running pass: DCEPass
; CHECK: Invalidating analysis: NoOpFunctionAnalysis on f
; CHECK: Running pass: InvalidateAnalysisPass<llvm::LoopAnalysis>
; CHECK: Invalidating analysis: LoopAnalysis on f
; CHECK: Running pass: LoopSimplifyPass
; CHECK: Running analysis: LoopAnalysis on f
; CHECK: Invalidating analysis: DominatorTreeAnalysis on f
; CHECK: Running analysis: DominatorTreeAnalysis on f
; CHECK: Running analysis: VerifierAnalysis on [module]

define void @f(i1 %c) {
  %unused = add i32 1, 2
  br i1 %c, label %loop, label %exit
loop:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
