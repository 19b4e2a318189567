//! What rewrites work with: the list of instructions to visit, and ways to make and change them.

use crate::Options;
use crate::prelude::*;
use litkit_analysis::Dominators;
use litkit_analysis::effects::is_trivially_dead;
use litkit_ir::{Block, Context, EntitySet, Function, Module, Node, Op, Position};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) struct Combiner<'a> {
    pub(crate) module: &'a Module,
    pub(crate) f: &'a mut Function,
    pub(crate) cx: &'static Context,
    pub(crate) dominators: &'a Dominators,
    pub(crate) options: Options,
    pub(crate) has_changed: bool,
    /// Blocks that only branches on constants lead to, and that have been emptied.
    pub(crate) dead: EntitySet<Block>,
    pub(crate) dead_edges: FxHashSet<(Block, Block)>,
    /// The last is visited next.
    pending: Vec<Inst>,
    /// Made or touched by the present rewrite. They are visited next, in this order.
    touched: Vec<Inst>,
    is_pending: EntitySet<Inst>,
    /// New instructions go before it.
    anchor: Option<Inst>,
    location: Option<Node>,
}

impl<'a> Combiner<'a> {
    pub(crate) fn new(
        module: &'a Module,
        f: &'a mut Function,
        dominators: &'a Dominators,
        options: Options,
    ) -> Self {
        let (dead, dead_edges) = Default::default();
        let (pending, touched) = (Vec::with_capacity(f.inst_bound()), Vec::with_capacity(32));
        let is_pending = EntitySet::with_capacity(f.inst_bound());
        Combiner {
            module,
            cx: f.cx,
            f,
            dominators,
            options,
            has_changed: false,
            dead,
            dead_edges,
            pending,
            touched,
            is_pending,
            anchor: None,
            location: None,
        }
    }

    /// Lists the instructions of the blocks that can run, which are given in reverse postorder.
    pub(crate) fn start(&mut self, order: &[Block]) {
        let unreachable: Vec<_> =
            self.f.blocks().filter(|&block| !self.dominators.is_reachable(block)).collect();
        unreachable.iter().for_each(|&block| self.empty_block(block));
        self.kill_edges(
            unreachable
                .iter()
                .flat_map(|&block| self.f.successors(block).map(move |to| (block, to)))
                .collect(),
        );
        for &block in order.iter().rev() {
            let mut next = self.f.last_inst(block);
            while let Some(inst) = next {
                next = self.f.prev_inst(inst);
                if is_trivially_dead(self.module, self.f, inst) {
                    self.erase(inst);
                    continue;
                }
                self.fold_constant_operands(inst);
                self.is_pending.insert(inst);
                self.pending.push(inst);
            }
        }
        self.touched.clear();
    }

    fn fold_constant_operands(&mut self, inst: Inst) {
        for index in 0..self.f.operands(inst).len() {
            if let Some(old) = self
                .f
                .operand(inst, index)
                .as_constant()
                .filter(|constant| constant.interned_index().is_some())
                && let new = self.query().folder().refold(old)
                && new != old
            {
                self.f.set_operand(inst, index, new);
                self.has_changed = true;
            }
        }
    }

    pub(crate) fn next(&mut self) -> Option<Inst> {
        while let Some(inst) = self.touched.pop() {
            // What has lost its last use goes first, so that rules see true counts of uses.
            if self.f.placed_in(inst).is_some() && is_trivially_dead(self.module, self.f, inst) {
                self.erase(inst);
            } else if self.is_pending.insert(inst) {
                self.pending.push(inst);
            }
        }
        std::iter::from_fn(|| self.pending.pop()).find(|&inst| {
            self.is_pending.remove(inst);
            self.f.placed_in(inst).is_some_and(|block| !self.dead.contains(block))
        })
    }

    /// Questions are now asked at this instruction, and new ones go before it.
    pub(crate) fn enter(&mut self, inst: Inst) {
        (self.anchor, self.location) = (Some(inst), self.f.location(inst));
    }

    /// Makes instructions before another than the present one.
    pub(crate) fn before<T>(&mut self, inst: Inst, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.anchor.replace(inst);
        let made = make(self);
        self.anchor = outer;
        made
    }

