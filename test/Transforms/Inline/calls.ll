; What the calls in a callee take from the call that is inlined.
;
; RUN: opt -S -passes=always-inline %s | FileCheck %s

declare i32 @target(i32)
declare i32 @handler(...)

define internal i32 @forwards(i32 %x) alwaysinline {
  %r = musttail call i32 @target(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @from_musttail(
; CHECK-NEXT: %r.i = musttail call i32 @target(i32 %x)
; CHECK-NEXT: ret i32 %r.i
define i32 @from_musttail(i32 %x) {
  %r = musttail call i32 @forwards(i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @from_plain_call(
; CHECK-NEXT: %r.i = call i32 @target(i32 %x)
define i32 @from_plain_call(i32 %x) {
  %r = call i32 @forwards(i32 %x)
  %s = add i32 %r, 1
  ret i32 %s
}

define internal void @has_state() alwaysinline {
  call i32 @target(i32 1) [ "deopt"(i32 2) ]
  call i32 @target(i32 3)
  ret void
}

; CHECK-LABEL: @bundles(
; CHECK-NEXT: call i32 @target(i32 1) [ "deopt"(i32 7, i32 2) ]
; CHECK-NEXT: call i32 @target(i32 3){{$}}
define void @bundles() {
  call void @has_state() [ "deopt"(i32 7) ]
  ret void
}

; CHECK-LABEL: @counted(
; CHECK-SAME: !prof [[ENTRIES:![0-9]+]]
; CHECK-NEXT: call i32 @target(i32 1), !prof [[REST:![0-9]+]]
define void @counted() alwaysinline !prof !{!"function_entry_count", i64 100} {
  call i32 @target(i32 1), !prof !{!"branch_weights", i32 100}
  ret void
}

; CHECK-LABEL: @through_invoke(
; CHECK-NEXT: invoke i32 @target(i32 1)
; CHECK-NEXT:   unwind label %pad, !prof [[SHARE:![0-9]+]]
define void @through_invoke() personality ptr @handler !prof !{!"function_entry_count", i64 30} {
  invoke void @counted() to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad i64 cleanup
  ret void
}

; CHECK: [[ENTRIES]] = !{!"function_entry_count", i64 70}
; CHECK: [[REST]] = !{!"branch_weights", i32 70}
; CHECK: [[SHARE]] = !{!"branch_weights", i32 30}
