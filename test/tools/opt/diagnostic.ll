; An error has the file, the line and the column, then the line itself and a caret.
; RUN: not opt %s 2>&1 | FileCheck --strict-whitespace --match-full-lines %s

;      CHECK:opt: {{.*}}diagnostic.ll:[[#@LINE+3]]:16: error: integer constant must have integer type
; CHECK-NEXT:@g = global {} 1
; CHECK-NEXT:               ^
@g = global {} 1
