;; Variables, aliases, ifuncs, comdats and function headers, with all that they can say.
;; RUN: grep -v '^;;' %s > %t.ll
;; RUN: opt -S < %t.ll | diff %t.ll -
; ModuleID = '<stdin>'
source_filename = "<stdin>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

module asm "nop"

$own = comdat any

$shared = comdat largest

@0 = private unnamed_addr constant i8 1
@"two words" = weak_odr hidden thread_local(initialexec) addrspace(1) externally_initialized global i8 0, section "s", partition "p", code_model "large", no_sanitize_address, comdat($shared), align 64, !note !0 #0
@shared = linkonce_odr dso_local local_unnamed_addr global i32 0, comdat
@imported = external dllimport global i8
@maybe = extern_weak global i8
@tentative = common global i8 0

@alias = internal alias i8, getelementptr (i8, ptr @shared, i64 1)

@chosen = ifunc void (), ptr @own

define protected fastcc nonnull ptr @own() unnamed_addr section "t" comdat align 16 gc "shadow-stack" prefix i8 1 prologue i8 2 personality ptr @declared !note !0 {
  ret ptr @declared
}

declare !note !0 cc99 void @declared()

attributes #0 = { "bss-section"="b" }

!0 = !{}
