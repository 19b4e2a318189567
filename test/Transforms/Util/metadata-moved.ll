; What an instruction keeps of its metadata when it moves to stand for another as well.
;
; RUN: opt -S -passes='simplifycfg<hoist-common-insts>' %s | FileCheck %s

; CHECK-LABEL: @types(
; CHECK: load i32, ptr %p, align 4, !tbaa [[BYTE_TAG:![0-9]+]]{{$}}
define i32 @types(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !tbaa !4
  ret i32 %x
b:
  %y = load i32, ptr %p, !tbaa !5
  ret i32 %y
}

; CHECK-LABEL: @scopes(
; CHECK: load i32, ptr %p, align 4, !alias.scope [[BOTH_SCOPES:![0-9]+]], !noalias [[COMMON_SCOPE:![0-9]+]]{{$}}
define i32 @scopes(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !alias.scope !{!11}, !noalias !{!12, !13}
  ret i32 %x
b:
  %y = load i32, ptr %p, !alias.scope !{!14}, !noalias !{!12}
  ret i32 %y
}

; CHECK-LABEL: @ranges(
; CHECK: load i32, ptr %p, align 4, !range [[UNION:![0-9]+]]{{$}}
define i32 @ranges(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !range !{i32 0, i32 2}
  ret i32 %x
b:
  %y = load i32, ptr %p, !range !{i32 2, i32 5}
  ret i32 %y
}

; CHECK-LABEL: @on_both(
; CHECK: load ptr, ptr %p, align 8, !invariant.load !{{[0-9]+}}, !nontemporal !{{[0-9]+}}, !nonnull !{{[0-9]+}}, !noundef !{{[0-9]+}}{{$}}
define ptr @on_both(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load ptr, ptr %p, !nonnull !{}, !noundef !{}, !invariant.load !{}, !nontemporal !{i32 1}
  ret ptr %x
b:
  %y = load ptr, ptr %p, !nonnull !{}, !noundef !{}, !invariant.load !{}, !nontemporal !{i32 1}
  ret ptr %y
}

; CHECK-LABEL: @on_one(
; CHECK: load ptr, ptr %p, align 8{{$}}
define ptr @on_one(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load ptr, ptr %p, !nonnull !{}, !noundef !{}, !invariant.load !{}, !nontemporal !{i32 1}, !align !{i64 8}
  ret ptr %x
b:
  %y = load ptr, ptr %p, !dereferenceable !{i64 8}
  ret ptr %y
}

; CHECK-LABEL: @sizes(
; CHECK: load ptr, ptr %p, align 8, !dereferenceable [[N24:![0-9]+]], !dereferenceable_or_null [[N48:![0-9]+]], !align [[N16:![0-9]+]]{{$}}
define ptr @sizes(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load ptr, ptr %p, !align !{i64 16}, !dereferenceable !{i64 32}, !dereferenceable_or_null !{i64 48}
  ret ptr %x
b:
  %y = load ptr, ptr %p, !align !{i64 64}, !dereferenceable !{i64 24}, !dereferenceable_or_null !{i64 80}
  ret ptr %y
}

; CHECK-LABEL: @loops(
; CHECK: load i32, ptr %p, align 4, !llvm.mem.parallel_loop_access [[LOOPS:![0-9]+]], !llvm.access.group [[GROUP:![0-9]+]]{{$}}
define i32 @loops(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !llvm.access.group !{!20, !21}, !llvm.mem.parallel_loop_access !{!22, !23}
  ret i32 %x
b:
  %y = load i32, ptr %p, !llvm.access.group !21, !llvm.mem.parallel_loop_access !{!23}
  ret i32 %y
}

; CHECK-LABEL: @always_kept(
; CHECK: load i32, ptr %p, align 4, !invariant.group !{{[0-9]+}}, !llvm.preserve.access.index !{{[0-9]+}}{{$}}
define i32 @always_kept(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !llvm.preserve.access.index !{}
  ret i32 %x
b:
  %y = load i32, ptr %p, !invariant.group !{}
  ret i32 %y
}

; CHECK-LABEL: @memory_model(
; CHECK: load i32, ptr %p, align 4, !mmra [[LOCAL:![0-9]+]]{{$}}
define i32 @memory_model(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !mmra !{!"as", !"local"}
  ret i32 %x
b:
  %y = load i32, ptr %p, !mmra !{!"as", !"local"}
  ret i32 %y
}

; CHECK-LABEL: @unknown(
; CHECK: load i32, ptr %p, align 4{{$}}
define i32 @unknown(i1 %c, ptr %p) {
  br i1 %c, label %a, label %b
a:
  %x = load i32, ptr %p, !custom !{}
  ret i32 %x
b:
  %y = load i32, ptr %p, !custom !{}
  ret i32 %y
}

declare void @callee()

; CHECK-LABEL: @accuracy_and_counts(
; CHECK:      fdiv float %x, 3.000000e+00, !fpmath [[STRICTER:![0-9]+]]
; CHECK-NEXT: call void @callee(), !prof [[SUM:![0-9]+]]
define float @accuracy_and_counts(i1 %c, float %x) {
  br i1 %c, label %a, label %b
a:
  %loose = fdiv float %x, 3.0, !fpmath !{float 5.0}
  call void @callee(), !prof !{!"branch_weights", i32 10}
  ret float %loose
b:
  %strict = fdiv float %x, 3.0, !fpmath !{float 2.5}
  call void @callee(), !prof !{!"branch_weights", i32 20}
  ret float %strict
}

; CHECK-LABEL: @assignments(
; CHECK:      store i32 1, ptr %p, align 4, !DIAssignID [[ID:![0-9]+]]
; CHECK-NOT:  store
; CHECK-COUNT-2: #dbg_assign(i32 1, {{.*}}, [[ID]], ptr %p,
define void @assignments(i1 %c, ptr %p) !dbg !32 {
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p, !DIAssignID !35
    #dbg_assign(i32 1, !33, !DIExpression(), !35, ptr %p, !DIExpression(), !34)
  call void @callee()
  ret void
b:
  store i32 1, ptr %p, !DIAssignID !36
    #dbg_assign(i32 1, !33, !DIExpression(), !36, ptr %p, !DIExpression(), !34)
  fence seq_cst
  ret void
}

; CHECK:     [[BYTE_TAG]] = !{[[BYTE:![0-9]+]], [[BYTE]], i64 0}
; CHECK:     [[BYTE]] = !{!"byte",
; CHECK:     [[BOTH_SCOPES]] = !{!{{[0-9]+}}, !{{[0-9]+}}}
; CHECK:     [[COMMON_SCOPE]] = !{[[SECOND:![0-9]+]]}
; CHECK:     [[SECOND]] = !{!"second",
; CHECK:     [[UNION]] = !{i32 0, i32 5}
; CHECK:     [[N24]] = !{i64 24}
; CHECK:     [[N48]] = !{i64 48}
; CHECK:     [[N16]] = !{i64 16}
; CHECK:     [[LOOPS]] = !{[[INNER:![0-9]+]]}
; CHECK:     [[INNER]] = distinct !{[[INNER]], !{{[0-9]+}}}
; CHECK:     [[GROUP]] = distinct !{}
; CHECK:     [[LOCAL]] = !{!"as", !"local"}
; CHECK:     [[STRICTER]] = !{float 2.500000e+00}
; CHECK:     [[SUM]] = !{!"branch_weights", i{{32|64}} 30}

!llvm.dbg.cu = !{!30}
!llvm.module.flags = !{!37}
!0 = !{!"root"}
!1 = !{!"byte", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"enum", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!10 = !{!"domain"}
!11 = !{!"first", !10}
!12 = !{!"second", !10}
!13 = !{!"third", !10}
!14 = !{!"fourth", !10}
!20 = distinct !{}
!21 = distinct !{}
!22 = distinct !{!22}
!23 = distinct !{!23, !{!"llvm.loop.mustprogress"}}
!30 = distinct !DICompileUnit(language: DW_LANG_C11, file: !31)
!31 = !DIFile(filename: "a.c", directory: "")
!32 = distinct !DISubprogram(name: "assignments", file: !31, spFlags: DISPFlagDefinition, unit: !30)
!33 = !DILocalVariable(name: "v", scope: !32)
!34 = !DILocation(line: 2, scope: !32)
!35 = distinct !DIAssignID()
!36 = distinct !DIAssignID()
!37 = !{i32 2, !"Debug Info Version", i32 3}
