; A call that a pass makes direct is inlined on the next round.
; RUN: opt -S -passes='cgscc(inline,function(sroa))' %s | FileCheck %s --check-prefix=ONCE
; RUN: opt -S -passes='cgscc(devirt<1>(inline,function(sroa)))' %s | FileCheck %s --check-prefix=AGAIN
; RUN: opt -S -passes='cgscc<waves>(devirt<1>(inline,function(sroa)))' %s | FileCheck %s --check-prefix=AGAIN

; A cycle that falls apart is visited again, callee first.
; RUN: opt -disable-output -debug-pass-manager=quiet -passes='cgscc(function(simplifycfg),no-op-cgscc)' %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=ORDER
; ORDER-NOT: NoOpCGSCCPass on ({{ping, pong|pong, ping}})
; ORDER:     NoOpCGSCCPass on (pong)
; ORDER:     NoOpCGSCCPass on (ping)

define i32 @seven() {
  ret i32 7
}

; ONCE:  call i32 @seven()
; AGAIN-LABEL: @through_memory(
; AGAIN-NEXT: ret i32 7
define i32 @through_memory() {
  %slot = alloca ptr
  store ptr @seven, ptr %slot
  %f = load ptr, ptr %slot
  %r = call i32 %f()
  ret i32 %r
}

define void @ping() noinline {
  call void @pong()
  ret void
}

define void @pong() noinline {
  br i1 false, label %never, label %done
never:
  call void @ping()
  br label %done
done:
  ret void
}
