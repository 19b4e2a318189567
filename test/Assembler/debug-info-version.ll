; Debug info without the current version is dropped, with a warning.
; RUN: opt -S %s 2> %t | FileCheck --implicit-check-not=dbg %s
; RUN: FileCheck --check-prefix=WARNING %s < %t

; WARNING: warning: ignoring debug info with an invalid version (1) in {{.*}}debug-info-version.ll
; CHECK: ret void
define void @f() {
  ret void, !dbg !1
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 1}
!1 = !{i32 4, i32 2, null, null}
