//! Turns a zero extension into a copy, if every instruction that writes its source clears those bits.

use crate::machine::{MachineFunction, constant_value, copy};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::immediate::logical_value;
use litkit_aarch64::{Inst, Op, Reg, Size};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-mi-peephole-opt", "Remove redundant extensions", run);

/// Loops make the estimates grow a few times at most. Beyond that it is not worth the time.
const ROUNDS: usize = 6;

/// By virtual register, how many of its lowest bits may be set.
struct Widths(Vec<u8>);

fn significant(value: u64) -> u32 {
    64 - value.leading_zeros()
}

impl Widths {
    fn of(&self, inst: &Inst, position: usize) -> u32 {
        inst.reg(position).map_or(64, |reg| {
            reg.virtual_index()
                .map_or(if reg == Reg::ZR { 0 } else { 64 }, |index| self.0[index].into())
        })
    }

    fn result(&self, inst: &Inst) -> u32 {
        use Op::*;
        let (of, number) = (
            |position| self.of(inst, position),
            |position| inst.number(position).unwrap_or(0) as u32,
        );
        let pattern = || significant(logical_value(number(2), inst.size).unwrap_or(u64::MAX));
        let shifted = || match (number(3) >> 6, number(3) % 64) {
            (0, amount) => of(2) + amount,
            (1, amount) => of(2).min(inst.size.bits()).saturating_sub(amount),
            _ => 64,
        };
        let width = match inst.op {
            Copy => return of(1),
            Constant => return significant(constant_value(inst)),
            Undefined | Ldpsw => return 64,
            _ if matches!(inst.op.addressing(), Some((LdrSignedW | LdrSignedX, _))) => return 64,
            FcvtzsX | FcvtzuX | FcvtasX | FcvtmsX | FcvtpsX | FcvtnsX => return 64,
            FcvtzsW | FcvtzuW | FcvtasW | FcvtmsW | FcvtpsW | FcvtnsW | Smov => return 32,
            AndImm => of(1).min(pattern()),
            OrrImm | EorImm => of(1).max(pattern()),
            And => of(1).min(shifted()),
            Orr | Eor => of(1).max(shifted()),
            Bic | Udiv | Lsr => of(1),
            Ubfm if number(3) >= number(2) => (number(3) + 1).min(of(1)).saturating_sub(number(2)),
            Ubfm => inst.size.bits() - number(2) + (number(3) + 1).min(of(1)),
            Csel => of(1).max(of(2)),
            Csinc if of(2) == 0 && inst.reg(2) == Some(Reg::ZR) => of(1).max(1),
            Clz => 7,
            _ => 64,
        };
        width.min(inst.size.bits())
    }

    fn new(f: &MachineFunction) -> Option<Widths> {
        let mut widths = Widths(vec![0; f.classes.len()]);
        for _ in 0..ROUNDS {
            let mut has_grown = false;
            for inst in f.insts().filter(|inst| inst.op.writes(0)) {
                for index in inst.written().filter_map(Reg::virtual_index) {
                    // Rounding up keeps a value that is shifted in a loop from growing a bit at a time.
                    let (old, new) = (widths.0[index], widths.result(inst) as u8);
                    if new > old {
                        (widths.0[index], has_grown) =
                            (if old > 0 { new.next_power_of_two().max(8) } else { new }, true);
                    }
                }
            }
            if !has_grown {
                return Some(widths);
            }
        }
        None
    }
}

/// The source of a zero extension, and how many bits it keeps.
fn as_extension(inst: &Inst) -> Option<(usize, u32)> {
    match inst.op {
        Op::Orr
            if inst.reg(1) == Some(Reg::ZR)
                && inst.size == Size::W
                && inst.number(3) == Some(0) =>
        {
            Some((2, 32))
        }
        Op::AndImm => {
            logical_value(inst.number(2)? as u32, inst.size).map(|kept| (1, kept.trailing_ones()))
        }
        Op::Sbfm if inst.number(2) == Some(0) => Some((1, inst.number(3)? as u32)),
        _ => None,
    }
    .filter(|&(_, kept)| kept > 0)
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    let Some(widths) =
        f.insts().any(|inst| as_extension(inst).is_some()).then(|| Widths::new(f)).flatten()
    else {
        return Preserved::ALL;
    };
    let mut changed = false;
    for &block in &f.order {
        for inst in &mut f.blocks[block].insts {
            if let Some((source, _)) = as_extension(inst).filter(|&(source, kept)| {
                inst.reg(source).is_some_and(Reg::is_virtual) && widths.of(inst, source) <= kept
            }) {
                (*inst, changed) =
                    (copy(Size::X, inst.operands[0], inst.operands[source]).like(inst), true);
            }
        }
    }
    Preserved::GRAPH.if_changed(changed)
}
