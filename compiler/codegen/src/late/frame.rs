//! Gives slots their offsets, and adds the prologue and the epilogues.
//!
//! ```text
//!   the caller's stack pointer
//!   guard, buffers, other locals, spills
//!   saved registers
//!   x29, x30                              <- x29
//!   allocations of variable size
//!   arguments of calls                    <- sp
//! ```
//!
//! With the record at the bottom, one `stp` both makes a small frame and saves into it.

use super::shrink_wrap;
use crate::machine::{Directive, Implicit, MachineFunction, SlotKind};
use crate::target::{SCRATCH, SECOND_SCRATCH, STACK_ALIGN, preserved};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::immediate::{self, is_arithmetic};
use litkit_aarch64::{Addressing, Cond, Extend, Inst, Marks, Op, Reg, RegSet, Size};
use litkit_emit::Cfi;
use litkit_passes::Preserved;
use smallvec::SmallVec;

pub(crate) static PASS: MachinePass =
    MachinePass::new("prologepilog", "Prologue/Epilogue Insertion & Frame Finalization", run)
        .required();

const LARGEST: u64 = 1 << 30;
/// A call may leave so much of the stack untouched.
const UNPROBED: u64 = 1024;
const PAGE: u64 = 4096;

/// One or two registers, and where they are kept.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    size: Size,
    offset: u64,
}

struct Layout {
    saves: SmallVec<[Save; 8]>,
    has_record: bool,
    /// From the lowest saved register to the caller's stack pointer.
    upper: u64,
    outgoing: u64,
    /// Of each slot, from the lowest saved register.
    offsets: Vec<u64>,
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    let (kept, is_wide) = preserved(
        unit.module[f.global].as_function().map(|header| header.convention).unwrap_or_default(),
    );
    let (mut written, mut is_used, mut returned) =
        (RegSet::EMPTY, vec![false; f.frame.slots.len()], RegSet::EMPTY);
    for inst in f.insts() {
        let (reads, writes) = f.touched(inst);
        written |= writes;
        returned |= if inst.op == Op::Return { reads } else { RegSet::EMPTY };
        inst.operands[..3]
            .iter()
            .filter_map(|operand| operand.as_slot())
            .for_each(|slot| is_used[slot as usize] = true);
    }
    let has_calls = f.insts().any(|inst| f.is_call(inst));
    f.frame.has_calls = has_calls;
    let has_record = f.frame.needs_record
        || f.frame.is_dynamic
        || f.traits.keeps_frame_record.covers(f.frame.has_calls);
    written |= if is_wide && f.frame.has_calls { kept } else { RegSet::EMPTY };
    let saved = (written & (kept - returned - f.traits.reserved))
        | if has_record { RegSet::span(Reg::FP, Reg::LR) } else { RegSet::EMPTY };
    let layout = Layout::new(
        f,
        if f.traits.is_naked { RegSet::EMPTY } else { saved },
        is_wide,
        has_record && !f.traits.is_naked,
        &is_used,
    );
    if layout.upper + layout.outgoing > LARGEST {
        return unit.refuse("a frame of more than 1 GiB");
    }
    f.frame.saves_link = saved.has(Reg::LR);
    if layout.upper + layout.outgoing > 0 && !f.traits.is_naked {
        let (prologue, epilogue) = (layout.prologue(f), layout.epilogue(f));
        shrink_wrap::insert(f, saved, &prologue, &epilogue);
    }
    for &block in f.order.iter().filter(|_| !is_used.is_empty()) {
        let mut code = Vec::with_capacity(f.blocks[block].insts.len());
        f.blocks[block].insts.iter().for_each(|inst| layout.resolve(f, *inst, &mut code));
        f.blocks[block].insts = code;
    }
    Preserved::NONE
}

/// `to = from + amount`. The last instruction is the only one that writes `to`, if that is `sp`.
fn add(to: Reg, from: Reg, amount: i64, spare: Reg) -> SmallVec<[Inst; 4]> {
    let ([with_number, with_reg], size) = (
        if amount < 0 { [Op::SubImm, Op::SubExt] } else { [Op::AddImm, Op::AddExt] },
        amount.unsigned_abs(),
    );
    if is_arithmetic(size) {
        return SmallVec::from_elem(
            Inst::plain(with_number, (to, from, size)),
            usize::from(size != 0 || to != from),
        );
    }
    if size < 1 << 24 {
        return [
            Inst::plain(with_number, (spare, from, size & !0xfff)),
            Inst::plain(with_number, (to, spare, size & 0xfff)),
        ]
        .into_iter()
        .collect();
    }
    immediate::load(spare, size)
        .into_iter()
        .chain([Inst::plain(with_reg, (to, from, spare, Extend::Uxtx.by(0)))])
        .collect()
}

impl Save {
    fn regs(self) -> impl Iterator<Item = (Reg, u64)> + Clone {
        [self.first]
            .into_iter()
            .chain(self.second)
            .zip([self.offset, self.offset + u64::from(self.size.bytes())])
    }

