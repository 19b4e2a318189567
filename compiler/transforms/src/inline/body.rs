//! Replacing a call by its callee's body.

use super::attributes::function_attrs;
use super::copy::{Copy, copy_body};
use super::exceptions::Exits;
use super::threshold::Tuning;
use crate::utils::merging::append_to_predecessor;
use crate::utils::phis::add_phi;
use crate::utils::terminators::end_of;
use crate::utils::unwinding::{
    Personality, bundle_range, funclet_of, invoke_to_call, personality, prepend_to_bundle,
    splice_operands,
};
use crate::utils::{ensure, simplified};
use litkit_ir::{
    Attr, AttrList, AttrSet, Attribute, Block, Call, CallingConv, Detail, Function, FunctionHeader,
    Global, GlobalKind, Inst, Intrinsic, Module, Op, Opcode, Position, TailKind, Type, Value,
};

/// One call on its way out.
pub(super) struct Inlining<'a> {
    pub module: &'a Module,
    pub callee: &'a Function,
    /// The caller.
    pub f: &'a mut Function,
    pub call: Inst,
    /// The new blocks run from here to the end of the caller.
    pub first: Block,
    /// Each of the callee's instructions that has a copy, and that copy.
    pub pairs: Vec<(Inst, Inst)>,
}

pub(super) struct Inlined {
    pub callee: Global,
    /// Each of the callee's instructions that has a copy, and that copy.
    pub pairs: Vec<(Inst, Inst)>,
    /// What may stand for the call's result.
    pub results: Vec<Value>,
    /// The caller's, with the personality and the collector that it needs now.
    header: FunctionHeader,
    /// A form of `deoptimize` that may be new, and the calling convention that all forms have.
    deoptimization: Option<(Global, CallingConv)>,
}

impl Inlined {
    /// Makes the changes outside the caller's body. `count` is how often the call ran.
    pub(super) fn settle(&self, module: &mut Module, caller: Global, count: u64) {
        module[caller].kind = GlobalKind::Function(self.header);
        if let Some((form, convention)) = self.deoptimization {
            module[form]
                .as_function_mut()
                .into_iter()
                .for_each(|header| header.convention = convention);
        }
        super::profile::share_counts(module, caller, self.callee, count, &self.pairs);
    }
}

/// With `is_simplified`, only what the arguments change in the callee is simplified again. The error
/// says why it cannot be done.
pub(super) fn inline_call(
    module: &Module,
    tuning: &Tuning,
    (f, header): (&mut Function, &mut FunctionHeader),
    call: Inst,
    callee: &Function,
    is_simplified: bool,
) -> Result<Inlined, &'static str> {
    let wanted = module[callee.global()].as_function().expect("a function");
    check(module, (f, header), call, (callee, wanted))?;
    header.personality = header.personality.or(wanted.personality);
    header.gc = if header.gc.is_empty() { wanted.gc } else { header.gc };
    if tuning.assumes_alignments {
        super::frame::assume_alignments(module, callee, f, call);
    }
    let (pairs, results) = expand(module, callee, f, call, tuning.adds_scopes, is_simplified);
    let deoptimization = pairs.iter().find_map(|&(_, copy)| {
        ensure(module.called_intrinsic(f, copy)? == Intrinsic::Deoptimize)?;
        Some((f.direct_callee(copy)?, f.op(copy).call()?.convention))
    });
    super::attributes::merge(module, f.global(), callee.global());
    Ok(Inlined { callee: callee.global(), pairs, results, header: *header, deoptimization })
}

