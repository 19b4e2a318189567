; Linkage, aliases and the lists that the linker reads.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Invalid user of intrinsic instruction!
; CHECK: 'common' global must have a zero initializer!
; CHECK: Only global arrays can have appending linkage!
; CHECK: global values should not associate to themselves
; CHECK: associated value must be pointer typed
; CHECK: Unfinished range!
; CHECK: Globals cannot contain scalable types
; CHECK: Global @opaque has illegal target extension type
; CHECK: Alias must point to a definition
; CHECK: Aliases cannot form a cycle
; CHECK: Aliases cannot form a cycle
; CHECK: Alias cannot point to an interposable alias
; CHECK: available_externally alias must point to available_externally global value
; CHECK: module flag identifiers must be unique (or of 'require' type)
; CHECK: invalid value for 'min' module flag (expected constant non-negative integer)
; CHECK: expected a MDNode triple
; CHECK: expected a Function or null
; CHECK: expected an integer constant
; CHECK: invalid requirement on flag, flag does not have the required value
; CHECK: invalid value for llvm.ident metadata entry operand(the operand should be a string)
; CHECK: error: input module is broken!

@declared = external global i32
@common = common global i32 1
@single = appending global i32 0
@own = global i32 0, !associated !0
@number = global i32 0, !associated !1
@ranged = external global i8, !absolute_symbol !1
@handle = global target("aarch64.svcount") zeroinitializer
@opaque = external global target("other")
@address = global ptr @llvm.trap
@llvm.used = appending global [1 x ptr] [ptr @0]
@0 = global i8 0

@to_declaration = alias i32, ptr @declared
@ping = alias i32, ptr @pong
@pong = alias i32, ptr @ping
@weak = weak alias i32, ptr @common
@to_weak = alias i32, ptr @weak
@elsewhere = available_externally alias i32, ptr @common

declare void @llvm.trap()

!llvm.ident = !{!1}
!llvm.module.flags = !{!2, !3, !4, !5, !6}
!0 = !{ptr @own}
!1 = !{i32 1}
!2 = !{i32 1, !"twice", i32 1}
!3 = !{i32 1, !"twice", i32 2}
!4 = !{i32 3, !"needs", !{!"twice", i32 3}}
!5 = !{i32 8, !"least", i32 -1}
!6 = !{i32 5, !"CG Profile", !{!1, !{i32 0, null, !"x"}}}
