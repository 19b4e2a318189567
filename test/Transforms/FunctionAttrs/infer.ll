; RUN: opt -S -passes=function-attrs %s | FileCheck %s

@kept = global ptr null

; CHECK: Attrs: mustprogress nofree norecurse nosync nounwind willreturn memory(argmem: read)
; CHECK-NEXT: @reads(ptr readonly captures(none) %p)
define i32 @reads(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK: Attrs: {{.*}} memory(write, argmem: none, inaccessiblemem: none
; CHECK-NEXT: @keeps(ptr %p)
define void @keeps(ptr %p) {
  store ptr %p, ptr @kept
  ret void
}

; A recursion may not end.
; CHECK: Attrs: nofree nosync nounwind memory(none)
; CHECK-NEXT: @recurs(
define void @recurs() {
  call void @recurs()
  ret void
}

; The linker may pick a copy that does more.
; CHECK: define linkonce_odr void @shared(ptr %p) {
define linkonce_odr void @shared(ptr %p) {
  ret void
}
