; RUN: opt -disable-output -passes='print<loops>' %s 2>&1 | FileCheck %s -strict-whitespace -match-full-lines

; A cycle with two entries is no loop.
;      CHECK:Loop info for function 'f':
; CHECK-NEXT:Parallel Loop at depth 1 containing: %last<header><latch><exiting>
; CHECK-NEXT:Loop at depth 1 containing: %outer<header>,%inner,%latch<latch><exiting>
; CHECK-NEXT:    Loop at depth 2 containing: %inner<header><latch><exiting>
; CHECK-NOT:Loop

define void @f(i1 %c, ptr %p) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %last
last:
  store i8 0, ptr %p, !llvm.access.group !1
  br i1 %c, label %last, label %fork, !llvm.loop !0
fork:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  br label %a
}

!0 = distinct !{!0, !{!"llvm.loop.parallel_accesses", !1}}
!1 = distinct !{}
