; Attributes that are misplaced or malformed.
; RUN: split-file %s %t
; RUN: not opt %t/place.ll 2>&1 | FileCheck %t/place.ll
; RUN: not opt %t/align.ll 2>&1 | FileCheck %t/align.ll
; RUN: not opt %t/memory.ll 2>&1 | FileCheck %t/memory.ll
; RUN: not opt %t/captures.ll 2>&1 | FileCheck %t/captures.ll
; RUN: not opt %t/range.ll 2>&1 | FileCheck %t/range.ll

;--- place.ll
; CHECK: place.ll:[[#@LINE+1]]:21: error: this attribute does not apply to parameters
declare void @f(ptr nounwind)

;--- align.ll
; CHECK: align.ll:[[#@LINE+1]]:27: error: alignment is not a power of two
declare void @f(ptr align 3)

;--- memory.ll
; CHECK: memory.ll:[[#@LINE+1]]:45: error: default access kind must be specified first
declare void @f() memory(argmem: read, write)

;--- captures.ll
; CHECK: captures.ll:[[#@LINE+1]]:36: error: cannot use 'none' with other component
declare void @f(ptr captures(none, address))

;--- range.ll
; CHECK: range.ll:[[#@LINE+1]]:32: error: integer is too large for the bit width of specified type
declare void @f(i8 range(i8 0, 256))
