; RUN: opt -S -passes=inline %s | FileCheck %s --check-prefix=PLAIN --implicit-check-not='call i32' --implicit-check-not=assume
; RUN: opt -S -passes=inline %s -preserve-alignment-assumptions-during-inlining \
; RUN:   -inline-caller-superset-nobuiltin=false -inline-max-stacksize=8 | FileCheck %s

define internal i32 @aligned(ptr align 32 %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define internal i32 @with_frame(i32 %i) {
  %slot = alloca [4 x i32]
  %p = getelementptr i32, ptr %slot, i32 %i
  %v = load volatile i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @alignment(
; CHECK-NEXT: call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 32) ]
; CHECK-NOT:  call
define i32 @alignment(ptr %p, ptr align 64 %q) {
  %a = call i32 @aligned(ptr %p)
  %b = call i32 @aligned(ptr %q)
  ret i32 %a
}

; CHECK-LABEL: @fewer_builtins(
; CHECK-NEXT: call i32 @aligned
define i32 @fewer_builtins(ptr %p) "no-builtin-memcpy" {
  %a = call i32 @aligned(ptr %p)
  ret i32 %a
}

; The flag overrules the attribute.
; CHECK-LABEL: @frame_size(
; CHECK-NEXT: call i32 @with_frame
; PLAIN-LABEL: @frame_size(
; PLAIN: call void @llvm.lifetime.start
define i32 @frame_size(i32 %i) "inline-max-stacksize"="64" {
  %a = call i32 @with_frame(i32 %i)
  ret i32 %a
}
