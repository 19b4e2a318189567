; Signed return addresses, branch targets, and barriers against speculation.
; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s

@state = internal global [64 x i64] zeroinitializer
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)

; CHECK-LABEL: leaf:
; CHECK:       hint #34
; CHECK-NOT:   hint
; CHECK:       ret
define internal i32 @leaf(i32 %x) #0 {
  %r = add i32 %x, 1
  ret i32 %r
}

; The call and its landing are a bundle until the end.
; RUN: llc -print-before=unpack-mi-bundles -filter-print-funcs=twice %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=BUNDLE
; BUNDLE:      BUNDLE {
; BUNDLE-NEXT:   bl @_setjmp
; BUNDLE-NEXT:   bti j
; CHECK-LABEL: twice:
; CHECK:       paciasp
; CHECK-NEXT:  .cfi_negate_ra_state
; CHECK:       bl _setjmp
; CHECK-NEXT:  bti j
; CHECK:       autiasp
; CHECK-NEXT:  .cfi_negate_ra_state
; CHECK-NEXT:  ret
define internal i32 @twice() #0 "target-features"="+v8.5a" {
  %code = call i32 @_setjmp(ptr @state)
  %is_first = icmp eq i32 %code, 0
  br i1 %is_first, label %first, label %second
first:
  call void @longjmp(ptr @state, i32 5)
  unreachable
second:
  ret i32 %code
}

; CHECK-LABEL: main:
; CHECK:       bl __llvm_slsblr_thunk_[[REG:x[0-9]+]]
; CHECK:       ret
; CHECK-NEXT:  dsb sy
; CHECK-NEXT:  isb
; CHECK:       __llvm_slsblr_thunk_[[REG]]:
; CHECK-NEXT:  mov x16, [[REG]]
; CHECK-NEXT:  br x16
; CHECK-NEXT:  dsb sy
@callee = internal global ptr @leaf
define i32 @main() #0 "target-features"="+harden-sls-retbr,+harden-sls-blr" {
  %five = call i32 @twice()
  %function = load volatile ptr, ptr @callee
  %six = call i32 %function(i32 %five)
  %wrong = sub i32 %six, 6
  ret i32 %wrong
}

; CHECK: .section .note.gnu.property,"a",@note

attributes #0 = { "branch-target-enforcement" "sign-return-address"="non-leaf" }
!llvm.module.flags = !{!0}
!0 = !{i32 8, !"branch-target-enforcement", i32 1}
