; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: opt -disable-output -passes=dot-cfg -cfg-weights -cfg-dot-filename-prefix=cfg %s 2>&1 | FileCheck %s -check-prefix=NAME
; RUN: FileCheck %s -input-file='cfg.a_"b.dot'

; NAME: Writing 'cfg.a_"b.dot'...

; CHECK: digraph "CFG for 'a/\"b' function" {
; CHECK: [[ENTRY:Node0x[0-9a-f]+]] [shape=record{{.*}}label="{entry:\l| br i1 %c, label %yes, label %no{{.*}}\l|{<s0>T|<s1>F}}"];
; CHECK-NEXT: [[ENTRY]]:s0 -> [[YES:Node0x[0-9a-f]+]][label="75.00%"
; CHECK: [[YES]] [shape=record{{.*}}ret \<2 x i8\> zeroinitializer\l}"];

define <2 x i8> @"a/\22b"(i1 %c) {
entry:
  br i1 %c, label %yes, label %no, !prof !{!"branch_weights", i32 3, i32 1}
yes:
  ret <2 x i8> zeroinitializer
no:
  ret <2 x i8> poison
}
