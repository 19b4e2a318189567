; Funclets nest as a tree, and each unwinds to one place.
; RUN: not opt -disable-output %s 2>&1 | FileCheck %s

; CHECK: Unwind edges out of a funclet pad must have the same unwind dest
; CHECK: EH pads can't handle each other's exceptions
; CHECK: Unwind edges out of a catch must have the same unwind dest as the parent catchswitch
; CHECK: EH pad cannot handle exceptions raised within it
; CHECK: EH pads can't handle each other's exceptions
; CHECK: EH pad must be jumped to via an unwind edge
; CHECK: A single unwind edge may only enter one EH pad
; CHECK: Instruction does not dominate all uses!
; CHECK: CatchReturnInst needs to be provided a CatchPad
; CHECK: FuncletPadInst must not be nested within itself
; CHECK: FuncletPadInst must not be nested within itself
; CHECK: Block containing LandingPadInst must be jumped to only by the unwind edge of an invoke.
; CHECK: The resume instruction should have a consistent result type inside a function.
; CHECK: LandingPadInst needs at least one clause or to be a cleanup.
; CHECK: error: input module is broken!

declare void @may_throw()
declare i32 @handler(...)

define void @two_ways_out() personality ptr @handler {
entry:
  invoke void @may_throw() to label %done unwind label %outer
outer:
  %o = cleanuppad within none []
  invoke void @may_throw() [ "funclet"(token %o) ] to label %leave unwind label %inner
leave:
  cleanupret from %o unwind to caller
inner:
  %i = cleanuppad within %o []
  cleanupret from %i unwind label %other
other:
  %x = cleanuppad within none []
  unreachable
done:
  ret void
}

define void @siblings_in_a_circle() personality ptr @handler {
entry:
  invoke void @may_throw() to label %done unwind label %a
a:
  %pa = cleanuppad within none []
  cleanupret from %pa unwind label %b
b:
  %sb = catchswitch within none [label %catch] unwind label %a
catch:
  %pc = catchpad within %sb []
  unreachable
done:
  ret void
}

define void @catch_disagrees_with_switch() personality ptr @handler {
entry:
  invoke void @may_throw() to label %done unwind label %dispatch
dispatch:
  %s = catchswitch within none [label %catch] unwind to caller
catch:
  %c = catchpad within %s []
  invoke void @may_throw() [ "funclet"(token %c) ] to label %done unwind label %cleanup
cleanup:
  %p = cleanuppad within none []
  cleanupret from %p unwind label %cleanup
done:
  ret void
}

define void @enters_two_at_once() personality ptr @handler {
entry:
  invoke void @may_throw() to label %outer unwind label %inner
outer:
  %o = cleanuppad within none []
  unreachable
inner:
  %i = cleanuppad within %o []
  catchret from %i to label %outer
}

define void @own_parent() personality ptr @handler {
  ret void
a:
  %pa = cleanuppad within %pb []
  unreachable
b:
  %pb = cleanuppad within %pa []
  unreachable
}

define void @landing_pads() personality ptr @handler {
entry:
  invoke void @may_throw() to label %a unwind label %b
a:
  %first = landingpad i32 cleanup
  resume i8 0
b:
  %second = landingpad i32
  ret void
}
