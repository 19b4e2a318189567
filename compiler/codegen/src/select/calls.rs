//! Calls.

use super::addresses::Address;
use super::control::moved_to;
use super::memory::transfer;
use super::{Parts, Selector};
use crate::abi::{Assigner, Location, Locations, RESULT_ADDRESS};
use crate::machine::{self, Implicit, NEXT, PAD, SlotKind};
use crate::symbols::{library_function, symbol};
use crate::target::{SCRATCH, STACK_ALIGN, clobbered, preserved};
use litkit_aarch64::{Inst, Marks, Op, Operand, Part, Reg, RegSet, Size};
use litkit_analysis::effects::{self, call_has};
use litkit_emit::Place;
use litkit_ir::{
    self as ir, Attr, AttrSet, CallingConv, ConstantKind, EntityRef, Global, Linkage, Opcode,
    TailKind, Value,
};
use smallvec::SmallVec;

/// Where each argument of a call goes.
struct Plan {
    arguments: SmallVec<[(Value, AttrSet, Locations); 6]>,
    stack: u32,
}

impl Selector<'_> {
    /// Those of the call, or else of the function that it names.
    fn attributes(&self, call: ir::Inst, of: impl Fn(ir::AttrList) -> AttrSet) -> AttrSet {
        let own = self.f.op(call).call().map_or_else(AttrSet::default, |call| of(call.attrs));
        let is_same_type = |&callee: &Global| {
            self.f.op(call).call().is_some_and(|call| call.ty == self.module[callee].value_type)
        };
        match self
            .f
            .direct_callee(call)
            .filter(is_same_type)
            .map(|callee| of(self.module[callee].attrs()))
        {
            Some(declared) if own.is_empty() => declared,
            Some(declared) if declared != own && !declared.is_empty() => {
                let matters = |kind: Attr| {
                    [Attr::SignExt, Attr::ZeroExt, Attr::StructRet, Attr::ByVal].contains(&kind)
                        && !own.has(self.cx, kind)
                };
                let missing = || {
                    declared
                        .items(self.cx)
                        .iter()
                        .copied()
                        .filter(|item| item.kind().is_some_and(matters))
                };
                if missing().next().is_some() { own.with(self.cx, missing()) } else { own }
            }
            _ => own,
        }
    }

    fn plan(&mut self, inst: ir::Inst, call: ir::Call) -> Plan {
        let (cx, named, mut assigner) =
            (self.cx, self.cx.signature(call.ty).params.len(), self.assigner(call.convention));
        let place = |(at, &value): (usize, &Value)| {
            let attrs = self.attributes(inst, |attrs| attrs.param(cx, at));
            (value, attrs, assigner.argument(self.f.ty(value), attrs, at >= named))
        };
        Plan {
            arguments: self.f.call_args(inst).iter().enumerate().map(place).collect(),
            stack: assigner.stack,
        }
    }

    /// Puts the arguments in place, and returns the registers that have them.
    fn pass(&mut self, plan: &Plan, stack: Operand) -> RegSet {
        let mut moves = SmallVec::<[Inst; 8]>::new();
        for &(value, attrs, ref locations) in &plan.arguments {
            if let [Location::Copied(bytes, offset)] = locations[..] {
                let (to, from) = (Address::Offset(stack, offset.into()), self.address(value, None));
                if bytes <= 256 {
                    self.copy_memory(to, from, bytes, false, false);
                } else {
                    let args =
                        [self.address_in_reg(to), self.address_in_reg(from), self.int(bytes)];
                    self.call_library("memcpy", &args);
                }
                continue;
            }
            let start = self.code.len();
            let parts = self.passed(value, attrs);
            if let [Location::Reg(reg)] = locations[..] {
                moves.push(moved_to(reg, self.as_sources(&parts, start)[0]));
                continue;
            }
            for (&part, &location) in parts.iter().zip(locations) {
                let class = self.out.class(part);
                match location {
                    Location::Reg(reg) => moves.push(machine::copy(class.size(), reg, part)),
                    Location::Stack(size, offset) => self.access(
                        transfer(class, true),
                        size,
                        part,
                        Address::Offset(stack, offset.into()),
                        0,
                        Marks::empty(),
                    ),
                    Location::Copied(..) => unreachable!("a pointer has one part"),
                }
            }
        }
        // Constants come last, so that no value has to make room for them.
        moves.sort_by_key(|inst| inst.op != Op::Copy);
        moves.iter().for_each(|&inst| self.push(inst));
        moves.iter().filter_map(|inst| inst.reg(0)).collect()
    }

    fn function_operand(&mut self, function: Global) -> Operand {
        self.out.address(Place::Symbol(symbol(function)), 0, Part::Whole)
    }

    fn callee(&mut self, inst: ir::Inst) -> Operand {
        let (cx, callee) = (self.cx, self.f.callee(inst));
        if let Some((tag, _)) = self.f.bundles(inst).next() {
            self.refuse(format!("the operand bundle '{}'", String::from_utf8_lossy(tag)));
        }
        let named = callee
            .as_constant()
            .and_then(|callee| self.fold(callee))
            .filter(|found| found.offset == 0 && found.minus.is_none());
        let is_code = |&global: &Global| {
            let data = &self.module[global];
            data.thread_local.is_none()
                && (data.is_dso_local() || !data.attrs().function(cx).has(cx, Attr::NonLazyBind))
        };
        match named.and_then(|found| found.base).filter(is_code) {
            Some(function) if self.module.name(function).starts_with(b"llvm.") => {
                self.refuse(format!(
                    "the intrinsic {}",
                    String::from_utf8_lossy(self.module.name(function))
                ));
                self.function_operand(function)
            }
            Some(function) => self.function_operand(function),
            None => self.reg(callee).into(),
        }
    }

    /// With arguments and a result that are each one general register.
    pub(super) fn call_library(&mut self, name: &str, args: &[Reg]) {
        (0..).zip(args).for_each(|(number, &arg)| self.copy_to(Reg::x(number), arg));
        let reads = (0..args.len() as u32).map(Reg::x).collect();
        let implicit = self.out.add_implicit(Implicit {
            reads,
            writes: clobbered(CallingConv::C),
            is_call: true,
            ..Implicit::default()
        });
        let callee = self.function_operand(library_function(self.module, name));
        self.put(Op::Call, Size::X, (callee, implicit));
    }

    /// Also for `invoke` and `callbr`, which bind their results themselves.
    pub(super) fn call(&mut self, inst: ir::Inst) -> Parts {
        let (f, ty) = (self.f, self.f.op(inst).ty);
        if let Some(id) = self.module.called_intrinsic(f, inst) {
            return self.intrinsic(inst, id);
        }
        if let Some(ConstantKind::InlineAsm(asm)) =
            f.callee(inst).as_constant().map(|callee| self.cx.constant(callee))
        {
            return self.inline_asm(inst, asm);
        }
        let call = f.op(inst).call().expect("a call");
        if call.tail == Some(TailKind::MustTail) {
            self.refuse("a musttail call with these arguments");
        }
        let (plan, callee) = (self.plan(inst, call), self.callee(inst));
        if plan.arguments.iter().any(|(_, attrs, _)| {
            [Attr::SwiftError, Attr::InAlloca, Attr::Preallocated]
                .iter()
                .any(|&attr| attrs.has(self.cx, attr))
        }) {
            self.refuse("an argument with swifterror, inalloca or preallocated");
        }
        self.check_stack_arguments(call.convention, plan.stack);
        self.out.frame.outgoing = self.out.frame.outgoing.max(plan.stack);
        let mut reads = self.pass(&plan, Reg::SP.into());
        let in_registers = Assigner::result(self.module, ty);
        let in_memory = in_registers.is_none().then(|| {
            let size = self.result_size(ty).max(self.module.layout.alloc_size(ty).min);
            let slot = self.out.new_slot(SlotKind::Local, size, STACK_ALIGN);
            self.put(Op::AddImm, Size::X, (RESULT_ADDRESS, slot, 0));
            reads.insert(RESULT_ADDRESS);
            Address::Offset(slot, 0)
        });
        let as_reg = |location| if let Location::Reg(reg) = location { Some(reg) } else { None };
        let results: Parts = in_registers
            .into_iter()
            .flatten()
            .filter_map(as_reg)
            .filter(|_| f.is_used(inst))
            .collect();
        let mut implicit = Implicit {
            reads,
            results: results.iter().copied().collect(),
            writes: clobbered(call.convention),
            is_call: true,
            may_unwind: !call_has(self.module, f, inst, Attr::NoUnwind),
            chain: 0,
        };
        let take_result = |this: &mut Self| match in_memory {
            Some(address) => this.load_pieces(&this.pieces(ty), address, Marks::empty(), false),
            None if results.is_empty() => Parts::new(),
            None => {
                let parts = this.new_parts(ty);
                parts.iter().zip(&results).for_each(|(&part, &reg)| this.copy_to(part, reg));
                this.received(ty, parts)
            }
        };
        if let Some(pad) = f.unwind_target(inst) {
            let (landing, chain) = self.unwind_edge(pad);
            implicit.chain = chain;
            let mut invoke = Inst::plain(Op::Call, (callee, self.out.add_implicit(implicit)));
            let (next, weights) =
                (self.continuation(inst, implicit.results, take_result), self.weights(inst));
            (invoke.operands[PAD], invoke.operands[NEXT]) = (landing.into(), next.into());
            self.end(invoke, [(next, weights[0]), (landing, weights[1])]);
            return Parts::new();
        }
        if self.out.traits.marks_branch_targets
            && call_has(self.module, f, inst, Attr::ReturnsTwice)
        {
            self.call_returning_twice(callee, implicit);
        } else {
            let implicit = self.out.add_implicit(implicit);
            self.put(Op::Call, Size::X, (callee, implicit));
        }
        take_result(self)
    }

    /// The block that takes the result of an `invoke`, and goes on to its target.
    fn continuation(
        &mut self,
        inst: ir::Inst,
        live: RegSet,
        take_result: impl FnOnce(&mut Self) -> Parts,
    ) -> machine::Block {
        let target = self.f.targets(inst).next().expect("a target");
        if !self.f.is_used(inst) {
            return self.edge(target);
        }
        let block = self.in_new_block(|this| {
            let parts = take_result(this);
            this.demand(inst.into());
            this.bind(inst, &parts);
            this.go_to(target);
        });
        self.out.blocks[block].live_in = live;
        block
    }

    /// The second return is a jump, so a `bti` has to stay right after the call.
    fn call_returning_twice(&mut self, callee: Operand, mut implicit: Implicit) {
        let call = callee.as_reg().map_or(Inst::plain(Op::Bl, (callee,)), |address| {
            self.copy_to(Reg::x(9), address);
            implicit.reads.insert(Reg::x(9));
            Inst::plain(Op::Blr, (Reg::x(9),))
        });
        self.bundle(
            vec![call, crate::late::branch_targets::landing(&self.out.traits, false, true)],
            implicit,
        );
    }

    /// What the function returns if a block is reached from here, if that is all that it does.
    fn returned_after(&self, terminator: ir::Inst) -> Option<Option<Value>> {
        let f = self.f;
        let [target] = *f.operands(terminator) else {
            return (f.opcode(terminator) == Opcode::Ret).then_some(None);
        };
        let Some(block) = target.as_block() else { return Some(Some(target)) };
        let mut rest = f.insts(block).skip_while(|&inst| {
            f.opcode(inst) == Opcode::Phi || effects::is_lifetime_marker(self.module, f, inst)
        });
        let exit = rest.next().filter(|&exit| f.opcode(exit) == Opcode::Ret)?;
        let through_phi = |value: Value| {
            f.as_opcode(value, Opcode::Phi)
                .filter(|&phi| f.block_of(phi) == block)
                .and_then(|phi| f.incoming_value(phi, self.source))
        };
        Some(f.operands(exit).first().map(|&value| through_phi(value).unwrap_or(value)))
    }

    /// Ends the block with the call before its terminator, if that can be a jump.
    pub(super) fn tail_call(&mut self, terminator: ir::Inst) -> bool {
        let Some((inst, plan)) = self.plan_tail_call(terminator) else { return false };
        self.facts[inst.index()].is_selected = true;
        self.set_origin(inst);
        let (mut callee, stack) =
            (self.callee(inst), if plan.stack > 0 { self.incoming_slot() } else { Reg::SP.into() });
        let reads = self.pass(&plan, stack);
        // The epilogue leaves this register alone, and `bti c` accepts a jump through it.
        if let Some(address) = callee.as_reg() {
            self.copy_to(SCRATCH, address);
            callee = SCRATCH.into();
        }
        let implicit = self.out.add_implicit(Implicit { reads, ..Implicit::default() });
        self.end(Inst::plain(Op::TailCall, (callee, implicit)), []);
        true
    }

    fn plan_tail_call(&mut self, terminator: ir::Inst) -> Option<(ir::Inst, Plan)> {
        let (f, cx, module) = (self.f, self.cx, self.module);
        let is_silent = |&inst: &ir::Inst| effects::is_lifetime_marker(module, f, inst);
        let inst = std::iter::successors(f.prev_inst(terminator), |&inst| f.prev_inst(inst))
            .find(|inst| !is_silent(inst))?;
        let call = f.op(inst).call()?;
        let is_forced = call.tail == Some(TailKind::MustTail)
            || call.tail == Some(TailKind::Tail)
                && matches!(call.convention, CallingConv::TAIL | CallingConv::SWIFTTAIL);
        let is_wanted = is_forced
            || call.tail == Some(TailKind::Tail)
                && self.out.traits.optimizes
                && self.out.traits.has_tail_calls;
        let callee =
            f.callee(inst).as_constant().filter(|_| is_wanted).map(|callee| cx.constant(callee));
        let is_plain = match callee {
            Some(ConstantKind::InlineAsm(_)) => false,
            // A linker turns a call of a missing weak function into nothing, but cannot do so for a jump.
            Some(ConstantKind::Global(global)) => {
                module[global].intrinsic().is_none()
                    && (is_forced || module[global].linkage != Linkage::ExternWeak)
            }
            _ => true,
        };
        (is_wanted && is_plain && !call_has(module, f, inst, Attr::ReturnsTwice)).then_some(())?;
        let returned = self
            .returned_after(terminator)?
            .filter(|value| !value.as_constant().is_some_and(|value| cx.is_undef_or_poison(value)));
        let (own, theirs) = (
            module[f.global()].attrs().result(cx),
            self.attributes(inst, |attrs| attrs.result(cx)),
        );
        let extends_alike = [Attr::SignExt, Attr::ZeroExt]
            .iter()
            .all(|&attr| !own.has(cx, attr) || theirs.has(cx, attr));
        let (kept, kept_by_callee) = (preserved(self.convention()), preserved(call.convention));
        let plan = self.plan(inst, call);
        let is_in_reach = |location: &Location| match *location {
            Location::Reg(reg) => !kept.0.has(reg),
            Location::Stack(..) => !module[f.global()]
                .attrs()
                .params(cx)
                .iter()
                .any(|param| param.has(cx, Attr::ByVal)),
            Location::Copied(..) => false,
        };
        let fits = returned.is_none_or(|value| value == inst.into() && extends_alike)
            && (kept.0 - kept_by_callee.0).is_empty()
            && kept.1 <= kept_by_callee.1
            && Assigner::result(module, f.op(inst).ty).is_some()
            && plan.stack <= self.frame.stack.next_multiple_of(8)
            && plan.arguments.iter().flat_map(|argument| &argument.2).all(is_in_reach)
            // Such a call would have to pass on the arguments that have no name.
            && !(is_forced && cx.signature(f.function_type()).variadic);
        fits.then_some((inst, plan))
    }
}
