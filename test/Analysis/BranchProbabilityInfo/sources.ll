; RUN: opt -disable-output -passes='print<branch-prob>' %s 2>&1 | FileCheck %s

declare void @report() cold

define void @f(i1 %c, ptr %p, i32 %n, double %x) {
; CHECK: edge %profile -> %pointer probability is 0x60000000 / 0x80000000 = 75.00%
profile:
  br i1 %c, label %pointer, label %exit, !prof !{!"branch_weights", i32 30, i32 10}
; CHECK: edge %pointer -> %exit {{.*}} = 37.50%
pointer:
  %null = icmp eq ptr %p, null
  br i1 %null, label %exit, label %sign
; CHECK: edge %sign -> %nan {{.*}} = 62.50%
sign:
  %positive = icmp sgt i32 %n, 0
  br i1 %positive, label %nan, label %exit
; CHECK: edge %nan -> %exit probability is 0x00000800
nan:
  %unordered = fcmp uno double %x, %x
  br i1 %unordered, label %exit, label %check
; CHECK: edge %check -> %cold {{.*}} = 5.88%
check:
  br i1 %c, label %cold, label %assert
cold:
  call void @report()
  br label %exit
; No profile makes `unreachable` likely.
; CHECK: edge %assert -> %never probability is 0x00000001
assert:
  br i1 %c, label %never, label %loop, !prof !{!"branch_weights", i32 1, i32 1}
never:
  unreachable
; CHECK: edge %loop -> %loop {{.*}} = 96.88% [HOT edge]
loop:
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
