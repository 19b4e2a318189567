; RUN: opt -S -passes=dse %s | FileCheck %s

declare void @use(ptr)
declare noalias ptr @malloc(i64) nounwind allockind("alloc,uninitialized") "alloc-family"="malloc"

; CHECK-LABEL: @shortened_on_all_paths(
; CHECK: @llvm.memset.p0.i64(ptr align 4 %p, i8 0, i64 12, i1 false)
define void @shortened_on_all_paths(ptr %p, i1 %c) {
  %half = getelementptr i8, ptr %p, i64 8
  %last = getelementptr i8, ptr %p, i64 12
  call void @llvm.memset.p0.i64(ptr align 4 %p, i8 0, i64 16, i1 false)
  br i1 %c, label %a, label %b
a:
  store i64 1, ptr %half
  ret void
b:
  store i32 2, ptr %last
  ret void
}

; CHECK-LABEL: @merged_one_after_another(
; CHECK-NEXT: store i32 131073, ptr %p
; CHECK-NOT:  store
define void @merged_one_after_another(ptr %p) {
  %high = getelementptr i8, ptr %p, i64 2
  store i32 0, ptr %p
  store i8 1, ptr %p
  br label %next
next:
  store i8 2, ptr %high
  ret void
}

; CHECK-LABEL: @not_merged_from_one_path(
; CHECK: store i32 0, ptr %p
; CHECK: store i8 1, ptr %p
; CHECK: store i16 2, ptr %p
define void @not_merged_from_one_path(ptr %p, i1 %c) {
  store i32 0, ptr %p
  br i1 %c, label %a, label %b
a:
  store i8 1, ptr %p
  ret void
b:
  call void @use(ptr %p)
  store i16 2, ptr %p
  ret void
}

; CHECK-LABEL: @elements_and_patterns(
; CHECK-NEXT: @llvm.memset.element.unordered.atomic.p0.i64(ptr align 4 %p, i8 0, i64 8, i32 4)
; CHECK-NEXT: %rest = getelementptr
; CHECK-NEXT: @llvm.experimental.memset.pattern
; CHECK-NEXT: ret void
define void @elements_and_patterns(ptr %p) {
  call void @llvm.memset.element.unordered.atomic.p0.i64(ptr align 4 %p, i8 0, i64 16, i32 4)
  %rest = getelementptr i8, ptr %p, i64 6
  store i64 1, ptr %rest
  call void @llvm.experimental.memset.pattern.p0.i16.i64(ptr %rest, i16 7, i64 5, i1 false)
  ret void
}

; CHECK-LABEL: @escaped_only_by_a_dead_store(
; CHECK-NOT: store {{.*}},
define void @escaped_only_by_a_dead_store() {
  %slot = alloca ptr
  %heap = call ptr @malloc(i64 1)
  store ptr %heap, ptr %slot
  store i8 1, ptr %heap
  ret void
}

; CHECK-LABEL: @cleared_on_success(
; CHECK-NEXT: %calloc = call ptr @calloc(i64 1, i64 %n)
; CHECK-NOT:  memset
define ptr @cleared_on_success(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %end, label %clear
clear:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  br label %end
end:
  ret ptr %p
}

; CHECK-LABEL: @cleared_after_use(
; CHECK: call ptr @malloc
; CHECK: call void @llvm.memset
define ptr @cleared_after_use(i64 %n) {
  %p = call ptr @malloc(i64 %n)
  call void @use(ptr %p)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 %n, i1 false)
  ret ptr %p
}
