; Attributes suit their types, each other, and the calling convention.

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
declare void @only_at_calls() builtin
declare fastcc void @variadic(...)
declare void @takes_token(i32, token)
declare void @takes_metadata(metadata)
