; A load of what was stored becomes that constant only if the access between is known to be apart.
;
; RUN: opt -S -passes=gvn %s | FileCheck %s --check-prefixes=CHECK,TAGS
; RUN: opt -S -passes=gvn -aa-pipeline=basic-aa %s | FileCheck %s --check-prefixes=CHECK,BASIC
; RUN: opt -S -passes=gvn -disable-basic-aa %s | FileCheck %s --check-prefix=NO-BASIC

; CHECK-LABEL: @fields_of_any_elements(
; CHECK: ret i32 1
; NO-BASIC-LABEL: @fields_of_any_elements(
; NO-BASIC: ret i32 %v
; NO-BASIC-LABEL: @narrow_index_may_wrap(
define i32 @fields_of_any_elements(ptr %p, i64 %i, i64 %j) {
  %first = getelementptr { i32, i32 }, ptr %p, i64 %i, i32 0
  %second = getelementptr { i32, i32 }, ptr %p, i64 %j, i32 1
  store i32 1, ptr %first
  store i32 2, ptr %second
  %v = load i32, ptr %first
  ret i32 %v
}

; CHECK-LABEL: @narrow_index_may_wrap(
; CHECK: ret i8 %v
define i8 @narrow_index_may_wrap(ptr %p, i8 %i) {
  %next = add i8 %i, 1
  %here = getelementptr i8, ptr %p, i8 %i
  %far = getelementptr i8, ptr %here, i64 -255
  %there = getelementptr i8, ptr %p, i8 %next
  store i8 1, ptr %far
  store i8 2, ptr %there
  %v = load i8, ptr %far
  ret i8 %v
}

; CHECK-LABEL: @until_it_escapes(
; CHECK: add i32 1, %after
define i32 @until_it_escapes() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @unknown(ptr null)
  %before = load i32, ptr %slot
  call void @unknown(ptr %slot)
  %after = load i32, ptr %slot
  %v = add i32 %before, %after
  ret i32 %v
}

; CHECK-LABEL: @other_type(
; TAGS: ret i32 1
; BASIC: ret i32 %v
define i32 @other_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!2, !2, i64 0}
  store float 2.0, ptr %q, !tbaa !{!3, !3, i64 0}
  %v = load i32, ptr %p, !tbaa !{!2, !2, i64 0}
  ret i32 %v
}

; CHECK-LABEL: @char_is_every_type(
; CHECK: ret i32 %v
define i32 @char_is_every_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!2, !2, i64 0}
  store i8 2, ptr %q, !tbaa !{!1, !1, i64 0}
  %v = load i32, ptr %p, !tbaa !{!2, !2, i64 0}
  ret i32 %v
}

; CHECK-LABEL: @other_scope(
; TAGS: ret i32 1
; BASIC: ret i32 %v
define i32 @other_scope(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q, !noalias !{!5}
  %v = load i32, ptr %p, !alias.scope !{!5}
  ret i32 %v
}

declare void @unknown(ptr)

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = distinct !{!4}
!5 = distinct !{!5, !4}
