; Old, misnamed and undeclared intrinsics become those of today.
; RUN: opt -S %s | FileCheck --match-full-lines %s

declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i32, i1)
declare i32 @llvm.ctlz.i32(i32)
declare void @llvm.lifetime.end.p0(i64, ptr)
declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, i32, <2 x i1>, <2 x i8>)
declare i8 @llvm.experimental.vector.reduce.add.v2i8(<2 x i8>)
define void @f(i8* %p, <2 x i1> %mask) argmemonly {
  %slot = alloca i8
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %slot, i8* %p, i64 1, i32 4, i1 false)
  %zeros = call i32 @llvm.ctlz.i32(i32 1)
  call void @llvm.lifetime.end.p0(i64 1, ptr %slot)
  %lanes = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, i32 2, <2 x i1> %mask, <2 x i8> poison)
  %sum = call i8 @llvm.experimental.vector.reduce.add.v2i8(<2 x i8> %lanes)
  %most = call i8 @llvm.umax(i8 %sum, i8 3)
  ret void
}

; CHECK: define void @f(ptr %p, <2 x i1> %mask) #0 {
; CHECK: %slot = alloca i8, align 1
; CHECK: call void @llvm.memcpy.p0.p0.i64(ptr align 4 %slot, ptr align 4 %p, i64 1, i1 false)
; CHECK: %zeros = call i32 @llvm.ctlz.i32(i32 1, i1 false)
; CHECK: call void @llvm.lifetime.end.p0(ptr %slot)
; CHECK: %lanes = call <2 x i8> @llvm.masked.load.v2i8.p0(ptr align 2 %p, <2 x i1> %mask, <2 x i8> poison)
; CHECK: %sum = call i8 @llvm.vector.reduce.add.v2i8(<2 x i8> %lanes)
; CHECK: %most = call i8 @llvm.umax.i8(i8 %sum, i8 3)
; CHECK: ret void
; CHECK: }
; CHECK: declare i8 @llvm.umax.i8(i8, i8) #1
; CHECK: declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #2
; CHECK: declare i32 @llvm.ctlz.i32(i32, i1 immarg) #3
; CHECK: declare void @llvm.lifetime.end.i64(i64)
; CHECK: declare void @llvm.lifetime.end.p0(ptr captures(none)) #4
; CHECK: declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr captures(none), <2 x i1>, <2 x i8>) #5
; CHECK: declare i8 @llvm.vector.reduce.add.v2i8(<2 x i8>) #3
; CHECK: attributes #0 = { memory(argmem: readwrite) }
; CHECK: attributes #1 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
; CHECK: attributes #2 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
; CHECK: attributes #3 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
; CHECK: attributes #4 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
; CHECK: attributes #5 = { nocallback nofree nosync nounwind willreturn memory(argmem: read) }
