; An internal variable whose address goes nowhere is apart from pointers that come from outside.
;
; RUN: opt -S -passes='require<globals-aa>,function(dce),function(gvn)' %s | FileCheck %s --check-prefixes=CHECK,KNOWN
; RUN: opt -S -passes=gvn %s | FileCheck %s --check-prefixes=CHECK,UNKNOWN
; RUN: opt -S -passes='require<globals-aa>,gvn' -aa-pipeline=basic-aa %s | FileCheck %s --check-prefixes=CHECK,UNKNOWN

@hidden = internal global i32 0
@other = internal global i32 0
@shown = internal global i32 0

; CHECK-LABEL: @argument(
; KNOWN:   ret i32 1
; UNKNOWN: ret i32 %v
define i32 @argument(ptr %p) {
  %unused = add i32 1, 2
  store i32 1, ptr @hidden
  store i32 2, ptr %p
  %v = load i32, ptr @hidden
  ret i32 %v
}

; CHECK-LABEL: @escaped(
; CHECK: ret i32 %v
define i32 @escaped(ptr %p) {
  store i32 1, ptr @shown
  store i32 2, ptr %p
  %v = load i32, ptr @shown
  ret i32 %v
}

define ptr @show() {
  ret ptr @shown
}

; A pass may put the address in a table after the analysis has run.
;
; RUN: opt -S -passes='require<globals-aa>,function(simplifycfg<sink-common-insts;switch-to-lookup>,gvn)' %s \
; RUN:   | FileCheck %s --check-prefix=TABLE
; TABLE-LABEL: @chosen(
; TABLE: ret i32 %v
define i32 @chosen(i2 %i) {
entry:
  store i32 1, ptr @hidden
  switch i2 %i, label %d [ i2 0, label %a
                           i2 1, label %b
                           i2 2, label %c ]
a:
  store i32 2, ptr @other
  br label %end
b:
  store i32 2, ptr @hidden
  br label %end
c:
  store i32 2, ptr @shown
  br label %end
d:
  store i32 2, ptr @other
  br label %end
end:
  %v = load i32, ptr @hidden
  ret i32 %v
}
