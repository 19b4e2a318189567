//! Leading what inlined code throws to where the call would have thrown it.

use super::body::Inlining;
use crate::utils::phis::{add_phi, phis_of};
use crate::utils::terminators::end_of;
use crate::utils::unreachable::cut_off_at;
use crate::utils::unwinding::{call_to_invoke, funclet_of, prepend_to_bundle, set_unwind_target};
use litkit_analysis::effects::call_has;
use litkit_ir::{
    AsmFlags, Attr, Block, ConstantKind, Detail, Function, Inst, Intrinsic, Opcode, Position, Value,
};
use rustc_hash::FxHashMap;

/// Where funclets are known to unwind to: a block, or with `None` the caller.
pub(super) struct Exits(FxHashMap<Inst, Option<Block>>);

fn parent(f: &Function, pad: Inst) -> Option<Inst> {
    f.parent_pad(pad)?.as_inst()
}

impl Exits {
    /// An edge that leaves a funclet speaks for every funclet that it leaves. A `catchswitch` that
    /// claims to unwind to the caller says nothing, since it may not unwind at all.
    pub(super) fn new(f: &Function, blocks: impl Iterator<Item = Block>) -> Exits {
        let mut exits = FxHashMap::default();
        for end in blocks.map(|block| end_of(f, block)) {
            let target = f.unwind_target(end);
            let mut left = match f.opcode(end) {
                Opcode::CleanupRet => f.operand(end, 0).as_inst(),
                Opcode::Invoke => funclet_of(f, end),
                _ => target.map(|_| end),
            };
            let stays_in = target.and_then(|target| parent(f, f.first_non_phi(target)?));
            while let Some(pad) = left.filter(|&pad| Some(pad) != stays_in) {
                let is_new = exits.insert(pad, target).is_none();
                left = parent(f, pad).filter(|_| is_new);
            }
        }
        Exits(exits)
    }

    /// Whether a funclet, or else the nearest around it that is known, unwinds to a block.
    pub(super) fn unwinds_locally(&self, f: &Function, pad: Option<Inst>) -> bool {
        let mut outwards = std::iter::successors(pad, |&pad| parent(f, pad));
        outwards.find_map(|pad| self.0.get(&pad)).is_some_and(Option::is_some)
    }
}

/// Assembly throws only if it says so.
fn is_quiet_asm(f: &Function, call: Inst) -> bool {
    let kind = f.callee(call).as_constant().map(|callee| f.cx.constant(callee));
    matches!(kind, Some(ConstantKind::InlineAsm(asm)) if !asm.flags.contains(AsmFlags::UNWIND))
}

/// The block that an invoke unwinds to, and what its phis get from the invoke.
struct Handler {
    block: Block,
    phis: Vec<(Inst, Value)>,
}

impl Handler {
    fn add_edge(&self, f: &mut Function, from: Block) {
        self.phis.iter().for_each(|&(phi, value)| f.add_incoming(phi, value, from));
    }

    /// Splits off what follows the landing pad, so that a `resume` can jump there. The last of the
    /// new handler's phis is for the exception.
    fn after_pad(&self, f: &mut Function, pad: Inst) -> (Handler, Inst) {
        let block = f.split_block(Position::After(pad), f.derived_name(self.block, ".body"));
        let first = Position::BeforeRecords(f.first_inst(block).expect("a terminator"));
        let forward = |f: &mut Function, outer: Inst, name: &[u8]| {
            let inner = add_phi(f, first, f.ty(outer), name);
            f.replace_all_uses(outer, inner);
            f.add_incoming(inner, outer, self.block);
            inner
        };
        let inner = |&(phi, value): &(Inst, Value)| {
            let name = f.derived_name(phi, ".lpad-body");
            (forward(f, phi, &name), value)
        };
        let phis = self.phis.iter().map(inner).collect();
        (Handler { block, phis }, forward(f, pad, b"eh.lpad-body"))
    }
}

