; RUN: opt -S -O0 %s | FileCheck %s --check-prefix=NONE
; RUN: opt -S -O1 %s | FileCheck %s
; RUN: opt -S -O2 %s | FileCheck %s
; RUN: opt -S -Os %s | FileCheck %s
; RUN: opt -S -Oz %s | FileCheck %s
; RUN: opt -S -passes='default<O3>,verify' %s | FileCheck %s
; RUN: not opt -O2 -passes=dce %s 2>&1 | FileCheck %s --check-prefix=BOTH
; RUN: not opt -passes='default<O7>' %s 2>&1 | FileCheck %s --check-prefix=UNKNOWN
; BOTH: Cannot specify -O# and --passes
; UNKNOWN: invalid optimization level 'O7'

; NONE: call i32 @twice
; CHECK-NOT: @twice
; CHECK: ret i32 6
define internal i32 @twice(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %v = load i32, ptr %slot
  %r = add i32 %v, %v
  ret i32 %r
}

define i32 @six() {
  %r = call i32 @twice(i32 3)
  ret i32 %r
}
