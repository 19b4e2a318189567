//! Address arithmetic, and how much of it a load or a store does by itself.

use super::Selector;
use crate::data::Folded;
use litkit_aarch64::{Addressing, Extend, Inst, Marks, Op, Operand, Part, Reg, Shift, Size};
use litkit_ir::{self as ir, Flags, Module, Opcode, Type, Value};
use smallvec::SmallVec;

/// An offset from a slot stays far from what an operand can hold.
const SLOT_OFFSETS: std::ops::Range<i64> = 0..1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Address {
    /// From a register or a slot. The offset need not fit.
    Offset(Operand, i64),
    /// With the last operand of the indexed form.
    Indexed(Reg, Reg, Operand),
    /// A page, and the address whose lowest bits are to be added.
    Paged(Reg, Operand),
}

/// What a `getelementptr` adds.
#[derive(Default)]
pub(crate) struct Terms {
    pub offset: i64,
    /// Each with its stride.
    pub indices: SmallVec<[(Value, u64); 2]>,
}

pub(crate) fn terms(module: &Module, source: Type, indices: &[Value]) -> Terms {
    let (layout, mut terms, mut ty) = (&module.layout, Terms::default(), source);
    for (position, &index) in indices.iter().enumerate() {
        if position > 0 && ty.is_struct() {
            let field = module.cx.as_u64(index).unwrap_or(0);
            terms.offset =
                terms.offset.wrapping_add(layout.struct_layout(ty).offsets[field as usize] as i64);
            ty = module.cx.element_type(ty, field).unwrap_or(ty);
            continue;
        }
        ty = if position == 0 { ty } else { module.cx.subtypes(ty).next().unwrap_or(ty) };
        let stride = if ty == Type::I8 { 1 } else { layout.alloc_size(ty).min };
        match module.cx.as_i64(index) {
            Some(number) => {
                terms.offset = terms.offset.wrapping_add(number.wrapping_mul(stride as i64))
            }
            None if stride == 0 => {}
            None => terms.indices.push((index, stride)),
        }
    }
    terms
}

