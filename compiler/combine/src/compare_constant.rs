//! Comparisons of an integer with a constant. The predicate is `eq`, `ne` or strict, and `region` is
//! the set of values that pass.

use crate::prelude::*;
use Predicate::*;
use litkit_values::Step;

rules! {
    pub(crate) fn compare(c: &mut Combiner, region: Range) {
        eq|ne(_, _) => { equality(c, root) };
        icmp(v @ op:zext|sext(x), _)
            if let Some(part) = Range::full(q.bits(x)).resize(q.bits(v), op == Opcode::SExt).exact_intersection(region)
            => { c.test_range(x, part.zext(q.bits(x))) };
        icmp(v @ sext(x), _)
            if let Some(part) = Range::full(q.bits(x)).resize(q.bits(v), true).exact_intersection(region.inverse())
            => { c.test_range(x, part.zext(q.bits(x)).inverse()) };
        p:icmp(trunc.nsw(x), C) if c.may_resize(q.ty(root.args[0]), q.ty(x))
            => p(x, { C.sext(q.bits(x)) });
        p:icmp(trunc.nuw(x), C) if !p.is_signed() && c.may_resize(q.ty(root.args[0]), q.ty(x))
            => p(x, { C.zext(q.bits(x)) });
        p:icmp(trunc(lshr|ashr(x, C1)), C2)
            if C1.amount() + C2.bits() == C1.bits() && let Some(is_negative) = p.sign_test(C2)
            => { Slt.given(is_negative) }(x, 0);
        p:icmp(v @ ptrtoint(x), 0) if q.bits(v) == q.bits(x) => p(x, 0);
        p:icmp(not(x), C) => { p.swapped() }(x, { !C });
        icmp(xor(x, MIN), C)
            if let moved = region.offset(Int::signed_min(C.bits())) && moved.as_comparison().2 == 0
            => { c.test_range(x, moved) };
        p:icmp(xor(x, C1), C2) if p.sign_test(C2).is_some()
            => { p.given(!C1.is_negative()) }(x, C2);
        p:icmp(v @ add(x, C1), C2) if q.keeps_order(v, p)
            => p(x, { C2.checked_sub(C1, p.is_signed()) });
        icmp(add(x, C), _) if region.offset(-C).as_comparison().2 == 0
            => { c.test_range(x, region.offset(-C)) };
        ult(add.one(x, C1), C2) if C2.is_power_of_two() && C1 & (C2 - 1) == 0
            => eq(and(x, { -C2 }), { -C1 });
        ugt(add.one(x, C1), C2) if C2.is_mask() && C1 & C2 == 0 => ne(and(x, { !C2 }), { -C1 });
        ugt(add.one(x, C1), C2) => ult(add(x, { C1 - C2 - 1 }), { !C2 });
        p:icmp(v @ sub(C1, x), C2) if q.keeps_order(v, p)
            => { p.swapped() }(x, { C1.checked_sub(C2, p.is_signed()) });
        p:slt|sgt(sub.nsw.one(x, y), 0) => p(x, y);
        sgt(sub.nsw.one(x, y), -1) => sge(x, y);
        slt(sub.nsw.one(x, y), 1) => sle(x, y);
        p:icmp(sub.one(C1, x), C2) => { p.swapped() }(add(x, { !C1 }), { !C2 });
        p:icmp(v @ op:lshr|ashr|udiv|sdiv(x, C), _)
            if !p.is_equality() && op != Opcode::AShr || q.is_one(v) || q.flags(v).contains(Flags::EXACT)
            => { c.test_dividend(op, q.flags(v), x, C, region) };
        p:icmp(v @ op:mul|shl(x, C), _) if let Some(factor) = exact_factor(&q, v, p, C)
            => {
                c.test_factor(x, factor, region, p.is_signed() || p.is_equality() && q.flags(v).contains(Flags::NSW))
            };
        p:icmp(shl.one(x, C1), C2)
            if C1.amount() < C1.bits() && let Some(is_negative) = p.sign_test(C2)
            => { Ne.given(is_negative) }(and(x, { Int::signed_min(C1.bits()).lshr(C1) }), 0);
        p:ult|ugt(shl(1, y), C) if C != 0
            => p(y, { if p == Ult { (C - 1).active_bits() } else { C.active_bits() - 1 } });
        ult(shl.one(x, C1), C2) if C2.is_power_of_two() => eq(and(x, { (-C2).lshr(C1) }), 0);
        p:icmp(op:smin|smax|umin|umax(x, C1), C2)
            if let Some(picks) = op.picks_by() && let kept = Range::allowed(picks, C1)
            => {
            let passing =
            if region.contains(C1) { region.exact_union(kept.inverse()) } else { region.exact_intersection(kept) };
            passing
                .filter(|range| range.is_empty() || range.is_full() || range.as_comparison().2 == 0)
                    .map(|range| c.test_range(x, range))
        };
        icmp(op:scmp|ucmp(x, y), C)
            if let outcomes = [0, 1, -1]
                .map(|result| u8::from(region.contains(Int::of(C.bits(), result))))
            && let like = Ult.with_sign(op == Intrinsic::Scmp)
            => {
                c.with_outcomes(like, like, outcomes[0] | outcomes[1] << 1 | outcomes[2] << 2, x, y)
            };
        p:slt|sgt(bitcast(sitofp(x)), C)
            if q.ty(x).is_vector() == ty.is_vector()
            && q.cx.vector_len(q.ty(x)) == q.cx.vector_len(ty)
            && let Some(is_negative) = p.sign_test(C)
            => { Slt.given(is_negative) }(x, 0);
        icmp(v @ load(_), _) => { c.test_table_index(v, region) };
    }

    fn equality(c: &mut Combiner) {
        p:eq|ne(add(x, C1), C2) => p(x, { C2 - C1 });
        p:eq|ne(xor(x, C1), C2) => p(x, { C2 ^ C1 });
        p:eq|ne(sub(C1, x), C2) => p(x, { C1 - C2 });
        p:eq|ne(sub|xor.fixed(x, y), 0) => p(x, y);
        p:eq|ne(add(x, neg(y)), 0) => p(x, y);
        p:eq|ne(or.disjoint(x, C1), C2) => p(x, { C1 ^ C2 });
        p:eq|ne(or.one(x, C1), C2) if C1.is_subset_of(C2) => p(and(x, { !C1 }), { C1 ^ C2 });
        p:eq|ne(or.one(xor.one(x, y), xor.one(z, w)), 0)
            => { if p == Eq { Opcode::And } else { Opcode::Or } }(p(x, y), p(z, w));
        p:eq|ne(v @ and(_, C), C) if C.is_power_of_two() => { p.inverse() }(v, 0);
        p:eq|ne(and(x, MIN), 0) => { Slt.given(p == Ne) }(x, 0);
        p:eq|ne(and.one(x, C), 0) if (-C).is_power_of_two() => { Ult.given(p == Eq) }(x, { -C });
        p:eq|ne(and.one(x, C), C) if (-C).is_power_of_two() => { Uge.given(p == Eq) }(x, C);
        p:eq|ne(and.one(lshr.one(x, C), C1), C2)
            if C1.leading_zeros() >= C.amount() && C2.is_subset_of(C1)
            => p(and(x, { C1.shl(C) }), { C2.shl(C) });
        p:eq|ne(and.one(shl.one(x, C), C1), C2)
            if C1.trailing_zeros() >= C.amount() && C2.is_subset_of(C1)
            => p(and(x, { C1.lshr(C) }), { C2.lshr(C) });
        p:eq|ne(and.one(lshr.one(x, y), K), 0)
            if x.as_constant().is_none() && y.as_constant().is_none()
            => p(and(shl(K, y), x), 0);
        p:eq|ne(and.one(trunc.one(x), C1), C2) if !ty.is_vector() && q.is_int(x)
            => p(and(x, { C1.zext(q.bits(x)) }), { C2.zext(q.bits(x)) });
        p:eq|ne(v @ trunc.one(x), C)
            if C.bits() > 1 && q.is_int(x) && c.may_resize(q.ty(v), q.ty(x))
            && q.flags(v).is_empty()
            => p(and(x, { Int::low(q.bits(x), C.bits()) }), { C.zext(q.bits(x)) });
        p:eq|ne(v @ shl(x, _), 0) if q.flags(v).intersects(NO_WRAP) => p(x, 0);
        p:eq|ne(v @ shl.one(x, C1), C2)
            if q.flags(v).is_empty() && C2.trailing_zeros() >= C1.amount()
            => p(and(x, { Int::ones(C1.bits()).lshr(C1) }), { C2.lshr(C1) });
        p:eq|ne(shl(C1, y), C2)
            if C2 != 0 && let Some(by) = C2.trailing_zeros().checked_sub(C1.trailing_zeros())
            && C1.shl(by) == C2
            => p(y, by);
        p:eq|ne(lshr(C1, y), C2)
            if C2 != 0 && let Some(by) = C2.leading_zeros().checked_sub(C1.leading_zeros())
            && C1.lshr(by) == C2
            => p(y, by);
        p:eq|ne(shl(C, y), 0) if C.trailing_zeros() > 0
            => { Uge.given(p == Eq) }(y, { C.bits() - C.trailing_zeros() });
        p:eq|ne(lshr(C, y), 0) if C != 0 && !C.is_negative()
            => { Uge.given(p == Eq) }(y, { C.active_bits() });
        p:eq|ne(lshr|ashr|udiv|sdiv.exact(x, _), 0) => p(x, 0);
        p:eq|ne(lshr(x, C), 0) if C.amount() < C.bits()
            => { Ult.given(p == Eq) }(x, { Int::bit(C.bits(), C.amount()) });
        p:eq|ne(lshr.one(x, C1), C2)
            if C2 != 0 && C2.leading_zeros() >= C1.amount()
            && !q.flags(root.args[0]).contains(Flags::EXACT)
            => p(and(x, { Int::ones(C1.bits()).shl(C1) }), { C2.shl(C1) });
        p:eq|ne(udiv(x, y), 0) => { Ugt.given(p == Eq) }(y, x);
        p:eq|ne(mul(x, C), 0) if C & 1 == 1 => p(x, 0);
        p:eq|ne(srem.one(x, C), 0) if C.is_power_of_two() && !C.is_negative()
            => p(and(x, { C - 1 }), 0);
        p:eq|ne(bswap(x), C) => p(x, { C.swap_bytes() });
        p:eq|ne(bitreverse(x), C) => p(x, { C.reverse_bits() });
        p:eq|ne(ctpop|abs(x), 0) => p(x, 0);
        p:eq|ne(abs(x), MIN) => p(x, MIN);
        p:eq|ne(ctpop(x), C) if C.amount() == C.bits() => p(x, -1);
        p:eq|ne(ctlz|cttz(x), C) if C.amount() == C.bits() => p(x, 0);
        p:eq|ne(cttz.one(x), C) if C.amount() < C.bits()
            => p(and(x, { Int::low(C.bits(), C.amount() + 1) }), { Int::bit(C.bits(), C.amount()) });
        p:eq|ne(ctlz.one(x), C) if C.amount() < C.bits()
            => p(and(x, { Int::high(C.bits(), C.amount() + 1) }), { Int::signed_min(C.bits()).lshr(C) });
        p:eq|ne(fshl|fshr(x, x, _), C) if C == 0 || C == -1 => p(x, C);
        p:eq|ne(umax|uadd_sat.one(x, y), 0) => p(or(x, y), 0);
        p:eq|ne(usub_sat(x, y), 0) => { Ule.given(p == Eq) }(x, y);
        p:eq|ne(ssub_sat(x, y), 0) => p(x, y);
    }
}

