; A constant has one form, and an expression is folded as far as it can be without a target.
; RUN: opt -S %s | FileCheck --match-full-lines %s

@g = global i64 0
@zeros = global { i8, [2 x i8] } { i8 0, [2 x i8] c"\00\00" }
@bytes = global [2 x i8] [i8 65, i8 300]
@lanes = global <2 x float> <float 1.0, float 1.0>
@hex = global [2 x i32] [i32 u0xFF, i32 s0xFF]
@sum = global i64 add (i64 1, i64 add (i64 ptrtoint (ptr @g to i64), i64 2))
@narrow = global i32 trunc (i64 ptrtoint (ptr @g to i64) to i32)
@bits = global float bitcast (i32 1065353216 to float)
@same = global ptr getelementptr ([1 x i64], ptr @g, i64 0, i64 0)
@spread = global <2 x ptr> getelementptr ([4 x i8], ptr @g, i64 1, <2 x i64> <i64 1, i64 2>)
@shuffled = global <3 x i8> shufflevector (<2 x i8> <i8 1, i8 2>, <2 x i8> <i8 3, i8 4>, <3 x i32> <i32 3, i32 0, i32 2>)

; CHECK: @g = global i64 0
; CHECK: @zeros = global { i8, [2 x i8] } zeroinitializer
; CHECK: @bytes = global [2 x i8] c"A,"
; CHECK: @lanes = global <2 x float> splat (float 1.000000e+00)
; CHECK: @hex = global [2 x i32] [i32 255, i32 -1]
; CHECK: @sum = global i64 add (i64 ptrtoint (ptr @g to i64), i64 3)
; CHECK: @narrow = global i32 ptrtoint (ptr @g to i32)
; CHECK: @bits = global float 1.000000e+00
; CHECK: @same = global ptr @g
; CHECK: @spread = global <2 x ptr> getelementptr ([4 x i8], ptr @g, <2 x i64> splat (i64 1), <2 x i64> <i64 1, i64 2>)
; CHECK: @shuffled = global <3 x i8> <i8 4, i8 1, i8 3>
