//! Operations whose value is there at the end of all predecessors, or of all but one.

use super::Numbering;
use crate::utils::expressions::Expression;
use crate::utils::terminators::end_of;
use litkit_ir::{Block, Inst, Op, Opcode, Position, Value};
use smallvec::SmallVec;

type Operands = SmallVec<[Value; 4]>;

impl Numbering<'_> {
    /// An instruction's operands as they are at the end of a predecessor of its block.
    fn operands_from(&self, inst: Inst, block: Block, from: Block) -> Option<Operands> {
        let translate = |&operand: &Value| match operand
            .as_inst()
            .filter(|&source| self.f.placed_in(source) == Some(block))
        {
            Some(phi) if self.f.opcode(phi) == Opcode::Phi => self.f.incoming_value(phi, from),
            Some(_) => None,
            None => Some(operand),
        };
        self.f.operands(inst).iter().map(translate).collect()
    }

    /// Whether a copy can go at the end of `from` and run only on the way to `to`. If the edge must
    /// be split first, that is noted for the next round.
    pub(super) fn has_room(&mut self, from: Block, to: Block) -> bool {
        let end = end_of(self.f, from);
        if self.f.opcode(end) == Opcode::Br && self.f.operands(end).len() == 1 {
            return true;
        }
        let is_plain = matches!(self.f.opcode(end), Opcode::Br | Opcode::Switch)
            && self.f.targets(end).filter(|&target| target == to).count() == 1;
        if is_plain
            && self.edges_to_split.last() != Some(&(from, to))
            && (self.parameters.splits_back_edges || !self.dominators.dominates(to, from))
        {
            self.edges_to_split.push((from, to));
        }
        false
    }

    /// Replaces an operation by a phi of its values in the predecessors, and returns that.
    pub(super) fn merge_from_predecessors(&mut self, inst: Inst, block: Block) -> Option<Value> {
        // A phi of comparisons or of addresses would keep the back end from folding them into their users.
        let is_folded = matches!(
            self.f.opcode(inst),
            Opcode::ICmp | Opcode::FCmp | Opcode::GetElementPtr | Opcode::Call
        );
        if !self.parameters.scalar_pre
            || is_folded
            || self.f.predecessors(block).nth(1).is_none()
            || self.f.predecessors(block).nth(8).is_some()
        {
            return None;
        }
        let (q, mut missing) = (self.query(), None);
        let mut inputs: SmallVec<[(Option<Value>, Block); 4]> = SmallVec::new();
        for from in self.f.predecessors(block) {
            let operands =
                self.operands_from(inst, block, from).filter(|_| self.visited.contains(from))?;
            let value = self.leader(&Expression::with_operands(&q, inst, &operands), from);
            if value.is_none() && missing.replace((from, operands)).is_some() {
                return None;
            }
            inputs.push((value, from));
        }
        let mut copy = None;
        if let Some((from, operands)) = missing {
            if self.may_have_left && !q.is_safe_to_speculate(inst)
                || operands.contains(&end_of(self.f, from).into())
                || !self.has_room(from, block)
            {
                return None;
            }
            let new = self.f.duplicate(inst);
            operands
                .iter()
                .enumerate()
                .for_each(|(index, &operand)| self.f.set_operand(new, index, operand));
            self.f.insert(new, Position::Before(end_of(self.f, from)));
            self.f.set_name(new, ".pre");
            self.leaders
                .entry(Expression::of(&self.query(), new))
                .or_default()
                .push((new.into(), from));
            copy = Some(new.into());
        }
        let phi = self.f.create(Op::new(Opcode::Phi, self.f.ty(inst)), &[]);
        self.f.insert(phi, Position::Start(block));
        for (value, from) in inputs {
            let value = value.or(copy)?;
            self.let_stand_for(value, inst);
            self.f.add_incoming(phi, value, from);
        }
        self.f.set_name(phi, self.f.derived_name(inst, ".pre-phi"));
        self.f.set_location(phi, self.f.location(inst));
        self.replace(inst, phi.into());
        Some(phi.into())
    }
}
