; A funclet has one unwind destination, so only what unwinds out of the callee is redirected.
;
; RUN: opt -S -passes=always-inline %s | FileCheck %s

declare void @may_throw(i32)
declare i32 @__CxxFrameHandler3(...)

define internal void @leaves() alwaysinline personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 1) to label %done unwind label %dispatch
dispatch:
  %choice = catchswitch within none [label %catch] unwind to caller
catch:
  %caught = catchpad within %choice []
  call void @may_throw(i32 2) [ "funclet"(token %caught) ]
  catchret from %caught to label %done
done:
  ret void
}

; CHECK-LABEL: @redirected(
; CHECK:      catchswitch within none [label %catch.i] unwind label %outer
; CHECK:      invoke void @may_throw(i32 2) [ "funclet"(token %caught.i) ]
; CHECK-NEXT:   unwind label %outer
define void @redirected() personality ptr @__CxxFrameHandler3 {
  invoke void @leaves() to label %ok unwind label %outer
outer:
  %last = cleanuppad within none []
  cleanupret from %last unwind to caller
ok:
  ret void
}

; Only the way out of %child shows where %parent, and so its other child, unwinds to.
define internal void @stays() alwaysinline personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 1) to label %done unwind label %first
first:
  %parent = cleanuppad within none []
  call void @may_throw(i32 2) [ "funclet"(token %parent) ]
  invoke void @may_throw(i32 3) [ "funclet"(token %parent) ] to label %more unwind label %second
more:
  invoke void @may_throw(i32 4) [ "funclet"(token %parent) ] to label %never unwind label %dispatch
second:
  %child = cleanuppad within %parent []
  cleanupret from %child unwind label %third
dispatch:
  %sibling = catchswitch within %parent [label %catch] unwind to caller
catch:
  %caught = catchpad within %sibling []
  call void @may_throw(i32 5) [ "funclet"(token %caught) ]
  unreachable
never:
  unreachable
third:
  %next = cleanuppad within none []
  cleanupret from %next unwind to caller
done:
  ret void
}

; CHECK-LABEL: @learnt_from_relatives(
; CHECK: call void @may_throw(i32 2)
; CHECK: cleanupret from %child.i unwind label %third.i
; CHECK: catchswitch within %parent.i [label %catch.i] unwind to caller
; CHECK: call void @may_throw(i32 5)
; CHECK: cleanupret from %next.i unwind label %outer
define void @learnt_from_relatives() personality ptr @__CxxFrameHandler3 {
  invoke void @stays() to label %ok unwind label %outer
outer:
  %last = cleanuppad within none []
  cleanupret from %last unwind to caller
ok:
  ret void
}
