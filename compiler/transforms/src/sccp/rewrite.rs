//! Putting what the solver has found into a function.

use super::lattice::State;
use super::solver::Solver;
use crate::utils::debug_info::salvage;
use crate::utils::terminators::{end_of, jump_instead, remove_cases};
use crate::utils::unreachable::{cut_off_at, erase_blocks};
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{Flags, Function, Inst, Module, Opcode, TailKind, Value};
use litkit_values::{Query, Range};

pub(super) struct Changes {
    pub values: bool,
    pub edges: bool,
}

impl Solver {
    pub(super) fn rewrite(&self, module: &Module, f: &mut Function) -> Changes {
        let mut changes = Changes { values: false, edges: false };
        let (live, dead): (Vec<_>, Vec<_>) =
            f.blocks().partition(|&block| self.blocks.contains(block));
        let insts: Vec<_> = live.iter().flat_map(|&block| f.insts(block)).collect();
        // Flags first, as they rest on the branches that the replacements may remove.
        for &inst in &insts {
            if let Some(op) =
                self.refined(&self.query(module, f), inst).filter(|op| op != f.op(inst))
            {
                *f.op_mut(inst) = op;
                changes.values = true;
            }
        }
        for value in f.args().map(Value::from).chain(insts.iter().map(|&inst| inst.into())) {
            changes.values |= self.replace(module, f, value).is_some();
        }
        for &block in &live {
            let end = end_of(f, block);
            let is_live = |to| self.edges.contains(&(block, to));
            if f.targets(end).all(is_live) {
                continue;
            }
            changes.edges = true;
            let first = f.targets(end).find(|&to| is_live(to));
            match first.map(|first| (first, f.targets(end).all(|to| to == first || !is_live(to)))) {
                None => cut_off_at(f, end),
                Some((only, true)) => _ = jump_instead(f, block, only),
                _ => trim_switch(f, end, is_live),
            }
        }
        changes.edges |= !dead.is_empty();
        match dead.split_first() {
            Some((&entry, rest)) if entry == f.entry() => {
                f.first_inst(entry).into_iter().for_each(|first| cut_off_at(f, first));
                erase_blocks(f, rest);
            }
            _ => erase_blocks(f, &dead),
        }
        changes
    }

    fn replace(&self, module: &Module, f: &mut Function, value: Value) -> Option<()> {
        let (q, ty) = (Query::new(module, f), f.ty(value));
        let is_fixed = |inst: Inst| {
            f.op(inst).call().is_some_and(|call| {
                call.tail == Some(TailKind::MustTail) || f.bundles(inst).next().is_some()
            })
        };
        let constant = match self.state(&q, value) {
            _ if ty == litkit_ir::Type::VOID
                || ty == litkit_ir::Type::TOKEN
                || value.as_inst().is_some_and(is_fixed) =>
            {
                return None;
            }
            State::Unknown => f.cx.poison(ty),
            State::Undef => f.cx.undef(ty),
            state => state.constant(&q, ty)?,
        };
        let is_used = f.is_used(value);
        f.replace_all_uses(value, constant);
        let dead =
            value.as_inst().filter(|&inst| is_trivially_dead(module, f, inst)).inspect(|&inst| {
                salvage(module, f, inst);
                f.erase(inst);
            });
        (is_used || dead.is_some()).then_some(())
    }

    /// An operation with the flags, or in the unsigned form, that its operands' ranges allow.
    fn refined(&self, q: &Query, inst: Inst) -> Option<litkit_ir::Op> {
        use Opcode::*;
        let (mut op, &first) = (*q.f.op(inst), q.f.operands(inst).first()?);
        if op.opcode == GetElementPtr && op.flags.contains(Flags::NUSW) {
            let is_forward = |&index: &Value| {
                q.is_int(index)
                    && self.state_at(q, index, inst).range(q, q.bits(index)).is_non_negative()
            };
            return q.f.operands(inst)[1..]
                .iter()
                .all(is_forward)
                .then(|| op.with_flags(op.flags | Flags::NUW));
        }
        if !matches!(
            op.opcode,
            Add | Sub | Mul | Shl | SExt | SiToFp | ZExt | UiToFp | AShr | SDiv | SRem | Trunc
        ) || !q.is_int(first)
        {
            return None;
        }
        let range = |index: usize| -> Range {
            let operand = q.f.operand(inst, index);
            if operand.as_constant().is_some() {
                q.range(operand)
            } else {
                self.state_at(q, operand, inst).range(q, q.bits(operand))
            }
        };
        let left = Some(range(0)).filter(|left| !left.is_full() || op.opcode.is_binary())?;
        let flags = |is_exact: &dyn Fn(bool) -> bool| {
            [(Flags::NUW, false), (Flags::NSW, true)]
                .into_iter()
                .filter(|pair| is_exact(pair.1))
                .map(|pair| pair.0)
                .collect::<Flags>()
        };
        match op.opcode {
            Add | Sub | Mul | Shl => {
                op.flags |= flags(&|signed| left.never_overflows(op.opcode, range(1), signed))
            }
            Trunc => {
                op.flags |= flags(&|signed| {
                    Range::full(q.bits_of(op.ty)).resize(left.bits(), signed).covers(left)
                })
            }
            _ if !left.is_non_negative() => return None,
            SExt | ZExt => (op.opcode, op.flags) = (ZExt, Flags::NNEG),
            SiToFp | UiToFp => (op.opcode, op.flags) = (UiToFp, Flags::NNEG),
            AShr => op.opcode = LShr,
            _ if !range(1).is_non_negative() => return None,
            SDiv => op.opcode = UDiv,
            _ => op.opcode = URem,
        }
        Some(op)
    }
}

/// Removes the cases of a switch that are never taken, and makes such a default unreachable.
fn trim_switch(f: &mut Function, switch: Inst, is_live: impl Fn(litkit_ir::Block) -> bool) {
    remove_cases(f, switch, false, |_, _, to| !is_live(to));
    if let Some(default) = f.operand(switch, 1).as_block().filter(|&default| !is_live(default)) {
        let nowhere = f.add_block("default.unreachable", Some(default));
        f.builder(litkit_ir::Position::End(nowhere)).unreachable();
        crate::utils::phis::remove_edge(f, f.block_of(switch), default);
        f.set_target(switch, 0, nowhere);
    }
}
