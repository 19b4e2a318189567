//! Branches and switches, and the code that their constant conditions cut off.

use crate::prelude::*;
use litkit_analysis::effects::always_continues;
use litkit_ir::{Block, ConstantKind};

impl Combiner<'_> {
    pub(crate) fn branch(&mut self, inst: Inst) -> Option<Value> {
        let (q, &[condition, if_true, if_false]) = (self.query(), self.f.operands(inst)) else {
            return None;
        };
        match (condition.as_constant(), q.as_not(condition)) {
            (Some(_), _) => self.cut_edges(
                inst,
                self.cx
                    .as_u64(condition)
                    .and_then(|holds| if holds == 1 { if_true } else { if_false }.as_block()),
            ),
            _ if if_true == if_false => self.set_operand(inst, 0, Constant::FALSE),
            (_, Some(opposite)) => {
                self.swap_arms(inst);
                self.set_operand(inst, 0, opposite)
            }
            _ if let Some(holds) = q.decided(condition) => {
                self.set_operand(inst, 0, Constant::bool(holds))
            }
            _ => None,
        }
    }

    pub(crate) fn switch(&mut self, inst: Inst) -> Option<Value> {
        let (q, tested) = (self.query(), self.f.operand(inst, 0));
        if let Some(constant) = tested.as_constant() {
            let case = self.f.switch_cases(inst).find(|case| case.0 == constant).map(|case| case.1);
            return self.cut_edges(
                inst,
                case.or(self.f.operand(inst, 1).as_block())
                    .filter(|_| self.cx.as_int(constant).is_some()),
            );
        }
        let term = q.term(tested);
        let [a, b, _] = term.args;
        let undo = |case: Int| match (term.kind.opcode(), q.int(a), q.int(b)) {
            (Opcode::Add, _, Some(addend)) => Some((a, case - addend)),
            (Opcode::Xor, _, Some(mask)) => Some((a, case ^ mask)),
            (Opcode::Sub, Some(minuend), _) => Some((b, minuend - case)),
            (opcode @ (Opcode::ZExt | Opcode::SExt), ..) => {
                Some((a, case.narrowed(q.bits(a), opcode == Opcode::SExt)?))
            }
            _ => None,
        };
        let cases: Vec<_> = self
            .f
            .switch_cases(inst)
            .map(|case| undo(q.int(case.0.into())?))
            .collect::<Option<_>>()?;
        for (index, &(_, case)) in cases.iter().enumerate() {
            self.f.set_operand(inst, 2 + 2 * index, self.query().constant(Type::I1, case));
        }
        self.set_operand(inst, 0, cases.first()?.0)
    }

    /// Notes that a terminator on a constant takes no edge but those to `taken`.
    fn cut_edges(&mut self, terminator: Inst, taken: Option<Block>) -> Option<Value> {
        let is_undefined = self.f.operand(terminator, 0).as_constant().is_some_and(|tested| {
            matches!(self.cx.constant(tested), ConstantKind::Undef | ConstantKind::Poison)
        });
        if taken.is_some() || is_undefined {
            let from = self.f.block_of(terminator);
            let edges = self
                .f
                .targets(terminator)
                .filter(|&to| Some(to) != taken)
                .map(|to| (from, to))
                .collect();
            self.kill_edges(edges);
        }
        None
    }

    /// Goes in waves, so that a block is looked at once however many of its edges die together.
    pub(crate) fn kill_edges(&mut self, mut edges: Vec<(Block, Block)>) {
        while !edges.is_empty() {
            let mut targets: Vec<_> = edges
                .drain(..)
                .filter(|&edge| !self.dead.contains(edge.1) && self.dead_edges.insert(edge))
                .map(|edge| edge.1)
                .collect();
            targets.sort_unstable();
            targets.dedup();
            for to in targets {
                self.poison_inputs(to);
                if self.f.predecessors(to).all(|from| {
                    self.dead_edges.contains(&(from, to)) || self.dominators.dominates(to, from)
                }) {
                    self.empty_block(to);
                    edges.extend(self.f.successors(to).map(|next| (to, next)));
                }
            }
        }
    }

    fn poison_inputs(&mut self, to: Block) {
        for phi in self.f.phis(to).collect::<Vec<_>>() {
            let poison = self.cx.poison(self.f.ty(phi));
            for index in 0..self.f.operands(phi).len() {
                if self.dead_edges.contains(&(self.f.incoming_blocks(phi)[index], to))
                    && self.f.operand(phi, index) != poison.into()
                {
                    self.set_operand(phi, index, poison);
                }
            }
        }
    }

    /// Erases what can be erased of a block that never runs.
    pub(crate) fn empty_block(&mut self, block: Block) {
        self.dead.insert(block);
        self.erase_from(self.f.first_inst(block));
    }

    fn erase_from(&mut self, first: Option<Inst>) {
        let rest: Vec<_> = std::iter::successors(first, |&inst| self.f.next_inst(inst)).collect();
        for &inst in rest.iter().rev() {
            let opcode = self.f.opcode(inst);
            if !opcode.is_terminator()
                && !opcode.is_eh_pad()
                && self.f.ty(inst) != Type::TOKEN
                && !self.is_must_tail(inst)
            {
                self.erase(inst);
            }
        }
    }

    /// Says that an instruction is undefined behaviour, by a store to poison, and erases it.
    pub(crate) fn mark_undefined(&mut self, inst: Inst) -> Option<Value> {
        self.plain_store(
            Constant::TRUE.into(),
            self.cx.poison(Type::PTR).into(),
            litkit_ir::Align::ONE,
        );
        self.erase(inst)
    }

    /// Nothing after an instruction runs.
    pub(crate) fn cut_off_after(&mut self, inst: Inst) -> Option<Value> {
        let block = self.f.block_of(inst);
        self.erase_from(self.f.next_inst(inst));
        self.kill_edges(self.f.successors(block).map(|to| (block, to)).collect());
        None
    }

    /// What is sure to lead to undefined behaviour need not run.
    pub(crate) fn before_unreachable(&mut self, inst: Inst) -> Option<Value> {
        let is_removable = |&before: &Inst| {
            always_continues(self.module, self.f, before)
                && !self.f.opcode(before).is_eh_pad()
                && self.f.ty(before) != Type::TOKEN
        };
        let before = self.f.prev_inst(inst).filter(is_removable)?;
        self.erase(before).map(|_| inst.into())
    }
}
