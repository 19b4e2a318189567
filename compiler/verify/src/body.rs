//! The walk over a function's body, and the rules for all instructions: phis against the edges,
//! and definitions before their uses.

use crate::checker::Checker;
use crate::convergence::Convergence;
use crate::exceptions::Exceptions;
use crate::fault::Check;
use crate::references::is_attached_call;
use litkit_analysis::Dominators;
use litkit_ir::{
    Block, Constant, ConstantKind, Function, Global, Inst, Node, Opcode, Type, Value, ValueKind,
};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};

/// The checker of one function, every block of which has a terminator.
pub(crate) struct Body<'a> {
    checker: &'a Checker<'a>,
    pub(crate) f: &'a Function,
    pub(crate) subprogram: Option<Node>,
    dominators: OnceCell<Dominators>,
    pub(crate) exceptions: Exceptions,
    pub(crate) convergence: RefCell<Convergence>,
    pub(crate) escapes_frame: Cell<bool>,
    pub(crate) scope_declarations: RefCell<Vec<Inst>>,
    /// The debug variable of each argument, by its number.
    pub(crate) argument_variables: RefCell<rustc_hash::FxHashMap<u64, Node>>,
}

impl<'a> std::ops::Deref for Body<'a> {
    type Target = Checker<'a>;

    #[inline]
    fn deref(&self) -> &Checker<'a> {
        self.checker
    }
}

impl<'a> Body<'a> {
    pub(crate) fn new(checker: &'a Checker<'a>, f: &'a Function) -> Self {
        let (
            dominators,
            exceptions,
            convergence,
            escapes_frame,
            scope_declarations,
            argument_variables,
        ) = Default::default();
        let subprogram = checker.subprogram_of_function(f.global());
        Body {
            checker,
            f,
            subprogram,
            dominators,
            exceptions,
            convergence,
            escapes_frame,
            scope_declarations,
            argument_variables,
        }
    }