/// The positive constant that a `mul` or a `shl` multiplies by, if that is exact for a predicate.
fn exact_factor(q: &Query, product: Value, predicate: Predicate, constant: Int) -> Option<Int> {
    let term = q.term(product);
    let factor = if term.kind == Opcode::Mul {
        constant
    } else {
        Int::bit(constant.bits(), constant.amount())
    };
    (factor.signed() > 0 && term.flags.intersects(NO_WRAP) && q.keeps_order(product, predicate))
        .then_some(factor)
}

/// `a / b`, rounded down or up.
fn rounded(a: Int, b: Int, signed: bool, up: bool) -> Option<Int> {
    let (quotient, rest) = a.divide(b, signed)?;
    let is_below_zero = signed && a.is_negative();
    Some(if rest == 0 || up == is_below_zero {
        quotient
    } else if up {
        quotient + 1
    } else {
        quotient - 1
    })
}

/// An interval that passes or fails and does not wrap, and which of the two it is.
fn plain_side(region: Range, possible: Range, signed: bool) -> Option<(Range, bool)> {
    let sides = [(region, true), (region.inverse(), false)].into_iter();
    let parts =
        sides.filter_map(|(side, passes)| Some((side.exact_intersection(possible)?, passes)));
    parts.into_iter().find(|(part, _)| {
        !part.is_empty() && !part.is_full() && !part.last().is_less(part.first(), signed)
    })
}

