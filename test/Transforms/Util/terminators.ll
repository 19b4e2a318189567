; Folding terminators and empty blocks keeps their metadata.
;
; RUN: opt -S -passes=simplifycfg %s | FileCheck %s

declare void @work(i32)
declare void @safe() nounwind
declare i32 @handler(...)

; CHECK-LABEL: @known_branch(
; CHECK:      call void @work(i32 1)
; CHECK-NEXT: br label %loop, !dbg !{{[0-9]+}}, !llvm.loop !{{[0-9]+}}, !annotation !{{[0-9]+$}}
define void @known_branch() !dbg !2 {
  br label %loop
loop:
  call void @work(i32 1)
  br i1 true, label %loop, label %exit, !dbg !3, !llvm.loop !10, !annotation !{!"note"}
exit:
  ret void
}

; CHECK-LABEL: @one_case(
; CHECK: br i1 %cond, label %a, label %b, !prof [[SWAPPED:![0-9]+]], !make.implicit !{{[0-9]+$}}
define void @one_case(i32 %x) {
  switch i32 %x, label %b [ i32 0, label %a
                            i32 1, label %b ], !prof !{!"branch_weights", i32 1, i32 20, i32 300}, !make.implicit !{}
a:
  call void @work(i32 1)
  ret void
b:
  call void @safe()
  ret void
}

; CHECK-LABEL: @known_address(
; CHECK-NOT:  indirectbr
; CHECK:      call void @work(i32 2)
; CHECK-NEXT: ret void
; CHECK-NEXT: }
define void @known_address() {
  indirectbr ptr blockaddress(@known_address, %b), [label %a, label %b]
a:
  call void @work(i32 1)
  ret void
b:
  call void @work(i32 2)
  ret void
}

; CHECK-LABEL: @cannot_throw(
; CHECK:      call void @safe(), !prof [[TOTAL:![0-9]+]]
; CHECK-NEXT: ret void
define void @cannot_throw() personality ptr @handler {
  invoke void @safe() to label %ok unwind label %pad, !prof !{!"branch_weights", i32 40, i32 2}
ok:
  ret void
pad:
  %e = landingpad i64 cleanup
  call void @work(i32 1)
  ret void
}

; CHECK-LABEL: @two_latches(
; CHECK: br i1 %c, label %inner, label %latch, !llvm.loop
; CHECK: br label %outer, !llvm.loop
define void @two_latches(i1 %c) {
  br label %outer
outer:
  call void @work(i32 1)
  br label %inner
inner:
  call void @work(i32 2)
  br i1 %c, label %inner, label %latch, !llvm.loop !11
latch:
  br label %outer, !llvm.loop !12
}

; What `-g` adds must not stand in the way, nor displace the inner loop's hints.
; CHECK-LABEL: @latch_with_only_a_place(
; CHECK: br i1 %c, label %inner, label %outer, !llvm.loop [[INNER:![0-9]+]]
define void @latch_with_only_a_place(i1 %c) !dbg !4 {
  br label %outer
outer:
  call void @work(i32 1)
  br label %inner
inner:
  call void @work(i32 2)
  br i1 %c, label %inner, label %latch, !llvm.loop !13
latch:
  br label %outer, !llvm.loop !14
}

; CHECK: [[SWAPPED]] = !{!"branch_weights", i32 20, i32 301}
; CHECK: [[TOTAL]] = !{!"branch_weights", i32 42}
; CHECK: [[INNER]] = distinct !{[[INNER]], [[HINT:![0-9]+]]}
; CHECK: [[HINT]] = !{!"llvm.loop.unroll.disable"}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocation(line: 2, scope: !2)
!4 = distinct !DISubprogram(name: "g", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!5 = !{i32 2, !"Debug Info Version", i32 3}
!9 = !{!"llvm.loop.mustprogress"}
!10 = distinct !{!10, !9}
!11 = distinct !{!11, !9}
!12 = distinct !{!12, !9}
!13 = distinct !{!13, !{!"llvm.loop.unroll.disable"}}
!14 = distinct !{!14, !DILocation(line: 3, scope: !4)}
