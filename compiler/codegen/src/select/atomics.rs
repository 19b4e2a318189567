//! Atomic accesses: one instruction with LSE, or else a loop of exclusive loads and stores.
//!
//! A spill inside such a loop could make it fail for ever, so each is a bundle on fixed registers.

use super::{Parts, Selector, word};
use crate::machine::{Class, Implicit};
use crate::target::{SCRATCH, SECOND_SCRATCH};
use litkit_aarch64::{Cond, Extend, Inst, Op, Reg, RegSet, Size};
use litkit_ir::{self as ir, Access, AtomicOrdering, Opcode, RmwOp, Value};
use smallvec::smallvec;

const ADDRESS: Reg = Reg::x(8);
/// Each with the next register, for 128 bits.
const OLD: Reg = Reg::x(10);
const OPERAND: Reg = Reg::x(12);
const EXPECTED: Reg = Reg::x(14);
const STATUS: Reg = SECOND_SCRATCH;

fn next(reg: Reg) -> Reg {
    Reg::x(reg.number() + 1)
}

/// Whether it acquires, and whether it releases.
fn barriers(access: Access) -> (bool, bool) {
    use AtomicOrdering::*;
    let acquires = |ordering| matches!(ordering, Acquire | AcqRel | SeqCst);
    (
        acquires(access.ordering) || acquires(access.failure_ordering),
        access.ordering >= Release || access.failure_ordering == SeqCst,
    )
}

fn ordering_operand(access: Access) -> u32 {
    let (acquires, releases) = barriers(access);
    u32::from(acquires) | u32::from(releases) << 1
}

