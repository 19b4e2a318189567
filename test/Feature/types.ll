;; Every kind of type is printed as it is read.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

%0 = type { i1, %pair }
%pair = type <{ i8, [3 x i7] }>
%"a name" = type { {}, <{}> }
%hidden = type opaque

@numbered = external global %0
@quoted = external global %"a name"
@opaque = external global %hidden

declare void @scalars(i1, i129, i8388608, half, bfloat, float, double, x86_fp80, fp128, ppc_fp128)

declare void @pointers(ptr, ptr addrspace(16777215), <2 x ptr addrspace(1)>)

declare <vscale x 4 x i32> @vectors(<3 x i1>, { <vscale x 1 x i8>, <vscale x 1 x i8> }, ...)

declare target("aarch64.svcount") @targets(target("spirv.Image", void, 1, 0))
