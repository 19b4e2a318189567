//! Simplifying an operand in the bits that its user does not need.

use crate::prelude::*;

/// The bits of a value that are known, or the news that something has been changed.
type Found = Result<Known, Value>;

const MAX_DEPTH: u32 = 4;

impl Combiner<'_> {
    /// Simplifies an instruction of which all bits are needed.
    pub(crate) fn demand_all(&mut self, inst: Inst) -> Option<Value> {
        let q = self.query();
        let all = Some(Int::ones(q.bits(inst.into()))).filter(|_| q.is_int(inst.into()))?;
        self.demand(inst, all, 0).err()
    }

    /// Simplifies an operand of which only the bits in `needed` matter. The error is the user.
    pub(crate) fn demand_operand(
        &mut self,
        user: Inst,
        index: usize,
        needed: Int,
        depth: u32,
    ) -> Found {
        let (q, value) = (self.query(), self.f.operand(user, index));
        let found = match value.as_inst() {
            _ if value.as_constant().is_some() || !q.is_int(value) => Ok(q.known(value)),
            _ if needed == 0 => Err(self.cx.zero(q.ty(value)).into()),
            Some(inst) if depth < MAX_DEPTH && q.is_one(value) => {
                self.demand(inst, needed, depth + 1)
            }
            _ => self.demand_shared(value, needed, depth),
        };
        found.map_err(|new| {
            if new == value {
                self.revisit(new)
            } else {
                _ = self.set_operand(user, index, new)
            }
            user.into()
        })
    }

    /// A value that others use too can only be bypassed.
    fn demand_shared(&self, value: Value, needed: Int, depth: u32) -> Found {
        let q = self.query().at_depth(depth.min(3) as u8);
        let term = q.term(value);
        let [a, b, _] = term.args;
        let unchanged = match (term.kind.opcode(), q.int(b)) {
            (Opcode::And, Some(mask)) => needed.is_subset_of(mask),
            (Opcode::Or | Opcode::Xor, Some(mask)) => needed & mask == 0,
            (Opcode::Add, Some(addend)) => addend.trailing_zeros() >= needed.active_bits(),
            _ => false,
        };
        if unchanged { Err(a) } else { self.constant_if_known(value, needed, q.known(value)) }
    }

    fn constant_if_known(&self, value: Value, needed: Int, known: Known) -> Found {
        if needed.is_subset_of(known.mask()) {
            Err(self.query().constant(self.f.ty(value), known.one))
        } else {
            Ok(known)
        }
    }

    /// Clears the bits of a constant operand that do not matter.
    fn shrink_constant(&mut self, user: Inst, index: usize, needed: Int) -> Result<(), Value> {
        match self.query().int(self.f.operand(user, index)) {
            Some(old) if !old.is_subset_of(needed) => {
                self.set_operand(user, index, self.query().constant(self.f.ty(user), old & needed));
                Err(user.into())
            }
            _ => Ok(()),
        }
    }

    fn demand(&mut self, inst: Inst, needed: Int, depth: u32) -> Found {
        let term = self.term(inst);
        let found = match term.kind.opcode() {
            Opcode::And | Opcode::Or | Opcode::Xor => {
                self.demand_bitwise(inst, &term, needed, depth)
            }
            Opcode::Add | Opcode::Sub | Opcode::Mul => {
                self.demand_arithmetic(inst, &term, needed, depth)
            }
            Opcode::Shl | Opcode::LShr | Opcode::AShr
                if let Some(by) =
                    self.query().int(term.args[1]).filter(|by| by.amount() < by.bits()) =>
            {
                self.demand_shift(inst, &term, by.amount(), needed, depth)
            }
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt if self.query().is_int(term.args[0]) => {
                self.demand_cast(inst, &term, needed, depth)
            }
            Opcode::Select => self
                .demand_operand(inst, 2, needed, depth)
                .and_then(|second| Ok(self.demand_operand(inst, 1, needed, depth)?.either(second))),
            _ => Ok(self.query().at_depth(depth as u8).known(term.value)),
        };
        // A promise about all the bits of an operand does not survive a change to some.
        if found == Err(term.value) {
            self.drop_promises(inst);
        }
        self.constant_if_known(term.value, needed, found?)
    }

    fn demand_bitwise(&mut self, inst: Inst, term: &Term, needed: Int, depth: u32) -> Found {
        let (opcode, [a, b, _]) = (term.kind.opcode(), term.args);
        let right = self.demand_operand(inst, 1, needed, depth)?;
        // For each side: the bits in which it decides the result, and those in which it passes the other on.
        let roles = |known: Known| match opcode {
            Opcode::And => (known.zero, known.one),
            Opcode::Or => (known.one, known.zero),
            _ => (needed.cleared(), known.zero),
        };
        let left = self.demand_operand(inst, 0, needed & !roles(right).0, depth)?;
        let known = self.constant_if_known(term.value, needed, left.binary(opcode, NONE, right))?;
        for (kept, own, other) in [(a, left, right), (b, right, left)] {
            if needed.is_subset_of(roles(own).0 | roles(other).1) {
                return Err(kept);
            }
        }
        let constant = self.query().int(b);
        match opcode {
            Opcode::And => self.shrink_constant(inst, 1, needed & !left.zero)?,
            Opcode::Or => self.shrink_constant(inst, 1, needed)?,
            _ if needed.is_subset_of(left.zero | right.zero) => {
                return Err(self.before(inst, |c| {
                    c.apply(Opcode::Or, when(needed == -1, Flags::DISJOINT), &[a, b])
                }));
            }
            _ if let Some(mask) = constant
                && (mask & needed).is_subset_of(left.one) =>
            {
                return Err(self.before(inst, |c| c.with_int(Opcode::And, a, !mask & needed)));
            }
            _ if constant.is_some_and(|mask| mask == -1) => {}
            _ if constant.is_some_and(|mask| needed.is_subset_of(mask)) => {
                return Err(self.before(inst, |c| c.not(a)));
            }
            _ => self.shrink_constant(inst, 1, needed)?,
        }
        if opcode == Opcode::Or
            && left.zero | right.zero == -1
            && self.add_flags(term.value, Flags::DISJOINT).is_some()
        {
            self.has_changed = true;
            self.revisit_users(inst);
        }
        Ok(known)
    }

    fn demand_arithmetic(&mut self, inst: Inst, term: &Term, needed: Int, depth: u32) -> Found {
        let (opcode, [a, b, _]) = (term.kind.opcode(), term.args);
        let low = Int::low(needed.bits(), needed.active_bits());
        self.shrink_constant(inst, 1, low)?;
        let right = self.demand_operand(inst, 1, low, depth)?;
        // No carry comes out of the bits in which the other operand is zero.
        let without_carry = if opcode == Opcode::Mul {
            0
        } else {
            right.trailing_zeros().min(needed.trailing_zeros())
        };
        let of_left = low & !Int::low(low.bits(), without_carry);
        self.shrink_constant(inst, 0, of_left)?;
        let left = self.demand_operand(inst, 0, of_left, depth)?;
        match opcode {
            Opcode::Add | Opcode::Sub if low.is_subset_of(right.zero) => Err(a),
            Opcode::Add if low.is_subset_of(left.zero) => Err(b),
            Opcode::Sub if needed == 1 && left.zero & 1 == 1 => Err(b),
            Opcode::Add if low == -1 && needed == -1 && left.zero | right.zero == -1 => {
                Err(self.before(inst, |c| c.apply(Opcode::Or, Flags::DISJOINT, &[a, b])))
            }
            _ => Ok(left.binary(opcode, term.flags, right)),
        }
    }

    fn demand_shift(&mut self, inst: Inst, term: &Term, by: u32, needed: Int, depth: u32) -> Found {
        let (opcode, [a, b, _], bits) = (term.kind.opcode(), term.args, needed.bits());
        let needs_sign = opcode == Opcode::AShr && needed.leading_zeros() < by;
        let inner = self.term(a);
        let undone =
            if opcode == Opcode::Shl { needed.trailing_zeros() } else { needed.leading_zeros() }
                >= by;
        let is_opposite = matches!(
            (opcode, inner.kind.opcode()),
            (Opcode::Shl, Opcode::LShr | Opcode::AShr) | (Opcode::LShr | Opcode::AShr, Opcode::Shl)
        );
        if undone && is_opposite && inner.args[1] == b {
            return Err(inner.args[0]);
        }
        if opcode == Opcode::AShr && needed.is_signed_min() {
            return Err(a);
        }
        let promised = [
            (Flags::NSW, Int::high(bits, by + 1)),
            (Flags::NUW, Int::high(bits, by)),
            (Flags::EXACT, Int::low(bits, by)),
        ];
        let moved = if opcode == Opcode::Shl {
            needed.lshr(by)
        } else {
            needed.shl(by) | Int::high(bits, needs_sign.into())
        };
        let of_source = promised
            .iter()
            .filter(|pair| term.flags.contains(pair.0))
            .fold(moved, |all, pair| all | pair.1);
        let source = self.demand_operand(inst, 0, of_source, depth)?;
        if opcode == Opcode::AShr && (!needs_sign || source.is_non_negative()) {
            return Err(self.before(inst, |c| c.apply(Opcode::LShr, term.flags, &[a, b])));
        }
        Ok(source.binary(opcode, term.flags, Int::of(bits, by).into()))
    }

    fn demand_cast(&mut self, inst: Inst, term: &Term, needed: Int, depth: u32) -> Found {
        let (source, bits) = (term.args[0], needed.bits());
        let from = self.query().bits(source);
        let needs_sign = term.kind == Opcode::SExt && needed.active_bits() > from;
        let known = self.demand_operand(
            inst,
            0,
            needed.zext(from) | Int::high(from, needs_sign.into()),
            depth,
        )?;
        match term.kind == Opcode::SExt {
            true if !needs_sign || known.is_non_negative() => Err(self.before(inst, |c| {
                c.cast_with(Opcode::ZExt, when(needs_sign, Flags::NNEG), source, term.ty)
            })),
            true => Ok(known.sext(bits)),
            false => Ok(known.zext(bits)),
        }
    }

    /// Adds the promises that an operation is known to keep.
    pub(crate) fn infer_flags(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        use Opcode::*;
        let (q, opcode, [a, b, _]) = (self.query(), root.kind.opcode(), root.args);
        let lacks = |flag| !root.flags.contains(flag);
        let flags = match opcode {
            Add | Sub | Mul | Shl if lacks(NO_WRAP) => q.exact_flags(opcode, root.flags, a, b),
            LShr | AShr if lacks(Flags::EXACT) => when(
                q.int(b).is_some_and(|by| q.known(a).trailing_zeros() >= by.amount()),
                Flags::EXACT,
            ),
            Or if lacks(Flags::DISJOINT) && b.as_constant().is_none() => {
                when(q.are_disjoint(a, b), Flags::DISJOINT)
            }
            _ => NONE,
        };
        self.add_flags(inst.into(), flags)
    }
}
