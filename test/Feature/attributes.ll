;; Attributes, in their order, and the groups that they are printed in.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

declare noalias noundef align 8 dereferenceable_or_null(4) ptr @values(i8 signext range(i8 -3, 4), float nofpclass(nan pinf), ptr byval({ i8 }) align 4, ptr captures(none) "key"="value")

declare void @pointers(ptr dead_on_unwind writable sret(i8), ptr captures(address_is_null, ret: address, provenance), ptr initializes((0, 4), (8, 12)))

; Function Attrs: allockind("alloc,zeroed") allocsize(1,0) memory(read, argmem: none, errnomem: write)
declare ptr @allocate(i64, i64) #0

; Function Attrs: cold nounwind alignstack(16) uwtable(sync) vscale_range(1,16)
define void @caller() #1 {
  call void @caller() #2
  call void @caller() #2
  ret void
}

attributes #0 = { allockind("alloc,zeroed") allocsize(1,0) memory(read, argmem: none, errnomem: write) "alloc-family"="m" }
attributes #1 = { cold nounwind alignstack=16 uwtable(sync) vscale_range(1,16) "flag" }
attributes #2 = { noreturn }
