//! Integers and pointers as linear functions of a loop's round.

use super::Shape;
use crate::utils::branches::as_conditional;
use crate::utils::emit::Emitter;
use crate::utils::ensure;
use crate::utils::terminators::end_of;
use litkit_ir::{Flags, Function, Inst, Module, Opcode, Predicate, Type, Value};
use litkit_values::{Int, Query, Range, Step};
use smallvec::{SmallVec, smallvec};

const MAX_DEPTH: u32 = 12;
const MAX_TERMS: usize = 6;

/// A value from outside the loop, brought to the width of the sum that it is in.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Atom {
    pub value: Value,
    /// Whether a narrower one is extended by its sign.
    is_signed: bool,
}

/// `base + step * round + terms`, where the first round is 0.
#[derive(Clone)]
pub(crate) struct Affine {
    pub bits: u32,
    pub base: i128,
    pub step: i128,
    pub terms: SmallVec<[(Atom, i128); 2]>,
    /// As unsigned and as signed numbers: the sum does not wrap, or else the value is poison.
    pub is_exact: [bool; 2],
}

impl Affine {
    pub(crate) fn constant(bits: u32, value: i128) -> Affine {
        let base = Int::of(bits, value).signed();
        Affine { bits, base, step: 0, terms: SmallVec::new(), is_exact: [base >= 0, true] }
    }

    pub(crate) fn as_constant(&self) -> Option<Int> {
        (self.step == 0 && self.terms.is_empty()).then(|| Int::of(self.bits, self.base))
    }

    /// Its value in one round.
    pub(crate) fn at(&self, round: i128) -> Affine {
        Affine {
            base: self.base.wrapping_add(self.step.wrapping_mul(round)),
            step: 0,
            ..self.clone()
        }
    }

    /// `self + factor * other`, by an operation with these flags.
    pub(crate) fn plus(mut self, factor: i128, other: &Affine, flags: Flags) -> Option<Affine> {
        let add = |old: i128, more: i128| old.checked_add(more.checked_mul(factor)?);
        (self.base, self.step) = (add(self.base, other.base)?, add(self.step, other.step)?);
        for &(atom, times) in &other.terms {
            match self.terms.iter_mut().find(|term| term.0 == atom) {
                Some(term) => term.1 = add(term.1, times)?,
                None => self.terms.push((atom, add(0, times)?)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        for (side, flag) in [Flags::NUW, Flags::NSW].into_iter().enumerate() {
            self.is_exact[side] &= other.is_exact[side] && flags.contains(flag);
        }
        (self.terms.len() <= MAX_TERMS && self.bits == other.bits).then_some(self)
    }

    pub(crate) fn minus(&self, other: &Affine) -> Option<Affine> {
        self.clone().plus(-1, other, Flags::empty())
    }

    /// The step as a signed number of its width.
    pub(crate) fn stride(&self) -> i128 {
        Int::of(self.bits, self.step).signed()
    }

    /// The one pointer that an address is an offset from.
    pub(crate) fn pointer(&self, f: &Function) -> Option<Value> {
        let mut pointers = self.terms.iter().filter(|term| f.ty(term.0.value).is_ptr());
        pointers
            .next()
            .filter(|term| term.1 == 1 && pointers.next().is_none())
            .map(|term| term.0.value)
    }

    /// Computes an address that does not depend on the round, from its [`Self::pointer`].
    pub(crate) fn emit_pointer(mut self, out: &mut Emitter, pointer: Value) -> Value {
        self.terms.retain(|term| term.0.value != pointer);
        let offset = self.emit(out);
        if out.f.cx.as_u64(offset) == Some(0) {
            pointer
        } else {
            out.address(Type::I8, Flags::empty(), &[pointer, offset], "")
        }
    }

    /// Computes one that does not depend on the round, as an integer.
    pub(crate) fn emit(&self, out: &mut Emitter) -> Value {
        let (ty, mut sum) = (Type::int(self.bits), None);
        let mut terms = self.terms.clone();
        terms.sort_by_key(|term| term.1 < 0);
        for (Atom { value, is_signed }, times) in terms {
            let is_pointer = out.f.ty(value).is_ptr();
            let value = if is_pointer {
                out.cast(Opcode::PtrToInt, value, ty, "")
            } else {
                out.resize(value, ty, is_signed, "")
            };
            let scale = if sum.is_some() { times.abs() } else { times };
            let scaled = if scale == 1 {
                value
            } else {
                out.binary(Opcode::Mul, value, out.int(ty, scale as i64), "")
            };
            let opcode = if times < 0 { Opcode::Sub } else { Opcode::Add };
            sum = Some(sum.map_or(scaled, |sum| out.binary(opcode, sum, scaled, "")));
        }
        let base = out.int(ty, self.base as i64);
        sum.map_or(base, |sum| {
            if base == out.int(ty, 0) { sum } else { out.binary(Opcode::Add, sum, base, "") }
        })
    }
}

/// `start + rounds * step`, for an integer or a pointer.
pub(crate) fn advanced(out: &mut Emitter, start: Value, rounds: Value, step: i64) -> Value {
    let ty = Some(out.f.ty(start)).filter(|ty| ty.is_int()).unwrap_or(Type::I64);
    let rounds = out.resize(rounds, ty, false, "");
    let moved =
        if step == 1 { rounds } else { out.binary(Opcode::Mul, rounds, out.int(ty, step), "") };
    match out.f.ty(start).is_ptr() {
        true => out.address(Type::I8, Flags::empty(), &[start, moved], ""),
        false => out.binary(Opcode::Add, start, moved, ""),
    }
}

/// That a sum stays within the numbers of a narrower type.
pub(crate) struct Fit {
    pub sum: Affine,
    pub bits: u32,
    pub is_signed: bool,
}

pub(crate) type Assumed = std::cell::RefCell<Vec<Fit>>;

#[derive(Clone, Copy)]
enum Mode<'a> {
    Plain,
    /// The step of this phi is looked for, so it counts as an atom.
    Stepping(Inst),
    Assuming(&'a Assumed),
}

#[derive(Clone, Copy)]
pub(crate) struct Evolution<'a> {
    pub module: &'a Module,
    pub f: &'a Function,
    pub shape: &'a Shape,
}

impl Evolution<'_> {
    pub(crate) fn query(&self) -> Query<'_> {
        Query::new(self.module, self.f).at(end_of(self.f, self.shape.preheader))
    }

