; RUN: opt -disable-output -passes='print<assumptions>' %s 2>&1 | FileCheck %s --check-prefix=LIST
; RUN: opt -S -passes=ipsccp %s | FileCheck %s

; LIST-LABEL: Cached assumptions for function: f
; LIST-NEXT:    %is_set = icmp ne ptr %p, null
; LIST-NEXT:    %is_small = icmp ult i32 %n, 10
; LIST-NOT:   {{.}}

declare void @use(i1)

; CHECK:      call void @use(i1 %before)
; CHECK:      call void @llvm.assume(i1 %is_set)
; CHECK:      call void @use(i1 false)
; CHECK-NEXT: call void @use(i1 true)
define void @f(ptr %p, i32 %n) {
  %before = icmp eq ptr %p, null
  call void @use(i1 %before)
  %is_set = icmp ne ptr %p, null
  call void @llvm.assume(i1 %is_set)
  %is_small = icmp ult i32 %n, 10
  call void @llvm.assume(i1 %is_small)
  %after = icmp eq ptr %p, null
  call void @use(i1 %after)
  %fits = icmp ult i32 %n, 20
  call void @use(i1 %fits)
  ret void
}
