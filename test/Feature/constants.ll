;; Every kind of constant is printed as it is read.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

@ints = global { i1, i8, i64, i64, i200 } { i1 true, i8 -128, i64 134217728, i64 -9223372036854775808, i200 -123456789012345678901234567890 }
@doubles = global [6 x double] [double 1.000000e-01, double 0x3FE6666666666666, double -0.000000e+00, double 0x4132D68700000000, double 9.999880e-321, double 0x7FF4000000000001]
@floats = global [3 x float] [float 5.000000e-01, float 0x36A0000000000000, float 0xFFF0000000000000]
@others = global { half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xRC000, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@text = constant [6 x i8] c"a\22\\\0A\FF\00"
@fillers = global { ptr, [2 x i8], i8, i8 } { ptr null, [2 x i8] zeroinitializer, i8 undef, i8 poison }
@vectors = global { <2 x i8>, <2 x i8>, <2 x ptr> } { <2 x i8> splat (i8 3), <2 x i8> <i8 1, i8 poison>, <2 x ptr> <ptr @ints, ptr @ints> }
@address = global ptr getelementptr inbounds nuw inrange(-2, 4) ([6 x i8], ptr @text, i64 0, i64 2)
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @ints to i64), i64 ptrtoint (ptr @text to i64)) to i32)
@far = global ptr addrspace(1) addrspacecast (ptr @text to ptr addrspace(1))
@signed = global ptr ptrauth (ptr @jump, i32 2, i64 7)
@stand_ins = global [2 x ptr] [ptr dso_local_equivalent @jump, ptr no_cfi @jump]
@labels = global [2 x ptr] [ptr blockaddress(@jump, %named), ptr blockaddress(@jump, %1)]

define void @jump() {
  indirectbr ptr blockaddress(@jump, %1), [label %1, label %named]

1:                                                ; preds = %0
  ret void

named:                                            ; preds = %0
  ret void
}