/// A branch to the instruction at a position, from the end of a list.
fn distance(from: &[Inst], to: usize) -> i32 {
    4 * (to as i32 - from.len() as i32)
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, inst: ir::Inst) -> Parts {
        let (op, operands) = (self.f.op(inst), self.f.operands(inst));
        let access = op.access().unwrap_or_default();
        match op.opcode {
            Opcode::Fence if self.cx.sync_scope_name(access.scope) == b"singlethread" => {
                self.bundle(Vec::new(), Implicit::default())
            }
            Opcode::Fence => self.put(
                Op::Dmb,
                Size::X,
                (if access.ordering == AtomicOrdering::Acquire { 9 } else { 11 },),
            ),
            Opcode::Load => {
                let address = self.reg(operands[0]);
                return smallvec![self.make(
                    Op::Ldar,
                    Size::of_bits(self.bits(inst.into())),
                    (address,)
                )];
            }
            Opcode::Store => {
                let (value, address) = (self.reg_or_zero(operands[0]), self.reg(operands[1]));
                self.put(Op::Stlr, Size::of_bits(self.bits(operands[0])), (value, address));
            }
            Opcode::CmpXchg => {
                return self.compare_and_exchange(access, operands[0], operands[1], operands[2]);
            }
            _ => return smallvec![self.read_and_modify(access, operands[0], operands[1])],
        }
        Parts::new()
    }

    /// Runs `insts` with these inputs, and returns what is then in `OLD`.
    fn exclusively(&mut self, inputs: &[(Reg, &[Reg])], insts: Vec<Inst>, limbs: usize) -> Parts {
        let moves = inputs.iter().flat_map(|&(first, values)| {
            [first, next(first)].into_iter().zip(values.iter().copied())
        });
        moves.clone().for_each(|(to, from)| self.copy_to(to, from));
        let (reads, results): (_, RegSet) = (
            moves.map(|(to, _)| to).collect(),
            [OLD, next(OLD)][..limbs].iter().copied().collect(),
        );
        self.bundle(
            insts,
            Implicit {
                reads,
                results,
                writes: RegSet::span(SCRATCH, STATUS),
                ..Implicit::default()
            },
        );
        results.iter().map(|result| self.copy_of(result, Class::General)).collect()
    }

    fn read_and_modify(&mut self, access: Access, pointer: Value, value: Value) -> Reg {
        let (bits, signed) =
            (self.bits(value), matches!(access.operation, RmwOp::Max | RmwOp::Min));
        let (size, word) = (Size::of_bits(bits), word(bits));
        let (address, operand) = (self.reg(pointer), self.extended(value, signed));
        let (single, step, keeps_old) = match access.operation {
            RmwOp::Xchg => (Op::Swp, Op::Nothing, Cond::Al),
            RmwOp::Add => (Op::Ldadd, Op::Add, Cond::Al),
            RmwOp::Sub => (Op::Ldadd, Op::Sub, Cond::Al),
            RmwOp::And | RmwOp::Nand => (Op::Ldclr, Op::And, Cond::Al),
            RmwOp::Or => (Op::Ldset, Op::Orr, Cond::Al),
            RmwOp::Xor => (Op::Ldeor, Op::Eor, Cond::Al),
            RmwOp::Max => (Op::Ldsmax, Op::Csel, Cond::Lt),
            RmwOp::Min => (Op::Ldsmin, Op::Csel, Cond::Gt),
            RmwOp::UMax => (Op::Ldumax, Op::Csel, Cond::Lo),
            _ => (Op::Ldumin, Op::Csel, Cond::Hi),
        };
        if self.out.traits.has_lse && access.operation != RmwOp::Nand {
            let operand = match step {
                Op::Sub => self.make(Op::Sub, word, (Reg::ZR, operand)),
                Op::And => self.make(Op::Orn, word, (Reg::ZR, operand)),
                _ => operand,
            };
            return self.make(single, size, (operand, address, ordering_operand(access)));
        }
        let (acquires, releases) = barriers(access);
        let mut insts =
            vec![Inst::new(if acquires { Op::Ldaxr } else { Op::Ldxr }, size, (OLD, ADDRESS))];
        match step {
            Op::Nothing => {}
            Op::Csel => insts.extend([
                compare(OPERAND, OLD, bits, signed),
                Inst::new(Op::Csel, word, (SCRATCH, OLD, OPERAND, keeps_old)),
            ]),
            _ => insts.push(Inst::new(step, word, (SCRATCH, OLD, OPERAND))),
        }
        insts.extend(
            (access.operation == RmwOp::Nand)
                .then(|| Inst::new(Op::Orn, word, (SCRATCH, Reg::ZR, SCRATCH))),
        );
        let new = if step == Op::Nothing { OPERAND } else { SCRATCH };
        insts.push(Inst::new(
            if releases { Op::Stlxr } else { Op::Stxr },
            size,
            (STATUS, new, ADDRESS),
        ));
        insts.push(Inst::new(Op::Cbnz, Size::W, (STATUS, distance(&insts, 0))));
        self.exclusively(&[(ADDRESS, &[address]), (OPERAND, &[operand])], insts, 1)[0]
    }

    fn compare_and_exchange(
        &mut self,
        access: Access,
        pointer: Value,
        expected: Value,
        new: Value,
    ) -> Parts {
        let (bits, address, (acquires, releases)) =
            (self.bits(new), self.reg(pointer), barriers(access));
        let (expected, new): (Parts, _) = (
            if bits > 64 {
                self.parts(expected)
            } else {
                smallvec![self.extended(expected, false)]
            },
            self.parts(new),
        );
        let (size, ordering) = (Size::of_bits(bits.min(64)), ordering_operand(access));
        let inputs = [(ADDRESS, &[address][..]), (OPERAND, &new), (EXPECTED, &expected)];
        let mut old = match (self.out.traits.has_lse, bits > 64) {
            (true, false) => smallvec![self.update(
                Class::General,
                expected[0],
                Op::Cas,
                size,
                (new[0], address, ordering)
            )],
            (true, true) => {
                let insts = vec![Inst::plain(Op::Casp, (OLD, OPERAND, ADDRESS, ordering))];
                self.exclusively(&[inputs[0], inputs[1], (OLD, &expected)], insts, 2)
            }
            (false, false) => {
                let mut insts = vec![
                    Inst::new(if acquires { Op::Ldaxr } else { Op::Ldxr }, size, (OLD, ADDRESS)),
                    compare(EXPECTED, OLD, bits, false),
                ];
                insts.push(Inst::plain(Op::BCond, (Cond::Ne, distance(&insts, 5))));
                insts.push(Inst::new(
                    if releases { Op::Stlxr } else { Op::Stxr },
                    size,
                    (STATUS, OPERAND, ADDRESS),
                ));
                insts.push(Inst::new(Op::Cbnz, Size::W, (STATUS, distance(&insts, 0))));
                self.exclusively(&inputs, insts, 1)
            }
            (false, true) => {
                // Only a store that succeeds shows that the two halves were read at once.
                let store = |value| {
                    Inst::plain(
                        if releases { Op::Stlxp } else { Op::Stxp },
                        (STATUS, value, next(value), ADDRESS),
                    )
                };
                let insts = vec![
                    Inst::plain(
                        if acquires { Op::Ldaxp } else { Op::Ldxp },
                        (OLD, next(OLD), ADDRESS),
                    ),
                    Inst::plain(Op::Subs, (Reg::ZR, OLD, EXPECTED)),
                    Inst::plain(Op::Ccmp, (next(OLD), next(EXPECTED), 0, Cond::Eq)),
                    Inst::plain(Op::BCond, (Cond::Ne, 12)),
                    store(OPERAND),
                    Inst::plain(Op::B, (8,)),
                    store(OLD),
                    Inst::new(Op::Cbnz, Size::W, (STATUS, -28)),
                ];
                self.exclusively(&inputs, insts, 2)
            }
        };
        if bits > 64 {
            self.compare_limbs(&old, &expected, true)
        } else {
            self.put(Op::Subs, word(bits), (Reg::ZR, old[0], expected[0]))
        }
        old.push(self.flag(Cond::Eq));
        old
    }
}

/// Of a value that fills its register with one that was loaded.
fn compare(whole: Reg, loaded: Reg, bits: u32, signed: bool) -> Inst {
    match Extend::from_bits(bits, signed).filter(|_| bits < 32) {
        Some(extend) => Inst::new(Op::SubsExt, Size::W, (Reg::ZR, whole, loaded, extend.by(0))),
        None => Inst::new(Op::Subs, word(bits), (Reg::ZR, whole, loaded)),
    }
}
