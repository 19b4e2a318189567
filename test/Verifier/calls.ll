; Calls, their bundles, and what intrinsics ask of their arguments.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: cannot guarantee tail call due to mismatched parameter types
; CHECK: Multiple deopt operand bundles
; CHECK: Kcfi bundle operand must be an i32 constant
; CHECK: Funclet bundle operands should correspond to a FuncletPadInst
; CHECK: a call with operand bundle "clang.arc.attachedcall" must call a function returning a pointer or a non-returning function that has a void return type
; CHECK: tags must be valid attribute names
; CHECK: third argument should be an integer if present
; CHECK: this attribute should have one argument
; CHECK: this attribute has no argument
; CHECK: the second argument should be a constant integral value
; CHECK: assume with operand bundles must have i1 true condition
; CHECK: experimental_guard must have exactly one "deopt" operand bundle
; CHECK: llvm.lifetime.start/end can only be used on alloca or poison
; CHECK: locality argument to llvm.prefetch must be 0-3
; CHECK: llvm.stackprotector parameter #2 must resolve to an alloca.
; CHECK: the scale of s[mul|div]_fix[_sat] must be less than the width of the operands
; CHECK: the scale of u[mul|div]_fix[_sat] must be less than or equal to the width of the operands
; CHECK: llvm.lround.i32.v4f32: argument and result disagree on vector use
; CHECK: llvm.lrint.v2i32.v4f32: argument must be same length as result
; CHECK: Result of a matrix operation does not fit in the returned vector!
; CHECK: Stride must be greater or equal than the number of rows!
; CHECK: Vector element type mismatch of the result and second operand vector!
; CHECK: The splice index exceeds the range [0, VL-1] where VL is the known minimum number of elements in the vector. For scalable vectors the minimum number of elements is determined from vscale_range.
; CHECK: get_active_lane_mask: element type is not i1
; CHECK: llvm.vp.zext or llvm.vp.sext intrinsic the bit size of first argument must be smaller than the bit size of the return type
; CHECK: llvm.call.preallocated.alloc arg index must be between 0 and corresponding llvm.call.preallocated.setup's argument count
; CHECK: llvm.call.preallocated.arg must be called with a "preallocated" call site attribute
; CHECK: atomic memory access' size must be byte-sized
; CHECK: atomic memory access' operand must have a power-of-two size
; CHECK: atomic store operand must have integer, pointer, floating point, or vector type!
; CHECK: cmpxchg operand must have integer or pointer type
; CHECK: error: input module is broken!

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
