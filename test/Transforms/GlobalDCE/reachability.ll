; RUN: opt -S -passes=globaldce %s | FileCheck %s --implicit-check-not=dead
; RUN: opt -S -passes=elim-avail-extern %s | FileCheck %s --check-prefix=AVAILABLE

$pair = comdat any

; CHECK: @table = internal
; CHECK: @partner = linkonce_odr
@table = internal constant ptr @pair
@partner = linkonce_odr global i32 0, comdat($pair)
@dead_cycle = internal global ptr @dead_function

declare void @dead_declaration()

define internal ptr @dead_function() {
  call void @dead_declaration()
  ret ptr @dead_cycle
}

; AVAILABLE: declare void @dead_copy()
define available_externally void @dead_copy() {
  ret void
}

; CHECK: define linkonce_odr void @pair()
define linkonce_odr void @pair() comdat {
  ret void
}

declare void @llvm.note(metadata)

; CHECK: @llvm.note(metadata ptr poison)
define ptr @root() {
  call void @llvm.note(metadata ptr @dead_cycle)
  ret ptr @table
}
