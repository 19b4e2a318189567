; A call, and a loop that no pass can remove, so that every pass has something to run on.

target triple = "aarch64-unknown-linux-gnu"

declare void @observe(i32)

define void @count(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @observe(i32 %i)
  %next = add i32 %i, 1
  %again = icmp slt i32 %next, %n
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @main(i32 %n) {
  call void @count(i32 %n)
  ret void
}
