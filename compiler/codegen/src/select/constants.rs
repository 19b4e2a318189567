//! Constants, and the addresses of globals. Each use makes its own; a later pass shares them.

use super::{Parts, Selector};
use crate::data::{self, Folded};
use crate::machine::{self, Class, Directive, Implicit, LocalData};
use crate::shape::{Lanes, leaf_parts, width};
use crate::symbols::symbol;
use crate::target::{SCRATCH, SECOND_SCRATCH};
use litkit_aarch64::immediate::{self, mask, repeated};
use litkit_aarch64::{Inst, Op, Operand, Part, Reg, RegSet, Size};
use litkit_emit::{Label, Place};
use litkit_ir::{Constant, ConstantKind, Global, Opcode, ThreadLocal, Type};
use smallvec::smallvec;

/// The offsets that every object format can add to a symbol.
const OFFSETS: std::ops::Range<i64> = 0..1 << 20;

impl Selector<'_> {
    pub(super) fn int(&mut self, value: u64) -> Reg {
        let reg = self.new_reg(Class::General);
        self.push(machine::constant(reg, value));
        reg
    }

    /// For one that takes one register.
    pub(super) fn scalar_constant(&mut self, constant: Constant) -> Reg {
        let ty = self.cx.constant_type(constant);
        match self.cx.constant(constant) {
            ConstantKind::Int(value) => self.int(value),
            ConstantKind::Float(bits) => self.float(ty, bits),
            ConstantKind::Zero => self.int(0),
            ConstantKind::Undef | ConstantKind::Poison => {
                self.make_in(leaf_parts(self.cx, ty).0, Op::Undefined, Size::X, ())
            }
            _ if let Some(Folded { base, minus: None, offset }) = self.fold(constant) => match base
            {
                Some(global) => self.global_address(global, offset),
                None => self.int(offset as u64 & mask(width(ty))),
            },
            ConstantKind::Expr(expr) if expr.opcode == Opcode::BitCast => {
                self.bit_cast(expr.operands[0].into(), ty)[0]
            }
            ConstantKind::Expr(expr)
                if expr
                    .operands
                    .iter()
                    .all(|&operand| !self.cx.constant_type(operand).is_vector()) =>
            {
                let first = self.constant(expr.operands[0])[0];
                let op = match expr.opcode {
                    Opcode::Add => Op::Add,
                    Opcode::Sub => Op::Sub,
                    Opcode::Xor => Op::Eor,
                    Opcode::GetElementPtr => {
                        let indices: Vec<_> =
                            expr.operands[1..].iter().map(|&index| index.into()).collect();
                        let terms = super::terms(
                            self.module,
                            expr.source_type.unwrap_or(Type::I8),
                            &indices,
                        );
                        let sum = self.add_terms(first, &terms);
                        return self.add_number(sum, terms.offset, Size::X);
                    }
                    _ => {
                        return self.extend(
                            first,
                            self.bits(expr.operands[0].into()).min(64),
                            false,
                            Size::X,
                        );
                    }
                };
                let second = self.scalar_constant(expr.operands[1]);
                self.make(op, Size::X, (first, second))
            }
            _ => {
                self.refuse(data::name_of(self.cx, constant));
                self.int(0)
            }
        }
    }

    pub(super) fn fold(&self, constant: Constant) -> Option<Folded> {
        data::fold(self.module, self.target, constant)
    }

    pub(super) fn constant(&mut self, constant: Constant) -> Parts {
        let (cx, ty) = (self.cx, self.cx.constant_type(constant));
        if let Some(lanes) = Lanes::of(cx, ty) {
            return self.vector_constant(constant, lanes);
        }
        let limbs = width(ty).div_ceil(64) as usize;
        match cx.constant(constant) {
            _ if ty == Type::TOKEN => Parts::new(),
            ConstantKind::Expr(expr) if expr.opcode == Opcode::BitCast && !ty.is_vector() => {
                self.bit_cast(expr.operands[0].into(), ty)
            }
            _ if ty.is_aggregate() || ty.is_vector() => {
                let Some(members) = (0..cx.element_count(ty).unwrap_or(0))
                    .map(|index| cx.element(constant, index))
                    .collect::<Option<Vec<_>>>()
                else {
                    self.refuse(data::name_of(cx, constant));
                    return self.new_parts(ty);
                };
                members.into_iter().flat_map(|member| self.constant(member)).collect()
            }
            _ if !ty.is_int() || limbs == 1 => smallvec![self.scalar_constant(constant)],
            _ if let Some(value) = cx.as_int(constant) => {
                let words = value.words();
                (0..limbs).map(|limb| self.int(words.get(limb).copied().unwrap_or(0))).collect()
            }
            ConstantKind::Expr(expr) if expr.opcode == Opcode::PtrToInt => {
                (0..limbs)
                    .map(|limb| {
                        if limb == 0 { self.scalar_constant(expr.operands[0]) } else { self.int(0) }
                    })
                    .collect()
            }
            kind => {
                if !matches!(kind, ConstantKind::Undef | ConstantKind::Poison) {
                    self.refuse(data::name_of(cx, constant));
                }
                (0..limbs).map(|_| self.make(Op::Undefined, Size::X, ())).collect()
            }
        }
    }

    fn float(&mut self, ty: Type, bits: u128) -> Reg {
        let size = Size::of_bits(width(ty));
        match matches!(size, Size::S | Size::D)
            .then(|| immediate::float(bits as u64, size))
            .flatten()
        {
            Some(operand) => self.make(Op::FmovImm, size, (operand,)),
            None => self.bytes(size, bits),
        }
    }

    /// The lowest bytes of a vector register.
    pub(super) fn bytes(&mut self, size: Size, bits: u128) -> Reg {
        let class = if size == Size::Q { Class::Vector } else { Class::Float };
        let pattern = (size != Size::Q || bits >> 64 == bits & u128::from(u64::MAX))
            .then(|| repeated(bits as u64, size.bits().min(64)));
        if let Some(inst) = pattern.and_then(splat) {
            return self.make_in(class, inst.op, inst.size, inst.operands);
        }
        let data = &mut self.out.data;
        let number = *self.constants.entry((size, bits)).or_insert_with(|| {
            data.push(LocalData::Constant(size, bits));
            data.len() as u32 - 1
        });
        let address = self.out.address(Place::Label(Label::Data(number)), 0, Part::Page);
        self.make_in(class, Op::LoadConstant, size, (address,))
    }

    /// With lanes of any width, if they are `i1` or fit.
    pub(super) fn vector_constant(&mut self, constant: Constant, lanes: Lanes) -> Parts {
        let (cx, ty) = (self.cx, self.cx.constant_type(constant));
        if cx.is_undef_or_poison(constant) {
            return (0..lanes.registers())
                .map(|_| self.make_in(lanes.class(), Op::Undefined, Size::X, ()))
                .collect();
        }
        let Some(members) = (0..lanes.len)
            .map(|index| cx.element(constant, index.into()))
            .collect::<Option<Vec<_>>>()
        else {
            return match cx.constant(constant) {
                ConstantKind::Expr(expr)
                    if expr.opcode == Opcode::BitCast
                        && Lanes::of(cx, ty) == Some(lanes)
                        && cx.scalar(ty) != Type::I1 =>
                {
                    self.bit_cast(expr.operands[0].into(), ty)
                }
                _ => {
                    self.refuse(data::name_of(cx, constant));
                    (0..lanes.registers()).map(|_| self.int(0)).collect()
                }
            };
        };
        let bits_of = |member: Constant| match cx.constant(member) {
            ConstantKind::Int(1) if cx.scalar(ty) == Type::I1 => Some(u64::MAX),
            ConstantKind::Int(bits) => Some(bits),
            ConstantKind::Float(bits) => Some(bits as u64),
            ConstantKind::Zero => Some(0),
            _ => None,
        };
        let (each, lane_bits) = (lanes.size().lanes() as usize, lanes.lane.bits());
        let register = |members: &[Constant]| {
            // Lanes that do not matter repeat one that does, which may make a splat.
            let filler = members.iter().find_map(|&member| bits_of(member)).unwrap_or(0);
            let lane = |at: usize| {
                members.get(at).and_then(|&member| bits_of(member)).unwrap_or(filler)
                    & mask(lane_bits)
            };
            let bits = (0..each)
                .fold(0, |bits, at| bits | u128::from(lane(at)) << (at as u32 * lane_bits));
            let plain = self.bytes(if lanes.size().is_full() { Size::Q } else { Size::D }, bits);
            let computed = (0..).zip(members).filter(|&(_, &member)| {
                bits_of(member).is_none() && !cx.is_undef_or_poison(member)
            });
            computed.fold(plain, |vector, (at, &member)| {
                let lane = self.scalar_constant(member);
                self.with_lane(lanes, vector, at, lane)
            })
        };
        members.chunks(each).map(register).collect()
    }

    /// The page of a global, if an access of this size can take the rest of its address.
    pub(super) fn page_of(&mut self, global: Global, offset: i64, size: Size) -> Option<Operand> {
        let (data, bytes) = (&self.module[global], u64::from(size.bytes()));
        let align = data.align.or_else(|| {
            data.as_variable().map(|_| self.module.layout.abi_align(data.value_type))
        })?;
        let fits = OFFSETS.contains(&offset)
            && align.bytes() >= bytes
            && (offset as u64).is_multiple_of(bytes);
        let is_plain = data.thread_local.is_none() && self.target.is_near(self.module, global);
        (fits && is_plain)
            .then(|| self.out.address(Place::Symbol(symbol(global)), offset, Part::Page))
    }

    pub(super) fn global_address(&mut self, global: Global, offset: i64) -> Reg {
        let model = self.target.thread_local_model(self.module, global);
        let is_near = model.is_none() && self.target.is_near(self.module, global);
        let folded = if is_near && OFFSETS.contains(&offset) { offset } else { 0 };
        let address = self.out.address(Place::Symbol(symbol(global)), folded, Part::Page);
        let base = match model {
            Some(model) => self.thread_local(global, address, model),
            None if is_near => self.make(Op::Address, Size::X, (address,)),
            None => self.make(Op::GotAddress, Size::X, (address.with_part(Part::GotPage),)),
        };
        self.add_number(base, offset - folded, Size::X)
    }

    fn thread_local(&mut self, global: Global, address: Operand, model: ThreadLocal) -> Reg {
        let [x0, x1] = [0, 1].map(Reg::x);
        let (page, low) =
            (address.with_part(Part::DescriptorPage), address.with_part(Part::DescriptorLow));
        // The descriptor's routine changes no other register.
        let writes = [x1, SCRATCH, SECOND_SCRATCH, Reg::LR].into_iter().collect();
        let effects =
            Implicit { results: RegSet::of(x0), writes, is_call: true, ..Implicit::default() };
        let (find, call) = (Inst::plain(Op::Adrp, (x0, page)), Inst::plain(Op::Blr, (x1,)));
        if self.target.is_apple {
            self.bundle(
                vec![
                    find,
                    Inst::plain(Op::Ldr, (x0, x0, low)),
                    Inst::plain(Op::Ldr, (x1, x0, 0)),
                    call,
                ],
                effects,
            );
            return self.copy_of(x0, Class::General);
        }
        let distance = match model {
            ThreadLocal::LocalExec => {
                let thread = self.make(Op::ThreadPointer, Size::X, ());
                let high =
                    self.make(Op::AddImm, Size::X, (thread, address.with_part(Part::ThreadHigh)));
                return self.make(Op::AddImm, Size::X, (high, address.with_part(Part::ThreadLow)));
            }
            ThreadLocal::InitialExec => {
                self.make(Op::GotAddress, Size::X, (address.with_part(Part::ThreadGotPage),))
            }
            _ => {
                let mark = self.out.directive(Directive::DescriptorCall(symbol(global)));
                self.bundle(
                    vec![
                        find,
                        Inst::plain(Op::Ldr, (x1, x0, low)),
                        Inst::plain(Op::AddImm, (x0, x0, low)),
                        mark,
                        call,
                    ],
                    effects,
                );
                self.copy_of(x0, Class::General)
            }
        };
        let thread = self.make(Op::ThreadPointer, Size::X, ());
        self.make(Op::Add, Size::X, (thread, distance))
    }
}

