//! What a function is given, and what it gives back.

use super::addresses::Address;
use super::control::moved_to;
use super::memory::transfer;
use super::{Parts, Selector};
use crate::abi::{ARGUMENT_REGISTERS, Assigner, Location, Locations, RESULT_ADDRESS};
use crate::expand::stack_protector::has_buffer;
use crate::machine::{Class, Implicit, SlotKind};
use crate::shape::{Lanes, leaf_parts, leaves};
use crate::target::STACK_ALIGN;
use litkit_aarch64::{Inst, Marks, Op, Operand, Reg, RegSet, Size};
use litkit_ir::{Attr, AttrSet, CallingConv, EntityRef, Opcode, Type, Value};
use smallvec::SmallVec;

#[derive(Default)]
pub(super) struct Incoming {
    arguments: Vec<Locations>,
    /// The bytes of named arguments on the stack.
    pub stack: u32,
    /// How many general and vector registers they take.
    used: [usize; 2],
    slot: Option<Operand>,
    /// Where the registers of the other arguments are kept.
    saved: Option<[Operand; 2]>,
    result_address: Option<Reg>,
}

impl<'a> Selector<'a> {
    pub(super) fn convention(&self) -> CallingConv {
        self.module[self.f.global()]
            .as_function()
            .map(|header| header.convention)
            .unwrap_or_default()
    }