impl Combiner<'_> {
    /// Tests `x` for what makes `x * factor` pass. The product is exact.
    fn test_factor(&mut self, x: Value, factor: Int, region: Range, signed: bool) -> Option<Value> {
        let bits = factor.bits();
        let (part, passes) = plain_side(region, Range::full(bits), signed)?;
        // What is open at one end stays so, as the product of anything beyond is poison.
        let scaled = |end: Int, up: bool| {
            if end == Int::extreme(bits, signed, !up) && part.single().is_none() {
                Some(end)
            } else {
                rounded(end, factor, signed, up)
            }
        };
        let (first, last) = (scaled(part.first(), true)?, scaled(part.last(), false)?);
        let range =
            if last.is_less(first, signed) { Range::empty(bits) } else { Range::new(first, last) };
        Some(self.test_range(x, if passes { range } else { range.inverse() }))
    }

    /// Tests `x` for what makes its quotient by, or shift by, a constant pass.
    fn test_dividend(
        &mut self,
        kind: Kind,
        flags: Flags,
        x: Value,
        constant: Int,
        region: Range,
    ) -> Option<Value> {
        let (opcode, bits) = (kind.opcode(), constant.bits());
        let signed = matches!(opcode, Opcode::AShr | Opcode::SDiv);
        let divisor = if matches!(opcode, Opcode::LShr | Opcode::AShr) {
            Int::bit(bits, constant.amount())
        } else {
            constant
        };
        if divisor == 0 || divisor == 1 || signed && divisor.is_negative() {
            return None;
        }
        let (part, passes) =
            plain_side(region, Range::full(bits).binary(opcode, NONE, constant.into()), signed)?;
        let slack = divisor - 1;
        // `sdiv` rounds towards zero, the others down.
        let (below, above) = match opcode {
            Opcode::SDiv => (part.first().signed() <= 0, part.last().signed() >= 0),
            _ => (false, true),
        };
        let (first, last): (Int, Int) = (part.first() * divisor, part.last() * divisor);
        let range = match flags.contains(Flags::EXACT)
            && first == last
            && region.single().or(region.inverse().single()).is_some()
        {
            true => first.into(),
            false => Range::new(
                if below { first.saturating_sub(slack, true) } else { first },
                if above { last.saturating_add(slack, signed) } else { last },
            ),
        };
        Some(self.test_range(x, if passes { range } else { range.inverse() }))
    }

    /// A test of `table[index]`, as a test of the index.
    fn test_table_index(&mut self, loaded: Value, region: Range) -> Option<Value> {
        let (q, load) = (self.query(), loaded.as_inst()?);
        let address = q.address(self.f.operand(load, 0)).filter(|address| {
            address.is_in_bounds()
                && self.f.op(load).access().is_some_and(|access| !access.volatile)
        })?;
        let table = q.folder().contents(address.base().as_constant()?)?;
        let (mut start, mut indexed) = (0i64, None::<(Value, i64)>);
        for step in address.steps(self.module) {
            match step {
                Step::Bytes(bytes) => start = start.checked_add(bytes)?,
                Step::Scaled(index, stride) if indexed.replace((index, stride)).is_none() => {}
                _ => return None,
            }
        }
        let (index, stride) = indexed.filter(|&(index, stride)| {
            0 <= start && start < stride && q.ty(index) == q.index_type(q.ty(address.base()))
        })?;
        let count =
            Some::<i64>((q.store_size(q.ty(table.into()))? as i64 - start + stride - 1) / stride)
                .filter(|&count| count <= 128 && q.bits(index) > 8)?;
        let passes = |place: i64| {
            Some(region.contains(
                q.int(q.folder().load_from(table, start + place * stride, q.ty(loaded))?.into())?,
            ))
        };
        let results: Vec<bool> = (0..count).map(passes).collect::<Option<_>>()?;
        let number = |place: usize| Int::of(q.bits(index), place as u64);
        let run = |wanted: bool| {
            let (first, last) = (
                results.iter().position(|&it| it == wanted)?,
                results.iter().rposition(|&it| it == wanted)?,
            );
            results[first..=last]
                .iter()
                .all(|&it| it == wanted)
                .then(|| Range::new(number(first), number(last)))
        };
        let candidates = [run(true), run(false).map(Range::inverse)];
        let is_equality = |range: &Range| range.single().or(range.inverse().single()).is_some();
        let range = candidates
            .iter()
            .flatten()
            .copied()
            .find(is_equality)
            .or(candidates[0])
            .or(candidates[1])?;
        Some(self.test_range(index, range))
    }
}
