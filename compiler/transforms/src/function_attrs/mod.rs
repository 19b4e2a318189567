//! Gives functions the attributes that their bodies show to be true, callees first.
//!
//! What is asked of a cycle is assumed of the calls inside it, and then holds for all its members.

mod arguments;

pub(crate) use arguments::{captures_of, may_escape};

use crate::inline::is_interposable;
use litkit_analysis::Cfg;
use litkit_analysis::effects::{
    always_continues, call_has, may_read_memory, may_write_memory, result_has,
};
use litkit_graph::reverse_postorder;
use litkit_ir::{
    AtomicOrdering, Attr, Attribute, Function, Global, Inst, Intrinsic, Linkage, MemoryEffects,
    MemoryLocation, ModRef, Module, Opcode, SecondaryMap, Value, ValueKind,
};
use litkit_passes::{CycleLevel, CyclePass, CycleUnit, Preserved, Run};
use litkit_values::Query;
use rustc_hash::FxHashSet;

pub(crate) const PASS: CyclePass = CyclePass::with_parameters(
    "function-attrs",
    "PostOrderFunctionAttrsPass",
    "skip-non-recursive-function-attrs",
    make,
);

fn make(parameters: &[&str]) -> Result<Run<CycleLevel>, String> {
    match parameters {
        [] => Ok(Box::new(run)),
        ["skip-non-recursive-function-attrs"] => Ok(Box::new(|unit| {
            let is_recursive =
                |f: &Function| f.all_insts().any(|i| f.direct_callee(i) == Some(f.global()));
            match unit.functions[..] {
                [only] if !unit.outer.module.body(only).is_some_and(is_recursive) => Preserved::ALL,
                _ => run(unit),
            }
        })),
        _ => {
            Err(format!("invalid PostOrderFunctionAttrs pass parameter '{}'", parameters.join(";")))
        }
    }
}

/// Whether the body here is the one that will run. Another copy may have been optimised less.
pub(crate) fn is_exact(module: &Module, function: Global) -> bool {
    use Linkage::*;
    !matches!(module[function].linkage, LinkOnceOdr | WeakOdr | AvailableExternally)
        && !is_interposable(module, function)
}

struct Cycle<'a> {
    module: &'a Module,
    bodies: Vec<&'a Function>,
    members: FxHashSet<Global>,
}

fn run(unit: &mut CycleUnit) -> Preserved {
    let changed = unit
        .cycles()
        .iter()
        .fold(false, |changed, cycle| changed | infer(unit.outer.module, cycle));
    // An analysis that did not know of an attribute is still right.
    Preserved::after_inner_passes(changed)
}

fn infer(module: &Module, functions: &[Global]) -> bool {
    let is_open = |&function: &Global| {
        let attrs = module[function].attrs().function(module.cx);
        is_exact(module, function)
            && ![Attr::OptNone, Attr::Naked, Attr::PresplitCoroutine]
                .iter()
                .any(|&attr| attrs.has(module.cx, attr))
    };
    let bodies: Vec<_> =
        functions.iter().copied().filter(is_open).filter_map(|f| module.body(f)).collect();
    let attributes =
        |bodies: &[&Function]| Vec::from_iter(bodies.iter().map(|f| module[f.global()].attrs()));
    let before = attributes(&bodies);
    let cycle = Cycle { module, members: bodies.iter().map(|f| f.global()).collect(), bodies };
    cycle.bodies.iter().for_each(|f| arguments::infer(module, f));
    cycle.infer_memory();
    cycle.infer_together(Attr::NoUnwind, |f, inst| may_throw(module, f, inst));
    cycle.infer_together(Attr::NoFree, |f, inst| {
        f.opcode(inst).is_call()
            && !call_has(module, f, inst, Attr::NoFree)
            && may_write_memory(module, f, inst)
    });
    cycle.infer_together(Attr::NoSync, |f, inst| may_synchronize(module, f, inst));
    cycle.bodies.iter().for_each(|f| cycle.infer_alone(f, functions.len() == 1));
    before != attributes(&cycle.bodies)
}

fn may_throw(module: &Module, f: &Function, inst: Inst) -> bool {
    match f.opcode(inst) {
        Opcode::Call | Opcode::CallBr => !call_has(module, f, inst, Attr::NoUnwind),
        Opcode::Resume => true,
        Opcode::CleanupRet | Opcode::CatchSwitch => f.unwind_target(inst).is_none(),
        // The search for a handler passes through a frame that does not catch everything.
        Opcode::Invoke => {
            !f.unwind_target(inst).and_then(|block| f.first_non_phi(block)).is_some_and(|pad| {
                let catches_all = |clause: &Value| {
                    f.ty(*clause).is_ptr() && clause.as_constant().is_some_and(|c| f.cx.is_zero(c))
                };
                f.opcode(pad) == Opcode::LandingPad && f.operands(pad).iter().any(catches_all)
            })
        }
        _ => false,
    }
}

