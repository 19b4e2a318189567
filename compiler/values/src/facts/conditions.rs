//! What one condition says about another, and the conditions that hold at a place.

use crate::{Comparison, Int, Kind, Query, Range, Term};
use litkit_analysis::effects::always_continues;
use litkit_ir::{Block, Flags, Inst, Intrinsic, Opcode, Predicate, Value};

/// How many of a value's users are searched for tests of it, the newest first.
const MAX_USERS: usize = 12;

impl Query<'_> {
    /// Whether every path to `later` has run `first`.
    pub fn runs_before(&self, first: Inst, later: Inst) -> bool {
        match (self.f.placed_in(first), self.f.placed_in(later)) {
            (Some(a), Some(b)) if a == b => self.f.comes_before(first, later),
            (Some(a), Some(b)) => self.block_dominates(a, b),
            _ => false,
        }
    }

    fn block_dominates(&self, above: Block, below: Block) -> bool {
        match self.dominators {
            Some(tree) => tree.is_reachable(below) && tree.dominates(above, below),
            None => {
                above == below
                    || above == self.f.entry()
                    || self.f.single_predecessor(below) == Some(above)
            }
        }
    }

    /// Calls `visit` with each test of a value, or of a simple function of it, whose outcome at the
    /// context is known from a branch or an assumption.
    pub(crate) fn each_condition(&self, value: Value, mut visit: impl FnMut(&Term, bool)) {
        use Opcode::*;
        let (f, Some(context)) = (self.f, self.context) else { return };
        // The only use is the one that the question has come through.
        if f.has_one_use(value) {
            return;
        }
        let mut consider = |test: Inst| {
            if f.ty(test) == litkit_ir::Type::I1
                && let Some(holds) = self.outcome_at(test.into(), context, 0)
            {
                visit(&self.term(test.into()), holds);
            }
        };
        for user in f.users(value).take(MAX_USERS).filter(|&user| user != context) {
            match f.opcode(user) {
                ICmp | FCmp | Trunc => consider(user),
                And | Or | Xor | Add | Shl | LShr | AShr
                    if f.operand(user, 1).as_constant().is_some() =>
                {
                    f.users(user)
                        .take(3)
                        .filter(|&test| f.opcode(test) == ICmp && test != context)
                        .for_each(&mut consider);
                }
                _ => {}
            }
        }
    }

    /// The value that a condition must have for control to reach `context`.
    fn outcome_at(&self, condition: Value, context: Inst, depth: u32) -> Option<bool> {
        let (f, here) = (self.f, self.f.placed_in(context)?);
        f.users(condition).take(4).find_map(|user| match f.opcode(user) {
            Opcode::Br => {
                let is_taken = |to| {
                    f.placed_in(user) != Some(here)
                        && self.block_dominates(to, here)
                        && f.single_predecessor(to).is_some()
                };
                f.targets(user).position(is_taken).map(|index| index == 0)
            }
            Opcode::Call if self.module.called_intrinsic(f, user) == Some(Intrinsic::Assume) => {
                (f.operand(user, 0) == condition && self.assumption_applies(user, context))
                    .then_some(true)
            }
            Opcode::And | Opcode::Or | Opcode::Select | Opcode::Xor
                if depth < 2 && user != context =>
            {
                let (term, outer) =
                    (self.term(user.into()), || self.outcome_at(user.into(), context, depth + 1));
                if self.as_not(term.value).is_some() {
                    return outer().map(|holds| !holds);
                }
                let is_and = [true, false]
                    .into_iter()
                    .find(|&is_and| self.as_logical(&term, is_and).is_some())?;
                outer().filter(|&holds| holds == is_and)
            }
            _ => None,
        })
    }

    /// Whether an `assume` runs whenever `context` does, and does not depend on it.
    fn assumption_applies(&self, assume: Inst, context: Inst) -> bool {
        fn feeds(q: &Query, source: Inst, user: Inst, depth: u32) -> bool {
            let mut operands = q.f.operands(user).iter().filter_map(|operand| operand.as_inst());
            user == source
                || q.runs_before(source, user)
                    && (depth == 0 || operands.any(|operand| feeds(q, source, operand, depth - 1)))
        }
        let f = self.f;
        let mut onwards = std::iter::successors(Some(context), |&inst| {
            f.next_inst(inst).filter(|_| always_continues(self.module, f, inst))
        });
        self.runs_before(assume, context)
            || onwards.by_ref().take(15).any(|inst| inst == assume)
                && !feeds(self, context, assume, 4)
    }

    /// The value of a condition at the context, if branches or assumptions decide it.
    pub fn decided(&self, condition: Value) -> Option<bool> {
        self.outcome_at(condition, self.context?, 0).or_else(|| {
            let (before, holds) = self.entry_condition()?;
            self.implies(before, holds, condition)
        })
    }

    /// The same, by tests of that very value alone.
    pub fn decided_by_branch(&self, condition: Value) -> Option<bool> {
        self.outcome_at(
            Some(condition).filter(|&condition| self.ty(condition) == litkit_ir::Type::I1)?,
            self.context?,
            0,
        )
    }

    /// The same for a comparison.
    pub(crate) fn decided_comparison(&self, test: &Term) -> Option<bool> {
        self.deeper().filter(|q| q.depth < 4)?;
        let mut result = None;
        self.each_condition(test.args[0], |known, holds| {
            if result.is_none() && known.value != test.value {
                result = self.term_implies(known, holds, test);
            }
        });
        result.or_else(|| {
            let (before, holds) = self.entry_condition()?;
            self.term_implies(&self.term(before), holds, test)
        })
    }

    /// The condition on the only edge into the context's block.
    fn entry_condition(&self) -> Option<(Value, bool)> {
        let here = self.f.placed_in(self.context?)?;
        let branch =
            self.f.terminator(self.f.single_predecessor(here).filter(|&from| from != here)?)?;
        let (Opcode::Br, &[condition, if_true, _]) =
            (self.f.opcode(branch), self.f.operands(branch))
        else {
            return None;
        };
        Some((condition, if_true == here.into()))
    }

    /// The value of `other` wherever `condition` has the value `holds`. In vectors, lane by lane.
    pub fn implies(&self, condition: Value, holds: bool, other: Value) -> Option<bool> {
        match () {
            _ if condition == other => Some(holds),
            _ if self.ty(condition) != self.ty(other) => None,
            _ => self.term_implies(&self.term(condition), holds, &self.term(other)),
        }
    }

    pub fn term_implies(&self, known: &Term, holds: bool, other: &Term) -> Option<bool> {
        let q = Query { depth: self.depth + 1, ..self.deeper().filter(|_| known.ty == other.ty)? };
        if known.value == other.value && known.value.is_local() {
            return Some(holds);
        }
        if let (Some(_), Some(_)) = (known.kind.predicate(), other.kind.predicate()) {
            return self.comparison_implies(known, holds, other);
        }
        if let Some(inner) = self.as_not(other.value) {
            return q.term_implies(known, holds, &self.term(inner)).map(|result| !result);
        }
        if let Some(inner) = self.as_not(known.value) {
            return q.term_implies(&self.term(inner), !holds, other);
        }
        let by_part = self.as_logical(known, holds).and_then(|both| {
            both.args[..2].iter().find_map(|&part| q.term_implies(&self.term(part), holds, other))
        });
        by_part.or_else(|| {
            [true, false].into_iter().find_map(|is_and| {
                let both = self.as_logical(other, is_and)?;
                let [a, b] =
                    [0, 1].map(|index| q.term_implies(known, holds, &self.term(both.args[index])));
                if a == Some(!is_and) || b == Some(!is_and) { Some(!is_and) } else { a.and(b) }
            })
        })
    }

    fn comparison_implies(&self, known: &Term, holds: bool, other: &Term) -> Option<bool> {
        let (mut p, mut r) = (known.kind.compared().given(holds), other.kind.compared());
        let ([mut a, mut b, _], [mut c, mut d, _]) = (known.args, other.args);
        if self.ty(a) != self.ty(c) {
            return None;
        }
        if a != c && b != d && (a == d || b == c) {
            (c, d, r) = (d, c, r.swapped());
        }
        if a != c && b == d && b.as_constant().is_none() || a.as_constant().is_some() {
            (a, b, p, c, d, r) = (b, a, p.swapped(), d, c, r.swapped());
        }
        if (a, b) == (c, d) {
            let any_sign = known.flags.contains(Flags::SAMESIGN);
            return p
                .implies(r)
                .or_else(|| p.with_sign(r.is_signed()).implies(r).filter(|_| any_sign));
        }
        if p.is_float() {
            return None;
        }
        if let (Some(first), Some(second)) = (self.int(b), self.int(d)) {
            let ((x, x_offset), (y, y_offset)) = (self.as_sum(a), self.as_sum(c));
            if x == y {
                return Range::allowed(p, first)
                    .offset(y_offset - x_offset)
                    .compare(r, second.into());
            }
        } else if a == c
            && let Some(second) = self.int(d)
        {
            return Range::allowed(p, Range::full(second.bits())).compare(r, second.into());
        }
        // `a < b` gives `c < d` where `c <= a` and `b <= d`.
        let ascending =
            |p: Predicate, a, b| if p.is_less() { (p, a, b) } else { (p.swapped(), b, a) };
        let (p, a, b) = ascending(p, a, b);
        [true, false].into_iter().find(|&result| {
            let (r, c, d) = ascending(r.given(result), c, d);
            p.is_less()
                && r.is_less()
                && p.implies(r) == Some(true)
                && self.is_at_most(c, a, p.is_signed())
                && self.is_at_most(b, d, p.is_signed())
        })
    }

    /// An integer of at most 128 bits as another plus a constant.
    pub fn as_sum(&self, value: Value) -> (Value, Int) {
        let term = self.term(value);
        match self.int(term.args[1]) {
            Some(offset) if term.kind == Opcode::Add || term.flags.contains(Flags::DISJOINT) => {
                (term.args[0], offset)
            }
            _ => (value, Int::zero(self.bits(value))),
        }
    }

    /// Whether `a <= b` follows from how the one is made of the other.
    pub(crate) fn is_at_most(&self, a: Value, b: Value, signed: bool) -> bool {
        use {Intrinsic as I, Opcode::*};
        if a == b {
            return true;
        }
        let (x, y) = (self.term(a), self.term(b));
        let exact = if signed { Flags::NSW } else { Flags::NUW };
        let as_sum = |term: &Term| match term.kind == Add && term.flags.contains(exact)
            || term.flags.contains(Flags::DISJOINT)
        {
            true => self.as_sum(term.value),
            false => (term.value, Int::zero(self.bits(a))),
        };
        let ((left, less), (right, more)) = (as_sum(&x), as_sum(&y));
        if left == right {
            return !more.is_less(less, signed);
        }
        let grows = |from: Value| match (y.kind, signed) {
            (Kind::Op(Or) | Kind::Call(I::Umax | I::UaddSat), false)
            | (Kind::Call(I::Smax), true) => y.other(from).is_some(),
            (Kind::Op(Add), false) => y.flags.contains(exact) && y.other(from).is_some(),
            (Kind::Op(Or), true) => {
                y.args[0] == from && self.int(y.args[1]).is_some_and(|by| !by.is_negative())
            }
            _ => false,
        };
        let sources = match (x.kind, signed) {
            (Kind::Op(And) | Kind::Call(I::Umin), false) | (Kind::Call(I::Smin), true) => {
                &x.args[..2]
            }
            (Kind::Op(LShr | UDiv | URem) | Kind::Call(I::UsubSat), false) => &x.args[..1],
            (Kind::Op(Sub), false) if x.flags.contains(exact) => &x.args[..1],
            _ => &[],
        };
        grows(a) || sources.iter().any(|&source| source == b || grows(source))
    }
}