    /// `None` if the offset does not fit.
    fn access(self, stores: bool, addressing: Addressing, offset: i64) -> Option<Inst> {
        let kind = 2 * usize::from(self.first.is_vector()) + usize::from(stores);
        let Some(second) = self.second else {
            let op = [Op::Ldr, Op::Str, Op::LdrFp, Op::StrFp][kind].addressed(addressing);
            return op
                .takes(self.size, 2, offset)
                .then(|| Inst::new(op, self.size, (self.first, Reg::SP, offset)));
        };
        let op = match addressing {
            Addressing::Pre => [Op::LdpPre, Op::StpPre, Op::LdpFpPre, Op::StpFpPre][kind],
            Addressing::Post => [Op::LdpPost, Op::StpPost, Op::LdpFpPost, Op::StpFpPost][kind],
            _ => [Op::Ldp, Op::Stp, Op::LdpFp, Op::StpFp][kind],
        };
        op.takes(self.size, 3, offset)
            .then(|| Inst::new(op, self.size, (self.first, second, Reg::SP, offset)))
    }

    fn in_place(self, stores: bool) -> Inst {
        self.access(stores, Addressing::Scaled, self.offset as i64)
            .expect("saves are near the stack pointer")
    }
}

impl Layout {
    fn new(
        f: &MachineFunction,
        saved: RegSet,
        is_wide: bool,
        has_record: bool,
        is_used: &[bool],
    ) -> Layout {
        let (record, vectors) =
            (saved & RegSet::span(Reg::FP, Reg::LR), saved & RegSet::span(Reg::v(0), Reg::v(31)));
        let general: SmallVec<[Reg; 12]> =
            record.iter().chain((saved - record - vectors).iter()).collect();
        let (mut saves, mut end) = (SmallVec::new(), 0u64);
        for (regs, size) in [
            (general, Size::X),
            (vectors.iter().collect(), if is_wide { Size::Q } else { Size::D }),
        ] {
            for pair in regs.chunks(2) {
                let offset = end.next_multiple_of(size.bytes().into());
                saves.push(Save { first: pair[0], second: pair.get(1).copied(), size, offset });
                end = offset + u64::from(size.bytes()) * pair.len() as u64;
            }
        }
        let slots = &f.frame.slots;
        let mut order: Vec<_> = (0..slots.len())
            .filter(|&slot| is_used[slot] && slots[slot].kind <= SlotKind::Guard)
            .collect();
        order.sort_by_key(|&slot| (slots[slot].kind, slots[slot].size));
        let mut offsets = vec![0; slots.len()];
        for slot in order {
            offsets[slot] = end.next_multiple_of(slots[slot].align);
            end = (offsets[slot] + slots[slot].size).min(2 * LARGEST);
        }
        let upper = end.next_multiple_of(STACK_ALIGN);
        slots
            .iter()
            .zip(&mut offsets)
            .filter(|(slot, _)| slot.kind == SlotKind::Incoming)
            .for_each(|(_, offset)| *offset = upper);
        Layout {
            saves,
            has_record,
            upper,
            outgoing: u64::from(f.frame.outgoing).next_multiple_of(STACK_ALIGN),
            offsets,
        }
    }

    /// The first save and its restore, if they can also move the stack pointer.
    fn moving_save(&self) -> Option<(Inst, Inst)> {
        let (first, upper) = (self.saves.first()?, self.upper as i64);
        first.access(true, Addressing::Pre, -upper).zip(first.access(
            false,
            Addressing::Post,
            upper,
        ))
    }

    fn prologue(&self, f: &mut MachineFunction) -> Vec<Inst> {
        let (upper, moving, mut code) = (self.upper as i32, self.moving_save(), Vec::new());
        if f.traits.probes_stack && self.upper + self.outgoing > UNPROBED {
            code.push(probe(f, self.upper + self.outgoing));
        }
        code.extend(moving.map_or_else(
            || add(Reg::SP, Reg::SP, -i64::from(upper), SECOND_SCRATCH),
            |(store, _)| SmallVec::from_elem(store, 1),
        ));
        code.extend(describe(f, [Cfi::FrameOffset(upper)]));
        code.extend(
            self.saves[usize::from(moving.is_some())..].iter().map(|save| save.in_place(true)),
        );
        if self.has_record {
            code.extend(add(Reg::FP, Reg::SP, 0, SECOND_SCRATCH));
            code.extend(describe(f, [Cfi::Frame(Reg::FP, upper)]));
        }
        let saved = self
            .saves
            .iter()
            .flat_map(|save| save.regs())
            .map(|(reg, offset)| Cfi::Saved(reg, offset as i32 - upper));
        code.extend(describe(f, saved.clone()));
        code.extend(add(Reg::SP, Reg::SP, -(self.outgoing as i64), SECOND_SCRATCH));
        let frame = if self.has_record {
            Cfi::Frame(Reg::FP, upper)
        } else {
            Cfi::Frame(Reg::SP, upper + self.outgoing as i32)
        };
        code.extend(describe(f, (self.outgoing > 0 && !self.has_record).then_some(frame)));
        f.frame.description = [frame].into_iter().chain(saved).collect();
        code.into_iter().map(|inst| inst.marked(Marks::FRAME)).collect()
    }

