; RUN: opt -S -passes=gvn %s | FileCheck %s

; CHECK-LABEL: @part_of_a_store(
; CHECK: [[HIGH:%.*]] = lshr i32 %x, 16
; CHECK-NEXT: trunc i32 [[HIGH]] to i16
define i16 @part_of_a_store(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %high = getelementptr i8, ptr %p, i64 2
  %v = load i16, ptr %high
  ret i16 %v
}

; CHECK-LABEL: @copy_on_the_other_edge(
; CHECK: entry.join_crit_edge:
; CHECK-NEXT: %v.pre = load i32, ptr %p
; CHECK: join:
; CHECK-NEXT: %v = phi i32
; CHECK-NEXT: ret i32 %v
define i32 @copy_on_the_other_edge(ptr %p, i1 %c) {
entry:
  br i1 %c, label %stores, label %join
stores:
  store i32 1, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @not_above_a_call_that_may_exit(
; CHECK: call void @check()
; CHECK-NEXT: %v = load i32, ptr %p
define i32 @not_above_a_call_that_may_exit(ptr %p, i1 %c) {
entry:
  br i1 %c, label %stores, label %join
stores:
  store i32 1, ptr %p
  br label %join
join:
  call void @check()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @equal_on_an_edge(
; CHECK: same:
; CHECK-NEXT: store i32 8, ptr %q
define void @equal_on_an_edge(i32 %x, ptr %p, ptr %q) {
  %numbers = icmp eq i32 %x, 7
  %pointers = icmp eq ptr %p, %q
  %both = and i1 %numbers, %pointers
  br i1 %both, label %same, label %done
same:
  %next = add i32 %x, 1
  store i32 %next, ptr %q
  br label %done
done:
  ret void
}

declare void @check() memory(none)

; The store is apart from the load only within one iteration.
; CHECK-LABEL: @scope_of_one_iteration(
; CHECK: reads:
; CHECK-NEXT: %v = load i32, ptr %p
define void @scope_of_one_iteration(ptr %p, ptr %q, ptr %choice) {
entry:
  store i32 1, ptr %p
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !{!1})
  %c = call i1 @pick()
  br i1 %c, label %reads, label %writes
writes:
  store i32 2, ptr %q, !noalias !{!1}
  br label %loop
reads:
  %v = load i32, ptr %p, !alias.scope !{!1}
  store i32 %v, ptr %choice
  ret void
}

declare i1 @pick() memory(inaccessiblemem: readwrite)

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