impl Inlining<'_> {
    /// For a call that is an invoke.
    pub(super) fn unwind_to(&mut self, block: Block) {
        let (f, from) = (&*self.f, self.f.block_of(self.call));
        let value = |phi| Some((phi, f.incoming_value(phi, from)?));
        let handler =
            Handler { block, phis: phis_of(f, block).into_iter().filter_map(value).collect() };
        match f.first_non_phi(block).filter(|&pad| f.opcode(pad) == Opcode::LandingPad) {
            Some(pad) => self.unwind_to_landing_pad(&handler, pad),
            None => self.unwind_to_funclet(&handler),
        }
    }

    fn unwind_to_landing_pad(&mut self, handler: &Handler, outer: Inst) {
        let mut resumed = None;
        let clauses = self.f.operands(outer).to_vec();
        let mut next = Some(self.first);
        while let Some(block) = next {
            let f = &mut *self.f;
            if let Some(pad) =
                f.first_non_phi(block).filter(|&pad| f.opcode(pad) == Opcode::LandingPad)
            {
                clauses.iter().for_each(|&clause| f.push_operand(pad, clause));
                if f.op(outer).detail == Detail::Cleanup {
                    f.op_mut(pad).detail = Detail::Cleanup;
                }
            }
            self.invoke_first_call(block, handler, None);
            let (end, f) = (end_of(self.f, block), &mut *self.f);
            if f.opcode(end) == Opcode::Resume {
                let (body, exception) = resumed.get_or_insert_with(|| handler.after_pad(f, outer));
                body.add_edge(f, block);
                f.add_incoming(*exception, f.operand(end, 0), block);
                f.builder(Position::Before(end)).jump(body.block);
                f.erase(end);
            }
            next = f.next_block(block);
        }
    }

    fn unwind_to_funclet(&mut self, handler: &Handler) {
        let blocks = self.new_blocks();
        let exits = Exits::new(self.f, blocks.iter().copied());
        for block in blocks {
            let (end, f) = (end_of(self.f, block), &mut *self.f);
            // A funclet has one unwind destination, so one that has it in the callee must keep it.
            let leaves = match f.opcode(end) {
                Opcode::CleanupRet => true,
                Opcode::CatchSwitch => !exits.unwinds_locally(f, parent(f, end)),
                _ => false,
            };
            if leaves && f.unwind_target(end).is_none() {
                set_unwind_target(f, end, Some(handler.block));
                handler.add_edge(f, block);
            }
        }
        let mut next = Some(self.first);
        while let Some(block) = next {
            self.invoke_first_call(block, handler, Some(&exits));
            next = self.f.next_block(block);
        }
    }

    /// The rest of the block becomes the next block.
    fn invoke_first_call(&mut self, block: Block, handler: &Handler, exits: Option<&Exits>) {
        let (module, f) = (self.module, &mut *self.f);
        let may_throw = |&inst: &Inst| {
            // These two unwind through the state in their `deopt` bundle.
            let deoptimizes = matches!(
                module.called_intrinsic(f, inst),
                Some(Intrinsic::Deoptimize | Intrinsic::Guard)
            );
            f.opcode(inst) == Opcode::Call
                && !deoptimizes
                && !call_has(module, f, inst, Attr::NoUnwind)
                && !is_quiet_asm(f, inst)
                && exits.is_none_or(|exits| !exits.unwinds_locally(f, funclet_of(f, inst)))
        };
        let found = f.insts(block).find(may_throw);
        if let Some(call) = found {
            call_to_invoke(f, call, handler.block);
            handler.add_edge(f, block);
        }
    }

    /// For a call in a funclet: the callee's outermost code and funclets are now in that one.
    pub(super) fn nest_in(&mut self, pad: Inst, pad_unwinds_locally: bool) {
        for block in self.new_blocks() {
            let (module, f) = (self.module, &mut *self.f);
            for inst in f.insts(block).collect::<Vec<_>>() {
                let is_harmless = module.called_intrinsic(f, inst).is_some_and(|intrinsic| {
                    call_has(module, f, inst, Attr::NoUnwind)
                        && !intrinsic.name().starts_with("objc.")
                });
                if f.opcode(inst).is_call() && !is_harmless && funclet_of(f, inst).is_none() {
                    prepend_to_bundle(f, inst, b"funclet", &[pad.into()]);
                }
                if f.parent_pad(inst).is_some_and(|parent| parent.as_inst().is_none()) {
                    let is_first = f.opcode(inst) == Opcode::CatchSwitch;
                    f.set_operand(inst, if is_first { 0 } else { f.operands(inst).len() - 1 }, pad);
                }
            }
            // The call did not unwind, or it would have had to go where its funclet does.
            let end = end_of(f, block);
            let leaves = f.opcode(end) == Opcode::CleanupRet && f.unwind_target(end).is_none();
            if leaves && pad_unwinds_locally {
                cut_off_at(f, end);
            }
        }
    }
}
