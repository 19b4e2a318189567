//! Casts.

use crate::prelude::*;

rules! {
    /// A cast of a cast.
    fn pair(c: &mut Combiner) {
        zext(v @ zext(x)) => zext.{q.flags(v)}(x);
        sext(zext(x)) => zext(x);
        sext(sext(x)) => sext(x);
        trunc(v @ trunc(x)) => trunc.{root.flags & q.flags(v)}(x);
        trunc(op:zext|sext(x)) => { c.resize(x, ty, op == Opcode::SExt) };
        zext(trunc.nuw(x)) => { c.resize(x, ty, false) };
        sext(trunc.nsw(x)) => { c.resize(x, ty, true) };
        zext.nneg(trunc.nsw(x)) => { c.resize(x, ty, true) };
        fpext(fpext(x)) => fpext(x);
        fptrunc(fpext(x)) if q.bits(x) != bits
            => { if q.bits(x) < bits { Opcode::FpExt } else { Opcode::FpTrunc } }(x);
        bitcast(bitcast(x)) => bitcast(x);
        addrspacecast(addrspacecast(x)) => addrspacecast(x);
        sitofp(sext(x)) => sitofp(x);
        sitofp|uitofp(zext(x)) => uitofp(x);
        ptrtoint(p @ inttoptr(x)) if q.bits(p) >= q.bits(x).min(bits) => { c.resize(x, ty, false) };
        fpext|fptrunc(v @ op:sitofp|uitofp(x)) if is_exact_conversion(&q, v) => op(x);
        op1:fptosi|fptoui(v @ op:sitofp|uitofp(x)) if is_exact_conversion(&q, v)
            => { c.resize(x, ty, op == Opcode::SiToFp && op1 == Opcode::FpToSi) };
    }

    fn truncation(c: &mut Combiner) {
        trunc.bool(lshr.one(x, C)) if C.amount() < C.bits()
            => ne(and(x, { Int::bit(C.bits(), C.amount()) }), 0);
        trunc.bool(shl(C, x)) if C & 1 == 1 => eq(x, 0);
        trunc.bool.nuw(xor(x, y)) => ne(x, y);
        trunc(lshr.one(sext(x), C)) if q.ty(x) == ty && C.amount() <= C.bits() - bits
            => ashr(x, { C.amount().min(bits - 1) });
        trunc(lshr|ashr.one(x, C)) if ty.is_vector() && C.amount() <= bits && C.bits() > 2 * bits
            => { c.shift_in_half(x, C, ty) };
        trunc(v @ op:add|sub|mul|and|or|xor.one(x, y))
            if (ty.is_vector() || c.may_resize(q.ty(v), ty))
            && [x, y].iter().any(|&side| q.is_immediate(side) || is_extension_of(&q, side, ty))
            => op(trunc(x), trunc(y));
        trunc(v @ shl.one(x, C))
            if C.amount() < bits && (ty.is_vector() || c.may_resize(q.ty(v), ty))
            && !matches!(q.term(x).kind.opcode(), Opcode::LShr | Opcode::AShr)
            => shl(trunc(x), { C.zext(bits) });
        trunc(or.one(shl.one(x, C1), lshr.one(x, C2)))
            if C1.amount() + C2.amount() == bits && C1 != 0 && C2 != 0
            && q.is_clear(x, !Int::low(C1.bits(), bits))
            => {
                let narrow = c.resize(x, ty, false);
                c.apply(Intrinsic::Fshl, NONE, &[narrow, narrow, c.query().constant(ty, C1.zext(bits))])
            };
        trunc(x) if !root.flags.contains(NO_WRAP) && let lost = q.bits(x) - bits => {
            let zeros = q.known(x).leading_zeros();
            let flags = when(zeros >= lost, Flags::NUW) | when(zeros > lost || q.sign_bits(x) > lost, Flags::NSW);
            c.add_flags(root.value, flags)
        };
    }

    fn extension(c: &mut Combiner) {
        zext(v @ trunc(x)) if q.bits(x) >= bits => and(trunc(x), { Int::low(bits, q.bits(v)) });
        zext(v @ trunc(x)) => zext(and(x, { Int::low(q.bits(x), q.bits(v)) }));
        zext(and.one(trunc(x), C)) if q.ty(x) == ty => and(x, { C.zext(bits) });
        zext(slt(x, 0)) if q.is_int(x)
            => {
                let top = c.with_int(Opcode::LShr, x, sign_index(&c.query(), x));
                c.resize(top, ty, false)
            };
        zext(p:eq|ne(x, 0))
            if q.is_int(x) && let Some(place) = (!q.known(x).zero).log2()
            && place.amount() + 1 != place.bits()
            && (q.ty(x) == ty || p == Predicate::Ne || place == 0)
            => {
            let bit = c.with_int(Opcode::LShr, x, place);
            let result = c.with_int(Opcode::Xor, bit, Int::of(place.bits(), p == Predicate::Eq));
            c.resize(result, ty, false)
        };
        zext(x) if !root.flags.contains(Flags::NNEG) && q.is_non_negative(x)
            => { c.add_flags(root.value, Flags::NNEG) };
        sext(x) if q.is_non_negative(x) => zext.nneg(x);
        sext(v @ trunc(x)) if q.sign_bits(x) > q.bits(x) - q.bits(v) => { c.resize(x, ty, true) };
        sext(v @ trunc.one(x)) if q.ty(x) == ty && let by = bits - q.bits(v)
            => ashr.exact(shl(x, by), by);
        sext(v @ trunc.one(lshr(x, C))) if C.amount() + q.bits(v) == C.bits()
            => { let top = c.with_int(Opcode::AShr, x, C); c.resize(top, ty, true) };
        sext(slt(x, 0)) if q.is_int(x)
            => {
                let signs = c.with_int(Opcode::AShr, x, sign_index(&c.query(), x));
                c.resize(signs, ty, true)
            };
    }

    fn other(c: &mut Combiner) {
        sitofp(x) if q.is_non_negative(x) => uitofp.nneg(x);
        uitofp(x) if !root.flags.contains(Flags::NNEG) && q.is_non_negative(x)
            => { c.add_flags(root.value, Flags::NNEG) };
        fptrunc(v @ op:fadd|fsub|fmul|fdiv.one(x, y))
            if is_wide_enough(&q, q.ty(v), ty)
            && let Some((x, y)) = narrow_float(&q, x, ty).zip(narrow_float(&q, y, ty))
            => op.{q.flags(v) - Flags::NINF}(x, y);
        fptrunc(v @ fneg.one(x)) => fneg.{q.flags(v) - Flags::NINF}(fptrunc(x));
        fptrunc(v @ fabs.one(x)) => fabs.{q.flags(v) - Flags::NINF}(fptrunc(x));
        fptrunc(v @ op:floor|ceil|trunc|rint|nearbyint|round|roundeven.one(fpext(x)))
            if q.ty(x) == ty && op != Opcode::Trunc
            => op.{q.flags(v)}(x);
        fptrunc(v @ sqrt.one(fpext(x))) if q.ty(x) == ty && is_wide_enough(&q, q.ty(v), ty)
            => sqrt.{q.flags(v)}(x);
        inttoptr(x) if q.bits(x) != bits && let word = q.cx.with_scalar(ty, Type::int(bits))
            => inttoptr({ c.resize(x, word, false) });
        ptrtoint(x) if q.bits(x) != bits && let word = q.cx.with_scalar(ty, Type::int(q.bits(x)))
            => {
            let whole = c.cast_with(Opcode::PtrToInt, NONE, x, word);
            c.resize(whole, ty, false)
        };
        ptrtoint(x)
            if q.is_one(x) && let Some(address) = q.address(x) && q.index_type(q.ty(x)) == ty
            && q.ty(address.base()) == q.ty(x)
            && (q.is_null(address.base()) || q.term(address.base()).kind == Opcode::IntToPtr)
            => add({ c.cast_with(Opcode::PtrToInt, NONE, address.base(), ty) }, { c.address_offset(&address, ty) });
        bitcast(x) if q.cx.element_count(q.ty(x)) == Some(1) && !ty.is_vector()
            => bitcast({ c.apply(Opcode::ExtractElement, NONE, &[x, c.cx.zero(Type::I64).into()]) });
        bitcast(op:and|or|xor.one(bitcast.one(x), y))
            if q.ty(x) == ty && ty.is_vector() && q.is_int(x) && q.ty(y).is_vector()
            => op(x, bitcast(y));
        bitcast(select.one(b, bitcast.one(x), y))
            if q.ty(x) == ty && q.ty(b) == Type::I1 && ty.is_vector() == q.ty(y).is_vector()
            => select(b, x, bitcast(y));
        bitcast(select.one(b, y, bitcast.one(x)))
            if q.ty(x) == ty && q.ty(b) == Type::I1 && ty.is_vector() == q.ty(y).is_vector()
            => select(b, bitcast(y), x);
    }
}

