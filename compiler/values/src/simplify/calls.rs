//! Calls, and intrinsics on integers.

use crate::prelude::*;
use litkit_analysis::effects::call_has;
use litkit_analysis::library::builtin_callee;
use litkit_ir::{Attr, TailKind};

rules! {
    fn intrinsic(q: &Query) {
        bswap(bswap(x)) => x;
        bitreverse(bitreverse(x)) => x;
        bitreverse(x.bool) => x;
        ctpop(x) if q.is_power_of_two(x, false) => 1;
        ctpop(x) if q.known(x).zero | 1 == -1 => x;
        cttz(shl(1, x), _) => x;
        ctlz(lshr(C, x), _) if C.is_negative() => x;
        ctlz(ashr(C, _), _) if C.is_negative() => 0;
        abs(x @ abs(_, _), _) => x;
        smin|smax|umin|umax(_, _) => { extremes(&q, root) };
        scmp|ucmp(x, y) if q.is_undef(x) || q.is_undef(y) => 0;
        scmp|ucmp(x, y) => { q.three_way(root, x, y) };
        uadd_sat(_, -1) => -1;
        uadd_sat|sadd_sat(_, undef) => -1;
        uadd_sat|sadd_sat|usub_sat|ssub_sat(x, 0) => x;
        usub_sat(0, _) => 0;
        usub_sat(_, -1) => 0;
        usub_sat|ssub_sat(x, y) if x == y || q.is_undef(x) || q.is_undef(y) => 0;
        usub_with_overflow|ssub_with_overflow(x, y) if x == y || q.is_undef(x) || q.is_undef(y)
            => 0;
        uadd_with_overflow|sadd_with_overflow(x, undef)
            => {
                q.folder().elements(ty, |field| Some(q.cx.int(q.cx.element_type(ty, field)?, field as i64 - 1)))
            };
        umul_with_overflow|smul_with_overflow(_, y) if q.is_null(y) || q.is_undef(y) => 0;
        fshl|fshr(undef, undef, _) => undef;
        fshl(x, _, n)
            if q.is_undef(n) || q.int(n).is_some_and(|n| n.unsigned() % u128::from(bits) == 0)
            => x;
        fshr(_, y, n)
            if q.is_undef(n) || q.int(n).is_some_and(|n| n.unsigned() % u128::from(bits) == 0)
            => y;
        fshl|fshr(0, 0, _) => 0;
        fshl|fshr(-1, -1, _) => -1;
        smul_fix|smul_fix_sat(_, y, _) if q.is_null(y) || q.is_undef(y) => 0;
        smul_fix|smul_fix_sat(x, C1, C2)
            if C2.amount() < bits - 1 && C1 == Int::bit(bits, C2.amount())
            => x;
        ptrmask(x, y) if q.is_poison(x) || q.is_poison(y) => poison;
        ptrmask(x, _) if q.is_undef(x) || q.is_null(x) => 0;
        ptrmask(x, y) if q.is_undef(y) => x;
        ptrmask(x, -1) => x;
        ptrmask(x, ptrtoint(x)) => x;
        ptrmask(x, y) if q.is_clear(x, (!q.known(y).one).zext(bits)) => x;
        vector_reverse(vector_reverse(x)) => x;
        vector_reverse(x) if q.splat_value(x).is_some() => x;
        vector_extract(vector_insert(_, x, 0), 0) if q.ty(x) == ty => x;
        vector_insert(y, vector_extract(x, 0), 0) if q.ty(x) == ty && (x == y || q.is_undef(y))
            => x;
        _ if root.kind == Intrinsic::Vscale && bits <= Int::MAX_BITS
            => { q.operation_range(root, bits, |value| q.range(value)).single() };
    }

    fn extremes(q: &Query) {
        smin|smax|umin|umax(x, x) => x;
        op:smin|smax|umin|umax(_, undef) if bits <= Int::MAX_BITS
            => { op.picks_by().map(|p| Int::extreme(bits, p.is_signed(), p.is_greater())) };
        op:smin|smax|umin|umax(v @ op:smin|smax|umin|umax(x, _), x) => v;
        op:smin|smax|umin|umax(v @ op:smin|smax|umin|umax(x, y), smin|smax|umin|umax(x, y)) => v;
        op:smin|smax|umin|umax(x, y)
            if let Some(p) = op.picks_by() && let Some(q) = q.without_undef().attempt()
            && q.proves(p.other_strictness(), x, y) == Some(true)
            => x;
        op:smin|smax|umin|umax(x, y @ K)
            if let Some(p) = op.picks_by() && let Some(q) = q.without_undef().attempt()
            && q.proves(p, x, y) == Some(false)
            => { q.int_lanes(y, true) };
    }
}

impl Query<'_> {
    pub(super) fn simplify_call(&self, call: Inst, operands: &[Value]) -> Option<Value> {
        let (f, op) = (self.f, self.f.op(call));
        let (args, callee) = (&operands[..f.call_args(call).len()], *operands.last()?);
        if op.call()?.tail == Some(TailKind::MustTail) {
            return None;
        }
        if self.is_undef(callee) || self.is_null(callee) && !self.null_is_valid(self.ty(callee)) {
            return Some(self.cx.poison(op.ty).into());
        }
        let may_fold = || !call_has(self.module, f, call, Attr::StrictFp);
        match self.term_of(op, operands).kind {
            Kind::Call(id) if may_fold() || !self.cx.scalar(op.ty).is_float() => {
                self.simplify_intrinsic(id, op.flags, op.ty, args)
            }
            _ if op.ty.is_float() && callee == f.callee(call) && may_fold() => {
                let args = self.all_constant(args)?;
                self.folder()
                    .library_call(builtin_callee(self.module, f, call)?, op.ty, &args)
                    .map(Value::from)
            }
            _ => None,
        }
    }

    /// [`Query::simplify_op`] for an intrinsic.
    pub(crate) fn simplify_intrinsic(
        &self,
        id: Intrinsic,
        flags: Flags,
        ty: Type,
        args: &[Value],
    ) -> Option<Value> {
        if let Some(result) =
            self.all_constant(args).and_then(|args| self.folder().intrinsic(id, ty, &args))
        {
            return Some(result.into());
        }
        let mut root = Term::new(id, flags, ty, args);
        if root.kind.commutes() && args[0].as_constant().is_some() {
            root.args.swap(0, 1);
        }
        let passes_poison = root.kind.checked_operation().is_some() || crate::fold::is_lanewise(id);
        if passes_poison && args.iter().any(|&arg| self.is_poison(arg)) {
            return Some(self.cx.poison(ty).into());
        }
        let is_float = args.first().is_some_and(|&first| self.cx.scalar(self.ty(first)).is_float());
        if is_float { super::float::intrinsic(self, &root) } else { intrinsic(self, &root) }
    }

    fn three_way(&self, root: &Term, x: Value, y: Value) -> Option<Constant> {
        let (q, signed) = (self.attempt()?, root.kind == Intrinsic::Scmp);
        let outcomes = [(Predicate::Eq, 0), (Predicate::Ugt, 1), (Predicate::Ult, -1)];
        let found = outcomes
            .into_iter()
            .find(|(predicate, _)| q.proves(predicate.with_sign(signed), x, y) == Some(true))?;
        Some(self.cx.int(root.ty, found.1))
    }
}
