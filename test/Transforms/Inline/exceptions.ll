; RUN: opt -S -passes=always-inline %s | FileCheck %s

declare void @may_throw(i32)
declare i32 @handler(...)

define internal void @cleans_up() alwaysinline personality ptr @handler {
  invoke void @may_throw(i32 1) to label %done unwind label %pad
pad:
  %e = landingpad i64 cleanup
  resume i64 %e
done:
  call void @may_throw(i32 2)
  ret void
}

; CHECK-LABEL: @landing_pads(
; CHECK:      %e.i = landingpad i64
; CHECK-NEXT:   cleanup
; CHECK-NEXT:   catch ptr null
; CHECK-NEXT: br label %catch.body
; CHECK:      invoke void @may_throw(i32 2)
; CHECK-NEXT:   unwind label %catch
; CHECK:      %eh.lpad-body = phi i64 [ %caught, %catch ], [ %e.i, %pad.i ]
define i64 @landing_pads() personality ptr @handler {
  invoke void @cleans_up() to label %ok unwind label %catch
ok:
  ret i64 0
catch:
  %caught = landingpad i64 catch ptr null
  ret i64 %caught
}

; Only a child of %outer shows that it unwinds to %last.
define internal void @has_funclets() alwaysinline personality ptr @handler {
  invoke void @may_throw(i32 0) to label %done unwind label %first
first:
  %outer = cleanuppad within none []
  call void @may_throw(i32 3) [ "funclet"(token %outer) ]
  invoke void @may_throw(i32 4) [ "funclet"(token %outer) ] to label %never unwind label %nested
nested:
  %inner = cleanuppad within %outer []
  cleanupret from %inner unwind label %last
last:
  %final = cleanuppad within none []
  call void @may_throw(i32 5) [ "funclet"(token %final) ]
  cleanupret from %final unwind to caller
never:
  unreachable
done:
  ret void
}

; CHECK-LABEL: @funclets(
; CHECK:      call void @may_throw(i32 3)
; CHECK:      invoke void @may_throw(i32 5)
; CHECK-NEXT:   unwind label %own
; CHECK:      cleanupret from %final.i unwind label %own
define void @funclets() personality ptr @handler {
  invoke void @has_funclets() to label %ok unwind label %own
ok:
  ret void
own:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
}
