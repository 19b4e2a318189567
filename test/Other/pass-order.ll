; Functions go in the module's order, cycles of the call graph callees first, and loops inner first.
; RUN: opt -disable-output -debug-pass-manager=quiet %S/Inputs/program.ll \
; RUN:   -passes='function(mem2reg),cgscc(no-op-cgscc),function(loop(no-op-loop,no-op-loopnest))' 2>&1 \
; RUN:   | FileCheck %s -match-full-lines -implicit-check-not={{.}}

; CHECK:      Running pass: PromotePass on caller (9 instructions)
; CHECK-NEXT: Skipping pass PromotePass on callee due to optnone attribute
; CHECK-NEXT: Skipping pass: PromotePass on callee
; CHECK-NEXT: Running pass: NoOpCGSCCPass on (callee) (1 node)
; CHECK-NEXT: Running pass: NoOpCGSCCPass on (caller) (1 node)
; CHECK-NEXT: Running pass: LoopSimplifyPass on caller (6 instructions)
; CHECK-NEXT: Running pass: LCSSAPass on caller (6 instructions)
; CHECK-NEXT: Running pass: NoOpLoopPass on loop %inner in function caller
; CHECK-NEXT: Running pass: NoOpLoopPass on loop %outer in function caller
; CHECK-NEXT: Running pass: NoOpLoopNestPass on loop %outer in function caller
; CHECK-COUNT-4: Skipping pass{{.*}} on callee{{.*}}
; CHECK-NEXT: Running pass: VerifierPass on [module]

; RUN: opt -disable-output -debug-pass-manager=verbose -passes=dce %S/Inputs/program.ll 2>&1 \
; RUN:   | FileCheck %s -check-prefix=VERBOSE
; VERBOSE:      Running pass: ModuleToFunctionPassAdaptor on [module]
; VERBOSE-NEXT: Running pass: PassManager<Function> on caller
; VERBOSE-NEXT: Running pass: DCEPass on caller
