; RUN: opt -S -passes=globaldce %s | FileCheck %s --implicit-check-not=uncalled

; CHECK: @vtable = internal constant [2 x ptr] [ptr null, ptr @called]
@vtable = internal constant [2 x ptr] [ptr @uncalled, ptr @called], !type !0, !vcall_visibility !{i64 2}

define internal void @uncalled() {
  ret void
}

define internal void @called() {
  ret void
}

define { ptr, i1 } @second_entry() {
  %entry = call { ptr, i1 } @llvm.type.checked.load(ptr @vtable, i32 8, metadata !"Shape")
  ret { ptr, i1 } %entry
}

!llvm.module.flags = !{!1}
!0 = !{i64 0, !"Shape"}
!1 = !{i32 1, !"Virtual Function Elim", i32 1}
