; Attributes suit their types, each other, and the calling convention.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Attribute 'nonnull' applied to incompatible type!
; CHECK: Attributes 'zeroext and signext' are incompatible!
; CHECK: More than one parameter has attribute returned!
; CHECK: Attributes 'minsize and optnone' are incompatible!
; CHECK: invalid value for 'no-jump-tables' attribute: maybe
; CHECK: target feature 'sve' must start with a '+' or '-'
; CHECK: 'sign-return-address-key' present without `sign-return-address`
; CHECK: modular-format attribute first arg index is out of bounds
; CHECK: 'alloc-variant-zeroed' must name a function with 'allockind("zeroed")'
; CHECK: Attribute 'nofpclass(nan)' applied to incompatible type!
; CHECK: Calling convention does not support varargs or perfect forwarding!
; CHECK: Function takes token but isn't an intrinsic
; CHECK: Function takes metadata but isn't an intrinsic
; CHECK: metadata %0
; CHECK: error: input module is broken!

declare void @not_a_pointer(i32 nonnull)
declare void @both_extensions(i8 zeroext signext)
declare i32 @two_returned(i32 returned, i32 returned)
declare void @optimise_and_not() noinline optnone minsize
declare void @not_a_boolean() "no-jump-tables"="maybe"
declare void @feature() "target-features"="+neon,sve"
declare void @key_alone() "sign-return-address-key"="b_key"
declare void @format(ptr, ...) "modular-format"="printf,1,9,f,g"
declare ptr @allocate(i64) allockind("alloc") "alloc-variant-zeroed"="allocate"
declare void @classes(i32 nofpclass(nan))
declare void @only_at_calls()
declare fastcc void @variadic(...)
declare void @takes_token(i32, token)
declare void @takes_metadata(metadata)
