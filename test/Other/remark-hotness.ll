; RUN: opt -disable-output -passes=inline -pass-remarks=inline -pass-remarks-with-hotness %s 2>&1 | FileCheck %s --check-prefixes=CHECK,ALL
; RUN: opt -disable-output -passes=inline -pass-remarks=inline -pass-remarks-hotness-threshold=50 %s 2>&1 \
; RUN:   | FileCheck %s --implicit-check-not=remark:
; RUN: not opt -pass-remarks='(' %s 2>&1 | FileCheck %s --check-prefix=BAD
; BAD: Invalid regular expression '(' in -pass-remarks:

define void @leaf() {
  ret void
}

; CHECK: remark: <unknown>:0:0: 'leaf' inlined into 'hot' {{.*}} (hotness: 100)
define void @hot() !prof !{!"function_entry_count", i64 100} {
  call void @leaf()
  ret void
}

; ALL: 'leaf' inlined into 'cold' {{.*}} (hotness: 2)
define void @cold() !prof !{!"function_entry_count", i64 2} {
  call void @leaf()
  ret void
}
