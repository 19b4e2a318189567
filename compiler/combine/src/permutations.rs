//! Shifts and masks that together are a rotation, or reverse the bytes of a value.

use crate::prelude::*;

/// For each byte of a value, the byte of the source that it is; `None` for zero.
type Bytes = [Option<u8>; 16];

rules! {
    fn funnel(c: &mut Combiner) {
        or(shl.one(x, C1), lshr.one(y, C2))
            if C1.amount() + C2.amount() == bits && C1 != 0 && C2 != 0
            => fshl(x, y, C1);
        or(shl.one(x, n), lshr.one(y, sub.one(C, n)))
            if C.amount() == bits && (x == y || q.range(n).max(false).amount() < bits)
            => fshl(x, y, n);
        or(shl.one(x, sub.one(C, n)), lshr.one(y, n))
            if C.amount() == bits && (x == y || q.range(n).max(false).amount() < bits)
            => fshr(x, y, n);
        or(shl.one(x, n), lshr.one(x, m)) if let Some(by) = opposite_amounts(&q, n, m)
            => fshl(x, x, by);
        or(shl.one(x, m), lshr.one(x, n)) if let Some(by) = opposite_amounts(&q, n, m)
            => fshr(x, x, by);
    }
}

/// An amount that `first` equals, if `second` is its negation, both modulo the width.
fn opposite_amounts(q: &Query, first: Value, second: Value) -> Option<Value> {
    let bits = Some(q.bits(first)).filter(|bits| bits.is_power_of_two())?;
    let unextended = |value| {
        Some(q.term(value))
            .filter(|term| term.kind == Opcode::ZExt)
            .map_or(value, |term| term.args[0])
    };
    let unmasked = |value| {
        Some(q.term(value))
            .filter(|term| {
                term.kind == Opcode::And
                    && q.int(term.args[1]).is_some_and(|mask| mask.amount() == bits - 1)
            })
            .map(|term| term.args[0])
    };
    let negation = q.term(unmasked(unextended(second))?);
    let amount = unextended(first);
    let is_opposite = negation.kind == Opcode::Sub
        && q.is_null(negation.args[0])
        && [Some(first), Some(amount), unmasked(amount)].contains(&Some(negation.args[1]));
    is_opposite.then(|| unmasked(first).unwrap_or(first))
}

/// Where a value's bytes come from, if all are from one source. `budget` counts instructions.
fn provenance(
    q: &Query,
    value: Value,
    source: &mut Option<Value>,
    budget: &mut u32,
) -> Option<Bytes> {
    use Opcode::*;
    *budget = budget.checked_sub(1)?;
    let (term, bits) = (q.term(value), q.bits(value));
    let count = Some(bits as usize / 8).filter(|_| bits.is_multiple_of(8) && bits <= 128)?;
    let [a, b, c] = term.args;
    let in_bytes = |amount| {
        q.int(amount).map(|by| by.amount() as usize).filter(|by| by % 8 == 0).map(|by| by / 8)
    };
    let mut of = |value| provenance(q, value, source, budget);
    let each = |byte: &dyn Fn(usize) -> Option<u8>| {
        Some(std::array::from_fn(|index| byte(index).filter(|_| index < count)))
    };
    match term.kind {
        Kind::Op(Or) => {
            let (x, y) = (of(a)?, of(b)?);
            each(&|index| x[index].or(y[index]))
                .filter(|_| x.iter().zip(y).all(|(&x, y)| x.is_none() || y.is_none() || x == y))
        }
        Kind::Op(opcode @ (Shl | LShr)) if let Some(by) = in_bytes(b) => {
            let x = of(a)?;
            each(&|index| {
                *x.get(if opcode == Shl { index.checked_sub(by)? } else { index + by })?
            })
        }
        Kind::Op(And)
            if let Some(mask) = q.int(b).map(|mask| mask.unsigned().to_le_bytes())
                && mask.iter().all(|&byte| byte == 0 || byte == 255) =>
        {
            let x = of(a)?;
            each(&|index| x[index].filter(|_| mask[index] != 0))
        }
        Kind::Op(ZExt | Trunc) => of(a).and_then(|x| each(&|index| x[index])),
        Kind::Call(Intrinsic::Bswap) => {
            of(a).and_then(|x| each(&|index| x[count.checked_sub(index + 1)?]))
        }
        Kind::Call(Intrinsic::Fshl) if let Some(by) = in_bytes(c).filter(|&by| by < count) => {
            let (x, y) = (of(a)?, of(b)?);
            each(&|index| if index >= by { x[index - by] } else { y[index + count - by] })
        }
        _ => each(&|index| Some(index as u8)).filter(|_| *source.get_or_insert(value) == value),
    }
}

impl Combiner<'_> {
    pub(crate) fn funnel_shift(&mut self, root: &Term) -> Option<Value> {
        funnel(self, root)
    }

    /// An `or` or a funnel shift that completes a `bswap`, perhaps of the low part of its source.
    pub(crate) fn permutation(&mut self, root: &Term) -> Option<Value> {
        let (q, mut source) = (self.query(), None);
        let bytes = provenance(&q, root.value, &mut source, &mut 64)?;
        let count = bytes.iter().position(Option::is_none).unwrap_or(16);
        let is_reversed = bytes
            .iter()
            .enumerate()
            .all(|(index, &byte)| byte == count.checked_sub(index + 1).map(|byte| byte as u8));
        let source = source.filter(|_| is_reversed && count > 0 && count % 2 == 0)?;
        let part =
            self.resize(source, self.cx.with_scalar(root.ty, Type::int(8 * count as u32)), false);
        let swapped = self.apply(Intrinsic::Bswap, NONE, &[part]);
        Some(self.resize(swapped, root.ty, false))
    }
}
