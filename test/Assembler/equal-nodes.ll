; Nodes with the same content are one, even if that shows only later. One that holds itself is distinct.
; RUN: opt -S %s | FileCheck --match-full-lines %s

!all = !{!0, !1, !4, !5, !6, !7, !8}
!0 = !{!2}
!1 = !{!3}
!2 = !{!"leaf"}
!3 = !{!"leaf"}
!4 = distinct !{!"leaf"}
!5 = !{!5}
!6 = !{!7}
!7 = !{!6}
!8 = !{!7}

; CHECK: !all = !{!0, !0, !2, !3, !4, !5, !4}
; CHECK: !0 = !{!1}
; CHECK: !1 = !{!"leaf"}
; CHECK: !2 = distinct !{!"leaf"}
; CHECK: !3 = distinct !{!3}
; CHECK: !4 = !{!5}
; CHECK: !5 = !{!4}