    fn epilogue(&self, f: &mut MachineFunction) -> Vec<Inst> {
        let (moving, (base, distance)) = (
            self.moving_save(),
            if f.frame.is_dynamic { (Reg::FP, 0) } else { (Reg::SP, self.outgoing as i64) },
        );
        let mut code = add(Reg::SP, base, distance, SECOND_SCRATCH).into_vec();
        code.extend(describe(
            f,
            (self.has_record || self.outgoing > 0)
                .then_some(Cfi::Frame(Reg::SP, self.upper as i32)),
        ));
        code.extend(
            self.saves[usize::from(moving.is_some())..]
                .iter()
                .rev()
                .map(|save| save.in_place(false)),
        );
        code.extend(moving.map_or_else(
            || add(Reg::SP, Reg::SP, self.upper as i64, SECOND_SCRATCH),
            |(_, load)| SmallVec::from_elem(load, 1),
        ));
        let restored =
            self.saves.iter().flat_map(|save| save.regs()).map(|(reg, _)| Cfi::Restored(reg));
        code.extend(describe(f, [Cfi::FrameOffset(0)].into_iter().chain(restored)));
        code.into_iter().map(|inst| inst.marked(Marks::FRAME)).collect()
    }

    /// Replaces a slot by a register and an offset.
    #[inline]
    fn resolve(&self, f: &MachineFunction, mut inst: Inst, code: &mut Vec<Inst>) {
        let Some(mut position) =
            inst.operands[..3].iter().position(|operand| operand.as_slot().is_some())
        else {
            return code.push(inst);
        };
        if inst.op == Op::Copy {
            let (data, stores) = (inst.operands[1 - position], position == 0);
            let op = [[Op::Ldr, Op::Str], [Op::LdrFp, Op::StrFp]]
                [usize::from(data.as_reg().is_some_and(Reg::is_vector))][usize::from(stores)];
            (inst, position) = (
                Inst::new(op, inst.size, (data, inst.operands[position], 0))
                    .like(&inst)
                    .marked(Marks::SPILL),
                1,
            );
        }
        let slot = inst.operands[position].as_slot().expect("a slot") as usize;
        let (base, start) = match f.frame.slots[slot].kind {
            SlotKind::AboveOutgoing => (Reg::SP, self.outgoing),
            _ if f.frame.is_dynamic => (Reg::FP, self.offsets[slot]),
            _ => (Reg::SP, self.outgoing + self.offsets[slot]),
        };
        let offset = start as i64 + i64::from(inst.number(position + 1).unwrap_or(0));
        let like = |added: Inst| added.like(&inst);
        if let (Op::AddImm, Some(to)) = (inst.op, inst.reg(0)) {
            return code.extend(add(to, base, offset, to).into_iter().map(like));
        }
        let form = |offset| {
            if position == 1 {
                inst.op.with_offset(inst.size, offset)
            } else {
                inst.op.takes(inst.size, 3, offset).then_some(inst.op)
            }
        };
        let (op, rest) = [offset, offset & 0xfff, 0]
            .into_iter()
            .find_map(|rest| Some((form(rest)?, rest)))
            .expect("an offset of zero fits");
        let base = if rest == offset {
            base
        } else {
            code.extend(add(SCRATCH, base, offset - rest, SCRATCH).into_iter().map(like));
            SCRATCH
        };
        (inst.op, inst.operands[position], inst.operands[position + 1]) =
            (op, base.into(), rest.into());
        code.push(inst);
    }
}

pub(super) fn describe(
    f: &mut MachineFunction,
    changes: impl IntoIterator<Item = Cfi>,
) -> SmallVec<[Inst; 4]> {
    let is_wanted = f.traits.has_unwind_table;
    changes
        .into_iter()
        .filter(|_| is_wanted)
        .map(|change| f.directive(Directive::Cfi(change)))
        .collect()
}

/// Touches each page of a frame in turn, so that a guard page is not stepped over.
fn probe(f: &mut MachineFunction, size: u64) -> Inst {
    let (next, end) = (SCRATCH, SECOND_SCRATCH);
    let mut insts = add(end, Reg::SP, -(size as i64), end).into_vec();
    insts.extend([
        Inst::plain(Op::AddImm, (next, Reg::SP, 0)),
        Inst::plain(Op::SubImm, (next, next, PAGE)),
        Inst::plain(Op::Subs, (Reg::ZR, next, end)),
        Inst::plain(Op::Csel, (next, next, end, Cond::Hi)),
        Inst::plain(Op::Str, (Reg::ZR, next, 0)),
        Inst::plain(Op::BCond, (Cond::Hi, -16)),
    ]);
    f.bundles.push(insts);
    Inst::plain(
        Op::Bundle,
        (
            f.bundles.len() - 1,
            f.add_implicit(Implicit { writes: RegSet::span(next, end), ..Implicit::default() }),
        ),
    )
}
