//! `getelementptr`, and differences and comparisons of addresses.

use crate::prelude::*;
use litkit_ir::{Detail, Op};
use litkit_values::{Address, Step};

/// The flags of one step that does the work of two.
fn merged_flags(first: Flags, second: Flags) -> Flags {
    let both = first & second;
    if both.contains(Flags::INBOUNDS) { both } else { both & Flags::NUW }
}

impl Combiner<'_> {
    fn step(&mut self, source: Type, flags: Flags, operands: &[Value]) -> Value {
        let ty = self.cx.address_type(
            self.f.ty(operands[0]),
            operands[1..].iter().map(|&index| self.f.ty(index)),
        );
        self.emit(
            Op::new(Opcode::GetElementPtr, ty).with(Detail::Source(source)).with_flags(flags),
            operands,
        )
    }

    pub(crate) fn address(&mut self, inst: Inst) -> Option<Value> {
        let q = self.query();
        let (address, ty) = (q.address(inst.into())?, self.f.ty(inst));
        if q.bits_of(ty) > Int::MAX_BITS {
            return None;
        }
        if let Some(result) = self.widen_indices(inst, &address) {
            return Some(result);
        }
        if ty.is_vector() {
            return None;
        }
        let offset = address
            .constant_offset(self.module)
            .filter(|_| self.query().bits_of(self.query().index_type(ty)) <= 64);
        let result = match offset {
            Some(bytes) if address.source != Type::I8 || address.operands.len() != 2 => {
                Some(self.offset_by(address.base(), bytes, address.flags))
            }
            Some(bytes) => {
                self.join_offsets(&address, bytes).or_else(|| self.push_into_choice(inst))
            }
            None if address.operands.len() > 2 => self.split_indices(&address),
            None => self.single_index(&address),
        };
        result.or_else(|| self.infer_address_flags(inst, &address, offset))
    }

    /// Indices have the width in which addresses are computed.
    fn widen_indices(&mut self, inst: Inst, address: &Address) -> Option<Value> {
        let wanted = self.cx.scalar(self.query().index_type(self.f.ty(inst)));
        let (mut outer, mut result): (Option<Type>, _) = (None, None);
        for (place, &index) in address.operands.iter().enumerate().skip(1) {
            let ty = self.cx.with_scalar(self.f.ty(index), wanted);
            if self.f.ty(index) != ty && !outer.is_some_and(Type::is_struct) {
                let resized = self.resize(index, ty, true);
                result = self.set_operand(inst, place, resized);
            }
            let field = self.query().int(index).map_or(0, |field| field.unsigned() as u64);
            outer = outer.map_or(Some(address.source), |outer| self.cx.element_type(outer, field));
        }
        result
    }

    /// `(p + a) + b` is `p + (a + b)`, for constants.
    fn join_offsets(&mut self, address: &Address, bytes: i64) -> Option<Value> {
        let inner = self.query().address(address.base())?;
        let sum = inner.constant_offset(self.module)?.wrapping_add(bytes);
        Some(self.offset_by(inner.base(), sum, merged_flags(inner.flags, address.flags)))
    }

    /// Each variable index gets an instruction of its own, and so does each run of constants.
    fn split_indices(&mut self, address: &Address) -> Option<Value> {
        let steps: Vec<_> = address.steps(self.module).collect();
        if steps.iter().any(|step| matches!(step, Step::Scalable(..))) {
            return None;
        }
        let (mut pointer, mut pending) = (address.base(), 0i64);
        for (place, step) in steps.into_iter().enumerate() {
            match step {
                Step::Bytes(bytes) => pending = pending.wrapping_add(bytes),
                Step::Scaled(index, _) | Step::Scalable(index, _) => {
                    let element =
                        self.cx.indexed_type(address.source, &address.operands[1..place + 2])?;
                    pointer = self.offset_by(pointer, std::mem::take(&mut pending), address.flags);
                    pointer = self.step(element, address.flags, &[pointer, index]);
                }
            }
        }
        Some(self.offset_by(pointer, pending, address.flags))
    }

    fn single_index(&mut self, address: &Address) -> Option<Value> {
        let (q, &[base, index]) = (self.query(), &address.operands[..]) else { return None };
        let Some(Step::Scaled(_, stride)) = address.steps(self.module).next() else { return None };
        let term = q.term(index);
        let [x, y, _] = term.args;
        match (term.kind.opcode(), q.int(y)) {
            // Dividing by the size and multiplying by it again.
            (Opcode::AShr | Opcode::LShr, Some(by))
                if term.flags.contains(Flags::EXACT)
                    && 1i64.checked_shl(by.amount()) == Some(stride) =>
            {
                Some(self.offset(base, x, address.flags))
            }
            (Opcode::SDiv | Opcode::UDiv, Some(by))
                if term.flags.contains(Flags::EXACT) && by.signed() == stride.into() =>
            {
                Some(self.offset(base, x, address.flags))
            }
            // A constant part of the index can go into the addressing mode.
            (Opcode::Add, Some(_)) if q.is_one(index) => {
                let stays_inside =
                    term.flags.contains(Flags::NSW) && q.is_non_negative(y) && q.is_non_negative(x);
                let flags = when(
                    stays_inside || (term.flags & address.flags).contains(Flags::NUW),
                    address.flags,
                );
                let first = self.step(address.source, flags, &[base, x]);
                Some(self.step(address.source, flags, &[first, y]))
            }
            (Opcode::SExt, _)
                if q.is_one(index)
                    && let sum = q.term(x)
                    && q.is_one(x)
                    && sum.kind == Opcode::Add
                    && sum.flags.contains(Flags::NSW)
                    && q.int(sum.args[1]).is_some() =>
            {
                let [variable, constant] =
                    [sum.args[0], sum.args[1]].map(|part| self.resize(part, term.ty, true));
                let first = self.step(address.source, NONE, &[base, variable]);
                Some(self.step(address.source, NONE, &[first, constant]))
            }
            _ => {
                let inner = q.address(base).filter(|inner| {
                    inner.source == address.source
                        && inner.operands.len() == 2
                        && q.ty(inner.operands[1]) == term.ty
                })?;
                let sum =
                    q.shallow().simplify_binary(Opcode::Add, NONE, inner.operands[1], index)?;
                Some(self.step(
                    address.source,
                    merged_flags(inner.flags, address.flags) & Flags::INBOUNDS,
                    &[inner.base(), sum],
                ))
            }
        }
    }

    fn infer_address_flags(
        &mut self,
        inst: Inst,
        address: &Address,
        offset: Option<i64>,
    ) -> Option<Value> {
        let q = self.query();
        let is_inside = || {
            let (object, start) = q.strip_offsets(address.base(), Flags::INBOUNDS);
            let end = offset.and_then(|offset| u64::try_from(offset.checked_add(start)?).ok());
            self.f.as_opcode(object, Opcode::Alloca).is_some()
                && start >= 0
                && end.is_some_and(|end| end <= q.declared_bytes(object))
        };
        let flags = match () {
            _ if !address.is_in_bounds() && is_inside() => Flags::INBOUNDS,
            _ => when(
                address.flags & (Flags::NUSW | Flags::NUW) == Flags::NUSW
                    && address.operands[1..].iter().all(|&index| q.is_non_negative(index)),
                Flags::NUW,
            ),
        };
        self.add_flags(inst.into(), flags)
    }

    /// The bytes that an address adds to its base.
    pub(crate) fn address_offset(&mut self, address: &Address, ty: Type) -> Option<Value> {
        let steps: Vec<_> = address.steps(self.module).collect();
        if ty.is_vector()
            || ty.int_bits() > Some(64)
            || steps.iter().any(|step| matches!(step, Step::Scalable(..)))
        {
            return None;
        }
        let flags =
            address.flags & Flags::NUW | when(address.flags.contains(Flags::NUSW), Flags::NSW);
        let mut sum = self.cx.zero(ty).into();
        for step in steps {
            let bytes = match step {
                Step::Bytes(bytes) => self.cx.int(ty, bytes).into(),
                Step::Scaled(index, stride) | Step::Scalable(index, stride) => {
                    let index = self.resize(index, ty, true);
                    if stride == 1 {
                        index
                    } else {
                        self.apply(Opcode::Mul, flags, &[index, self.cx.int(ty, stride).into()])
                    }
                }
            };
            sum = if self.query().is_null(sum) {
                bytes
            } else {
                self.apply(Opcode::Add, flags, &[sum, bytes])
            };
        }
        Some(sum)
    }

    /// Two pointers as offsets from one base, and the flags that the steps from there have.
    fn common_base(&mut self, a: Value, b: Value, required: Flags) -> Option<([Value; 2], Flags)> {
        let q = self.query();
        let is_cheap = |pointer: Value, address: &Address| {
            q.is_one(pointer)
                || address.source == Type::I8
                || address.operands[1..].iter().all(|index| index.as_constant().is_some())
        };
        let [x, y] = [a, b].map(|pointer| {
            q.address(pointer).filter(|address| {
                address.flags.contains(required)
                    && q.ty(pointer).is_ptr()
                    && is_cheap(pointer, address)
            })
        });
        let base = |address: &Option<Address>| address.as_ref().map(Address::base);
        let sides = match () {
            _ if base(&x) == Some(b) => [x, None],
            _ if base(&y) == Some(a) => [None, y],
            _ if base(&x).is_some() && base(&x) == base(&y) => [x, y],
            _ => return None,
        };
        let (ty, flags) = (
            q.index_type(q.ty(a)),
            sides.iter().flatten().fold(Flags::all(), |all, address| all & address.flags),
        );
        if q.bits_of(ty) > 64
            || sides.iter().flatten().any(|address| self.cx.is_scalable(address.source))
        {
            return None;
        }
        let [x, y] = sides.map(|side| {
            side.map_or(Some(self.cx.zero(ty).into()), |address| self.address_offset(&address, ty))
        });
        Some(([x?, y?], flags))
    }

    /// `ptrtoint(a) - ptrtoint(b)`
    pub(crate) fn pointer_distance(&mut self, a: Value, b: Value, ty: Type) -> Option<Value> {
        let q = self.query();
        let fits = q.ty(a) == q.ty(b) && q.bits_of(ty) <= q.bits_of(q.index_type(q.ty(a)));
        let (offsets, flags) = fits.then(|| self.common_base(a, b, NONE))??;
        let distance =
            self.apply(Opcode::Sub, when(flags.contains(Flags::INBOUNDS), Flags::NSW), &offsets);
        Some(self.resize(distance, ty, true))
    }

    pub(crate) fn compare_addresses(
        &mut self,
        predicate: Predicate,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let (offsets, _) = self.common_base(a, b, when(!predicate.is_equality(), Flags::NUSW))?;
        Some(self.apply(predicate.with_sign(true), NONE, &offsets))
    }

    /// A choice between a pointer and a step from it, or between two steps, is a choice of index.
    pub(crate) fn select_of_addresses(&mut self, root: &Term) -> Option<Value> {
        let (q, [condition, a, b]) = (self.query(), root.args);
        let [x, y] = [a, b].map(|arm| {
            q.address(arm).filter(|address| address.operands.len() == 2 && q.is_one(arm))
        });
        let zero = |address: &Address| Value::from(self.cx.zero(q.ty(address.operands[1])));
        let (model, flags, indices) = match (&x, &y) {
            (Some(x), _) if x.base() == b => (x, x.flags, [x.operands[1], zero(x)]),
            (_, Some(y)) if y.base() == a => (y, y.flags, [zero(y), y.operands[1]]),
            (Some(x), Some(y))
                if x.base() == y.base() && x.source == y.source && zero(x) == zero(y) =>
            {
                (x, x.flags & y.flags, [x.operands[1], y.operands[1]])
            }
            _ => return None,
        };
        // Constant offsets into a stack slot are worth more, as they let it be split.
        if self.f.as_opcode(q.underlying_object(model.base()), Opcode::Alloca).is_some()
            && indices.iter().all(|index| index.as_constant().is_some())
        {
            return None;
        }
        let index = self.select_like(root.value, condition, indices[0], indices[1]);
        Some(self.step(model.source, flags, &[model.base(), index]))
    }
}
