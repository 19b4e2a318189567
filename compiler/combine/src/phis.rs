//! Phis.

use crate::prelude::*;
use litkit_analysis::effects::may_write_memory;
use litkit_ir::{Block, Op};
use litkit_values::metadata;
use smallvec::{SmallVec, smallvec};

impl Combiner<'_> {
    /// A new phi at the start of a block.
    pub(crate) fn phi_of(
        &mut self,
        block: Block,
        ty: Type,
        inputs: impl IntoIterator<Item = (Value, Block)>,
    ) -> Inst {
        let first = self.f.first_inst(block).expect("a block has a terminator");
        let phi = self.before(first, |c| c.insert(Op::new(Opcode::Phi, ty), &[]));
        inputs.into_iter().for_each(|(value, from)| self.f.add_incoming(phi, value, from));
        phi
    }

    /// The value that a condition has on each edge into a block, if its dominator branches on it.
    pub(crate) fn sides_of_branch(
        &self,
        block: Block,
        condition: Value,
    ) -> Option<SmallVec<[(Block, bool); 4]>> {
        let (f, above) = (&*self.f, self.dominators.parent(block)?);
        let branch = f.terminator(above).filter(|&branch| {
            f.opcode(branch) == Opcode::Br && f.operand(branch, 0) == condition
        })?;
        let side = |from: Block| {
            let is_taken = |to| {
                if from == above {
                    to == block
                } else {
                    to != block
                        && f.single_predecessor(to).is_some()
                        && self.dominators.dominates(to, from)
                }
            };
            let mut taken = f.targets(branch).enumerate().filter(|&(_, to)| is_taken(to));
            taken.next().filter(|_| taken.next().is_none()).map(|(index, _)| (from, index == 0))
        };
        f.predecessors(block).map(side).collect()
    }

    pub(crate) fn phi(&mut self, phi: Inst) -> Option<Value> {
        let block = self.f.block_of(phi);
        let has_room =
            self.f.terminator(block).is_some_and(|end| self.f.opcode(end) != Opcode::CatchSwitch);
        self.dead_cycle(phi)
            .or_else(|| self.single_source(phi))
            .or_else(|| {
                has_room.then(|| self.common_operation(phi).or_else(|| self.as_condition(phi)))?
            })
            .or_else(|| self.equal_phi(phi))
    }

    /// A phi that only feeds itself, through other phis and plain operations.
    fn dead_cycle(&self, phi: Inst) -> Option<Value> {
        let f = &*self.f;
        let (mut members, mut next): (SmallVec<[Inst; 16]>, _) = (smallvec![phi], 0);
        while let Some(&member) = members.get(next) {
            for user in f.users(member) {
                let is_plain = matches!(
                    f.opcode(user),
                    Opcode::Phi
                        | Opcode::GetElementPtr
                        | Opcode::Add
                        | Opcode::Sub
                        | Opcode::Mul
                        | Opcode::And
                        | Opcode::Or
                        | Opcode::Xor
                        | Opcode::FAdd
                        | Opcode::FMul
                );
                if !is_plain || members.len() == 16 {
                    return None;
                }
                members.extend((!members.contains(&user)).then_some(user));
            }
            next += 1;
        }
        Some(self.cx.poison(f.ty(phi)).into())
    }

    /// The one value that a few phis pass among themselves.
    fn single_source(&self, phi: Inst) -> Option<Value> {
        let (mut members, mut next, mut source): (SmallVec<[Inst; 8]>, _, _) =
            (smallvec![phi], 0, None);
        while let Some(&member) = members.get(next) {
            for &input in self.f.operands(member) {
                match self.f.as_opcode(input, Opcode::Phi) {
                    Some(other) if members.contains(&other) => {}
                    Some(other) if members.len() < 8 => members.push(other),
                    _ if *source.get_or_insert(input) != input => return None,
                    _ => {}
                }
            }
            next += 1;
        }
        source.filter(|&source| self.query().dominates_phi(source, phi))
    }

    /// Gives a phi the order of its block's first, and finds an earlier one that is the same.
    fn equal_phi(&mut self, phi: Inst) -> Option<Value> {
        let first = self.f.first_inst(self.f.block_of(phi))?;
        if self.f.incoming_blocks(phi) != self.f.incoming_blocks(first)
            && self.f.operands(phi).len() <= 16
        {
            let order = self
                .f
                .incoming_blocks(first)
                .iter()
                .map(|&from| Some((self.f.incoming_value(phi, from)?, from)));
            for (index, (value, from)) in order.collect::<Option<Vec<_>>>()?.into_iter().enumerate()
            {
                self.f.set_operand(phi, index, value);
                self.f.set_incoming_block(phi, index, from);
            }
            self.has_changed = true;
        }
        let f = &*self.f;
        let is_same = |&other: &Inst| {
            other != phi
                && f.op(other) == f.op(phi)
                && f.operands(other) == f.operands(phi)
                && f.incoming_blocks(other) == f.incoming_blocks(phi)
        };
        f.phis(f.block_of(phi)).take(32).find(is_same).map(Value::from)
    }

    /// A phi of `true` and `false` that repeats the branch before it.
    fn as_condition(&mut self, phi: Inst) -> Option<Value> {
        let (f, block) = (&*self.f, self.f.block_of(phi));
        if f.ty(phi) != Type::I1
            || !f.operands(phi).iter().all(|&input| self.cx.as_u64(input).is_some())
        {
            return None;
        }
        let condition = *f.operands(f.terminator(self.dominators.parent(block)?)?).first()?;
        let sides = self.sides_of_branch(block, condition).filter(|sides| sides.len() <= 16)?;
        let agrees = |wanted: bool| {
            sides.iter().all(|&(from, holds)| {
                f.incoming_value(phi, from) == Some(Constant::bool(holds == wanted).into())
            })
        };
        if agrees(true) { Some(condition) } else { agrees(false).then(|| self.not(condition)) }
    }

    /// Whether a load may as well run at the start of the block that follows its own.
    fn can_sink_load(&self, load: Inst, from: Block) -> bool {
        let (q, f) = (self.query(), &*self.f);
        let mut rest = std::iter::successors(Some(load), |&inst| f.next_inst(inst)).enumerate();
        // A stack slot whose address is in a phi could no longer be split or promoted.
        let is_on_stack =
            f.as_opcode(q.base_and_offset(f.operand(load, 0)).0, Opcode::Alloca).is_some();
        f.block_of(load) == from
            && !is_on_stack
            && rest.all(|(count, later)| count < 32 && !may_write_memory(self.module, f, later))
    }

    /// A phi of the same operation on each edge is that operation on a phi.
    fn common_operation(&mut self, phi: Inst) -> Option<Value> {
        use Opcode::*;
        let (q, f) = (self.query(), &*self.f);
        let inputs: SmallVec<[Inst; 4]> = f
            .operands(phi)
            .iter()
            .map(|input| {
                input.as_inst().filter(|&inst| f.users(inst).take(4).all(|user| user == phi))
            })
            .collect::<Option<_>>()?;
        let first = *inputs.first()?;
        let (mut op, opcode) = (*f.op(first), f.opcode(first));
        let is_alike = |&other: &Inst| {
            f.op(other).with_flags(NONE) == op.with_flags(NONE)
                && f.operands(other)
                    .iter()
                    .map(|&it| f.ty(it))
                    .eq(f.operands(first).iter().map(|&it| f.ty(it)))
        };
        let can_move = match opcode {
            Load => {
                op.access().is_some_and(|access| !access.volatile && !access.is_atomic())
                    && inputs.iter().all(is_alike)
                    && f.incoming(phi)
                        .zip(&inputs)
                        .all(|((_, from), &load)| self.can_sink_load(load, from))
            }
            Trunc | ZExt | SExt => {
                !op.ty.is_int() || self.may_resize(op.ty, f.ty(f.operand(first, 0)))
            }
            _ => {
                opcode.is_binary()
                    || opcode.is_cast()
                    || matches!(
                        opcode,
                        ICmp | FCmp | FNeg | GetElementPtr | ExtractValue | InsertValue
                    )
            }
        };
        if !can_move || !inputs.iter().all(is_alike) {
            return None;
        }
        let mut operands: SmallVec<[Value; 4]> = f.operands(first).into();
        let differing: SmallVec<[usize; 2]> = (0..operands.len())
            .filter(|&index| inputs.iter().any(|&other| f.operand(other, index) != operands[index]))
            .collect();
        let is_worse = |&index: &usize| {
            let is_cheap = |&input: &Inst| {
                q.is_immediate(f.operand(input, index)) && index > 0
                    || f.as_opcode(f.operand(input, index), Alloca).is_some()
            };
            opcode == GetElementPtr && inputs.iter().any(is_cheap)
                || opcode.is_binary() && index == 1 && inputs.iter().all(is_cheap)
                || f.ty(operands[index]) == Type::TOKEN
        };
        let is_shared_later = |(index, &operand): (usize, &Value)| {
            !differing.contains(&index) && !q.dominates_phi(operand, phi)
        };
        if differing.len() > if opcode == InsertValue { 2 } else { 1 }
            || differing.iter().any(is_worse)
            || operands.iter().enumerate().any(is_shared_later)
        {
            return None;
        }
        op.flags = inputs.iter().fold(op.flags, |all, &other| all & f.op(other).flags);
        for index in differing {
            let new = self.insert(Op::new(Phi, self.f.ty(operands[index])), &[]);
            for (place, &input) in inputs.iter().enumerate() {
                self.f.add_incoming(
                    new,
                    self.f.operand(input, index),
                    self.f.incoming_blocks(phi)[place],
                );
            }
            let name = if operands.len() == 1 && opcode != ExtractValue {
                self.f.derived_name(phi, ".in")
            } else {
                self.f.derived_name(operands[index], ".pn")
            };
            self.f.set_name(new, name);
            operands[index] = new.into();
        }
        let result = self.insert(op, &operands);
        self.f.set_attachments(result, self.f.attachments(first));
        for &other in &inputs[1..] {
            self.f.set_attachments(result, metadata::combined(&self.query(), result, other, true));
        }
        let location = inputs
            .iter()
            .map(|&input| self.f.location(input))
            .reduce(|a, b| (self.options.merge_locations)(self.cx, a, b));
        self.f.set_location(result, location.flatten());
        Some(result.into())
    }
}
