; RUN: opt -S -passes=inferattrs %s | FileCheck %s

; CHECK: Attrs: {{.*}} nounwind willreturn memory(argmem: read)
; CHECK-NEXT: @strlen(ptr readonly captures(none))
declare i64 @strlen(ptr)

; CHECK: allockind("alloc,uninitialized")
; CHECK-NEXT: declare noalias ptr @malloc(i64)
declare ptr @malloc(i64)

; Another function of the same name.
; CHECK: declare void @free(i32){{$}}
declare void @free(i32)
