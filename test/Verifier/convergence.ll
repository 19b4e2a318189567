; Convergence tokens nest, and enter a cycle only through its heart.

declare void @barrier() convergent

define void @crossed() {
  %a = call token @llvm.experimental.convergence.anchor()
  %b = call token @llvm.experimental.convergence.anchor()
  call void @barrier() [ "convergencectrl"(token %a) ]
  call void @barrier() [ "convergencectrl"(token %b) ]
  call void @barrier()
  %e = call token @llvm.experimental.convergence.entry()
  ret void
}

define void @no_heart(i1 %c) {
entry:
  %a = call token @llvm.experimental.convergence.anchor()
  br label %head
head:
  call void @barrier() [ "convergencectrl"(token %a) ]
  br label %latch
latch:
  %l = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %a) ]
  br i1 %c, label %head, label %exit
exit:
  ret void
}

define void @irreducible(i1 %c) {
entry:
  %a = call token @llvm.experimental.convergence.anchor()
  br i1 %c, label %left, label %right
left:
  %l = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %a) ]
  br label %right
right:
  br label %left
}

define void @foreign_token() {
  call void @barrier() [ "convergencectrl"(token none) ]
  ret void
}
