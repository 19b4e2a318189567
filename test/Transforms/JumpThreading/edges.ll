; RUN: opt -S -passes=jump-threading %s | FileCheck %s

; CHECK-LABEL: @known_on_one_edge(
; CHECK: known:
; CHECK-NEXT: [[COPY:%.*]] = call i32 @work(i32 0)
; CHECK-NEXT: br label %zero
; CHECK: zero:
; CHECK-NEXT: [[BOTH:%.*]] = phi i32 [ [[COPY]], %known ], [ %r, %test ]
; CHECK-NEXT: ret i32 [[BOTH]]
define i32 @known_on_one_edge(i1 %c, i32 %x) {
entry:
  br i1 %c, label %known, label %test
known:
  br label %test
test:
  %p = phi i32 [ 0, %known ], [ %x, %entry ]
  %r = call i32 @work(i32 %p)
  %is_zero = icmp eq i32 %p, 0
  br i1 %is_zero, label %zero, label %other
zero:
  ret i32 %r
other:
  ret i32 1
}

; CHECK-LABEL: @head_of_a_loop(
; CHECK: loop:
; CHECK-NEXT: %first = phi i1 [ true, %entry ], [ false, %body ]
define void @head_of_a_loop() {
entry:
  br label %loop
loop:
  %first = phi i1 [ true, %entry ], [ false, %body ]
  br i1 %first, label %body, label %done
body:
  br label %loop
done:
  ret void
}

declare i32 @work(i32)
