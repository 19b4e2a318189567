//! Finding a constant, or a value that exists already, that an operation can be replaced by.

mod aggregates;
mod arithmetic;
mod calls;
mod compare;
mod float;
mod logic;
mod pointers;
mod select;

use crate::{Kind, Query, Term};
use litkit_analysis::values::simplify_phi;
use litkit_ir::{Constant, Flags, Inst, Op, Opcode, Predicate, Type, Value};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 4]>;

impl Query<'_> {
    /// What every use of an instruction may use instead. The instruction may still have an effect.
    pub fn simplify(&self, inst: Inst) -> Option<Value> {
        self.simplify_with(inst, self.f.operands(inst))
    }

    /// The same, if the instruction had these operands.
    pub fn simplify_with(&self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let (f, op) = (self.f, self.f.op(inst));
        let q = Query { context: self.context.or(f.placed_in(inst).and(Some(inst))), ..*self };
        let result = match op.opcode {
            _ if op.ty == Type::VOID => None,
            Opcode::Load => q.simplify_load(op, operands[0]),
            Opcode::Phi if operands == f.operands(inst) => {
                simplify_phi(self.module, f, inst, |value| self.dominates_phi(value.into(), inst))
            }
            Opcode::Phi => operands
                .first()
                .copied()
                .filter(|first| operands.iter().all(|other| other == first)),
            Opcode::Call | Opcode::Invoke => q.simplify_call(inst, operands),
            _ => q.simplify_op(op, operands),
        }?;
        // Only code that cannot run uses itself.
        Some(if result == inst.into() { self.cx.poison(op.ty).into() } else { result })
    }

    /// The same for an operation that need not exist. It is neither a phi nor a call.
    pub fn simplify_op(&self, op: &Op, operands: &[Value]) -> Option<Value> {
        use Opcode::*;
        if op.opcode != Alloca
            && let Some(constants) = self.all_constant(operands)
            && let Some(result) = self.folder().fold(op, &constants)
        {
            return Some(result.into());
        }
        match op.opcode {
            GetElementPtr => self.simplify_address(op, operands),
            Load => self.simplify_load(op, operands[0]),
            ExtractValue | InsertValue | ExtractElement | InsertElement | ShuffleVector => {
                self.simplify_aggregate(op, operands)
            }
            Alloca | Call => None,
            _ => self.simplify_by_rules(self.term_of(op, operands)),
        }
    }

    fn all_constant(&self, operands: &[Value]) -> Option<SmallVec<[Constant; 4]>> {
        let folder = operands
            .iter()
            .all(|operand| operand.as_constant().is_some())
            .then(|| self.folder())?;
        Some(
            operands
                .iter()
                .filter_map(|operand| operand.as_constant())
                .map(|constant| folder.refold(constant))
                .collect(),
        )
    }

    pub fn simplify_binary(
        &self,
        opcode: Opcode,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        self.simplify_op(&Op::new(opcode, self.ty(a)).with_flags(flags), &[a, b])
    }

    pub(crate) fn simplify_compare(
        &self,
        predicate: Predicate,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let term =
            Term::new(predicate, Flags::empty(), self.cx.with_scalar(self.ty(a), Type::I1), &[]);
        self.simplify_op(&term.op(), &[a, b])
    }

    /// The result of a comparison, if it is always the same.
    pub fn proves(&self, predicate: Predicate, a: Value, b: Value) -> Option<bool> {
        self.int(self.simplify_compare(predicate, a, b)?).map(|result| result == 1)
    }

    /// The query for a simplification inside this one, unless there have been enough.
    fn attempt(&self) -> Option<Self> {
        Some(Query { attempts: self.attempts.checked_sub(1)?, ..*self })
    }

    /// Tries the root's operation, without its promises, on other operands.
    fn retry(&self, root: &Term, a: Value, b: Value) -> Option<Value> {
        self.attempt()?.simplify_op(&root.op().with_flags(root.flags & Flags::FAST), &[a, b])
    }

    fn try_binary(&self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        self.attempt()?.simplify_binary(opcode, Flags::empty(), a, b)
    }

    fn try_compare(&self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        self.attempt()?.simplify_compare(predicate, a, b)
    }

    fn simplify_by_rules(&self, mut root: Term) -> Option<Value> {
        use Opcode::*;
        let [a, b, _] = root.args;
        if a.as_constant().is_some()
            && b.as_constant().is_none()
            && (root.kind.commutes() || root.kind.predicate().is_some())
        {
            root.args.swap(0, 1);
            root.kind = root.kind.predicate().map_or(root.kind, |_| root.kind.flipped(1));
        }
        let (root, opcode) = (&root, root.kind.opcode());
        let has_two = opcode.is_binary() || matches!(opcode, ICmp | FCmp);
        if has_two && (self.is_poison(a) || self.is_poison(b)) {
            return Some(self.cx.poison(root.ty).into());
        }
        let result = match opcode {
            Add => arithmetic::add(self, root),
            Sub => arithmetic::subtract(self, root),
            Mul => arithmetic::multiply(self, root),
            UDiv | SDiv | URem | SRem => arithmetic::divide(self, root),
            Shl | LShr | AShr => arithmetic::shift(self, root),
            And => logic::and(self, root),
            Or => logic::or(self, root),
            Xor => logic::xor(self, root),
            ICmp => compare::integers(self, root),
            FCmp => float::compare(self, root),
            FNeg => self.as_negation(a),
            FAdd | FSub | FMul | FDiv | FRem => float::arithmetic(self, root),
            Select => select::select(self, root),
            Freeze => self.is_well_defined(a).then_some(a),
            _ if opcode.is_cast() => pointers::cast(self, root),
            _ => None,
        };
        result.or_else(|| has_two.then(|| self.by_structure(root))?)
    }

    fn by_structure(&self, root: &Term) -> Option<Value> {
        let opcode = root.kind.opcode();
        let associates =
            matches!(opcode, Opcode::Add | Opcode::Mul | Opcode::And | Opcode::Or | Opcode::Xor);
        let is_worth_threading = !matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Xor)
            && !opcode.allowed_flags().contains(Flags::FAST)
            || opcode == Opcode::FCmp;
        (0..2).find_map(|side| {
            let inner = root.args[side].as_inst().filter(|_| self.attempts > 0)?;
            let other = root.args[1 - side];
            let with = |q: &Query, value| {
                if side == 0 { q.retry(root, value, other) } else { q.retry(root, other, value) }
            };
            match self.f.opcode(inner) {
                own if own == opcode && associates => self.regrouped(root, inner, other),
                Opcode::Select if is_worth_threading => {
                    self.through_select(root, inner, |value| with(self, value))
                }
                Opcode::Phi
                    if is_worth_threading
                        && self.f.operands(inner).len() <= 4
                        && self.dominates_phi(other, inner) =>
                {
                    let others = self.f.incoming(inner).filter(|&(value, _)| value != inner.into());
                    let mut results = others.map(|(value, from)| {
                        with(
                            &Query { context: self.f.terminator(from), attempts: 1, ..*self },
                            value,
                        )
                    });
                    results.next()?.filter(|&first| {
                        self.dominates_phi(first, inner)
                            && results.all(|result| result == Some(first))
                    })
                }
                _ => None,
            }
        })
    }

    /// `(x op y) op z` where `y op z` or `x op z` is simpler.
    fn regrouped(&self, root: &Term, inner: Inst, z: Value) -> Option<Value> {
        let &[x, y] = self.f.operands(inner) else { return None };
        [(x, y), (y, x)].into_iter().find_map(|(kept, joined)| {
            match self.retry(root, joined, z)? {
                same if same == joined => Some(inner.into()),
                result => self.retry(root, kept, result),
            }
        })
    }

    /// An operation on a `select`, where it is simpler on both arms.
    fn through_select(
        &self,
        root: &Term,
        select: Inst,
        apply: impl Fn(Value) -> Option<Value>,
    ) -> Option<Value> {
        let &[condition, a, b] = self.f.operands(select) else { return None };
        let is_compare = root.kind.predicate().is_some() && self.ty(condition) == root.ty;
        let arm = |value: Value, holds: bool| {
            let result = apply(value);
            let test = Term {
                args: root.args.map(|arg| if arg == select.into() { value } else { arg }),
                ..*root
            };
            let decided =
                || self.term_implies(&self.term(condition), holds, &test).filter(|_| is_compare);
            result.or_else(|| Some(self.constant(root.ty, crate::Int::bool(decided()?))))
        };
        let (x, y) = (arm(b, false)?, arm(a, true)?);
        let is = |value, wanted: i32| self.int(value).is_some_and(|int| int == wanted);
        match () {
            _ if x == y || self.is_poison(y) => Some(x),
            _ if self.is_poison(x) => Some(y),
            _ if (y, x) == (a, b) => Some(select.into()),
            _ => (is_compare && is(y, 1) && is(x, 0)).then_some(condition),
        }
    }

    /// Whether a value is there on every edge into a phi's block.
    pub fn dominates_phi(&self, value: Value, phi: Inst) -> bool {
        let (f, Some(inst)) = (self.f, value.as_inst()) else { return true };
        let (Some(home), Some(block)) = (f.placed_in(inst), f.placed_in(phi)) else { return false };
        match self.dominators {
            Some(tree) => tree.is_available_in(f, inst, block),
            None => home == f.entry() && !f.opcode(inst).is_terminator(),
        }
    }

    /// What `value` simplifies to where `old` equals `new`. Unless `may_refine`, the result is no
    /// less poisonous than the value, so that the value can stand in for it.
    pub fn substituted(
        &self,
        value: Value,
        old: Value,
        new: Value,
        may_refine: bool,
    ) -> Option<Value> {
        if value == old {
            return Some(new);
        }
        let (q, inst) = (self.attempt()?.without_undef(), value.as_inst()?);
        let (op, kind) = (self.f.op(inst), self.term(value).kind);
        let is_lanewise = match kind {
            Kind::Call(id) => crate::fold::is_lanewise(id),
            Kind::Op(Opcode::Select | Opcode::GetElementPtr | Opcode::FNeg)
            | Kind::ICmp(_)
            | Kind::FCmp(_) => true,
            _ => op.opcode.is_binary() || op.opcode.is_cast() && op.opcode != Opcode::BitCast,
        };
        if !is_lanewise {
            return None;
        }
        let originals = self.f.operands(inst);
        let operands: Values = originals
            .iter()
            .map(|&operand| q.substituted(operand, old, new, may_refine).unwrap_or(operand))
            .collect();
        if operands[..] == *originals || operands.iter().any(|&operand| self.is_undef(operand)) {
            return None;
        }
        if may_refine {
            let q = Query { context: None, ..q };
            return match kind {
                Kind::Call(_) => q.simplify_call(inst, &operands),
                _ => q.simplify_op(op, &operands),
            }
            .filter(|&result| result != value);
        }
        let term = self.term_of(op, &operands);
        select::exactly(&q, &term).or_else(|| {
            let constants = self.all_constant(&operands).filter(|_| {
                !litkit_analysis::values::can_create_poison(self.module, self.f, inst)
            })?;
            self.folder().fold(op, &constants).map(Value::from)
        })
    }
}
