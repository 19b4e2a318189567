; What a load keeps of its metadata when it is made again with another type.
;
; RUN: opt -S -passes=instcombine %s | FileCheck %s --check-prefix=CAST
; RUN: opt -S -passes=sroa %s | FileCheck %s --check-prefix=SLOT

; CAST-LABEL: @to_float(
; CAST-NEXT: load float, ptr %p, align 4, !tbaa.struct !{{[0-9]+}}, !invariant.load !{{[0-9]+}}, !nontemporal !{{[0-9]+}}, !noundef !{{[0-9]+$}}
define float @to_float(ptr %p) {
  %x = load i32, ptr %p, !range !{i32 1, i32 9}, !tbaa.struct !{i64 0, i64 4, null}, !invariant.load !{}, !nontemporal !{i32 1}, !noundef !{}, !custom !{}
  %y = bitcast i32 %x to float
  ret float %y
}

; A volatile access keeps its slot in memory, as the slot's own type.
; SLOT-LABEL: @nonnull_to_range(
; SLOT: load volatile i64, ptr %{{.*}}, align 8, !range [[NOT_ZERO:![0-9]+]]{{$}}
define ptr @nonnull_to_range(i64 %n) {
  %slot = alloca { i64, i64 }, align 8
  store i64 %n, ptr %slot, align 8
  %x = load volatile ptr, ptr %slot, !nonnull !{}
  ret ptr %x
}

; SLOT-LABEL: @range_to_nonnull(
; SLOT: load volatile ptr, ptr %{{.*}}, align 8, !nonnull !{{[0-9]+$}}
define i64 @range_to_nonnull(ptr %p) {
  %slot = alloca { ptr, ptr }, align 8
  store ptr %p, ptr %slot, align 8
  %x = load volatile i64, ptr %slot, align 8, !range !{i64 1, i64 100}
  ret i64 %x
}

; SLOT: [[NOT_ZERO]] = !{i64 1, i64 0}
