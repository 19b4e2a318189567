; RUN: llc -verify-machineinstrs %s -o - | FileCheck %s --check-prefix=PLAIN --implicit-check-not=OUTLINED
; RUN: llc -verify-machineinstrs -enable-machine-outliner %s -o - | FileCheck %s
; RUN: sed 's/noinline/minsize/' %s | llc -verify-machineinstrs | FileCheck %s

; PLAIN-COUNT-3: ror

; CHECK-LABEL:   first:
; CHECK:         b OUTLINED_FUNCTION_0
; CHECK-LABEL:   second:
; CHECK:         b OUTLINED_FUNCTION_0
; CHECK-LABEL:   OUTLINED_FUNCTION_0:
; CHECK:         ror
; CHECK:         ret

define internal i32 @first(i32 %x) noinline {
  %s = add i32 %x, 1
  %a = call i32 @llvm.fshr(i32 %s, i32 %s, i32 3)
  %b = mul i32 %a, %a
  %c = sdiv i32 %b, %s
  %d = add i32 %c, 9
  ret i32 %d
}

define internal i32 @second(i32 %x) noinline {
  %s = add i32 %x, 2
  %a = call i32 @llvm.fshr(i32 %s, i32 %s, i32 3)
  %b = mul i32 %a, %a
  %c = sdiv i32 %b, %s
  %d = add i32 %c, 9
  ret i32 %d
}

define internal i32 @third(i32 %x) noinline {
  %s = add i32 %x, 3
  %a = call i32 @llvm.fshr(i32 %s, i32 %s, i32 3)
  %b = mul i32 %a, %a
  %c = sdiv i32 %b, %s
  %d = add i32 %c, 9
  ret i32 %d
}

; 10 * 10 / 80 + 9 is 10, three times.
define i32 @main() {
  %a = call i32 @first(i32 79)
  %b = call i32 @second(i32 78)
  %c = call i32 @third(i32 77)
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %wrong = sub i32 %abc, 30
  ret i32 %wrong
}