fn sign_index(q: &Query, value: Value) -> Int {
    Int::of(q.bits(value), q.bits(value) - 1)
}

fn is_extension_of(q: &Query, value: Value, ty: Type) -> bool {
    let term = q.term(value);
    matches!(term.kind.opcode(), Opcode::ZExt | Opcode::SExt) && q.ty(term.args[0]) == ty
}

/// Whether a `sitofp` or a `uitofp` never rounds.
pub(crate) fn is_exact_conversion(q: &Query, conversion: Value) -> bool {
    let term = q.term(conversion);
    let (source, lane) = (term.args[0], q.cx.scalar(term.ty));
    let spare = if term.kind == Opcode::SiToFp {
        q.sign_bits(source)
    } else {
        q.known(source).leading_zeros()
    };
    Float::supports(lane) && q.bits(source) - spare <= Float::precision(lane)
}

/// Whether rounding a result first to `wide` and then to `narrow` is the same as doing so at once.
fn is_wide_enough(q: &Query, wide: Type, narrow: Type) -> bool {
    let [wide, narrow] = [wide, narrow].map(|ty| q.cx.scalar(ty));
    Float::supports(wide)
        && Float::precision(wide) >= 2 * Float::precision(narrow) + 2
        && Float::max_exponent(wide) > Float::max_exponent(narrow)
}