fn check(
    module: &Module,
    (f, own): (&Function, &FunctionHeader),
    call: Inst,
    (body, other): (&Function, &FunctionHeader),
) -> Result<(), &'static str> {
    let (caller, callee) = (f.global(), body.global());
    let has = |opcode: fn(Opcode) -> bool| body.all_insts().any(|inst| opcode(body.opcode(inst)));
    let is_known = |tag: &[u8]| matches!(tag, b"deopt" | b"funclet" | b"kcfi");
    let pad = funclet_of(f, call).map(|pad| f.opcode(pad));
    let is_strict = |global| function_attrs(module, global).has(f.cx, Attr::StrictFp);
    let computes_floats = |inst| {
        let is_float = |&value: &Value| f.cx.scalar(body.ty(value)).is_float();
        let opcode = body.opcode(inst);
        let computes = opcode.is_binary()
            || opcode == Opcode::FCmp
            || opcode.is_cast() && opcode != Opcode::BitCast;
        (computes || module.called_intrinsic(body, inst).is_some())
            && (is_float(&inst.into()) || body.operands(inst).iter().any(is_float))
    };
    Err(match personality(module, caller) {
        _ if f.opcode(call) == Opcode::CallBr => "We don't inline callbr yet",
        _ if !f.bundles(call).all(|(tag, _)| is_known(tag)) => "unsupported operand bundle",
        _ if !own.gc.is_empty() && !other.gc.is_empty() && own.gc != other.gc => "incompatible GC",
        _ if own.personality.zip(other.personality).is_some_and(|(a, b)| a != b) => {
            "incompatible personality"
        }
        Personality::Cxx
            if pad == Some(Opcode::CleanupPad) && has(|op| op == Opcode::CatchSwitch) =>
        {
            "catch in cleanup funclet"
        }
        Personality::Asynchronous if pad.is_some() && has(Opcode::is_eh_pad) => {
            "SEH in cleanup funclet"
        }
        _ if is_strict(caller) && !is_strict(callee) && body.all_insts().any(computes_floats) => {
            "unconstrained floating point in a strictfp caller"
        }
        _ => return Ok(()),
    })
}

fn expand(
    module: &Module,
    callee: &Function,
    f: &mut Function,
    call: Inst,
    adds_scopes: bool,
    is_simplified: bool,
) -> (Vec<(Inst, Inst)>, Vec<Value>) {
    let pad = funclet_of(f, call);
    let pad_unwinds_locally = pad.is_some()
        && f.opcode(call) == Opcode::Call
        && Exits::new(f, f.blocks()).unwinds_locally(f, pad);
    let (args, by_value) = super::frame::arguments(module, callee, f, call);
    let Copy { first, pairs } = copy_body(module, callee, f, &args, is_simplified);
    let mut inlining = Inlining { module, callee, f, call, first, pairs };

    let mut slots = inlining.copy_in(&by_value);
    inlining.relocate();
    inlining.renew_alias_scopes();
    if adds_scopes {
        inlining.add_alias_scopes();
    }
    inlining.pass_on_attributes();
    inlining.pass_on_metadata();
    slots.extend(inlining.hoist_allocas());
    inlining.adapt_calls();
    let (mut returns, tail_returns) = inlining.returns();
    inlining.bound_lifetimes(&slots, &returns);
    if let Some(handler) = inlining.f.unwind_target(call) {
        inlining.unwind_to(handler);
    }
    if let Some(pad) = pad {
        inlining.nest_in(pad, pad_unwinds_locally);
    }
    returns.retain(|&ret| inlining.f.placed_in(ret).is_some());
    tail_returns.iter().for_each(|&ret| inlining.return_from_caller(ret));
    let results = returns.iter().flat_map(|&ret| inlining.f.operands(ret)).copied().collect();
    inlining.join(&returns, !tail_returns.is_empty());

    let Inlining { f, mut pairs, .. } = inlining;
    pairs.retain(|&(_, copy)| f.placed_in(copy).is_some());
    (pairs, results)
}

