; RUN: opt -S -passes=inline -inline-threshold=10 %s | FileCheck %s
; RUN: opt -disable-output -passes=inline -inline-threshold=10 -pass-remarks=inline -pass-remarks-missed=inline %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=REMARK

declare void @work()

define i32 @maybe_large(i1 %slow) {
  br i1 %slow, label %large, label %small
large:
  call void @work()
  call void @work()
  call void @work()
  ret i32 1
small:
  ret i32 2
}

; CHECK-LABEL: @constant_prunes(
; CHECK-NEXT: ret i32 2
; REMARK: 'maybe_large' inlined into 'constant_prunes' with (cost=-35, threshold=15)
define i32 @constant_prunes() {
  %r = call i32 @maybe_large(i1 false)
  ret i32 %r
}

; CHECK-LABEL: @too_costly(
; CHECK-NEXT: call i32 @maybe_large
; REMARK: 'maybe_large' not inlined into 'too_costly' because too costly to inline (cost=65, threshold=10)
define i32 @too_costly(i1 %c) {
  %r = call i32 @maybe_large(i1 %c)
  ret i32 %r
}

; CHECK-NOT: @used_once
define internal void @used_once() {
  call void @work()
  call void @work()
  call void @work()
  ret void
}

; CHECK-LABEL: @last_call(
; CHECK-COUNT-3: call void @work()
define void @last_call() {
  call void @used_once()
  ret void
}

define weak void @replaceable() {
  ret void
}

; CHECK-LABEL: @keeps_weak(
; CHECK-NEXT: call void @replaceable()
; REMARK: 'replaceable' not inlined into 'keeps_weak' because it should never be inlined (cost=never): interposable
define void @keeps_weak() {
  call void @replaceable()
  ret void
}
