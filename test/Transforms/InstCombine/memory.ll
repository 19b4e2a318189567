; RUN: opt -S -passes=instcombine %s | FileCheck %s

@text = constant [4 x i8] c"abc\00"

; CHECK-LABEL: @small_copy(
; CHECK-NEXT: [[WORD:%.*]] = load i32, ptr %from, align 2
; CHECK-NEXT: store i32 [[WORD]], ptr %to, align 4
; CHECK-NEXT: call void @llvm.memcpy{{.*}}, i1 true)
define void @small_copy(ptr %to, ptr %from) {
  call void @llvm.memcpy(ptr align 4 %to, ptr align 2 %from, i64 4, i1 false)
  call void @llvm.memcpy(ptr align 4 %to, ptr align 2 %from, i64 4, i1 true)
  ret void
}

; CHECK-LABEL: @retyped_load(
; CHECK-NEXT: load float, ptr %p, align 4, !noundef !{{[0-9]+$}}
define float @retyped_load(ptr %p) {
  %bits = load i32, ptr %p, !range !{i32 0, i32 9}, !noundef !{}
  %v = bitcast i32 %bits to float
  ret float %v
}

; CHECK-LABEL: @volatile_stays(
; CHECK-NEXT: store volatile i32 1
; CHECK-NEXT: store i32 2
; CHECK-NEXT: load volatile i32
define i32 @volatile_stays(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  %v = load volatile i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @unread_allocation(
; CHECK-NEXT: ret i1 false
define i1 @unread_allocation() {
  %p = call ptr @malloc(i64 8)
  %failed = icmp eq ptr %p, null
  store i8 1, ptr %p
  call void @free(ptr %p)
  ret i1 %failed
}

; CHECK-LABEL: @library_function(
; CHECK-NEXT: %own = call i64 @strlen
; CHECK-NEXT: add i64 %own, 3
define i64 @library_function() {
  %length = call i64 @strlen(ptr @text)
  %own = call i64 @strlen(ptr @text) nobuiltin
  %sum = add i64 %length, %own
  ret i64 %sum
}

declare i64 @strlen(ptr)
declare noalias ptr @malloc(i64) allockind("alloc,uninitialized") "alloc-family"="malloc"
declare void @free(ptr allocptr) allockind("free") "alloc-family"="malloc"
