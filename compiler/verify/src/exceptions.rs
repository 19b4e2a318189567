//! Landing pads and funclets: who may enter a pad, and where exceptions go from it.

use crate::body::Body;
use crate::fault::{Check, Subject};
use litkit_ir::{Attr, Block, Inst, Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::{Cell, OnceCell, RefCell};

#[derive(Default)]
pub(crate) struct Exceptions {
    exception_type: Cell<Option<Type>>,
    /// Each pad that unwinds to a sibling, and the instruction through which it does.
    to_siblings: RefCell<Vec<(Inst, Inst)>>,
    funclet_blocks: OnceCell<FxHashSet<Block>>,
}

impl Body<'_> {
    pub(crate) fn is_funclet(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| {
            matches!(self.f.opcode(inst), Opcode::CatchPad | Opcode::CleanupPad)
        })
    }

    /// The token that stands for the function itself, and for its caller.
    fn no_pad(&self) -> Value {
        self.cx.zero(Type::TOKEN).into()
    }

    fn parent(&self, pad: Value) -> Option<Value> {
        self.f.parent_pad(pad.as_inst()?)
    }

    fn unwind_pad(&self, inst: Inst) -> Option<Inst> {
        self.f.first_non_phi(self.f.unwind_target(inst)?)
    }

    fn needs_personality(&self, inst: Inst, name: &str) -> Check {
        let personality =
            self.module[self.f.global()].as_function().and_then(|header| header.personality);
        ensure!(
            personality.is_some(),
            format!("{name} needs to be in a function with a personality."),
            inst
        );
        Ok(())
    }

    fn leads_block(&self, inst: Inst, name: &str) -> Check {
        let is_first = self.f.first_non_phi(self.f.block_of(inst)) == Some(inst);
        ensure!(is_first, format!("{name} not the first non-PHI instruction in the block."), inst);
        Ok(())
    }

    fn has_valid_parent(&self, parent: Value, inst: Inst, name: &str) -> Check {
        ensure!(
            self.is_funclet(parent) || parent == self.no_pad(),
            format!("{name} has an invalid parent."),
            match self.f.opcode(inst) {
                Opcode::CatchSwitch => parent,
                _ => inst.into(),
            }
        );
        Ok(())
    }

    fn unwinds_to_funclet(&self, inst: Inst, name: &str) -> Check {
        let is_valid =
            |pad| self.f.opcode(pad).is_eh_pad() && self.f.opcode(pad) != Opcode::LandingPad;
        ensure!(
            self.unwind_pad(inst).is_none_or(is_valid),
            format!("{name} must unwind to an EH block which is not a landingpad."),
            inst
        );
        Ok(())
    }

    fn has_exception_type(&self, ty: Type) -> bool {
        let first = self.exceptions.exception_type.get().unwrap_or(ty);
        self.exceptions.exception_type.set(Some(first));
        first == ty
    }

    pub(crate) fn resume(&self, inst: Inst, exception: Value) -> Check {
        self.needs_personality(inst, "ResumeInst")?;
        ensure!(
            self.has_exception_type(self.f.ty(exception)),
            "The resume instruction should have a consistent result type inside a function.",
            inst
        );
        Ok(())
    }

    pub(crate) fn landing_pad(&self, inst: Inst) -> Check {
        let (f, op) = (self.f, self.f.op(inst));
        let does_something =
            !f.operands(inst).is_empty() || op.detail == litkit_ir::Detail::Cleanup;
        ensure!(
            does_something,
            "LandingPadInst needs at least one clause or to be a cleanup.",
            inst
        );
        self.report(self.entries(inst));
        ensure!(
            self.has_exception_type(op.ty),
            "The landingpad instruction should have a consistent result type inside a function.",
            inst
        );
        self.needs_personality(inst, "LandingPadInst")?;
        self.leads_block(inst, "LandingPadInst")?;
        for &clause in f.operands(inst) {
            if f.ty(clause).is_array() {
                let is_list = clause.as_constant().is_some_and(|list| {
                    self.cx.is_zero(list)
                        || matches!(self.cx.constant(list), litkit_ir::ConstantKind::Aggregate(_))
                });
                ensure!(is_list, "Filter operand is not an array of constants!", inst);
            } else {
                ensure!(f.ty(clause).is_ptr(), "Catch operand does not have pointer type!", inst);
            }
        }
        Ok(())
    }

    pub(crate) fn catch_pad(&self, inst: Inst, parent: Value) -> Check {
        self.needs_personality(inst, "CatchPadInst")?;
        ensure!(
            self.f.as_opcode(parent, Opcode::CatchSwitch).is_some(),
            "CatchPadInst needs to be directly nested in a CatchSwitchInst.",
            parent
        );
        self.funclet(inst, "CatchPadInst")
    }

    pub(crate) fn cleanup_pad(&self, inst: Inst, parent: Value) -> Check {
        self.needs_personality(inst, "CleanupPadInst")?;
        self.leads_block(inst, "CleanupPadInst")?;
        self.has_valid_parent(parent, inst, "CleanupPadInst")?;
        self.funclet(inst, "CleanupPadInst")
    }

    fn funclet(&self, pad: Inst, name: &str) -> Check {
        self.leads_block(pad, name)?;
        self.report(self.entries(pad));
        self.exits_agree(pad)
    }

    pub(crate) fn catch_switch(&self, inst: Inst, parent: Value) -> Check {
        let f = self.f;
        self.needs_personality(inst, "CatchSwitchInst")?;
        self.leads_block(inst, "CatchSwitchInst")?;
        self.has_valid_parent(parent, inst, "CatchSwitchInst")?;
        self.unwinds_to_funclet(inst, "CatchSwitchInst")?;
        if self.unwind_pad(inst).and_then(|pad| f.parent_pad(pad)) == Some(parent) {
            self.exceptions.to_siblings.borrow_mut().push((inst, inst));
        }
        ensure!(
            f.handlers(inst).next().is_some(),
            "CatchSwitchInst cannot have empty handler list",
            inst
        );
        for handler in f.handlers(inst) {
            let catches =
                f.first_non_phi(handler).is_some_and(|pad| f.opcode(pad) == Opcode::CatchPad);
            ensure!(catches, "CatchSwitchInst handlers must be catchpads", inst, handler);
        }
        self.report(self.entries(inst));
        Ok(())
    }

    pub(crate) fn funclet_return(&self, inst: Inst, pad: Value) -> Check {
        let (opcode, name) = if self.f.opcode(inst) == Opcode::CatchRet {
            (Opcode::CatchPad, "Catch")
        } else {
            (Opcode::CleanupPad, "Cleanup")
        };
        ensure!(
            self.f.as_opcode(pad, opcode).is_some(),
            format!("{name}ReturnInst needs to be provided a {name}Pad"),
            inst,
            pad
        );
        self.unwinds_to_funclet(inst, "CleanupReturnInst")
    }

    /// The edges into a pad's block.
    fn entries(&self, pad: Inst) -> Check {
        let (f, block) = (self.f, self.f.block_of(pad));
        ensure!(block != f.entry(), "EH pad cannot be in entry block.", pad);
        let mut branches = f.predecessors(block).filter_map(|from| f.terminator(from));
        match (f.opcode(pad), f.parent_pad(pad).and_then(Value::as_inst)) {
            (Opcode::LandingPad, _) => ensure!(
                branches.all(|branch| self.only_unwinds_to(branch, block)),
                "Block containing LandingPadInst must be jumped to only by the unwind edge of an \
                 invoke.",
                pad
            ),
            (Opcode::CatchPad, Some(switch)) => {
                ensure!(
                    branches.all(|branch| branch == switch),
                    "Block containg CatchPadInst must be jumped to only by its catchswitch.",
                    pad
                );
                ensure!(
                    f.unwind_target(switch) != Some(block),
                    "Catchswitch cannot unwind to one of its catchpads",
                    switch,
                    pad
                );
            }
            _ => branches.try_for_each(|branch| self.unwind_edge(branch, pad))?,
        }
        Ok(())
    }

    fn only_unwinds_to(&self, branch: Inst, block: Block) -> bool {
        self.f.opcode(branch) == Opcode::Invoke && self.f.targets(branch).next() != Some(block)
    }

    /// An edge may leave any number of funclets, and must then enter exactly one.
    fn unwind_edge(&self, branch: Inst, pad: Inst) -> Check {
        let (f, outside) = (self.f, self.f.parent_pad(pad));
        let mut from = match f.opcode(branch) {
            Opcode::CleanupRet => {
                ensure!(
                    f.operands(branch).first().copied() != outside,
                    "A cleanupret must exit its cleanup",
                    branch
                );
                f.operand(branch, 0)
            }
            Opcode::CatchSwitch => branch.into(),
            _ => {
                ensure!(
                    self.only_unwinds_to(branch, f.block_of(pad)),
                    "EH pad must be jumped to via an unwind edge",
                    pad,
                    branch
                );
                let is_inert = |site| {
                    self.call_has(&site, Attr::NoUnwind)
                        && site.function.is_some_and(|callee| {
                            self.is_reserved(callee) && !self.becomes_call(callee)
                        })
                };
                if self.site(branch).is_some_and(is_inert) {
                    return Ok(());
                }
                self.bundle(branch, "funclet")
                    .and_then(|bundle| bundle.first().copied())
                    .unwrap_or(self.no_pad())
            }
        };
        let mut left = FxHashSet::default();
        loop {
            ensure!(
                from != pad.into(),
                "EH pad cannot handle exceptions raised within it",
                from,
                branch
            );
            if Some(from) == outside {
                return Ok(());
            }
            ensure!(
                from != self.no_pad(),
                "A single unwind edge may only enter one EH pad",
                branch
            );
            ensure!(left.insert(from), "EH pad jumps through a cycle of pads", from);
            from = require!(
                self.parent(from),
                "Parent pad must be catchpad/cleanuppad/catchswitch",
                branch
            );
        }
    }

    /// Where a user of a pad's token unwinds to: a pad, or [`Body::no_pad`] for the caller.
    fn destination(&self, user: Inst) -> Check<Option<Value>> {
        let pad = self.unwind_pad(user);
        match self.f.opcode(user) {
            Opcode::CleanupRet if pad.is_none() => Ok(Some(self.no_pad())),
            // A `catchswitch` that names no target may also not unwind at all.
            Opcode::CleanupRet | Opcode::Invoke | Opcode::CatchSwitch => {
                Ok(pad.filter(|&pad| self.f.opcode(pad).is_eh_pad()).map(Value::from))
            }
            Opcode::Call | Opcode::CatchRet | Opcode::CleanupPad => Ok(None),
            _ => Err(fault!("Bogus funclet pad use", user)),
        }
    }

    /// Every edge that unwinds out of a funclet goes to one place. A nested cleanup has its own
    /// check, so the first edge out of it speaks for the rest.
    fn exits_agree(&self, funclet: Inst) -> Check {
        let f = self.f;
        let (mut pending, mut seen, mut settled) =
            (vec![funclet], FxHashSet::default(), FxHashSet::default());
        let mut first: Option<(Inst, Value)> = None;
        while let Some(pad) = pending.pop() {
            if pad != funclet && f.parent_pad(pad).is_some_and(|parent| settled.contains(&parent)) {
                continue;
            }
            ensure!(seen.insert(pad), "FuncletPadInst must not be nested within itself", pad);
            for user in f.users(pad) {
                pending.extend((f.opcode(user) == Opcode::CleanupPad).then_some(user));
                let Some(target) = self.destination(user)? else { continue };
                let stays_in = self.parent(target);
                if stays_in == Some(pad.into()) {
                    continue;
                }
                let outwards = std::iter::successors(Some(pad.into()), |&inner| self.parent(inner))
                    .take(seen.len());
                let mut left = outwards.take_while(|&each| Some(each) != stays_in);
                if left.any(|each| {
                    each == funclet.into() || {
                        settled.insert(each);
                        false
                    }
                }) {
                    let (earlier, expected) = *first.get_or_insert((user, target));
                    ensure!(
                        target == expected,
                        "Unwind edges out of a funclet pad must have the same unwind dest",
                        funclet,
                        user,
                        earlier
                    );
                }
                if pad != funclet {
                    break;
                }
            }
        }
        first.map_or(Ok(()), |(exit, target)| self.exit_fits_parent(funclet, exit, target))
    }

    fn exit_fits_parent(&self, funclet: Inst, exit: Inst, target: Value) -> Check {
        let parent = self.f.parent_pad(funclet);
        if let Some(switch) =
            parent.and_then(|parent| self.f.as_opcode(parent, Opcode::CatchSwitch))
        {
            let expected = self.unwind_pad(switch).map_or(self.no_pad(), Value::from);
            ensure!(
                target == expected,
                "Unwind edges out of a catch must have the same unwind dest as the parent \
                 catchswitch",
                funclet,
                exit,
                switch
            );
        } else if self.parent(target) == parent {
            self.exceptions.to_siblings.borrow_mut().push((funclet, exit));
        }
        Ok(())
    }

    pub(crate) fn sibling_unwinds(&self) -> Check {
        let edges = self.exceptions.to_siblings.borrow();
        let exits: FxHashMap<Inst, Inst> = edges.iter().copied().collect();
        let next = |pad: &Inst| self.unwind_pad(*exits.get(pad)?);
        let mut found_from = FxHashMap::default();
        for &(start, _) in edges.iter() {
            let met = std::iter::successors(Some(start), next).find_map(|pad| {
                match found_from.get(&pad) {
                    Some(&origin) => Some((pad, origin)),
                    None => found_from.insert(pad, start).and(None),
                }
            });
            if let Some((head, _)) = met.filter(|&(_, origin)| origin == start) {
                let cycle =
                    std::iter::successors(Some(head), |pad| next(pad).filter(|&pad| pad != head));
                let shown = cycle.flat_map(|pad| {
                    [Some(pad), exits.get(&pad).copied().filter(|&exit| exit != pad)]
                });
                return Err(fault!(
                    "EH pads can't handle each other's exceptions",
                    Subject::Several(shown.map(Subject::from).collect())
                ));
            }
        }
        Ok(())
    }

    /// Whether a block runs in a funclet, under a personality that has them.
    pub(crate) fn is_in_funclet(&self, block: Block) -> bool {
        const SCOPED: &[&[u8]] = &[
            b"__CxxFrameHandler3",
            b"_except_handler3",
            b"_except_handler4",
            b"__C_specific_handler",
            b"ProcessCLRException",
            b"__gxx_wasm_personality_v0",
        ];
        let personality = self.module[self.f.global()]
            .as_function()
            .and_then(|header| self.as_function(header.personality?));
        personality.is_some_and(|personality| SCOPED.contains(&self.module.name(personality)))
            && self.exceptions.funclet_blocks.get_or_init(|| self.funclet_blocks()).contains(&block)
    }

    fn funclet_blocks(&self) -> FxHashSet<Block> {
        let f = self.f;
        let (mut stack, mut seen) = (vec![(f.entry(), false)], FxHashSet::default());
        while let Some((block, inherited)) = stack.pop() {
            let pad = f.first_non_phi(block).filter(|&pad| f.opcode(pad).is_eh_pad());
            let inside = pad.map_or(inherited, |pad| self.is_funclet(pad.into()));
            if seen.insert((block, inside)) {
                let catch_return =
                    f.terminator(block).filter(|&last| f.opcode(last) == Opcode::CatchRet);
                let resumed = catch_return
                    .and_then(|last| self.parent(self.parent(*f.operands(last).first()?)?));
                let inside = resumed.map_or(inside, |pad| self.is_funclet(pad));
                stack.extend(f.successors(block).map(|next| (next, inside)));
            }
        }
        seen.into_iter().filter_map(|(block, inside)| inside.then_some(block)).collect()
    }
}
