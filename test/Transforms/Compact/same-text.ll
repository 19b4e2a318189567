; `compact` rebuilds a function that has lost many instructions, and its text stays as it was. Only
; the order of predecessors in comments may differ.
;
; RUN: opt -S -passes=dce %s | sed 's/ *; preds.*//' > %t.before
; RUN: opt -S -passes='function(dce,require<domtree>,compact,verify)' -debug-pass-manager %s 2> %t.trace \
; RUN:   | sed 's/ *; preds.*//' | diff %t.before -
; RUN: FileCheck %s < %t.trace

; CHECK:      CompactPass on sparse
; CHECK-NEXT: Invalidating analysis: DominatorTreeAnalysis on sparse
define i32 @sparse(ptr %p, i32 %n) !dbg !2 {
entry:
  %a = add i32 %n, 1
  %b = add i32 %a, 1
  %c = add i32 %b, 1
  %d = add i32 %c, 1
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %0 = load volatile i32, ptr %p, !range !{i32 0, i32 9}, !dbg !4
    #dbg_value(!DIArgList(i32 %i, i32 %0), !3, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !4)
  %next = add nuw i32 %i, %0
  switch i32 %next, label %loop [ i32 7, label %exit ]
exit:
  ret i32 %i
}

; CHECK:      CompactPass on dense
; CHECK-NEXT: VerifierPass on dense
define i32 @dense(i32 %n) {
  ret i32 %n
}

; An address would no longer name its block.
@address = global ptr blockaddress(@labelled, %target)

define void @labelled(i32 %n) {
  %a = add i32 %n, 1
  %b = add i32 %a, 1
  br label %target
target:
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = distinct !DISubprogram(name: "sparse", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocalVariable(name: "sum", scope: !2)
!4 = !DILocation(line: 2, scope: !2)
!5 = !{i32 2, !"Debug Info Version", i32 3}
