; RUN: opt -S -passes=mem2reg %s | FileCheck %s

declare void @use(ptr)

; CHECK-LABEL: @counter(
; CHECK-NOT: alloca
; CHECK: %n.0 = phi i32 [ 0, %entry ], [ %next, %loop ], [ poison, %dead ]
; CHECK-NEXT: %next = add i32 %n.0, 1
; CHECK: ret i32 %next
define i32 @counter(i1 %c) {
entry:
  %n = alloca i32
  call void @llvm.lifetime.start.p0(ptr %n)
  store i32 0, ptr %n
  br label %loop
loop:
  %old = load i32, ptr %n
  %next = add i32 %old, 1
  store i32 %next, ptr %n
  br i1 %c, label %loop, label %exit
dead:
  br label %loop
exit:
  %result = load i32, ptr %n
  ret i32 %result
}

; A value that may be poison cannot stand in for the undef of a slot that was never written.
; CHECK-LABEL: @unwritten(
; CHECK: %a.0 = phi i32 [ %maybe, %then ], [ undef, %entry ]
; CHECK: add i32 %a.0, %sure
define i32 @unwritten(i1 %c, i32 %maybe, i32 noundef %sure) {
entry:
  %a = alloca i32
  %b = alloca i32
  br i1 %c, label %then, label %join
then:
  store i32 %maybe, ptr %a
  store i32 %sure, ptr %b
  br label %join
join:
  %x = load i32, ptr %a
  %y = load i32, ptr %b
  %sum = add i32 %x, %y
  ret i32 %sum
}

; CHECK-LABEL: @kept(
; CHECK-NEXT: %escapes = alloca
; CHECK-NEXT: %volatile = alloca
; CHECK-NEXT: %punned = alloca
define void @kept() {
  %escapes = alloca i32
  %volatile = alloca i32
  %punned = alloca i32
  call void @use(ptr %escapes)
  store volatile i32 0, ptr %volatile
  store float 0.0, ptr %punned
  ret void
}

; CHECK-LABEL: @through_another_slot(
; CHECK-NEXT: ret i32 7
define i32 @through_another_slot() {
  %value = alloca i32
  %address = alloca ptr
  store ptr %value, ptr %address
  %p = load ptr, ptr %address
  store i32 7, ptr %p
  %v = load i32, ptr %value
  ret i32 %v
}

; CHECK-LABEL: @promise(
; CHECK-NEXT: [[SET:%.*]] = icmp ne ptr %p, null
; CHECK-NEXT: call void @llvm.assume(i1 [[SET]])
define ptr @promise(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %v = load ptr, ptr %slot, !nonnull !{}, !noundef !{}
  ret ptr %v
}
