; Addressing modes, pairs, and the ways to a global.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,PROGRAM
; RUN: llc -verify-machineinstrs -relocation-model=pic %s -o - | FileCheck %s --check-prefixes=CHECK,LIBRARY

@near = internal global [4 x i32] zeroinitializer
@far = external global i32
@counter = dso_local thread_local global i32 0

; CHECK-LABEL: indexed:
; CHECK: ldrsh x0, [x0, w1, sxtw #1]
define i64 @indexed(ptr %p, i32 %i) {
  %a = getelementptr i16, ptr %p, i32 %i
  %v = load i16, ptr %a
  %r = sext i16 %v to i64
  ret i64 %r
}

; CHECK-LABEL: pairs:
; CHECK:      ldp [[A:x[0-9]+]], [[B:x[0-9]+]], [x0]
; CHECK-NEXT: stp [[B]], [[A]], [x1]
define void @pairs(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %q1 = getelementptr i8, ptr %q, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %p1
  store i64 %b, ptr %q
  store i64 %a, ptr %q1
  ret void
}

; The store in between may write what the second load reads.
; CHECK-LABEL: no_pair_across_store:
; CHECK-NOT: ldp
; CHECK:     ret
define i64 @no_pair_across_store(ptr %p, ptr %q) {
  %p1 = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  store i64 0, ptr %q
  %b = load i64, ptr %p1
  %r = add i64 %a, %b
  ret i64 %r
}

; The constant is made once, and the pointer moves with the store.
; CHECK-LABEL: fill:
; CHECK:      movk
; CHECK:      [[LOOP:.LBB[0-9_]+]]:
; CHECK-NEXT: str w{{[0-9]+}}, [x0], #4
; CHECK-NEXT: cmp x0, x1
; CHECK-NEXT: b.ne [[LOOP]]
define void @fill(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %start, %entry ], [ %next, %loop ]
  %next = getelementptr i32, ptr %p, i64 1
  store i32 305419896, ptr %p
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: globals:
; CHECK-DAG: ldr w{{[0-9]+}}, [x{{[0-9]+}}, :lo12:near+8]
; CHECK-DAG: ldr x{{[0-9]+}}, [x{{[0-9]+}}, :got_lo12:far]
define void @globals() {
  %v = load i32, ptr getelementptr (i8, ptr @near, i64 8)
  store i32 %v, ptr @far
  ret void
}

; CHECK-LABEL: own_counter:
; PROGRAM:      :tprel_hi12:counter
; LIBRARY:      .tlsdesccall counter
; LIBRARY-NEXT: blr x1
define ptr @own_counter() {
  %p = call ptr @llvm.threadlocal.address(ptr @counter)
  ret ptr %p
}