    fn bits(&self, value: Value) -> Option<u32> {
        let (ty, layout) = (self.f.ty(value), &self.module.layout);
        let is_plain = |&space: &u32| {
            !layout.is_non_integral(space) && layout.index_bits(space) == layout.pointer_bits(space)
        };
        ty.int_bits()
            .or_else(|| Some(layout.index_bits(ty.address_space().filter(is_plain)?)))
            .filter(|&bits| bits <= 64)
    }

    pub(crate) fn of(&self, value: Value) -> Option<Affine> {
        self.within(value, MAX_DEPTH, Mode::Plain)
    }

    /// The same, where an index that might wrap is taken not to. Those go into `assumed`.
    pub(crate) fn assuming(&self, value: Value, assumed: &Assumed) -> Option<Affine> {
        self.of(value).or_else(|| self.within(value, MAX_DEPTH, Mode::Assuming(assumed)))
    }

    fn within(&self, value: Value, depth: u32, mode: Mode) -> Option<Affine> {
        let bits = self.bits(value)?;
        if let Some(number) = self.f.cx.as_i64(value) {
            return Some(Affine::constant(bits, number.into()));
        }
        let atom = || Affine {
            terms: smallvec![(Atom { value, is_signed: false }, 1)],
            ..Affine::constant(bits, 0)
        };
        match self.shape.inner(self.f, value) {
            Some(inst) if matches!(mode, Mode::Stepping(phi) if phi == inst) => Some(atom()),
            Some(inst) => self.of_inst(inst, bits, depth.checked_sub(1)?, mode),
            // Outside the loop a flag may speak of other paths, so only an exact view is worth more than the value.
            None => {
                let is_simple = |&inst: &Inst| {
                    depth > 0
                        && self.f.operands(inst).iter().filter(|operand| operand.is_local()).count()
                            == 1
                        && self.f.opcode(inst) != Opcode::Phi
                };
                let seen_through = value
                    .as_inst()
                    .filter(is_simple)
                    .and_then(|inst| self.of_inst(inst, bits, depth.min(3) - 1, Mode::Plain));
                seen_through
                    .filter(|sum| sum.is_exact[1] || self.f.ty(value).is_ptr())
                    .or_else(|| Some(atom()))
            }
        }
    }

