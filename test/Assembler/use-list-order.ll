; Predecessors are listed in the order of the uses of a block, which `uselistorder` sets.
; RUN: opt -S %s | FileCheck --match-full-lines %s

define void @f(i1 %c) {
a:
  br i1 %c, label %b, label %join
b:
  br i1 %c, label %d, label %join
d:
  br label %join
join:
  ret void
  uselistorder label %join, { 1, 2, 0 }
}

; CHECK: define void @f(i1 %c) {
; CHECK: a:
; CHECK: br i1 %c, label %b, label %join
; CHECK: b: ; preds = %a
; CHECK: br i1 %c, label %d, label %join
; CHECK: d: ; preds = %b
; CHECK: br label %join
; CHECK: join: ; preds = %a, %d, %b
; CHECK: ret void
; CHECK: }
