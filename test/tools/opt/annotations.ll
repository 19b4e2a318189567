; Locations and profiles can be spelled out beside the instructions that have them.
; RUN: opt -S -print-inst-debug-locs -print-prof-data %s | FileCheck %s
; RUN: opt -S -print-inst-addrs %s | FileCheck --check-prefix=INDEX %s

; CHECK: define void @f(i1 %c) ![[#]] = !{!"function_entry_count", i64 7} !dbg
define void @f(i1 %c) !dbg !3 !prof !{!"function_entry_count", i64 7} {
  ; CHECK: br i1 {{.*}} ; a.c:4:2 @[ a.c:9 ] ; ![[#]] = !{!"branch_weights", i32 1, i32 2}{{$}}
  ; INDEX: br i1 {{.*}} ; 0x0
  br i1 %c, label %end, label %end, !dbg !4, !prof !{!"branch_weights", i32 1, i32 2}

end:
  ; CHECK: ret void{{$}}
  ; INDEX: ret void ; 0x1
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 4, column: 2, scope: !3, inlinedAt: !DILocation(line: 9, scope: !3))
