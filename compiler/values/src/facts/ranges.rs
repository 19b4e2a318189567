//! The interval that an integer lies in.

use crate::{Comparison, Int, Kind, Known, Query, Range, Term};
use litkit_ir::{Attr, Attribute, ConstantKind, Flags, Intrinsic, MdKind, Opcode, Type, Value};

impl Query<'_> {
    /// What an attribute or `!range` promises.
    pub fn declared_range(&self, value: Value) -> Option<Range> {
        let cx = self.cx;
        if value.as_inst().is_some_and(|inst| {
            !self.f.opcode(inst).is_call() && self.f.opcode(inst) != Opcode::Load
        }) {
            return None;
        }
        let listed = value.as_inst().and_then(|inst| self.f.attachment(inst, MdKind::RANGE));
        let listed = listed.and_then(|node| Range::listed(cx, node).reduce(Range::union));
        let stated = self.attributes(value).into_iter().filter_map(|set| {
            match set.get(cx, Attr::Range)? {
                Attribute::Range(first, end) if first != end => {
                    Some(Range::new(self.int(first.into())?, self.int(end.into())? - 1))
                }
                _ => None,
            }
        });
        stated.chain(listed).reduce(Range::intersect)
    }

    /// A range that has every lane of an integer, unless that is poison.
    pub fn range(&self, value: Value) -> Range {
        if let Some(int) = self.int_lanes(value, true) {
            return int.into();
        }
        let bits = match self.fact_bits(value) {
            Ok(bits) => bits,
            Err(bits) => return Range::full(bits),
        };
        if let Some(constant) = value.as_constant() {
            let ConstantKind::Aggregate(lanes) = self.cx.constant(constant) else {
                return Range::full(bits);
            };
            let defined = lanes.iter().filter(|&&lane| !self.cx.is_poison(lane));
            return defined
                .map(|&lane| self.range(lane.into()))
                .reduce(Range::union)
                .unwrap_or(Range::full(bits));
        }
        let mut range = self.declared_range(value).unwrap_or(Range::full(bits));
        if self.depth < 3 {
            let q = Query { depth: self.depth + 1, ..*self };
            range = range.intersect(
                self.operation_range(&self.term(value), bits, |operand| q.range(operand)),
            );
            range = self.tested_range(value).map_or(range, |tested| range.intersect(tested));
        }
        if range.is_empty() { Range::full(bits) } else { range }
    }

    /// What the branches and assumptions that lead to the context say about an integer, if anything.
    pub fn tested_range(&self, value: Value) -> Option<Range> {
        let mut range: Option<Range> = None;
        self.each_condition(value, |test, holds| {
            range = range
                .into_iter()
                .chain(self.range_from(value, test, holds))
                .reduce(Range::intersect)
        });
        range
    }

    /// [`Query::range`], narrowed by the known bits.
    pub fn tight_range(&self, value: Value, signed: bool) -> Range {
        let by_bits = self.known(value).range(signed);
        self.range(value)
            .exact_intersection(by_bits)
            .filter(|range| !range.is_empty())
            .unwrap_or(by_bits)
    }

    /// What a comparison of `value`, or of it plus a constant, with a constant says about it.
    pub fn range_from(&self, value: Value, test: &Term, holds: bool) -> Option<Range> {
        let Kind::ICmp(predicate) = test.kind else { return None };
        let region = Range::allowed(predicate.given(holds), self.int(test.args[1])?);
        if test.args[0] == value {
            return Some(region);
        }
        let sum = self.term(test.args[0]);
        let adds = sum.kind == Opcode::Add || sum.flags.contains(Flags::DISJOINT);
        Some(region.offset(-self.int(sum.args[1]).filter(|_| adds && sum.args[0] == value)?))
    }

    /// The range of an operation's result, which has `bits` bits, given those of its operands.
    pub fn operation_range(
        &self,
        term: &Term,
        bits: u32,
        range_of: impl Fn(Value) -> Range,
    ) -> Range {
        use Opcode::*;
        let [a, b, c] = term.args;
        match term.kind {
            Kind::Op(opcode) if opcode.is_binary() => {
                range_of(a).binary(opcode, term.flags, range_of(b))
            }
            Kind::Op(ZExt) if term.flags.contains(Flags::NNEG) => {
                let half = Range::new(Int::zero(self.bits(a)), Int::signed_max(self.bits(a)));
                range_of(a).exact_intersection(half).unwrap_or(half).zext(bits)
            }
            Kind::Op(opcode @ (Trunc | ZExt | SExt)) => range_of(a).resize(bits, opcode == SExt),
            Kind::Op(Select) => {
                let test = self.term(a);
                let arm = |value, holds| match self.range_from(value, &test, holds) {
                    Some(bound) if self.is_well_defined(value) => range_of(value).intersect(bound),
                    _ => range_of(value),
                };
                arm(b, true).union(arm(c, false))
            }
            Kind::Op(opcode @ (FpToSi | FpToUi))
                if self.cx.scalar(self.ty(a)) == Type::HALF
                    && bits >= 16 + u32::from(opcode == FpToSi) =>
            {
                let largest = Int::of(bits, 65504);
                Range::new(if opcode == FpToSi { -largest } else { largest.cleared() }, largest)
            }
            Kind::Call(Intrinsic::Vscale) => self.vscale_range(bits),
            Kind::Call(id) => Range::intrinsic(id, bits, |index| range_of(term.args[index])),
            _ => Range::full(bits),
        }
    }

    fn vscale_range(&self, bits: u32) -> Range {
        let limits =
            self.module[self.f.global()].attrs().function(self.cx).int(self.cx, Attr::VScaleRange);
        let (least, most) = limits.map_or((1, 0), |limits| (limits >> 32, limits & 0xffff_ffff));
        let fitted =
            |limit: u64| Int::of(128, limit).narrowed(bits, false).filter(|limit| *limit != 0);
        Range::new(
            fitted(least).unwrap_or(Int::of(bits, 1)),
            fitted(most).unwrap_or(Int::ones(bits)),
        )
    }

    /// Whether an `add`, `sub`, `mul` or `shl` is always exact.
    pub fn never_overflows(&self, opcode: Opcode, a: Value, b: Value, signed: bool) -> bool {
        let (wanted, other) =
            if signed { (Flags::NSW, Flags::NUW) } else { (Flags::NUW, Flags::NSW) };
        self.exact_flags(opcode, other, a, b).contains(wanted)
    }

    /// Which of `nsw` and `nuw` such an operation could have, apart from those in `skipped`.
    pub fn exact_flags(&self, opcode: Opcode, skipped: Flags, a: Value, b: Value) -> Flags {
        // Known bits look far, so ranges need only add what the last operation and branches say.
        let facts =
            |value: Value| (self.known(value), self.at_depth(self.depth.max(2)).range(value));
        let left = facts(a);
        if left.0.mask() == 0 && left.1.is_full() {
            return Flags::empty();
        }
        let right = facts(b);
        let range = |(known, range): (Known, Range), signed| {
            range
                .exact_intersection(known.range(signed))
                .filter(|both| !both.is_empty())
                .unwrap_or(known.range(signed))
        };
        let holds = |&(flag, signed): &(Flags, bool)| {
            !skipped.contains(flag)
                && range(left, signed).never_overflows(opcode, range(right, signed), signed)
        };
        [(Flags::NUW, false), (Flags::NSW, true)]
            .into_iter()
            .filter(holds)
            .map(|(flag, _)| flag)
            .collect()
    }
}
