;; Landing pads and funclets.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

declare void @work()

define void @landing() personality ptr @work {
  invoke void @work()
          to label %done unwind label %pad

pad:                                              ; preds = %0
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [1 x ptr] [ptr @work]
  resume { ptr, i32 } %caught

done:                                             ; preds = %0
  ret void
}

define void @funclets() personality ptr @work {
  invoke void @work()
          to label %done unwind label %dispatch

dispatch:                                         ; preds = %0
  %switch = catchswitch within none [label %handler] unwind label %cleanup

handler:                                          ; preds = %dispatch
  %catch = catchpad within %switch [ptr null, i32 64]
  call void @work() [ "funclet"(token %catch) ]
  catchret from %catch to label %done

cleanup:                                          ; preds = %dispatch
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller

done:                                             ; preds = %handler, %0
  ret void
}
