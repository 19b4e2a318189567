//! The distance between two pointers, as a constant plus multiples of integers.

use crate::{Alias, Location, Size};
use litkit_ir::{Flags, Opcode, Value};
use litkit_values::{Int, Query, Range, Step};
use smallvec::SmallVec;

/// An integer, extended to the width of addresses.
#[derive(Clone, Copy, PartialEq)]
struct Variable {
    value: Value,
    is_signed: bool,
}

/// All of it wraps at the width of addresses.
struct Sum {
    bits: u32,
    constant: i64,
    terms: SmallVec<[(Variable, i64); 4]>,
    /// No product or partial sum wraps.
    is_exact: bool,
}

impl Sum {
    /// Adds a location's offset from the base that it returns, times `sign`.
    fn add_place(&mut self, q: &Query, place: &Location, sign: i64) -> Option<Value> {
        let mut pointer = place.base;
        self.constant = self.constant.wrapping_add(place.offset.wrapping_mul(sign));
        for _ in 0..6 {
            let Some(address) = q.address(pointer).filter(|address| q.ty(address.base()).is_ptr())
            else {
                break;
            };
            self.is_exact &= address.is_in_bounds();
            for step in address.steps(q.module) {
                match step {
                    Step::Bytes(bytes) => {
                        self.constant = self.constant.wrapping_add(bytes.wrapping_mul(sign))
                    }
                    Step::Scaled(index, stride) if q.bits(index) <= self.bits => self.add(
                        q,
                        Variable { value: index, is_signed: true },
                        stride.wrapping_mul(sign),
                        4,
                    ),
                    _ => return None,
                }
            }
            pointer = address.base();
        }
        Some(pointer)
    }

    fn add(&mut self, q: &Query, mut variable: Variable, scale: i64, depth: u32) {
        use Opcode::*;
        let term = q.term(variable.value);
        let inner = Variable { value: term.args[0], ..variable };
        let exact = if variable.is_signed { Flags::NSW } else { Flags::NUW };
        let is_exact = term.flags.intersects(exact | Flags::DISJOINT);
        // An extension distributes over an operation only if that does not wrap.
        let distributes = depth > 0 && (is_exact || q.bits_of(term.ty) == self.bits);
        let number = q.int(term.args[1]).map(|number| {
            if variable.is_signed { number.signed() as i64 } else { number.unsigned() as i64 }
        });
        match (term.kind.opcode(), number) {
            (SExt, _) if variable.is_signed && depth > 0 => {
                return self.add(q, inner, scale, depth - 1);
            }
            (ZExt, _) if depth > 0 => {
                let is_signed = variable.is_signed && term.flags.contains(Flags::NNEG);
                return self.add(q, Variable { is_signed, ..inner }, scale, depth - 1);
            }
            (opcode @ (Add | Or | Mul | Shl), Some(number))
                if distributes
                    && (opcode != Or || is_exact)
                    && (opcode != Shl || (0..63).contains(&number)) =>
            {
                self.is_exact &= is_exact;
                let factor = match opcode {
                    Mul => number,
                    Shl => 1 << number,
                    _ => {
                        self.constant = self.constant.wrapping_add(number.wrapping_mul(scale));
                        1
                    }
                };
                return self.add(q, inner, scale.wrapping_mul(factor), depth - 1);
            }
            _ => {}
        }
        variable.is_signed |= q.bits_of(term.ty) == self.bits;
        match self.terms.iter().position(|term| term.0 == variable) {
            Some(index) if self.terms[index].1.wrapping_add(scale) == 0 => {
                _ = self.terms.remove(index)
            }
            Some(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(scale),
            None => self.terms.push((variable, scale)),
        }
    }

    /// A number that divides everything but the constant.
    fn modulus(&self) -> u64 {
        let factor = |scale: i64| {
            if self.is_exact {
                scale.unsigned_abs()
            } else {
                1 << scale.trailing_zeros().min(self.bits - 1)
            }
        };
        self.terms.iter().map(|term| factor(term.1)).fold(0, |mut a, mut b| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        })
    }

    fn range(&self, q: &Query) -> Range {
        let number = |value| Range::from(Int::of(self.bits, value));
        self.terms.iter().fold(
            number(self.constant),
            |sum, &(Variable { value, is_signed }, scale)| {
                if sum.is_full() {
                    return sum;
                }
                let part = q.tight_range(value, is_signed).resize(self.bits, is_signed);
                sum.binary(
                    Opcode::Add,
                    Flags::empty(),
                    part.binary(Opcode::Mul, Flags::empty(), number(scale)),
                )
            },
        )
    }
}

/// Where `b` starts `distance` bytes after `a`.
pub(crate) fn at_distance(a: Size, b: Size, distance: i64) -> Alias {
    let first = if distance < 0 { b } else { a };
    match first.bytes() {
        _ if a == Size::Anywhere || b == Size::Anywhere => Alias::May,
        Some(bytes) if bytes <= distance.unsigned_abs() => Alias::No,
        _ => Alias::At(distance),
    }
}

/// Compares two places in one object by their indices.
pub(crate) fn compare(q: &Query, a: &Location, b: &Location) -> Option<Alias> {
    let pointer = q.ty(a.base);
    let bits = Some(q.bits_of(q.index_type(pointer)))
        .filter(|&bits| bits <= 64 && pointer == q.ty(b.base))?;
    let mut distance = Sum { bits, constant: 0, terms: SmallVec::new(), is_exact: true };
    if distance.add_place(q, b, 1)? != distance.add_place(q, a, -1)? {
        return None;
    }
    let constant = q.wrap_offset(pointer, distance.constant);
    if distance.terms.is_empty() {
        return Some(at_distance(a.size, b.size, constant));
    }
    let (a_size, b_size, modulus) = (a.size.bytes()?, b.size.bytes()?, distance.modulus());
    let rest = i128::from(constant).checked_rem_euclid(modulus.into())? as u64;
    let overlapping =
        Range::new(Int::of(bits, 1 - b_size as i64), Int::of(bits, a_size as i64 - 1));
    let are_apart = rest >= a_size && modulus - rest >= b_size
        || (a_size + b_size).ilog2() < bits && distance.range(q).intersect(overlapping).is_empty();
    are_apart.then_some(Alias::No)
}
