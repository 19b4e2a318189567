; RUN: opt -S -passes='loop-mssa(licm)' -verify-loop-info %s | FileCheck %s

@total = global i32 0

; CHECK-LABEL: @hoists(
; CHECK:      %k = load i32, ptr %fixed
; CHECK:      loop:
; CHECK-NEXT: phi
; CHECK-NEXT: load i32, ptr %out
; CHECK:      exit:
; CHECK:      %last.le = mul
define i32 @hoists(ptr noalias %fixed, ptr %out) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %k = load i32, ptr %fixed
  %changing = load i32, ptr %out
  %at = getelementptr i32, ptr %out, i32 %i
  store i32 %k, ptr %at
  %last = mul i32 %i, 3
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %changing
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %last
}

; CHECK-LABEL: @promotes(
; CHECK:      %total.promoted = load i32, ptr @total
; CHECK-NOT:  store
; CHECK:      exit:
; CHECK:      store
define void @promotes() {
entry:
  br label %loop
loop:
  %old = load i32, ptr @total
  %new = add i32 %old, 3
  store i32 %new, ptr @total
  %more = icmp ult i32 %new, 99
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; Another thread may own @total while %c is false, and the division may be by zero.
; CHECK-LABEL: @adds_no_store(
; CHECK:      then:
; CHECK-NEXT: udiv
; CHECK-NEXT: store
; CHECK:      exit:
; CHECK-NEXT: ret void
define void @adds_no_store(i1 %c, i1 %more, i32 %d) {
entry:
  br label %loop
loop:
  br i1 %c, label %then, label %latch
then:
  %q = udiv i32 1, %d
  store i32 %q, ptr @total
  br label %latch
latch:
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The store's address leaves the outer loop too.
; CHECK-LABEL: @leaves_two_loops(
; CHECK:      exit:
; CHECK:      store i32 {{.*}}, ptr %at.lcssa
define void @leaves_two_loops(ptr %p, i1 %inner_more, i1 %done) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %next, %again ]
  %at = getelementptr i32, ptr %p, i64 %i
  br label %inner
inner:
  %old = load i32, ptr %at
  %new = add i32 %old, 1
  store i32 %new, ptr %at
  br i1 %done, label %exit, label %latch
latch:
  br i1 %inner_more, label %inner, label %again
again:
  %next = add i64 %i, 1
  br label %outer
exit:
  ret void
}
