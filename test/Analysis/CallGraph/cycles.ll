; RUN: opt -disable-output -passes=print-lcg %s 2>&1 | FileCheck %s -check-prefix=LAZY
; LAZY:      Edges in function: main
; LAZY-NEXT:   call -> even
; LAZY-NEXT:   ref -> stored
; LAZY:      SCC with 2 functions:
; LAZY-NEXT:   even
; LAZY-NEXT:   odd
; LAZY:        stored
; LAZY:        main
; LAZY-NOT:    unused

; RUN: opt -disable-output -passes=print-callgraph,print-callgraph-sccs %s 2>&1 | FileCheck %s
; CHECK:      Call graph node <<null function>>
; CHECK-NEXT:   CS<None> calls function 'main'
; CHECK-NEXT:   CS<None> calls function 'stored'
; CHECK:      Call graph node for function: 'even'<<{{.*}}>> #uses=2
; CHECK:      Call graph node for function: 'stored'
; CHECK-NEXT:   calls external node
; CHECK:      SCC #1: odd, even

define void @main(ptr %p) {
  call void @even()
  store ptr @stored, ptr %p
  ret void
}

define internal void @even() {
  call void @odd()
  ret void
}

define internal void @odd() {
  call void @even()
  ret void
}

define internal void @stored(ptr %callback) {
  call void %callback()
  ret void
}

define internal void @unused() {
  ret void
}
