//! Floating-point arithmetic and comparisons. What changes a result needs the flag that allows it.

use crate::casts::{is_exact_conversion, narrow_float};
use crate::prelude::*;
use Predicate::*;

rules! {
    pub(crate) fn arithmetic(c: &mut Combiner) {
        fneg(v @ op:fmul|fdiv.one(x, K)) => op.{q.flags(v) & root.flags}(x, fneg(K));
        fneg(v @ fdiv.one(K, x)) => fdiv.{q.flags(v) & root.flags}(fneg(K), x);
        fneg.nsz(fsub.one(x, y)) => fsub.{root.flags}(y, x);
        fneg(v @ op:fmul|fdiv.one(fneg(x), y)) => op.{q.flags(v)}(x, y);
        fneg(select.one(b, fneg(x), y)) => select(b, x, fneg.{root.flags}(y));
        fneg(select.one(b, x, fneg(y))) => select(b, fneg.{root.flags}(x), y);
        fadd(fneg(x), y) => fsub.{root.flags}(y, x);
        fadd(v @ op:fmul|fdiv.one(fneg(x), y), z) if y.as_constant().is_none()
            => fsub.{root.flags}(z, op.{q.flags(v)}(x, y));
        fsub(_, x) if q.as_negation(root.value).is_some() => fneg.{root.flags}(x);
        fsub(x, K) => fadd.{root.flags}(x, fneg(K));
        fsub(x, fneg(y)) => fadd.{root.flags}(x, y);
        fsub(x, op:fpext|fptrunc.one(fneg(y))) => fadd.{root.flags}(x, op(y));
        fsub(z, v @ op:fmul|fdiv.one(fneg(x), y)) => fadd.{root.flags}(z, op.{q.flags(v)}(x, y));
        fsub.nsz(z, v @ fsub.one(x, y)) => fadd.{root.flags}(z, fsub.{q.flags(v)}(y, x));
        fsub.nsz(fneg.one(x), y) => fneg.{root.flags}(fadd.{root.flags}(x, y));
        fmul|fdiv(x, -1.0) => fneg.{root.flags}(x);
        op:fmul|fdiv(fneg(x), fneg(y)) => op.{root.flags}(x, y);
        op:fmul|fdiv(fneg(x), K) => op.{root.flags}(x, fneg(K));
        fdiv(K, fneg(x)) => fdiv.{root.flags}(fneg(K), x);
        op:fmul|fdiv(a @ fabs(x), a) => op.{root.flags}(x, x);
        op:fmul|fdiv(fabs.one(x), fabs(y)) => fabs.{root.flags}(op.{root.flags}(x, y));
        fdiv(x, K) => fmul.{root.flags}(x, { q.float(K).and_then(Float::exact_inverse) });
        fdiv.arcp(x, K)
            => fmul.{root.flags}(x, { q.float(K).and_then(|y| normal(Float::of(y.ty, 1.0), Opcode::FDiv, y)) });
        _ if root.flags.contains(Flags::REASSOC) => { reassociated(c, root) };
    }

    fn reassociated(c: &mut Combiner) {
        op:fadd|fmul.nsz(v @ op:fadd|fmul.reassoc.nsz(x, K1), K2)
            => op.{root.flags & q.flags(v)}(x, { joined(&q, K1, op.opcode(), K2) });
        fadd.nsz(fsub.reassoc(K1, x), K2)
            => fsub.{root.flags}({ joined(&q, K1, Opcode::FAdd, K2) }, x);
        fadd.nsz(fmul.reassoc(x, K), x) => fmul.{root.flags}(x, fadd(K, 1.0));
        fsub.nsz(fmul.reassoc(x, K), x) => fmul.{root.flags}(x, fsub(K, 1.0));
        fsub.nsz(fsub(y, x), y) => fneg.{root.flags}(x);
        fsub.nsz(y, fadd(x, y)) => fneg.{root.flags}(x);
        op:fadd|fsub.nsz(fmul.reassoc.one(x, z), fmul.reassoc.one(y, z))
            => fmul.{root.flags}(op.{root.flags}(x, y), z);
        op:fadd|fsub.nsz(fdiv.reassoc.one(x, z), fdiv.reassoc.one(y, z))
            => fdiv.{root.flags}(op.{root.flags}(x, y), z);
        fmul(fdiv.reassoc.one(K1, x), K2)
            => fdiv.{root.flags}({ joined(&q, K1, Opcode::FMul, K2) }, x);
        fmul(fdiv.reassoc(x, K1), K2) => fmul.{root.flags}(x, { joined(&q, K2, Opcode::FDiv, K1) });
        fmul(fdiv.reassoc.one(x, y), z) if z.as_constant().is_none()
            => fdiv.{root.flags}(fmul.{root.flags}(x, z), y);
        fmul.nnan(sqrt.one(x), sqrt.one(y)) => sqrt.{root.flags}(fmul.{root.flags}(x, y));
        fmul(op:exp|exp2.one(x), op:exp|exp2(y)) => op.{root.flags}(fadd.{root.flags}(x, y));
        fmul(pow.one(x, y), x) => pow.{root.flags}(x, fadd.{root.flags}(y, 1.0));
        fdiv.arcp(fdiv.one(x, y), z) if y.as_constant().and(z.as_constant()).is_none()
            => fdiv.{root.flags}(x, fmul.{root.flags}(y, z));
        fdiv.arcp(z, fdiv.one(x, y)) if y.as_constant().and(z.as_constant()).is_none()
            => fdiv.{root.flags}(fmul.{root.flags}(y, z), x);
        fdiv.arcp(x, op:exp|exp2.one(y))
            => fmul.{root.flags}(x, op.{root.flags}(fneg.{root.flags}(y)));
        fdiv.nnan(x, fmul(x, y)) => fdiv.{root.flags}(1.0, y);
    }

    pub(crate) fn compare(c: &mut Combiner) {
        p:fcmp.fixed(x, x)
            => { if p.accepts_unordered() { Uno } else { Ord } }.{root.flags}(x, 0.0);
        p:ord|uno(x, y) if !q.is_null(y) && q.is_never(y, FpClass::NAN) => p.{root.flags}(x, 0.0);
        p:fcmp(x, -0.0) => p.{root.flags}(x, 0.0);
        p:fcmp.fixed(fneg(x), fneg(y)) => { p.swapped() }.{root.flags}(x, y);
        p:fcmp(fneg(x), K) => { p.swapped() }.{root.flags}(x, fneg(K));
        p:fcmp(fneg(x), x) => { p.swapped() }.{root.flags}(x, 0.0);
        p:fcmp(fpext(x), y) => p.{root.flags}(x, { narrow_float(&q, y, q.ty(x)) });
        p:fcmp(fabs(x), 0.0) if let kept = p.outcomes() & !4
            => { Predicate::ALL[usize::from(kept | (kept & 2) << 1)] }.{root.flags}(x, 0.0);
        p:fcmp(v @ op:sitofp|uitofp(x), K)
            if q.is_int(x) && is_exact_conversion(&q, v) && let Some(bound) = q.float(K)
            => { c.compare_as_integer(p, x, op == Opcode::SiToFp, bound) };
    }

    pub(crate) fn intrinsic(c: &mut Combiner) {
        fabs(fneg|fabs(x)) => fabs.{root.flags}(x);
        fabs(copysign(x, _)) => fabs.{root.flags}(x);
        fabs(select(_, fneg(x), x)) => fabs.{root.flags}(x);
        fabs(select(_, x, fneg(x))) => fabs.{root.flags}(x);
        op:fabs|floor|ceil|rint|nearbyint|round|roundeven(fpext.one(x))
            => fpext(op.{root.flags}(x));
        op:cos|cosh(fneg|fabs(x)) => op.{root.flags}(x);
        op:sin|sinh|tan|tanh(fneg.one(x)) => fneg.{root.flags}(op.{root.flags}(x));
        copysign(x, y) if q.is_never(y, FpClass::NAN | FpClass::NEGATIVE) => fabs.{root.flags}(x);
        copysign(x, y) if q.is_never(y, !FpClass::NEGATIVE)
            => fneg.{root.flags}(fabs.{root.flags}(x));
        copysign(x, v @ copysign(_, y)) => copysign.{root.flags & q.flags(v)}(x, y);
        copysign(fneg|fabs(x), y) => copysign.{root.flags}(x, y);
        op:fma|fmuladd(fneg(x), fneg(y), z) => op.{root.flags}(x, y, z);
        op:fma|fmuladd(a @ fabs(x), a, z) => op.{root.flags}(x, x, z);
        fma|fmuladd(x, 1.0, z) => fadd.{root.flags}(x, z);
        fma|fmuladd(x, -1.0, z) => fsub.{root.flags}(z, x);
        fma|fmuladd(x, y, -0.0) => fmul.{root.flags}(x, y);
        fma|fmuladd.nsz(x, y, 0.0) => fmul.{root.flags}(x, y);
        fmuladd(K1, K2, z) => fadd.{root.flags}(z, fmul(K1, K2));
        sqrt.fast(fmul.fast(x, x)) => fabs.fast(x);
        pow(1.0, _) => 1.0;
        pow(_, 0.0) => 1.0;
        pow(x, 1.0) => x;
        pow(x, 2.0) => fmul.{root.flags}(x, x);
        pow(x, -1.0) => fdiv.{root.flags}(1.0, x);
        pow(2.0, x) => exp2.{root.flags}(x);
        pow.ninf.nsz(x, 0.5) => sqrt.{root.flags}(x);
        powi(x, 2) => fmul.{root.flags}(x, x);
        powi(x, -1) => fdiv.{root.flags}(1.0, x);
        op:minnum|maxnum|minimum|maximum(v @ op:minnum|maxnum|minimum|maximum(x, K1), K2)
            => op.{root.flags & q.flags(v)}(x, op(K1, K2));
        is_fpclass(x, C) if C == 3 && !q.function_has(litkit_ir::Attr::StrictFp) => uno(x, 0.0);
        is_fpclass(x, C) if C == 1020 && !q.function_has(litkit_ir::Attr::StrictFp) => ord(x, 0.0);
    }
}

fn normal(a: Float, opcode: Opcode, b: Float) -> Option<Float> {
    Some(a.binary(opcode, b)).filter(|result| result.is_normal())
}

fn joined(q: &Query, a: Value, opcode: Opcode, b: Value) -> Option<Float> {
    normal(q.float(a)?, opcode, q.float(b)?)
}

impl Combiner<'_> {
    /// Compares an integer, which converts exactly, with a number.
    fn compare_as_integer(
        &mut self,
        predicate: Predicate,
        x: Value,
        signed: bool,
        bound: Float,
    ) -> Option<Value> {
        let bits = self.query().bits(x);
        // The nearest integer towards zero stands in for the bound, and lies on one side of it.
        let near = bound.to_int(bits, signed).0;
        let (order, outcomes) = (
            Float::from_int(Type::FP128, near, signed)
                .order(bound.convert(Type::FP128).0)
                .filter(|_| bits <= 64)?,
            predicate.outcomes(),
        );
        let like = Ult.with_sign(signed);
        self.with_outcomes(
            like,
            like,
            outcomes & 6 | u8::from(predicate.accepts(order)),
            x,
            self.query().constant(self.f.ty(x), near),
        )
    }
}
