; Each kind of attachment has its form, and its instructions.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Intervals are overlapping
; CHECK: Intervals are not in order
; CHECK: Intervals are contiguous
; CHECK: Wrong number of operands
; CHECK: Wrong number of operands
; CHECK: expected either branch_weights or VP profile name
; CHECK: Invalid VP !prof kind
; CHECK: Only generalized type metadata can be part of the callee_type metadata list
; CHECK: expected string
; CHECK: invalid entry in !captures metadata
; CHECK: operands must be a string or a tuple of strings
; CHECK: Access scope list contains invalid access scope
; CHECK: Offset not zero at the point of scalar access
; CHECK: Offsets must be increasing!
; CHECK: Did not see access type in access path!
; CHECK: Cycle detected in struct path
; CHECK: nofree metadata must be empty
; CHECK: This instruction shall not have a TBAA access tag!
; CHECK: error: input module is broken!

define void @f(ptr %p, i1 %c) {
  %overlap = load i8, ptr %p, !range !{i8 0, i8 5, i8 3, i8 9}
  %order = load i8, ptr %p, !range !{i8 7, i8 9, i8 0, i8 5}
  %around = load i8, ptr %p, !range !{i8 0, i8 1, i8 3, i8 4, i8 9, i8 0}
  %weights = select i1 %c, i8 0, i8 1, !prof !{!"branch_weights", i32 1}
  %added = add i8 0, 0, !prof !{!"branch_weights", i32 1}
  %named = select i1 %c, i8 0, i8 1, !prof !{!"other", i32 1}
  call void %p(), !prof !{!"VP", i32 9, i64 1, i64 2, i64 3}
  call void %p(), !callee_type !{!{i64 0, !"plain"}}
  call void %p(), !alloc_token !{i32 0, i1 true}
  store ptr %p, ptr %p, !captures !{!"everything"}
  store ptr %p, ptr %p, !annotation !{i32 1}
  store ptr %p, ptr %p, !llvm.access.group !{!{}}
  store ptr %p, ptr %p, !tbaa !{!2, !1, i64 2}
  store ptr %p, ptr %p, !tbaa !{!3, !1, i64 0}
  store ptr %p, ptr %p, !tbaa !{!1, !4, i64 0}
  store ptr %p, ptr %p, !tbaa !{!5, !1, i64 0}
  %free = inttoptr i64 1 to ptr, !nofree !{i32 0}
  ret void, !tbaa !{!1, !1, i64 0}
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"pair", !1, i64 0, !1, i64 4}
!3 = !{!"backwards", !1, i64 4, !1, i64 0}
!4 = !{!"float", !0}
!5 = !{!"itself", !5, i64 0}
