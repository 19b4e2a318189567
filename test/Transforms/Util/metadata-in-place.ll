; What an instruction keeps of its metadata when a later one is replaced by it.
;
; RUN: opt -S -passes=gvn %s | FileCheck %s
; RUN: opt -S -passes=early-cse %s | FileCheck %s

declare void @use(ptr, ptr)

; Breaking these was undefined already.
; CHECK-LABEL: @facts_about_the_access(
; CHECK:      load ptr, ptr %p, align 8, !invariant.load !{{[0-9]+}}, !dereferenceable !{{[0-9]+}}, !llvm.access.group !{{[0-9]+$}}
; CHECK-NEXT: @use(ptr %x, ptr %x)
define void @facts_about_the_access(ptr %p) {
  %x = load ptr, ptr %p, !invariant.load !{}, !dereferenceable !{i64 8}, !llvm.access.group !0
  %y = load ptr, ptr %p
  call void @use(ptr %x, ptr %y)
  ret void
}

; The users of %y must not get poison.
; CHECK-LABEL: @promises_about_the_value(
; CHECK:      load ptr, ptr %p, align 8{{$}}
; CHECK-NEXT: @use(ptr %x, ptr %x)
define void @promises_about_the_value(ptr %p) {
  %x = load ptr, ptr %p, !nonnull !{}, !align !{i64 8}, !nontemporal !{i32 1}, !custom !{}
  %y = load ptr, ptr %p
  call void @use(ptr %x, ptr %y)
  ret void
}

; CHECK-LABEL: @binding_promises(
; CHECK:      load ptr, ptr %p, align 8, !nonnull !{{[0-9]+}}, !align !{{[0-9]+}}, !noundef !{{[0-9]+$}}
; CHECK-NEXT: @use(ptr %x, ptr %x)
define void @binding_promises(ptr %p) {
  %x = load ptr, ptr %p, !nonnull !{}, !align !{i64 8}, !noundef !{}
  %y = load ptr, ptr %p
  call void @use(ptr %x, ptr %y)
  ret void
}

!0 = distinct !{}