/// The instruction that fills a vector with these 64 bits, without its first operand.
fn splat(bits: u64) -> Option<Inst> {
    let repeats = |lane: Size| repeated(bits, lane.bits()) == bits;
    let shifted = |op, value: u64, lane: Size| {
        let value = value & mask(lane.bits());
        let shift = value.trailing_zeros() & 24;
        (repeats(lane) && value >> shift < 256)
            .then(|| Inst::new(op, lane.vector(true), (value >> shift, shift)))
    };
    let float = |op, lane: Size| {
        let operand = immediate::float(bits & mask(lane.bits()), lane).filter(|_| repeats(lane))?;
        Some(Inst::new(op, lane.vector(true), (operand,)))
    };
    let whole_bytes = immediate::byte_mask(bits)
        .map(|operand| Inst::new(Op::MoviMask, Size::D.vector(true), (operand,)));
    whole_bytes
        .or_else(|| repeats(Size::B).then(|| Inst::new(Op::MoviBytes, Size::B16, (bits & 0xff,))))
        .or_else(|| {
            [Size::H, Size::S].into_iter().find_map(|lane| {
                shifted(Op::Movi, bits, lane).or_else(|| shifted(Op::Mvni, !bits, lane))
            })
        })
        .or_else(|| float(Op::VFmovS, Size::S).or_else(|| float(Op::VFmovD, Size::D)))
}
