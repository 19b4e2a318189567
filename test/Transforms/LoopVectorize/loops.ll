; RUN: opt -S -passes=loop-vectorize %s | FileCheck %s
; RUN: opt -disable-output -passes=loop-vectorize -pass-remarks=vec -pass-remarks-analysis=vec %s 2>&1 | FileCheck %s --check-prefix=REMARK

target triple = "aarch64-unknown-linux-gnu"

; CHECK-LABEL: @may_overlap(
; CHECK:       %diff.check = icmp ult i64 {{.*}}, 31
; CHECK-COUNT-2: load <4 x i32>
; CHECK-COUNT-2: store <4 x i32>
; REMARK: vectorized loop (vectorization width: 4, interleaved count: 2)
define void @may_overlap(ptr %to, ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %target = getelementptr inbounds i32, ptr %to, i64 %i
  %v = load i32, ptr %source
  store i32 %v, ptr %target
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; A lane's sum may overflow where the whole does not, so nsw goes.
; CHECK-LABEL: @sums(
; CHECK: = add <4 x i32> %vec.phi
; CHECK: @llvm.vector.reduce.add.v4i32
; REMARK: vectorized loop
define i32 @sums(ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 5, %entry ], [ %total, %loop ]
  %source = getelementptr inbounds i32, ptr %from, i64 %i
  %v = load i32, ptr %source
  %total = add nsw i32 %sum, %v
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %total
}

; CHECK-LABEL: @reads_what_it_wrote(
; CHECK-NOT: x i32>
; CHECK: ret void
; REMARK: loop not vectorized: unsafe dependent memory operations in loop
define void @reads_what_it_wrote(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %source = getelementptr inbounds i32, ptr %p, i64 %i
  %target = getelementptr inbounds i32, ptr %p, i64 %next
  %v = load i32, ptr %source
  store i32 %v, ptr %target
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; The sum keeps its order, and each lane gets the value that the one before it loaded.
; CHECK-LABEL: @carries(
; CHECK: shufflevector <4 x float> %vector.recur, {{.*}} <i32 3, i32 4, i32 5, i32 6>
; CHECK: call float @llvm.vector.reduce.fadd.v4f32(float %vec.phi,
; REMARK: vectorized loop
define float @carries(ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %before = phi float [ 0.0, %entry ], [ %v, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %total, %loop ]
  %source = getelementptr inbounds float, ptr %from, i64 %i
  %v = load float, ptr %source
  %product = fmul float %v, %before
  %total = fadd float %sum, %product
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret float %total
}

; CHECK-LABEL: @index_may_wrap(
; CHECK: %wrap.check = icmp uge i64 {{.*}}, 4294967296
; REMARK: vectorized loop
define void @index_may_wrap(ptr %to, i32 %first, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %index = add i32 %i, %first
  %wide = zext i32 %index to i64
  %target = getelementptr inbounds i32, ptr %to, i64 %wide
  store i32 %i, ptr %target
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
