//! Known bits, and copies of the sign bit.

use crate::{Comparison, Int, Kind, Known, Query, Range, Step, Term};
use litkit_ir::{ConstantKind, Flags, Inst, Intrinsic, Opcode, Predicate, Value};

impl Query<'_> {
    /// The width in which facts about a value are stated. None is known if that is not its own.
    pub(crate) fn fact_bits(&self, value: Value) -> Result<u32, u32> {
        match self.bits(value) {
            bits @ 1..=Int::MAX_BITS => Ok(bits),
            _ => Err(Int::MAX_BITS),
        }
    }

    /// The bits that are the same in all lanes of an integer or a pointer, unless it is poison.
    pub fn known(&self, value: Value) -> Known {
        if let Some(int) = self.int(value) {
            return int.into();
        }
        let bits = match self.fact_bits(value) {
            Ok(bits) => bits,
            Err(bits) => return Known::nothing(bits),
        };
        let term = self.term(value);
        let mut known = match (term.kind, self.deeper()) {
            (Kind::Leaf, _) if value.as_constant().is_some() => {
                return self.known_constant(value, bits);
            }
            (
                Kind::Leaf
                | Kind::Op(Opcode::Load | Opcode::Call | Opcode::Invoke | Opcode::Alloca),
                _,
            ) => match term.ty.is_ptr() {
                true => Known::zeros(Int::low(bits, self.declared_align(value).log2())),
                false => self.declared_range(value).map_or(Known::nothing(bits), Range::known),
            },
            (_, Some(q)) => q.known_operation(&term, bits).unwrap_or(Known::nothing(bits)),
            (_, None) => Known::nothing(bits),
        };
        if self.depth < 3 {
            self.each_condition(value, |test, holds| {
                known = known.both(self.known_from(value, bits, test, holds))
            });
        }
        if known.has_conflict() { Known::nothing(bits) } else { known }
    }

    fn known_constant(&self, value: Value, bits: u32) -> Known {
        match value.as_constant().map(|constant| self.cx.constant(constant)) {
            Some(ConstantKind::Zero) => Int::zero(bits).into(),
            Some(ConstantKind::Global(_)) => {
                Known::zeros(Int::low(bits, self.declared_align(value).log2()))
            }
            Some(ConstantKind::Aggregate(lanes))
                if let Some(&lane) = self.lane.and_then(|lane| lanes.get(usize::from(lane))) =>
            {
                self.known(lane.into())
            }
            Some(ConstantKind::Aggregate(lanes)) => {
                let defined = lanes.iter().filter(|&&lane| !self.cx.is_poison(lane));
                defined
                    .map(|&lane| self.known(lane.into()))
                    .reduce(Known::either)
                    .unwrap_or(Known::nothing(bits))
            }
            _ => Known::nothing(bits),
        }
    }

    /// What a test of `value`, or of some of its bits, says about it.
    fn known_from(&self, value: Value, bits: u32, test: &Term, holds: bool) -> Known {
        let nothing = Known::nothing(bits);
        if test.kind == Opcode::Trunc && test.args[0] == value {
            return Known::from(Int::of(bits, holds)).map(|mask| mask & 1);
        }
        if let Some(range) = self.range_from(value, test, holds) {
            return range.known();
        }
        let (Kind::ICmp(predicate), Some(result)) = (test.kind, self.int(test.args[1])) else {
            return nothing;
        };
        let part = self.term(test.args[0]);
        let Some(by) = self.int(part.args[1]).filter(|_| part.args[0] == value) else {
            return nothing;
        };
        match (predicate.given(holds), part.kind.opcode()) {
            (Predicate::Eq, Opcode::And) => Known::from(result).map(|mask| mask & by),
            (Predicate::Eq, Opcode::Or) => Known::from(result).map(|mask| mask & !by),
            (Predicate::Eq, Opcode::Xor) => Known::from(result ^ by),
            (Predicate::Eq, Opcode::Shl) => Known::from(result).map(|mask| mask.lshr(by)),
            (Predicate::Eq, Opcode::LShr | Opcode::AShr) => {
                Known::from(result).map(|mask| mask.shl(by))
            }
            (Predicate::Ne, Opcode::And) if result == 0 && by.is_power_of_two() => {
                Known::zeros(by).inverted()
            }
            _ => nothing,
        }
    }

    pub(crate) fn known_operation(&self, term: &Term, bits: u32) -> Option<Known> {
        use Opcode::*;
        let [a, b, c] = term.args;
        Some(match term.kind {
            Kind::Op(InsertElement | ShuffleVector | BitCast) if self.lane.is_some() => {
                return Query { lane: None, ..*self }.known_operation(term, bits);
            }
            Kind::Call(id) => return self.known_intrinsic(id, term, bits),
            Kind::Op(FAdd | FSub | FMul | FDiv | FRem) => return None,
            Kind::Op(Mul) if a == b && term.flags.contains(Flags::NSW) => {
                self.known(a).binary(Mul, term.flags, self.known(a)).with_sign(false)
            }
            Kind::Op(opcode) if opcode.is_binary() => {
                let right = self.known(b);
                if right.mask() == 0
                    && (opcode == Xor || matches!(opcode, Add | Sub) && term.flags.is_empty())
                {
                    return None;
                }
                self.known(a).binary(opcode, term.flags, right)
            }
            Kind::Op(ZExt) if term.flags.contains(Flags::NNEG) => {
                self.known(a).with_sign(false).zext(bits)
            }
            Kind::Op(Trunc | ZExt | PtrToInt | IntToPtr) => self.known(a).zext(bits),
            Kind::Op(SExt) => self.known(a).sext(bits),
            Kind::Op(Select) => {
                let test = self.term(a);
                let arm = |value, holds| {
                    let extra = Some(self.known_from(value, bits, &test, holds));
                    let extra =
                        extra.filter(|extra| extra.mask() != 0 && self.is_well_defined(value));
                    extra.into_iter().fold(self.known(value), Known::both)
                };
                Some(arm(c, false)).filter(|known| known.mask() != 0)?.either(arm(b, true))
            }
            Kind::Op(Phi) => return self.known_phi(term.value.as_inst()?, bits),
            Kind::Op(GetElementPtr) => return self.known_address(term.value, bits),
            Kind::Op(Freeze) if self.is_well_defined(a) => self.known(a),
            Kind::Op(BitCast) if self.is_int(a) && self.bits(a) == bits => self.known(a),
            Kind::Op(ExtractElement) => {
                Query { lane: self.cx.as_u64(b).and_then(|lane| lane.try_into().ok()), ..*self }
                    .known(a)
            }
            Kind::Op(InsertElement) if self.is_poison(a) => self.known(b),
            Kind::Op(ShuffleVector) if self.is_poison(b) => self.known(a),
            Kind::Op(InsertElement | ShuffleVector) => self.known(a).either(self.known(b)),
            _ => return None,
        })
    }

    fn known_phi(&self, phi: Inst, bits: u32) -> Option<Known> {
        use Opcode::*;
        if let Some((start, next, step)) = self.recurrence(phi) {
            let q = Query { context: None, depth: self.depth.max(4), ..*self };
            let (start, opcode) = (q.known(start), next.kind.opcode());
            let low = |count| Known::zeros(Int::low(bits, count));
            let high = |mask: Int| Int::high(bits, mask.leading_ones());
            match opcode {
                _ if start.mask() == 0 => return None,
                Shl => return Some(low(start.trailing_zeros())),
                LShr | UDiv | URem => return Some(Known::zeros(high(start.zero))),
                AShr => return Some(start.map(high)),
                And => return Some(Known::zeros(start.zero)),
                Add | Sub | Mul | Or => {
                    let step = q.known(step);
                    let known = low(start.trailing_zeros().min(step.trailing_zeros()));
                    let keeps_sign = match opcode {
                        Add => step.is_negative() == start.is_negative(),
                        Sub => step.is_negative() != start.is_negative(),
                        _ => !step.is_negative() && !start.is_negative(),
                    };
                    let has_sign = keeps_sign
                        && next.flags.contains(Flags::NSW)
                        && (start.mask() & step.mask()).is_negative();
                    return Some(if has_sign {
                        known.with_sign(start.is_negative())
                    } else {
                        known
                    });
                }
                _ => {}
            }
        }
        let mut each = self.incoming(phi)?.map(|(value, q)| q.known(value));
        let first = each.next().filter(|known| known.mask() != 0)?;
        each.try_fold(first, |all, known| Some(all.either(known)).filter(|all| all.mask() != 0))
    }

    fn known_address(&self, pointer: Value, bits: u32) -> Option<Known> {
        let address = self
            .address(pointer)
            .filter(|_| self.bits_of(self.index_type(self.ty(pointer))) == bits && bits <= 64)?;
        address.steps(self.module).try_fold(self.known(address.base()), |sum, step| {
            let bytes = match step {
                _ if sum.mask() == 0 => return None,
                Step::Bytes(bytes) => Int::of(bits, bytes).into(),
                Step::Scaled(index, stride) => self.known(index).sext(bits).binary(
                    Opcode::Mul,
                    Flags::empty(),
                    Int::of(bits, stride).into(),
                ),
                Step::Scalable(_, stride) => Known::zeros(Int::low(bits, stride.trailing_zeros())),
            };
            Some(sum.binary(Opcode::Add, Flags::empty(), bytes))
        })
    }

    fn known_intrinsic(&self, id: Intrinsic, term: &Term, bits: u32) -> Option<Known> {
        use Intrinsic::*;
        let [a, b, c] = term.args;
        let by_range = || {
            self.operation_range(term, bits, |value| {
                self.known(value).range(matches!(id, Smin | Smax | Abs))
            })
            .known()
        };
        Some(match id {
            Bswap => self.known(a).map(Int::swap_bytes),
            Bitreverse => self.known(a).map(Int::reverse_bits),
            Fshl | Fshr => {
                let amount = (self.int(c)?.unsigned() % u128::from(bits)) as u32;
                let left = if id == Fshl { amount } else { bits - amount };
                self.known(a)
                    .map(|mask| mask.shl(left))
                    .both(self.known(b).map(|mask| mask.lshr(bits - left)))
            }
            Ptrmask if self.bits(b) == bits => {
                self.known(a).binary(Opcode::And, Flags::empty(), self.known(b))
            }
            Smin | Smax | Umin | Umax => self.known(a).either(self.known(b)).both(by_range()),
            Abs => by_range().both(Known::zeros(Int::low(bits, self.known(a).trailing_zeros()))),
            ThreadlocalAddress => self.known(a),
            _ if self.is_int(term.value) => by_range(),
            _ => return None,
        })
    }

    /// Whether all these bits of a value are zero.
    pub fn is_clear(&self, value: Value, mask: Int) -> bool {
        mask.is_subset_of(self.known(value).zero)
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.known(value).is_non_negative()
    }

    pub fn is_negative(&self, value: Value) -> bool {
        self.known(value).is_negative()
    }

    /// Whether no bit is set in both, so that `add`, `or` and `xor` agree on them.
    pub fn are_disjoint(&self, a: Value, b: Value) -> bool {
        let factors = |value| match self.term(value) {
            Term { kind: Kind::Op(Opcode::And), args: [x, y, _], .. } => [x, y],
            _ => [value; 2],
        };
        let (left, right) = (factors(a), factors(b));
        let is_masked_out = |these: [Value; 2], those: [Value; 2]| {
            these
                .iter()
                .filter_map(|&factor| self.as_not(factor))
                .any(|mask| those.contains(&mask) && self.is_well_defined(mask))
        };
        if is_masked_out(left, right) || is_masked_out(right, left) {
            return true;
        }
        let clear = self.known(b).zero;
        clear != 0 && clear | self.known(a).zero == -1
    }

    /// How many of the highest bits are equal: at least 1.
    pub fn sign_bits(&self, value: Value) -> u32 {
        use Opcode::*;
        let (Ok(bits), Some(q), None) = (self.fact_bits(value), self.deeper(), value.as_constant())
        else {
            return self.known(value).sign_bits();
        };
        let term = self.term(value);
        let [a, b, c] = term.args;
        let both = |a, b| match q.sign_bits(b) {
            1 => 1,
            count => count.min(q.sign_bits(a)),
        };
        let amount = || self.int(b).map(Int::amount);
        let count = match term.kind {
            Kind::Op(SExt) => return q.sign_bits(a) + bits - self.bits(a),
            Kind::Op(Trunc) => q.sign_bits(a).saturating_sub(self.bits(a) - bits),
            Kind::Op(AShr) => q.sign_bits(a) + amount().unwrap_or(0),
            Kind::Op(Shl) => amount().map_or(1, |amount| q.sign_bits(a).saturating_sub(amount)),
            Kind::Op(SDiv)
                if let Some(by) = self.int(b)
                    && by.signed() > 0 =>
            {
                q.sign_bits(a) + by.active_bits() - 1
            }
            Kind::Op(SRem) => q.sign_bits(a).max(q.sign_bits(b)),
            Kind::Op(Sub) if self.is_null(a) && q.known(b).zero | 1 == -1 => bits,
            Kind::Op(Add) if self.int(b).is_some_and(|b| b == -1) && q.known(a).zero | 1 == -1 => {
                bits
            }
            Kind::Op(Add | Sub) => both(a, b) - 1,
            Kind::Op(Mul) => (q.sign_bits(a) + q.sign_bits(b)).saturating_sub(bits + 1),
            Kind::Op(And | Or | Xor) | Kind::Call(Intrinsic::Smin | Intrinsic::Smax) => both(a, b),
            Kind::Op(Select) => both(b, c),
            Kind::Op(Phi) => {
                let each = value.as_inst().and_then(|phi| q.incoming(phi));
                each.and_then(|each| each.map(|(value, q)| q.sign_bits(value)).min()).unwrap_or(1)
            }
            _ => 1,
        };
        // Known bits at every level would make the question quadratic in its depth.
        let count = count.clamp(1, bits);
        if count > 1 && self.depth > 0 { count } else { count.max(self.known(value).sign_bits()) }
    }
}
