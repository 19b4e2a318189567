; RUN: opt -S -passes=always-inline %s | FileCheck %s

declare void @use(ptr)

define internal void @changes_its_copy(ptr byval(i64) %p) alwaysinline {
  %local = alloca i32
  store i64 0, ptr %p
  call void @use(ptr %local)
  ret void
}

; CHECK-LABEL: @by_value(
; CHECK-NEXT: %local.i = alloca i32
; CHECK-NEXT: [[COPY:%.*]] = alloca i64
; CHECK-NEXT: lifetime.start.p0(ptr [[COPY]])
; CHECK-NEXT: lifetime.start.p0(ptr %local.i)
; CHECK-NEXT: memcpy{{.*}}(ptr align 8 [[COPY]], ptr %x, i64 8,
; CHECK-NEXT: store i64 0, ptr [[COPY]]
define void @by_value(ptr %x) {
  call void @changes_its_copy(ptr byval(i64) %x)
  ret void
}

define internal void @grows(i32 %n) alwaysinline {
  %buffer = alloca i8, i32 %n
  call void @use(ptr %buffer)
  ret void
}

; CHECK-LABEL: @gives_the_stack_back(
; CHECK-NEXT: %savedstack = call ptr @llvm.stacksave
; CHECK:      call void @llvm.stackrestore.p0(ptr %savedstack)
define void @gives_the_stack_back(i32 %n) {
  call void @grows(i32 %n)
  ret void
}

define internal void @copies(ptr noalias %to, ptr %from) alwaysinline {
  %v = load i32, ptr %from
  store i32 %v, ptr %to
  ret void
}

; CHECK-LABEL: @keeps_noalias(
; CHECK-NEXT: noalias.scope.decl(metadata [[SCOPE:![0-9]+]])
; CHECK-NEXT: load {{.*}}, !noalias [[SCOPE]]
; CHECK-NEXT: store {{.*}}, !alias.scope [[SCOPE]]
define void @keeps_noalias(ptr %a, ptr %b) {
  call void @copies(ptr %a, ptr %b)
  ret void
}
