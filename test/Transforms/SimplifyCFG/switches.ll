; RUN: opt -S -passes='simplifycfg<switch-to-lookup;switch-range-to-icmp>' %s | FileCheck %s

target datalayout = "n32:64"
declare void @use(i32)

; CHECK: @switch.table.table = private unnamed_addr constant [4 x i32] [i32 9, i32 4, i32 0, i32 7]

; CHECK-LABEL: @chain(
; CHECK:      switch i32 %x, label %no [
; CHECK-NEXT:   i32 9, label %yes
; CHECK-NEXT:   i32 3, label %yes
define void @chain(i32 %x) {
  %a = icmp eq i32 %x, 3
  %b = icmp eq i32 %x, 9
  %either = or i1 %a, %b
  br i1 %either, label %yes, label %no
yes:
  call void @use(i32 1)
  br label %no
no:
  ret void
}

; CHECK-LABEL: @range(
; CHECK-NEXT: %x.off = add i32 %x, -4
; CHECK-NEXT: icmp ult i32 %x.off, 3
define void @range(i32 %x) {
  switch i32 %x, label %no [ i32 5, label %yes i32 4, label %yes i32 6, label %yes ]
yes:
  call void @use(i32 1)
  br label %no
no:
  ret void
}

; CHECK-LABEL: @table(
; CHECK-NEXT: %switch.tableidx = sub i32 %x, 1
; CHECK-NEXT: icmp ult i32 %switch.tableidx, 4
define i32 @table(i32 %x) {
  switch i32 %x, label %join [ i32 1, label %a i32 2, label %b i32 4, label %c ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
join:
  %r = phi i32 [ 0, %0 ], [ 9, %a ], [ 4, %b ], [ 7, %c ]
  ret i32 %r
}