    #[inline]
    pub(crate) fn query(&self) -> Query<'_> {
        let mut q = Query::new(self.module, self.f).with_dominators(self.dominators);
        q.context = self.anchor;
        q
    }

    pub(crate) fn term(&self, value: impl Into<Value>) -> Term {
        self.query().term(value.into())
    }

    pub(crate) fn revisit(&mut self, value: Value) {
        self.touched.extend(value.as_inst());
    }

    pub(crate) fn revisit_users(&mut self, inst: Inst) {
        let users = self.f.users(inst).filter(|&user| self.is_pending.insert(user));
        self.pending.extend(users);
    }

    /// After a value has lost a use: it may be dead, or have only one left.
    fn released(&mut self, value: Value) {
        if let Some(inst) = value.as_inst() {
            self.touched.push(inst);
            if self.f.has_one_use(inst) {
                self.touched.extend(self.f.users(inst));
            }
        }
    }

    pub(crate) fn revisit_operands(&mut self, inst: Inst) {
        self.touched.extend(self.f.operands(inst).iter().filter_map(|operand| operand.as_inst()));
    }

    pub(crate) fn replace(&mut self, inst: Inst, value: Value) {
        self.revisit_users(inst);
        self.f.replace_all_uses(inst, value);
        self.revisit(inst.into());
        self.has_changed = true;
    }

    /// Returns what a rewrite returns for a change of this instruction.
    pub(crate) fn erase(&mut self, inst: Inst) -> Option<Value> {
        (self.options.salvage)(self.module, self.f, inst);
        let operands: SmallVec<[Value; 4]> = self.f.operands(inst).into();
        self.revisit_users(inst);
        self.f.erase(inst);
        operands.into_iter().for_each(|operand| self.released(operand));
        self.has_changed = true;
        Some(inst.into())
    }

    /// Returns what a rewrite returns for a change of this instruction.
    pub(crate) fn set_operand(
        &mut self,
        inst: Inst,
        index: usize,
        value: impl Into<Value>,
    ) -> Option<Value> {
        let old = self.f.operand(inst, index);
        self.f.set_operand(inst, index, value);
        self.released(old);
        self.revisit(inst.into());
        self.has_changed = true;
        Some(inst.into())
    }

    /// `None` if it has them all.
    pub(crate) fn add_flags(&mut self, value: Value, flags: Flags) -> Option<Value> {
        let own = &mut self.f.op_mut(value.as_inst()?).flags;
        (std::mem::replace(own, *own | flags) != *own).then_some(value)
    }

    /// Takes away all that can make an instruction poison although its operands are not.
    pub(crate) fn drop_promises(&mut self, inst: Inst) {
        self.f.op_mut(inst).flags &= Flags::FAST - Flags::NNAN - Flags::NINF;
        if let Some(call) = self.f.op_mut(inst).call_mut() {
            call.attrs = call.attrs.with_result(self.cx, litkit_ir::AttrSet::EMPTY);
            self.f.set_attachment(inst, litkit_ir::MdKind::RANGE, None);
        }
    }

    /// Puts the simpler of the first two operands second. Returns whether that exchanged them.
    pub(crate) fn order_operands(&mut self, inst: Inst) -> bool {
        let q = self.query();
        let rank = |index| {
            let value = self.f.operand(inst, index);
            match (value.as_constant(), value.as_inst().map(|inst| (self.f.opcode(inst), inst))) {
                (Some(constant), _) => u8::from(!self.cx.is_undef_or_poison(constant)),
                (_, Some((Opcode::Xor, _))) if q.as_not(value).is_some() => 2,
                (_, Some((Opcode::Sub, sub))) if q.is_null(self.f.operand(sub, 0)) => 2,
                (_, Some((opcode, _))) if opcode.is_cast() || opcode == Opcode::FNeg => 2,
                _ => 3,
            }
        };
        let is_reversed = rank(0) < 3 && rank(0) < rank(1);
        if is_reversed {
            self.f.swap_operands(inst, 0, 1);
        }
        is_reversed
    }
}

/// Making instructions.
impl Combiner<'_> {
    pub(crate) fn insert(&mut self, op: Op, operands: &[Value]) -> Inst {
        let inst = self.f.create(op, operands);
        self.place(inst)
    }

    pub(crate) fn place(&mut self, inst: Inst) -> Inst {
        let anchor = self.anchor.expect("an instruction is being visited");
        let among_phis = self.f.opcode(anchor) == Opcode::Phi && self.f.opcode(inst) != Opcode::Phi;
        let position = if among_phis {
            self.f.insertion_point(self.f.block_of(anchor))
        } else {
            Position::Before(anchor)
        };
        self.f.insert(inst, position);
        self.f.set_location(inst, self.location);
        self.touched.push(inst);
        inst
    }
}