/// Cuts a block in two, and names the second part. The shorter part moves, or a block of many calls
/// would move once for each.
fn split_before(f: &mut Function, call: Inst, name: &[u8]) -> (Block, Block) {
    const LONG: usize = 256;
    let block = f.block_of(call);
    let after = std::iter::successors(Some(call), |&inst| f.next_inst(inst)).skip(LONG);
    let is_tail_long = f.insts(block).zip(after).any(|(inst, _)| inst == call);
    if !is_tail_long || f.is_address_taken(block) {
        return (block, f.split_block(Position::Before(call), name));
    }
    let head = f.add_block("", Some(block));
    f.replace_uses_if(block, head, |_, _| true);
    f.take_name(head, block);
    f.set_name(block, name);
    while let Some(inst) = f.first_inst(block).filter(|&inst| inst != call) {
        f.move_with_records(inst, Position::End(head));
    }
    f.builder(Position::End(head)).jump(block);
    (head, block)
}

impl Inlining<'_> {
    pub(super) fn new_blocks(&self) -> Vec<Block> {
        std::iter::successors(Some(self.first), |&block| self.f.next_block(block)).collect()
    }

    pub(super) fn new_calls(&self) -> Vec<(Inst, Inst)> {
        self.pairs.iter().copied().filter(|&(_, copy)| self.f.opcode(copy).is_call()).collect()
    }

    /// What held for the call holds for the calls that take its place.
    fn adapt_calls(&mut self) {
        let (module, cx, site) = (self.module, self.f.cx, self.call);
        let outer = self.f.op(site).call().expect("a call");
        let state =
            bundle_range(self.f, site, b"deopt").map(|at| self.f.operands(site)[at].to_vec());
        let mut added = Vec::new();
        if outer.attrs.function(cx).has(cx, Attr::NoUnwind) {
            added.push(Attribute::Flag(Attr::NoUnwind));
        }
        if function_attrs(module, self.f.global()).has(cx, Attr::StrictFp) {
            added.push(Attribute::Flag(Attr::StrictFp));
        }
        for (_, call) in self.new_calls() {
            if let Some(state) =
                state.as_ref().filter(|_| bundle_range(self.f, call, b"deopt").is_some())
            {
                prepend_to_bundle(self.f, call, b"deopt", state);
            }
            let intrinsic = module.called_intrinsic(self.f, call);
            if self.f.opcode(call) != Opcode::Call || intrinsic == Some(Intrinsic::Deoptimize) {
                continue;
            }
            self.forward_varargs(call, outer.attrs);
            let Some(inner) = self.f.op_mut(call).call_mut() else { continue };
            inner.tail = match (inner.tail, outer.tail) {
                (Some(TailKind::NoTail), _) | (Some(TailKind::Tail), Some(TailKind::MustTail)) => {
                    inner.tail
                }
                (Some(_), Some(TailKind::Tail | TailKind::MustTail)) => outer.tail,
                _ => None,
            };
            if !added.is_empty() {
                let set = inner.attrs.function(cx).with(cx, added.iter().copied());
                inner.attrs = inner.attrs.with_function(cx, set);
            }
        }
    }

    /// A `musttail` call in a variadic function passes on the arguments that have no name.
    fn forward_varargs(&mut self, call: Inst, outer: AttrList) {
        let (f, cx, named) = (&mut *self.f, self.callee.cx, self.callee.args().len());
        let Some(inner) = f.op(call).call() else { return };
        let more = &f.call_args(self.call)[named..];
        if more.is_empty() || inner.tail != Some(TailKind::MustTail) {
            return;
        }
        let (more, own) = (more.to_vec(), f.call_args(call).len());
        let params = (0..own).map(|index| inner.attrs.param(cx, index));
        let params: Vec<_> =
            params.chain((0..more.len()).map(|at| outer.param(cx, named + at))).collect();
        let attrs = AttrList::new(cx, inner.attrs.function(cx), inner.attrs.result(cx), &params);
        splice_operands(f, call, own..own, &more);
        f.op_mut(call).detail = Detail::Call(Call { attrs, ..inner });
    }

    /// The returns that come back to the call, and those that must leave the caller too.
    fn returns(&self) -> (Vec<Inst>, Vec<Inst>) {
        let f = &*self.f;
        let ends = self.new_blocks().into_iter().map(|block| end_of(f, block));
        ends.filter(|&end| f.opcode(end) == Opcode::Ret).partition(|&ret| {
            let before = f.insts_backwards(f.block_of(ret)).skip(1);
            before.take(2).all(|inst| {
                f.op(inst).call().is_none_or(|call| call.tail != Some(TailKind::MustTail))
                    && self.module.called_intrinsic(f, inst) != Some(Intrinsic::Deoptimize)
            })
        })
    }

    /// A `deoptimize` gives what its function returns, so it changes its type with its function.
    fn return_from_caller(&mut self, ret: Inst) {
        let (module, f) = (self.module, &mut *self.f);
        let (cx, ty) = (f.cx, f.return_type());
        let Some(old) = f.prev_inst(ret).filter(|&old| f.opcode(old) == Opcode::Call) else {
            return;
        };
        if ty == self.callee.return_type() || module.called_intrinsic(f, old).is_none() {
            return;
        }
        let callee = module.declare_intrinsic(f, Intrinsic::Deoptimize, &[ty]);
        let details = f.op(old).call().expect("a call");
        let attrs = details.attrs.with_result(cx, AttrSet::EMPTY);
        f.drop_operands(ret);
        f.clear_name(old);
        f.set_operand(old, f.operands(old).len() - 1, callee);
        *f.op_mut(old) = Op::new(Opcode::Call, ty).with(Detail::Call(Call {
            ty: module[callee].value_type,
            attrs,
            ..details
        }));
        if ty != Type::VOID {
            f.push_operand(ret, old);
        }
    }

    /// Puts the new blocks where the call is, and erases it.
    fn join(&mut self, returns: &[Inst], has_tail_returns: bool) {
        let (f, call, first) = (&mut *self.f, self.call, self.first);
        let (home, is_invoke) = (f.block_of(call), f.opcode(call) == Opcode::Invoke);
        if is_invoke {
            invoke_to_call(f, call);
        }
        let onward = end_of(f, home);
        if let &[ret] = returns
            && let Some(&value) = f.operands(ret).first()
        {
            f.replace_all_uses(call, value);
        }
        if let (&[ret], None) = (returns, f.next_block(first)) {
            f.splice(Position::Start(first), Position::Before(call));
            f.erase(ret);
            f.erase_block(first);
            return f.erase(call);
        }

        let blocks = self.new_blocks();
        let f = &mut *self.f;
        let name = [self.module.name(self.callee.global()), b".exit"].concat();
        let (home, rest) = split_before(f, call, &name);
        f.set_target(end_of(f, home), 0, first);
        blocks.into_iter().for_each(|block| f.place_block(block, Some(rest)));
        if let Some(&last) = returns.last().filter(|_| is_invoke) {
            f.set_location(onward, f.location(last));
        }
        let mut result = None;
        if let &[ret] = returns {
            let last = f.block_of(ret);
            f.splice(Position::Start(last), Position::BeforeRecords(call));
            f.erase(ret);
            f.replace_uses_if(last, rest, |_, _| true);
            f.erase_block(last);
        } else if !returns.is_empty() {
            if f.is_used(call) {
                let phi = *result.insert(add_phi(
                    f,
                    Position::Start(rest),
                    f.ty(call),
                    f.derived_name(call, ""),
                ));
                f.replace_all_uses(call, phi);
            }
            for &ret in returns {
                result.inspect(|&phi| f.add_incoming(phi, f.operand(ret, 0), f.block_of(ret)));
                f.builder(Position::Before(ret)).jump(rest);
                f.erase(ret);
            }
        }
        let was_tail = f.op(call).call().is_some_and(|call| call.tail == Some(TailKind::MustTail));
        f.erase(call);
        let is_named = !f.name(home).is_empty();
        append_to_predecessor(f, first);
        if !is_named {
            f.clear_name(home);
        }
        if has_tail_returns && was_tail && returns.is_empty() {
            f.erase_block(rest);
        }
        if let Some((phi, value)) =
            result.and_then(|phi| Some((phi, simplified(self.module, f, phi)?)))
        {
            f.replace_all_uses(phi, value);
            f.erase(phi);
        }
    }
}