fn may_synchronize(module: &Module, f: &Function, inst: Inst) -> bool {
    use Intrinsic::{Memcpy, Memmove, Memset};
    match (f.op(inst).access(), module.called_intrinsic(f, inst)) {
        (Some(access), _) => access.volatile || access.ordering > AtomicOrdering::Unordered,
        (_, Some(Memcpy | Memmove | Memset)) => f.cx.as_u64(f.operand(inst, 3)) != Some(0),
        _ => f.opcode(inst).is_call() && !call_has(module, f, inst, Attr::NoSync),
    }
}

/// Whether some block can be reached again from itself.
fn has_cycle(f: &Function) -> bool {
    let (order, mut is_seen) = (reverse_postorder(&Cfg(f)), SecondaryMap::<_, bool>::new());
    order.into_iter().any(|block| {
        is_seen[block] = true;
        f.successors(block).any(|successor| is_seen[successor])
    })
}

impl Cycle<'_> {
    fn has(&self, f: &Function, attr: Attr) -> bool {
        self.module[f.global()].attrs().function(f.cx).has(f.cx, attr)
    }

    fn add(&self, f: &Function, attribute: Attribute) {
        let data = &self.module[f.global()];
        let set = data.attrs().function(f.cx).filter(f.cx, |old| old.kind() != attribute.kind());
        data.set_attrs(data.attrs().with_function(f.cx, set.with(f.cx, [attribute])));
    }

    fn is_inner_call(&self, f: &Function, inst: Inst) -> bool {
        f.direct_callee(inst).is_some_and(|callee| self.members.contains(&callee))
            && f.bundles(inst).next().is_none()
    }

    fn infer_together(&self, attr: Attr, breaks: impl Fn(&Function, Inst) -> bool) {
        let lacking = || self.bodies.iter().filter(|f| !self.has(f, attr));
        if lacking()
            .all(|f| f.all_insts().all(|inst| !breaks(f, inst) || self.is_inner_call(f, inst)))
        {
            lacking().for_each(|f| self.add(f, Attribute::Flag(attr)));
        }
    }

    fn infer_memory(&self) {
        let (mut all, mut passed_on) = (MemoryEffects::NONE, MemoryEffects::NONE);
        for f in &self.bodies {
            for inst in f.all_insts() {
                if self.is_inner_call(f, inst) {
                    passed_on = passed_on | self.through_arguments(f, inst, ModRef::ReadWrite);
                } else {
                    all = all | self.effects(f, inst);
                }
                if all == MemoryEffects::UNKNOWN {
                    return;
                }
            }
        }
        all = all | passed_on & MemoryEffects::everywhere(all.get(MemoryLocation::Argument));
        for f in &self.bodies {
            let (cx, attrs) = (f.cx, self.module[f.global()].attrs());
            let is_pinned = |set: &litkit_ir::AttrSet| {
                [Attr::InAlloca, Attr::Preallocated, Attr::Writable].iter().any(|&a| set.has(cx, a))
            };
            let own = match attrs.params(cx).iter().any(is_pinned) {
                true => all.with(MemoryLocation::Argument, ModRef::ReadWrite),
                false => all,
            };
            let old = attrs.function(cx).memory(cx);
            if old & own != old {
                self.add(f, Attribute::Int(Attr::Memory, (old & own).bits()));
            }
        }
    }

    /// What an instruction does to memory that the function's callers can see.
    fn effects(&self, f: &Function, inst: Inst) -> MemoryEffects {
        let (module, cx) = (self.module, f.cx);
        let access = ModRef::ALL[usize::from(may_read_memory(module, f, inst))
            + 2 * usize::from(may_write_memory(module, f, inst))];
        let anywhere = MemoryEffects::everywhere(access);
        match (f.opcode(inst), f.op(inst).access(), f.op(inst).call()) {
            _ if access == ModRef::None => MemoryEffects::NONE,
            (Opcode::Fence, ..) => anywhere,
            (_, Some(details), _) if details.ordering > AtomicOrdering::Monotonic => anywhere,
            (opcode, Some(details), _) => {
                let hidden = MemoryEffects::only(
                    MemoryLocation::Inaccessible,
                    if details.volatile { access } else { ModRef::None },
                );
                hidden
                    | self.through(f, f.operand(inst, usize::from(opcode == Opcode::Store)), access)
            }
            (.., Some(call)) if f.bundles(inst).next().is_none() => {
                let callee = f
                    .direct_callee(inst)
                    .map_or(anywhere, |g| module[g].attrs().function(cx).memory(cx));
                let stated = call.attrs.function(cx).memory(cx) & callee;
                // What it reaches in other ways may be what an argument of ours points at.
                let escaped = MemoryEffects::only(
                    MemoryLocation::Argument,
                    stated.get(MemoryLocation::Other),
                );
                stated.with(MemoryLocation::Argument, ModRef::None)
                    | escaped
                    | self.through_arguments(f, inst, stated.get(MemoryLocation::Argument))
            }
            _ => anywhere,
        }
    }

    fn through_arguments(&self, f: &Function, call: Inst, access: ModRef) -> MemoryEffects {
        let pointers = f
            .call_args(call)
            .iter()
            .enumerate()
            .filter(|(_, arg)| f.cx.scalar(f.ty(**arg)).is_ptr());
        pointers.fold(MemoryEffects::NONE, |all, (index, &pointer)| {
            let is_copied =
                litkit_analysis::effects::argument_has(self.module, f, call, index, Attr::ByVal);
            all | self.through(f, pointer, if is_copied { ModRef::Read } else { access })
        })
    }

    fn through(&self, f: &Function, pointer: Value, access: ModRef) -> MemoryEffects {
        let only = |location| MemoryEffects::only(location, access);
        let elsewhere = only(MemoryLocation::Other) | only(MemoryLocation::Errno);
        let object = Query::new(self.module, f).underlying_object(pointer);
        match (object.kind(), object.as_global().map(|global| self.module[global].as_variable())) {
            (ValueKind::Inst(inst), _) if f.opcode(inst) == Opcode::Alloca => MemoryEffects::NONE,
            (ValueKind::Arg(_), _) => only(MemoryLocation::Argument),
            (_, Some(Some(variable))) if variable.constant => MemoryEffects::NONE,
            (_, Some(Some(_))) => elsewhere,
            _ => elsewhere | only(MemoryLocation::Argument),
        }
    }

    fn infer_alone(&self, f: &Function, is_only_member: bool) {
        let (module, cx) = (self.module, f.cx);
        let add = |attr| self.add(f, Attribute::Flag(attr));
        let calls = || f.all_insts().filter(|&inst| f.opcode(inst).is_call());
        let stays_out = |call| {
            f.direct_callee(call).is_some_and(|callee| {
                let has = |attr| module[callee].attrs().function(cx).has(cx, attr);
                callee != f.global()
                    && (has(Attr::NoRecurse)
                        || has(Attr::NoCallback) && module[callee].is_declaration())
            })
        };
        if is_only_member && !self.has(f, Attr::NoRecurse) && calls().all(stays_out) {
            add(Attr::NoRecurse);
        }
        let returned = || {
            f.blocks()
                .filter_map(|block| f.terminator(block))
                .filter(|&end| f.opcode(end) == Opcode::Ret)
        };
        if returned().next().is_none() {
            add(Attr::NoReturn);
        }
        let only_reads = !module[f.global()].attrs().function(cx).memory(cx).overall().writes();
        let returns = |inst| match f.opcode(inst).is_call() {
            true => call_has(module, f, inst, Attr::WillReturn),
            false => always_continues(module, f, inst),
        };
        if !self.has(f, Attr::WillReturn)
            && (only_reads && self.has(f, Attr::MustProgress)
                || f.all_insts().all(returns) && !has_cycle(f))
        {
            [Attr::WillReturn, Attr::MustProgress].into_iter().for_each(add);
        }
        let is_fresh = |ret| {
            let value = f.operand(ret, 0);
            let only_here = |call| {
                f.users(call).all(|user| matches!(f.opcode(user), Opcode::Ret | Opcode::ICmp))
            };
            value
                .as_inst()
                .is_some_and(|call| result_has(module, f, call, Attr::NoAlias) && only_here(call))
                || value.as_constant().is_some_and(|constant| cx.is_zero(constant))
        };
        if f.return_type().is_ptr() && returned().all(is_fresh) {
            let data = &module[f.global()];
            data.set_attrs(data.attrs().with_result(
                cx,
                data.attrs().result(cx).with(cx, [Attribute::Flag(Attr::NoAlias)]),
            ));
        }
    }
}
