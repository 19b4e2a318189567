define i32 @caller(i1 %c) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @callee()
  br label %outer
outer:
  br label %inner
inner:
  br i1 %c, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %exit
exit:
  %v = load i32, ptr %slot
  ret i32 %v
}

define void @callee() noinline optnone {
  %unused = add i32 1, 2
  ret void
}
