;; Instructions and their flags.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"

define i32 @arithmetic(i32 %a, float %x, <2 x i8> %v, { i8, [2 x i16] } %s) {
  %1 = add nuw nsw i32 %a, 1
  %2 = sdiv exact i32 %1, 3
  %3 = or disjoint i32 %2, 4
  %4 = fneg nnan nsz float %x
  %5 = fmul fast float %4, %x
  %6 = icmp samesign ult i32 %3, %a
  %7 = fcmp ninf ueq float %5, 1.000000e+00
  %8 = select afn i1 %7, float %4, float %5
  %9 = zext nneg i32 %a to i64
  %10 = trunc nuw i64 %9 to i8
  %11 = freeze i8 %10
  %12 = insertelement <2 x i8> %v, i8 %11, i64 0
  %13 = shufflevector <2 x i8> %12, <2 x i8> poison, <3 x i32> <i32 1, i32 1, i32 1>
  %14 = extractelement <3 x i8> %13, i32 %a
  %15 = insertvalue { i8, [2 x i16] } %s, i8 %14, 0
  %16 = extractvalue { i8, [2 x i16] } %15, 1, 1
  ret i32 %3
}

define void @memory(ptr %p, i64 %n) {
  %one = alloca i32, align 4
  %many = alloca i8, i64 %n, align 16, addrspace(1)
  %field = getelementptr inbounds nuw { i8, i32 }, ptr %p, i64 %n, i32 1
  %plain = load volatile i32, ptr %field, align 4, !nontemporal !0
  store atomic i32 %plain, ptr %one syncscope("singlethread") release, align 4
  %swap = cmpxchg weak ptr %p, i64 0, i64 %n acq_rel monotonic, align 8
  %most = atomicrmw volatile fmax ptr %p, float 1.000000e+00 seq_cst, align 4
  fence acquire
  %next = va_arg ptr %p, i32
  ret void
}

define i32 @control(i32 %a, ...) {
entry:
  switch i32 %a, label %"the end" [
    i32 0, label %loop
    i32 1, label %asm
  ]

loop:                                             ; preds = %loop, %entry
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = tail call i32 asm sideeffect "add $0, $1, 1", "=r,r,~{memory}"(i32 %i)
  br i1 true, label %loop, label %"the end"

asm:                                              ; preds = %entry
  callbr void asm "b $0", "!i"()
          to label %"the end" [label %forward]

forward:                                          ; preds = %asm
  %result = musttail call i32 (i32, ...) @control(i32 %a, ...)
  ret i32 %result

"the end":                                        ; preds = %asm, %loop, %entry
  notail call void @memory(ptr null, i64 0) [ "tag"(i32 %a), "empty"() ]
  unreachable

dead:                                             ; No predecessors!
  ret i32 0
}

!0 = !{i32 1}