    fn of_inst(&self, inst: Inst, bits: u32, depth: u32, mode: Mode) -> Option<Affine> {
        use Opcode::*;
        let (f, op) = (self.f, self.f.op(inst));
        let operand = |index| self.within(f.operand(inst, index), depth, mode);
        let scaled = |factor| {
            Affine::constant(bits, 0).plus(
                factor,
                &operand(0)?,
                if factor < 0 { op.flags - Flags::NUW } else { op.flags },
            )
        };
        let number = || f.cx.as_i64(f.operand(inst, 1)).map(i128::from);
        match op.opcode {
            Add => operand(0)?.plus(1, &operand(1)?, op.flags),
            Sub => operand(0)?.plus(-1, &operand(1)?, op.flags),
            Or if op.flags.contains(Flags::DISJOINT) => {
                operand(0)?.plus(1, &operand(1)?, Flags::NUW | Flags::NSW)
            }
            Xor if number() == Some(-1) => {
                Affine::constant(bits, -1).plus(-1, &operand(0)?, Flags::NSW)
            }
            Mul => scaled(number()?),
            Shl => scaled(1 << number().filter(|&by| (0..i128::from(bits) - 1).contains(&by))?),
            SExt => self.extended(operand(0)?, bits, true, mode),
            ZExt => {
                let narrow = operand(0)?;
                let is_signed = !narrow.is_exact[0] && op.flags.contains(Flags::NNEG);
                self.extended(narrow, bits, is_signed, mode)
            }
            Trunc => {
                let mut narrow = Affine { bits, is_exact: [false; 2], ..operand(0)? };
                narrow
                    .terms
                    .iter_mut()
                    .for_each(|(atom, _)| atom.is_signed &= self.bits(atom.value) < Some(bits));
                Some(narrow)
            }
            GetElementPtr => {
                let address = self.query().address(inst.into())?;
                let mut sum =
                    address.steps(self.module).try_fold(operand(0)?, |sum, step| match step {
                        Step::Bytes(bytes) => {
                            sum.plus(bytes.into(), &Affine::constant(bits, 1), Flags::NUW)
                        }
                        Step::Scaled(index, stride) => {
                            let index =
                                self.extended(self.within(index, depth, mode)?, bits, true, mode)?;
                            sum.plus(
                                stride.into(),
                                &Affine { is_exact: [index.is_exact[1]; 2], ..index },
                                Flags::NUW,
                            )
                        }
                        Step::Scalable(..) => None,
                    })?;
                sum.is_exact[0] &=
                    address.is_in_bounds() && (sum.terms.len() == 1 || sum.step != 0);
                Some(sum)
            }
            Phi if f.block_of(inst) == self.shape.header && !matches!(mode, Mode::Stepping(_)) => {
                self.of_phi(inst, depth)
            }
            _ => None,
        }
    }

    fn extended(
        &self,
        mut narrow: Affine,
        bits: u32,
        is_signed: bool,
        mode: Mode,
    ) -> Option<Affine> {
        if narrow.bits >= bits {
            return (narrow.bits == bits).then_some(narrow);
        }
        let (is_exact, narrow_bits) = (narrow.is_exact[usize::from(is_signed)], narrow.bits);
        for (atom, _) in &mut narrow.terms {
            let own = self.bits(atom.value)?;
            ensure(own <= narrow_bits && (is_signed || !atom.is_signed))?;
            atom.is_signed |= is_signed && own == narrow_bits;
        }
        let wide = Affine { bits, is_exact: [!is_signed, true], ..narrow };
        if !is_exact {
            // With such numbers the wide sum cannot wrap in 2^32 rounds, so its two ends speak for all.
            let is_small = |number: i128| number.unsigned_abs() < 1 << 24;
            let is_tame = is_small(wide.step)
                && is_small(wide.base >> 16)
                && wide.terms.iter().all(|term| is_small(term.1));
            let Mode::Assuming(assumed) = mode else { return None };
            ensure(is_tame && narrow_bits <= 32 && bits == 64)?;
            assumed.borrow_mut().push(Fit { sum: wide.clone(), bits: narrow_bits, is_signed });
        }
        Some(wide)
    }

    fn of_phi(&self, phi: Inst, depth: u32) -> Option<Affine> {
        let (start, next) = self.shape.start_and_next(self.f, phi)?;
        let (start, change) = (
            self.within(start, depth, Mode::Plain)?,
            self.within(next, depth, Mode::Stepping(phi))?,
        );
        ensure(
            matches!(change.terms[..], [(atom, 1)] if atom.value == phi.into())
                && self.bits(phi.into()) == Some(change.bits),
        )?;
        let mut is_exact = [false, true].map(|is_signed| {
            let side = usize::from(is_signed);
            let counts_up = change.base == 1
                && start
                    .as_constant()
                    .is_some_and(|first| first != Int::extreme(start.bits, is_signed, true));
            start.is_exact[side]
                && (change.is_exact[side]
                    || counts_up && self.stays_below_something(next, is_signed))
        });
        // What only grows from zero or more passes the greatest signed number before the unsigned.
        is_exact[0] |= is_exact[1]
            && change.base > 0
            && start.as_constant().is_some_and(|first| !first.is_negative());
        Some(Affine { step: change.base, is_exact, ..start })
    }

    /// Whether the loop only goes on while a value is less than some other.
    fn stays_below_something(&self, value: Value, is_signed: bool) -> bool {
        let less = if is_signed { Predicate::Slt } else { Predicate::Ult };
        as_conditional(self.f, end_of(self.f, self.shape.latch)).is_some_and(
            |(condition, [yes, no])| {
                let is_less = |test| {
                    self.f.op(test).predicate() == Some(less) && self.f.operand(test, 0) == value
                };
                yes == self.shape.header && no != yes && condition.as_inst().is_some_and(is_less)
            },
        )
    }

    /// For one that does not depend on the round.
    pub(crate) fn range(&self, sum: &Affine) -> Range {
        let base = Int::of(sum.bits, sum.base);
        match sum.terms[..] {
            [] => base.into(),
            [(Atom { value, is_signed }, 1)] if self.f.ty(value).is_int() => {
                self.query().tight_range(value, is_signed).resize(sum.bits, is_signed).offset(base)
            }
            _ => Range::full(sum.bits),
        }
    }
}
