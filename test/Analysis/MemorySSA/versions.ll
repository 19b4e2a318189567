; RUN: opt -disable-output -passes='print<memoryssa>' %s 2>&1 | FileCheck %s
; RUN: opt -disable-output -passes='require<memoryssa>,instcombine,verify<memoryssa>' -debug-pass-manager %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=CACHE

; CACHE:      Running pass: InstCombinePass on loop
; CACHE-NEXT: Invalidating analysis: MemorySSAAnalysis on loop
; CACHE-NEXT: Running pass: MemorySSAVerifierPass on loop
; CACHE-NEXT: Running analysis: MemorySSAAnalysis on loop

; CHECK-LABEL: MemorySSA for function: loop
define i32 @loop(ptr noalias %p, ptr noalias %q, i1 %c) {
entry:
; CHECK:      1 = MemoryDef(liveOnEntry)
; CHECK-NEXT: store i32 1
  store i32 1, ptr %p
; CHECK:      MemoryUse(liveOnEntry)
; CHECK-NEXT: %other = load
  %other = load i32, ptr %q
; CHECK:      MemoryUse(1)
; CHECK-NEXT: %same = load
  %same = load i32, ptr %p
  br label %again

; CHECK:      again:
; CHECK-NEXT: 3 = MemoryPhi({entry,1},{again,2})
again:
; CHECK-NEXT: MemoryUse(3)
  %last = load i32, ptr %q
; CHECK:      2 = MemoryDef(3)
  store i32 %same, ptr %q
  br i1 %c, label %again, label %exit

; CHECK:     exit:
; CHECK-NOT: Memory
exit:
  ret i32 %last
}
