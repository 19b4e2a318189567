; RUN: opt -S -passes=memcpyopt %s | FileCheck %s

; CHECK-LABEL: @copy_of_a_copy(
; CHECK: @llvm.memcpy{{.*}}(ptr %to, ptr %from, i64 16,
; CHECK: @llvm.memcpy{{.*}}(ptr %to, ptr %middle, i64 24,
define void @copy_of_a_copy(ptr noalias %to, ptr %from) {
  %middle = alloca [32 x i8]
  call void @llvm.memcpy(ptr %middle, ptr %from, i64 32, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 16, i1 false)
  store i8 1, ptr %from
  call void @llvm.memcpy(ptr %to, ptr %middle, i64 24, i1 false)
  ret void
}

; CHECK-LABEL: @copy_of_a_filling(
; CHECK: @llvm.memset{{.*}}(ptr %to, i8 7, i64 16,
; CHECK-NEXT: @llvm.memmove
define void @copy_of_a_filling(ptr %to, ptr %from) {
  call void @llvm.memset(ptr %from, i8 7, i64 32, i1 false)
  call void @llvm.memcpy(ptr %to, ptr %from, i64 16, i1 false)
  call void @llvm.memmove(ptr %to, ptr %from, i64 16, i1 false)
  ret void
}