    pub(super) fn assigner(&mut self, convention: CallingConv) -> Assigner<'a> {
        let (module, is_apple) = (self.module, self.target.is_apple);
        let assigner = |convention| Assigner::new(module, is_apple, convention);
        assigner(convention).unwrap_or_else(|construct| {
            self.refusal.get_or_insert(construct);
            assigner(CallingConv::C).expect("the C convention")
        })
    }

    /// The caller would have to leave the arguments for the callee to remove.
    pub(super) fn check_stack_arguments(&mut self, convention: CallingConv, bytes: u32) {
        if bytes > 0 && matches!(convention, CallingConv::TAIL | CallingConv::SWIFTTAIL) {
            self.refuse("passing arguments on the stack with tailcc or swifttailcc");
        }
        if bytes >= 1 << 24 {
            self.refuse("passing 16 MiB of arguments or more");
        }
    }

    pub(super) fn prepare_frame(&mut self) {
        let (f, cx, attrs, convention) =
            (self.f, self.cx, self.module[self.f.global()].attrs(), self.convention());
        for inst in
            f.insts(f.entry()).filter(|&inst| f.opcode(inst) == Opcode::Alloca && f.is_used(inst))
        {
            if let Some((size, alloca)) = self
                .fixed_size(inst)
                .zip(f.op(inst).alloca())
                .filter(|(_, alloca)| alloca.align.bytes() <= STACK_ALIGN)
            {
                let kind = if has_buffer(cx, alloca.ty, None)
                    || cx.as_u64(f.operand(inst, 0)) != Some(1)
                {
                    SlotKind::Buffer
                } else {
                    SlotKind::Local
                };
                // More alignment than was asked for lets wide accesses take their offsets.
                self.slots[inst.index()] = self.out.new_slot(
                    kind,
                    size,
                    alloca.align.bytes().max(1 << size.min(STACK_ALIGN).ilog2()),
                );
            }
        }
        if attrs
            .params(cx)
            .iter()
            .any(|param| param.has(cx, Attr::SwiftError) || param.has(cx, Attr::SwiftAsync))
        {
            self.refuse("swifterror or swiftasync");
        }
        let mut assigner = self.assigner(convention);
        let arguments = f
            .args()
            .map(|arg| assigner.argument(f.ty(arg), attrs.param(cx, arg.index()), false))
            .collect();
        self.frame = Incoming {
            arguments,
            stack: assigner.stack,
            used: assigner.used,
            ..Incoming::default()
        };
        self.check_stack_arguments(convention, self.frame.stack);
        if Assigner::result(self.module, f.return_type()).is_none() {
            self.result_size(f.return_type());
            self.frame.result_address = Some(self.new_reg(Class::General));
        }
    }

    /// The caller's stack pointer.
    pub(super) fn incoming_slot(&mut self) -> Operand {
        *self.frame.slot.get_or_insert_with(|| self.out.new_slot(SlotKind::Incoming, 0, 1))
    }

    /// The registers of a value as the calling convention has them.
    pub(super) fn passed(&mut self, value: Value, attrs: AttrSet) -> Parts {
        let (cx, ty) = (self.cx, self.f.ty(value));
        let is_signed = !attrs.is_empty() && attrs.has(cx, Attr::SignExt);
        if ty == Type::I1
            || ty.int_bits().is_some_and(|bits| bits <= 64)
                && (is_signed || attrs.has(cx, Attr::ZeroExt))
        {
            return Parts::from_elem(self.extended(value, is_signed), 1);
        }
        let parts = self.parts(value);
        self.with_vectors(ty, parts, |this, _, lanes, parts| {
            this.resize(parts, lanes, lanes.passed().lane, false)
        })
    }

    /// The other way round.
    pub(super) fn received(&mut self, ty: Type, parts: Parts) -> Parts {
        self.with_vectors(ty, parts, |this, leaf, lanes, parts| match this.cx.scalar(leaf) {
            Type::I1 => this.as_mask(lanes, &parts),
            _ => this.resize(parts, lanes.passed(), lanes.lane, false),
        })
    }

    fn with_vectors(
        &mut self,
        ty: Type,
        parts: Parts,
        convert: impl Fn(&mut Self, Type, Lanes, Parts) -> Parts,
    ) -> Parts {
        if !ty.is_vector() && !ty.is_aggregate() {
            return parts;
        }
        let (cx, mut rest, mut converted) = (self.cx, parts.into_iter(), Parts::new());
        leaves(cx, &self.module.layout, ty, 0, &mut |leaf, _| {
            let own: Parts = rest.by_ref().take(leaf_parts(cx, leaf).1).collect();
            converted.extend(match Lanes::of(cx, leaf) {
                Some(lanes) => convert(self, leaf, lanes, own),
                None => own,
            });
        });
        converted
    }

    pub(super) fn receive_arguments(&mut self) {
        let (f, mut live) = (self.f, RegSet::EMPTY);
        let mut take = |this: &mut Self, to: Reg, from: Reg| {
            live.insert(from);
            this.copy_to(to, from);
        };
        self.frame.result_address.inspect(|&address| take(self, address, RESULT_ADDRESS));
        let mut received = SmallVec::<[_; 8]>::new();
        for (arg, locations) in f.args().zip(std::mem::take(&mut self.frame.arguments)) {
            if self.argument_homes[arg.index()].is_none() {
                continue;
            }
            let mut parts = self.new_parts(f.ty(arg));
            for (part, location) in parts.iter_mut().zip(locations) {
                match location {
                    Location::Reg(reg) => take(self, *part, reg),
                    Location::Stack(size, offset) => {
                        let address = Address::Offset(self.incoming_slot(), offset.into());
                        self.access(
                            transfer(self.out.class(*part), false),
                            size,
                            *part,
                            address,
                            0,
                            Marks::empty(),
                        );
                    }
                    Location::Copied(_, offset) => {
                        let address = Address::Offset(self.incoming_slot(), offset.into());
                        *part = self.address_in_reg(address);
                    }
                }
            }
            received.push((arg, parts));
        }
        for (kind, slot) in self.frame.saved.into_iter().flatten().enumerate() {
            let (op, size, reg): (_, _, fn(u32) -> Reg) =
                if kind == 0 { (Op::Str, Size::X, Reg::x) } else { (Op::StrFp, Size::Q, Reg::v) };
            for (at, number) in (0..).zip(self.frame.used[kind]..self.unnamed_end(kind)) {
                live.insert(reg(number as u32));
                self.put(op, size, (reg(number as u32), slot, at * size.bytes()));
            }
        }
        for (arg, parts) in received {
            let parts = self.received(f.ty(arg), parts);
            self.bind(arg, &parts);
        }
        self.out.blocks[self.block].live_in = live;
    }

    fn unnamed_end(&self, kind: usize) -> usize {
        if kind == 0 || self.out.traits.has_vector_registers { ARGUMENT_REGISTERS } else { 0 }
    }

    /// `va_start`. The list is a pointer on Apple's systems; elsewhere it also says where the
    /// registers are kept.
    pub(super) fn start_unnamed_arguments(&mut self, list: Value) {
        let list = self.address(list, None);
        let mut fields = vec![(
            Size::X,
            Address::Offset(self.incoming_slot(), self.frame.stack.next_multiple_of(8).into()),
        )];
        let sizes = [(0, 8), (1, 16)].map(|(kind, each)| {
            (self.unnamed_end(kind).saturating_sub(self.frame.used[kind]) * each) as i64
        });
        if !self.target.is_apple {
            let slots = *self.frame.saved.get_or_insert_with(|| {
                sizes.map(|size| self.out.new_slot(SlotKind::Local, size as u64, STACK_ALIGN))
            });
            fields.extend([0, 1].map(|kind| (Size::X, Address::Offset(slots[kind], sizes[kind]))));
            let offsets = self.int(u64::from(-sizes[0] as u32) | (-sizes[1] as u64) << 32);
            self.access(Op::Str, Size::X, offsets, list, 24, Marks::empty());
        }
        for (at, (size, address)) in (0..).step_by(8).zip(fields) {
            let pointer = self.address_in_reg(address);
            self.access(Op::Str, size, pointer, list, at, Marks::empty());
        }
    }

    /// `ret`
    pub(super) fn leave(&mut self, value: Option<Value>) {
        let mut reads = RegSet::EMPTY;
        match (value, self.frame.result_address) {
            (Some(value), Some(address)) => {
                let parts = self.parts(value);
                self.store_pieces(
                    &self.pieces(self.f.ty(value)),
                    &parts,
                    Address::Offset(address.into(), 0),
                    Marks::empty(),
                );
            }
            (Some(value), None) => {
                let start = self.code.len();
                let parts =
                    self.passed(value, self.module[self.f.global()].attrs().result(self.cx));
                let locations = Assigner::result(self.module, self.f.ty(value)).unwrap_or_default();
                for (source, location) in self.as_sources(&parts, start).into_iter().zip(locations)
                {
                    if let Location::Reg(reg) = location {
                        reads.insert(reg);
                        self.push(moved_to(reg, source));
                    }
                }
            }
            (None, _) => {}
        }
        let implicit = self.out.add_implicit(Implicit { reads, ..Implicit::default() });
        self.end(Inst::plain(Op::Return, (0, implicit)), []);
    }
}
