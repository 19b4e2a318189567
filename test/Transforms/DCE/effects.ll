; RUN: opt -S -passes=dce %s | FileCheck %s

declare i32 @pure() memory(read) nounwind willreturn
declare i32 @may_spin() memory(none) nounwind
declare i32 @may_throw() memory(none) willreturn
declare ptr @_Znwm(i64)
declare double @log(double)

; CHECK-LABEL: @goes(
; CHECK-NEXT: ret void
define void @goes(ptr %p) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %a = load i32, ptr %p
  %b = udiv i32 1, %a
  %c = call i32 @pure()
  %d = call ptr @_Znwm(i64 4)
  %e = call double @log(double 1.0)
  call void @llvm.assume(i1 true)
  ret void
}

; CHECK-LABEL: @stays(
; CHECK-COUNT-6: = {{load|call}}
; CHECK-NEXT: @llvm.assume
define void @stays(ptr %p, i1 %known) {
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %p acquire, align 4
  %c = call i32 @may_spin()
  %d = call i32 @may_throw()
  %e = call ptr @_Znwm(i64 4) nobuiltin
  %f = call double @log(double 0.0)
  call void @llvm.assume(i1 %known)
  ret void
}
