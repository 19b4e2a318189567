; Numbers may have gaps and values may be used early; the printer numbers afresh.
; RUN: opt -S %s | FileCheck --match-full-lines %s

@7 = global ptr @9
@9 = global ptr @7
define i32 @f(i32 %3) {
5:
  br label %20
10:
  ret i32 %30
20:
  %30 = add i32 %3, 1
  br label %10
}

; CHECK: @0 = global ptr @1
; CHECK: @1 = global ptr @0
; CHECK: define i32 @f(i32 %0) {
; CHECK: br label %3
; CHECK: 2: ; preds = %3
; CHECK: ret i32 %4
; CHECK: 3: ; preds = %1
; CHECK: %4 = add i32 %0, 1
; CHECK: br label %2
; CHECK: }