    pub(crate) fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.f))
    }

    pub(crate) fn blocks(&self) {
        let f = self.f;
        for block in f.blocks() {
            self.report(self.phis_match_edges(block));
            for inst in f.insts(block) {
                if !f.records(inst).is_empty() {
                    self.report(self.records(inst));
                }
                self.report(self.instruction(inst));
            }
        }
        self.report(self.sibling_unwinds());
        self.convergence_regions();
        self.report(self.declared_scopes());
    }

    fn phis_match_edges(&self, block: Block) -> Check {
        let f = self.f;
        if f.phis(block).next().is_none() {
            return Ok(());
        }
        let mut edges: SmallVec<[Block; 8]> = f.predecessors(block).collect();
        edges.sort_unstable();
        for phi in f.phis(block) {
            ensure!(
                f.operands(phi).len() == edges.len(),
                "PHINode should have one entry for each predecessor of its parent basic block!",
                phi
            );
            let mut entries: SmallVec<[(Value, Block); 8]> = f.incoming(phi).collect();
            entries.sort_by_key(|&(_, from)| from);
            let mut previous = None;
            for (&(value, from), &edge) in entries.iter().zip(&edges) {
                let other = previous
                    .replace((value, from))
                    .filter(|other| other.1 == from)
                    .map(|other| other.0);
                ensure!(
                    other.is_none_or(|other| other == value),
                    "PHI node has multiple entries for the same basic block with different \
                     incoming values!",
                    phi,
                    from,
                    value,
                    other
                );
                ensure!(
                    from == edge,
                    "PHI node entries do not match predecessors!",
                    phi,
                    from,
                    edge
                );
            }
        }
        Ok(())
    }

    /// What holds whatever the opcode.
    pub(crate) fn common(&self, inst: Inst) -> Check {
        let f = self.f;
        let (op, operands) = (f.op(inst), f.operands(inst));
        let (block, is_phi) = (f.block_of(inst), op.opcode == Opcode::Phi);
        ensure!(
            is_phi || !operands.contains(&inst.into()) || !self.dominators().is_reachable(block),
            "Only PHI nodes may reference their own value!",
            inst
        );
        ensure!(op.ty != Type::METADATA || op.opcode.is_call(), "Invalid use of metadata!", inst);
        for (index, &operand) in operands.iter().enumerate() {
            match operand.kind() {
                ValueKind::Inst(def) => {
                    let home = require!(
                        f.placed_in(def),
                        "Referring to an instruction that is not in a basic block!",
                        inst
                    );
                    // The two common cases need no dominator tree.
                    let is_plain = match home == block {
                        true => !is_phi && f.comes_before(def, inst),
                        false => home == f.entry() && !f.opcode(def).is_terminator(),
                    };
                    if !is_plain {
                        self.report(self.dominates_use(def, inst, index));
                    }
                }
                ValueKind::Constant(constant) => self.constant_operand(inst, index, constant)?,
                ValueKind::Block(target) => ensure!(
                    f.has_block(target),
                    "Referring to a basic block in another function!",
                    inst
                ),
                _ => {}
            }
        }
        self.attachments(inst)
    }

    fn dominates_use(&self, def: Inst, user: Inst, index: usize) -> Check {
        let f = self.f;
        // Such an invoke is reported for its edges.
        if f.opcode(def) == Opcode::Invoke && f.targets(def).next() == f.unwind_target(def) {
            return Ok(());
        }
        ensure!(
            self.dominators().value_dominates_use(f, def, f.operand_use(user, index)),
            "Instruction does not dominate all uses!",
            def,
            user
        );
        Ok(())
    }

    #[inline]
    fn constant_operand(&self, inst: Inst, index: usize, constant: Constant) -> Check {
        let is_callee =
            || self.f.opcode(inst).is_call() && index + 1 == self.f.operands(inst).len();
        if let Some(global) = constant.as_global() {
            if !self.is_reserved(global) {
                return self.is_in_module(global);
            } else if self.module[global].as_function().is_some() {
                return self.intrinsic_operand(inst, index, global, is_callee());
            }
        } else if constant.interned_index().is_none() {
            return Ok(());
        } else if let ConstantKind::InlineAsm(_) = self.cx.constant(constant) {
            ensure!(is_callee(), "Cannot take the address of an inline asm!", inst);
        }
        self.report(self.constant(constant));
        Ok(())
    }

    fn intrinsic_operand(
        &self,
        inst: Inst,
        index: usize,
        global: Global,
        is_callee: bool,
    ) -> Check {
        if !is_callee && is_attached_call(self.f, inst, index) {
            return Ok(());
        }
        ensure!(is_callee, "Cannot take the address of an intrinsic!", inst);
        ensure!(
            self.f.opcode(inst) != Opcode::Invoke || self.may_be_invoked(global),
            "Cannot invoke an intrinsic other than donothing, patchpoint, statepoint, \
             coro_resume, coro_destroy, clang.arc.attachedcall or wasm.(re)throw",
            inst
        );
        self.is_in_module(global)
    }

    /// The value under any casts between pointers and the `getelementptr`s that `skips` allows.
    pub(crate) fn underlying(&self, mut value: Value, skips: impl Fn(Inst) -> bool) -> Value {
        let f = self.f;
        // Unreachable code may go in circles.
        for _ in 0..f.inst_bound() {
            let Some(inst) = value.as_inst() else { break };
            let is_skipped = match f.opcode(inst) {
                Opcode::BitCast | Opcode::AddrSpaceCast => true,
                opcode => opcode == Opcode::GetElementPtr && skips(inst),
            };
            match f.operands(inst).first() {
                Some(&base) if is_skipped && f.ty(base).is_ptr() => value = base,
                _ => break,
            }
        }
        value.as_constant().map_or(value, |constant| self.without_casts(constant).into())
    }

    pub(crate) fn without_pointer_casts(&self, value: Value) -> Value {
        let is_zero =
            |index: &Value| index.as_constant().is_some_and(|index| self.cx.is_zero(index));
        self.underlying(value, |gep| self.f.operands(gep).iter().skip(1).all(is_zero))
    }
}
