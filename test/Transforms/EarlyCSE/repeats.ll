; RUN: opt -S -passes=early-cse %s | FileCheck %s --check-prefixes=CHECK,PLAIN
; RUN: opt -S -passes='early-cse<memssa>' %s | FileCheck %s --check-prefixes=CHECK,ALIASING

; CHECK-LABEL: @keeps_only_shared_promises(
; CHECK-NEXT: %a = add nuw i32 %x, %y
; CHECK-NEXT: mul i32 %a, %a
define i32 @keeps_only_shared_promises(i32 %x, i32 %y) {
  %a = add nuw nsw i32 %x, %y
  %b = add nuw i32 %y, %x
  %v = mul i32 %a, %b
  ret i32 %v
}

; CHECK-LABEL: @across_another_store(
; PLAIN: ret i32 %v
; ALIASING: ret i32 1
define i32 @across_another_store(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @atomic_needs_an_atomic_source(
; CHECK: ret i32 %v
define i32 @atomic_needs_an_atomic_source(ptr %p) {
  store i32 1, ptr %p
  %v = load atomic i32, ptr %p unordered, align 4
  ret i32 %v
}

; CHECK-LABEL: @unites_ranges(
; CHECK-NEXT: %a = load i8, ptr %p, align 1, !range [[BOTH:![0-9]+]]{{$}}
; CHECK: [[BOTH]] = !{i8 0, i8 2, i8 5, i8 7}
define i8 @unites_ranges(ptr %p) {
  %a = load i8, ptr %p, !range !{i8 0, i8 2}, !unknown !{}
  %b = load i8, ptr %p, !range !{i8 5, i8 7}, !unknown !{}
  %v = mul i8 %a, %b
  ret i8 %v
}
