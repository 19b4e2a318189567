; Types that cannot be.
; RUN: split-file %s %t
; RUN: not opt %t/void.ll 2>&1 | FileCheck %t/void.ll
; RUN: not opt %t/star.ll 2>&1 | FileCheck %t/star.ll
; RUN: not opt %t/lane.ll 2>&1 | FileCheck %t/lane.ll
; RUN: not opt %t/recursive.ll 2>&1 | FileCheck %t/recursive.ll
; RUN: not opt %t/undefined.ll 2>&1 | FileCheck %t/undefined.ll
; RUN: not opt %t/twice.ll 2>&1 | FileCheck %t/twice.ll
; RUN: not opt %t/layout.ll 2>&1 | FileCheck %t/layout.ll

;--- void.ll
; CHECK: void.ll:[[#@LINE+1]]:17: error: void type only allowed for function results
declare void @f(void)

;--- star.ll
; CHECK: star.ll:[[#@LINE+1]]:25: error: ptr* is invalid - use ptr instead
@g = external global ptr*

;--- lane.ll
; CHECK: lane.ll:[[#@LINE+1]]:27: error: invalid vector element type
@g = external global <2 x {}>

;--- recursive.ll
; CHECK: recursive.ll:[[#@LINE+1]]:24: error: identified structure type 't' is recursive
%t = type { [1 x %t] } %u = type {}

;--- undefined.ll
; CHECK: undefined.ll:[[#@LINE+1]]:22: error: use of undefined type named 't'
@g = external global %t

;--- twice.ll
; CHECK: twice.ll:[[#@LINE+2]]:1: error: redefinition of type
%t = type {}
%t = type {}

;--- layout.ll
; CHECK: layout.ll:[[#@LINE+1]]:21: error: ABI alignment must be a power of two times the byte width
target datalayout = "i32:24"
