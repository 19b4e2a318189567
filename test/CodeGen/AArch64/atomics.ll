; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,LOOP
; RUN: llc -verify-machineinstrs -mattr=+lse %s -o - | FileCheck %s --check-prefixes=CHECK,LSE

; CHECK-LABEL: add:
; LOOP:      ldaxr w10, [x8]
; LOOP-NEXT: add w16, w10, w12
; LOOP-NEXT: stlxr w17, w16, [x8]
; LOOP-NEXT: cbnz w17, #-12
; LSE:       ldaddal w1, w0, [x0]
define i32 @add(ptr %p, i32 %v) {
  %old = atomicrmw add ptr %p, i32 %v seq_cst
  ret i32 %old
}

; CHECK-LABEL: exchange:
; LOOP: ldaxp x10, x11, [x8]
; LSE:  caspa x10, x11, x12, x13, [x8]
define i1 @exchange(ptr %p, i128 %old, i128 %new) {
  %pair = cmpxchg ptr %p, i128 %old, i128 %new acquire monotonic
  %done = extractvalue { i128, i1 } %pair, 1
  ret i1 %done
}

; CHECK-LABEL: ordered:
; CHECK:      ldarb w[[V:[0-9]+]], [x0]
; CHECK-NEXT: dmb ish
; CHECK-NEXT: stlrb w[[V]], [x1]
define void @ordered(ptr %p, ptr %q) {
  %v = load atomic i8, ptr %p acquire, align 1
  fence seq_cst
  store atomic i8 %v, ptr %q release, align 1
  ret void
}
