; Calls, their bundles, and what intrinsics ask of their arguments.

declare void @f(i32)

define void @tail(i64 %x) {
  musttail call void @f(i32 0)
  ret void
}

define void @bundles(ptr %p, i32 %x) {
  call void %p() [ "deopt"(), "deopt"() ]
  call void %p() [ "kcfi"(i32 %x) ]
  call void %p() [ "funclet"(token none) ]
  call void %p() [ "clang.arc.attachedcall"(ptr @f) ]
  call void @llvm.assume(i1 true) [ "wrong"() ]
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i32 4, ptr %p) ]
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p, i32 %x) ]
  call void @llvm.assume(i1 true) [ "cold"(ptr %p) ]
  call void @llvm.assume(i1 true) [ "dereferenceable_or_null"(ptr %p, i32 %x) ]
  call void @llvm.assume(i1 false) [ "ignore"() ]
  call void (i1, ...) @llvm.experimental.guard(i1 true)
  ret void
}

define void @arguments(ptr %p, <4 x float> %v, <4 x i8> %b) {
  call void @llvm.lifetime.start.p0(ptr %p)
  call void @llvm.prefetch.p0(ptr %p, i32 0, i32 4, i32 0)
  call void @llvm.stackprotector(ptr %p, ptr %p)
  %fix = call i8 @llvm.smul.fix.i8(i8 1, i8 1, i32 8)
  %ufix = call i8 @llvm.udiv.fix.i8(i8 1, i8 1, i32 9)
  %round = call i32 @llvm.lround.i32.v4f32(<4 x float> %v)
  %rint = call <2 x i32> @llvm.lrint.v2i32.v4f32(<4 x float> %v)
  %turned = call <4 x float> @llvm.matrix.transpose.v4f32(<4 x float> %v, i32 3, i32 2)
  %loaded = call <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr %p, i64 1, i1 false, i32 2, i32 2)
  %times = call <4 x float> @llvm.matrix.multiply.v4f32.v4f32.v4i8(<4 x float> %v, <4 x i8> %b, i32 2, i32 2, i32 2)
  %left = call <4 x i8> @llvm.vector.splice.left.v4i8(<4 x i8> %b, <4 x i8> %b, i32 4)
  %mask = call <4 x i8> @llvm.get.active.lane.mask.v4i8.i32(i32 0, i32 1)
  %wide = call <4 x i8> @llvm.vp.zext.v4i8.v4i8(<4 x i8> %b, <4 x i1> poison, i32 4)
  %token = call token @llvm.call.preallocated.setup(i32 1)
  %slot = call ptr @llvm.call.preallocated.arg(token %token, i32 1)
  ret void
}

define void @atomics(ptr %p) {
  %bit = load atomic i1, ptr %p unordered, align 1
  %odd = load atomic i24, ptr %p unordered, align 4
  store atomic { i8 } zeroinitializer, ptr %p unordered, align 1
  %real = cmpxchg ptr %p, float 0.0, float 1.0 seq_cst seq_cst
  ret void
}
