; Apple's names, relocations and calling convention.
; RUN: llc -verify-machineinstrs -mtriple=arm64-apple-macos %s -o - | FileCheck %s

@text = private unnamed_addr constant [3 x i8] c"%d\00"
@zero = global i32 0
@own = thread_local global i32 7
declare i32 @printf(ptr, ...)
declare void @bytes([8 x i64], i8, i8)

; Arguments without a name go on the stack.
; CHECK:       .section __TEXT,__text,regular,pure_instructions
; CHECK-LABEL: _unnamed:
; CHECK:       str x0, [sp]
; CHECK:       adrp x0, l_text@PAGE
; CHECK-NEXT:  add x0, x0, l_text@PAGEOFF
; CHECK-NEXT:  bl _printf
define void @unnamed(i32 %x) {
  call i32 (ptr, ...) @printf(ptr @text, i32 %x)
  ret void
}

; The others are packed there.
; CHECK-LABEL: _packed:
; CHECK:       strb w{{[0-9]+}}, [sp]
; CHECK-NEXT:  strb w{{[0-9]+}}, [sp, #1]
define void @packed(i8 %a, i8 %b) {
  call void @bytes([8 x i64] poison, i8 %a, i8 %b)
  ret void
}

; CHECK-LABEL: _thread:
; CHECK:       adrp x0, _own@TLVPPAGE
define i32 @thread() {
  %v = load i32, ptr @own
  ret i32 %v
}

; CHECK: .section __TEXT,__cstring,cstring_literals
; CHECK: .zerofill __DATA,__bss,_zero,4,2
; CHECK: .quad __tlv_bootstrap
; CHECK: .subsections_via_symbols