impl Selector<'_> {
    fn terms_of(&mut self, inst: ir::Inst) -> (Value, Terms) {
        let (operands, source) =
            (self.f.operands(inst), self.f.op(inst).source_type().unwrap_or(Type::I8));
        if source.is_vector() && self.module.layout.alloc_size(source).scalable {
            self.refuse("a scalable vector (SVE)");
        }
        let mut terms = terms(self.module, source, &operands[1..]);
        // `p[i + 1]` is next to `p[i]`, and `p + (i << 2)` is a scaled index.
        for (index, stride) in terms.indices.iter_mut().filter(|(index, _)| self.bits(*index) == 64)
        {
            if let Some((source, number)) = self.as_sum(*index) {
                (*index, terms.offset) =
                    (source, terms.offset.wrapping_add(number.wrapping_mul(*stride as i64)));
            }
            if let Some((source, Shift::Lsl, amount)) =
                self.as_shifted(*index).filter(|_| *stride == 1)
            {
                (*index, *stride) = (source, 1 << amount);
            }
        }
        (operands[0], terms)
    }

    /// A value that is needed only here, as another plus a small constant.
    fn as_sum(&self, value: Value) -> Option<(Value, i64)> {
        let inst = value.as_inst().filter(|_| self.is_only_for_here(value))?;
        let (op, &[source, number]) = (self.f.op(inst), self.f.operands(inst)) else { return None };
        let is_sum = op.opcode == Opcode::Add
            || op.opcode == Opcode::Or && op.flags.contains(Flags::DISJOINT);
        Some((source, self.number(number).filter(|number| is_sum && number.unsigned_abs() < 256)?))
    }

    /// An index, and how it becomes 64 bits.
    fn index(&mut self, index: Value) -> (Reg, Extend) {
        match (self.bits(index), self.as_extension(index)) {
            (32, _) => (self.reg(index), Extend::Sxtw),
            (64, Some((source, 32, signed))) => {
                (self.reg(source), if signed { Extend::Sxtw } else { Extend::Uxtw })
            }
            (65.., _) => (self.parts(index)[0], Extend::Uxtx),
            _ => (self.extended_to(index, true, 64), Extend::Uxtx),
        }
    }

    pub(super) fn add_terms(&mut self, base: Reg, terms: &Terms) -> Reg {
        terms.indices.iter().fold(base, |sum, &(index, stride)| {
            if let Some([_, negated]) = self
                .defined_by(index, Opcode::Sub)
                .filter(|&[zero, _]| self.number(zero) == Some(0))
                && self.bits(index) == 64
                && stride.is_power_of_two()
            {
                let reg = self.reg(negated);
                return self.make(Op::Sub, Size::X, (sum, reg, Shift::Lsl.by(stride.ilog2())));
            }
            let ((reg, extend), amount) = (self.index(index), stride.ilog2());
            let op = match extend {
                Extend::Uxtx if stride.is_power_of_two() => {
                    return self.make(Op::Add, Size::X, (sum, reg, Shift::Lsl.by(amount)));
                }
                _ if stride.is_power_of_two() && amount <= 4 => {
                    return self.make(Op::AddExt, Size::X, (sum, reg, extend.by(amount)));
                }
                Extend::Sxtw if amount < 31 => Op::Smaddl,
                Extend::Uxtw if amount < 31 => Op::Umaddl,
                _ => Op::Madd,
            };
            let reg = if op == Op::Madd && extend != Extend::Uxtx {
                self.extend(reg, 32, extend == Extend::Sxtw, Size::X)
            } else {
                reg
            };
            let factor = self.int(stride);
            self.make(op, Size::X, (reg, factor, sum))
        })
    }

    /// Whether a value goes round a loop. Folding it would keep its operand alive beside it.
    fn is_carried(&self, inst: ir::Inst) -> bool {
        self.f.users(inst).take(8).any(|user| self.f.opcode(user) == Opcode::Phi)
    }

    /// Whether an address is not needed in a register anyway, as the base of others.
    fn is_only_accessed(&self, inst: ir::Inst) -> bool {
        self.f
            .users(inst)
            .take(8)
            .all(|user| self.f.opcode(user) != Opcode::GetElementPtr || self.f.has_one_use(inst))
    }

    /// A pointer without the constants that are added to it last.
    fn without_offset(&mut self, mut pointer: Value, mut offset: i64) -> (Value, i64) {
        const DEEPEST: usize = 8;
        for _ in 0..DEEPEST {
            let is_constant = |&inst: &ir::Inst| {
                self.f.operands(inst)[1..].iter().all(|&index| self.number(index).is_some())
            };
            let Some(inst) = self.f.as_opcode(pointer, Opcode::GetElementPtr).filter(is_constant)
            else {
                break;
            };
            let (base, terms) = self.terms_of(inst);
            let sum = offset.wrapping_add(terms.offset);
            let is_fixed = base.as_constant().is_some() || self.slot(base).is_some();
            if !is_fixed
                && (self.is_carried(inst)
                    || !(-256..4096).contains(&sum) && !self.is_only_for_here(pointer))
            {
                break;
            }
            (pointer, offset) = (base, sum);
        }
        (pointer, offset)
    }

    fn pointer_plus(&mut self, base: Value, offset: i64) -> Reg {
        if let Some(slot) = self.slot(base).filter(|_| SLOT_OFFSETS.contains(&offset)) {
            return self.make(Op::AddImm, Size::X, (slot, offset));
        }
        if let Some(Folded { base: Some(global), minus: None, offset: own }) =
            base.as_constant().and_then(|base| self.fold(base))
        {
            return self.global_address(global, own.wrapping_add(offset));
        }
        let reg = self.reg(base);
        self.add_number(reg, offset, Size::X)
    }

    pub(super) fn element_address(&mut self, inst: ir::Inst) -> Reg {
        let (base, terms) = self.terms_of(inst);
        if terms.indices.is_empty() || base.as_constant().is_some() || self.slot(base).is_some() {
            let (base, offset) = self.without_offset(base, terms.offset);
            let start = self.pointer_plus(base, offset);
            return self.add_terms(start, &terms);
        }
        let start = self.reg(base);
        let sum = self.add_terms(start, &terms);
        self.add_number(sum, terms.offset, Size::X)
    }

    /// `only` is the size of the access, if there is just one.
    pub(super) fn address(&mut self, pointer: Value, only: Option<Size>) -> Address {
        let (base, offset) = self.without_offset(pointer, 0);
        if let Some(slot) = self.slot(base).filter(|_| SLOT_OFFSETS.contains(&offset)) {
            return Address::Offset(slot, offset);
        }
        if let Some(Folded { base: Some(global), minus: None, offset: own }) =
            base.as_constant().and_then(|base| self.fold(base))
        {
            let offset = own.wrapping_add(offset);
            return match only.and_then(|size| self.page_of(global, offset, size)) {
                Some(page) => {
                    Address::Paged(self.make(Op::Adrp, Size::X, (page,)), page.with_part(Part::Low))
                }
                None => Address::Offset(self.global_address(global, 0).into(), offset),
            };
        }
        let is_near =
            |&inst: &ir::Inst| self.f.block_of(inst) == self.source && !self.is_carried(inst);
        if let Some(inst) = self.f.as_opcode(base, Opcode::GetElementPtr).filter(is_near) {
            let (root, terms) = self.terms_of(inst);
            let total = offset.wrapping_add(terms.offset);
            let is_fixed = root.as_constant().is_some() || self.slot(root).is_some();
            match (&terms.indices[..], only) {
                (&[(index, stride)], Some(size))
                    if (total == 0 || is_fixed)
                        && self.is_only_accessed(inst)
                        && (stride == 1 || stride == size.bytes().into()) =>
                {
                    let (start, (index, extend)) =
                        (self.pointer_plus(root, total), self.index(index));
                    return Address::Indexed(start, index, extend.by(stride.ilog2()));
                }
                ([_, ..], _)
                    if terms.offset != 0
                        && (self.out.traits.optimizes || self.f.has_one_use(inst)) =>
                {
                    let start = self.reg(root);
                    return Address::Offset(self.add_terms(start, &terms).into(), total);
                }
                _ => {}
            }
        }
        Address::Offset(self.reg(base).into(), offset)
    }

    /// The address in a register, for one that was asked for with no size.
    pub(super) fn address_in_reg(&mut self, address: Address) -> Reg {
        match address {
            Address::Offset(base, offset)
                if let Some(reg) = base.as_reg().filter(|&reg| reg != Reg::SP) =>
            {
                self.add_number(reg, offset, Size::X)
            }
            Address::Offset(base, offset) if base.as_slot().is_some() => {
                self.make(Op::AddImm, Size::X, (base, offset))
            }
            Address::Offset(base, offset) => {
                let start = self.make(Op::AddImm, Size::X, (base, 0));
                self.add_number(start, offset, Size::X)
            }
            _ => unreachable!("only an access of one size has such an address"),
        }
    }

    /// A load or a store in its scaled form, `further` bytes past an address.
    pub(super) fn access(
        &mut self,
        op: Op,
        size: Size,
        data: Reg,
        address: Address,
        further: u64,
        marks: Marks,
    ) {
        let indexed = |base: Operand, index: Reg, extend| {
            Inst::new(op.addressed(Addressing::Indexed), size, (data, base, index, extend))
        };
        let inst = match address {
            Address::Paged(page, low) => Inst::new(op, size, (data, page, low)),
            Address::Indexed(base, index, extend) => indexed(base.into(), index, extend),
            Address::Offset(base, offset) => match offset.wrapping_add(further as i64) {
                offset if base.as_slot().is_some() => Inst::new(op, size, (data, base, offset)),
                offset if let Some(op) = op.with_offset(size, offset) => {
                    Inst::new(op, size, (data, base, offset))
                }
                offset => indexed(base, self.int(offset as u64), Extend::Uxtx.by(0)),
            },
        };
        self.push(inst.marked(marks));
    }
}