/// The same number in a narrower type, if it was extended from that or is a constant that fits.
pub(crate) fn narrow_float(q: &Query, value: Value, ty: Type) -> Option<Value> {
    if let Some(number) = q.float(value) {
        let (narrow, is_exact) = number.convert(q.cx.scalar(ty));
        return (is_exact && !narrow.is_subnormal()).then(|| q.cx.float(ty, narrow.bits).into());
    }
    let term = q.term(value);
    (term.kind == Opcode::FpExt && q.ty(term.args[0]) == ty).then_some(term.args[0])
}

impl Combiner<'_> {
    pub(crate) fn cast(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        if let Some(result) = pair(self, root).or_else(|| self.push_into_choice(inst)) {
            return Some(result);
        }
        // The truncation that follows will make an extension needless.
        let is_truncated = self.f.has_one_use(inst)
            && self.f.users(inst).all(|user| self.f.opcode(user) == Opcode::Trunc);
        match root.kind.opcode() {
            Opcode::Trunc => self
                .resize_expression(root)
                .or_else(|| self.demand_all(inst))
                .or_else(|| truncation(self, root)),
            Opcode::ZExt | Opcode::SExt if is_truncated => None,
            Opcode::ZExt | Opcode::SExt => {
                self.resize_expression(root).or_else(|| extension(self, root))
            }
            _ => other(self, root),
        }
    }
}
