//! At which points each machine register is taken.

use super::intervals::Numbering;
use super::points::{Word, words_within};
use crate::machine::MachineFunction;
use litkit_aarch64::{Effects, Reg, RegSet};

/// The stack pointer is never allocated, so its row has the calls. They cut vectors to 8 bytes.
pub(super) const CALLS: Reg = Reg::SP;

/// For each word of points, a row for each register.
#[derive(Clone)]
pub(super) struct Occupancy(Vec<[u64; 64]>);

impl Occupancy {
    /// With what the code does to machine registers by name.
    pub(super) fn new(f: &MachineFunction, numbering: &Numbering) -> Occupancy {
        let mut table = Occupancy(vec![[0; 64]; numbering.words()]);
        let mut read_until = [0; 64];
        for &block in &f.order {
            let ((first, last), mut live) = (numbering.span(block), f.live_out(block));
            live.iter().for_each(|reg| read_until[reg.index()] = last);
            for (inst, point) in
                f.blocks[block].insts.iter().rev().zip((first..last).rev().step_by(2))
            {
                if !inst.has(Effects::IMPLICIT) && inst.regs().all(|(_, reg)| reg >= Reg::ZR) {
                    continue;
                }
                let (reads, writes) = f.touched(inst);
                let (reads, writes) = (reads - RegSet::of(CALLS), writes - RegSet::of(CALLS));
                let rows = &mut table.0[point as usize / 64];
                (writes | RegSet::of(if f.is_call(inst) { CALLS } else { Reg::ZR }))
                    .iter()
                    .for_each(|reg| rows[reg.index()] |= 2 << (point % 64));
                (writes & live).iter().for_each(|reg| {
                    table.take(reg, words_within(point + 1, read_until[reg.index()]))
                });
                (reads - (live - writes)).iter().for_each(|reg| read_until[reg.index()] = point);
                live = (live - writes) | reads;
            }
            live.iter()
                .for_each(|reg| table.take(reg, words_within(first, read_until[reg.index()])));
        }
        table
    }

    #[inline]
    pub(super) fn take(&mut self, reg: Reg, words: impl Iterator<Item = Word>) {
        words.for_each(|(word, bits)| self.0[word as usize][reg.index()] |= bits);
    }

    pub(super) fn release(&mut self, reg: Reg, words: impl Iterator<Item = Word>) {
        words.for_each(|(word, bits)| self.0[word as usize][reg.index()] &= !bits);
    }

    #[inline]
    pub(super) fn bits(&self, reg: Reg, word: u32) -> u64 {
        self.0[word as usize][reg.index()]
    }

    #[inline]
    pub(super) fn is_free(&self, reg: Reg, mut words: impl Iterator<Item = Word>) -> bool {
        words.all(|(word, bits)| self.bits(reg, word) & bits == 0)
    }

    /// Those of the candidates that are free at all of these points.
    #[inline]
    pub(super) fn free(
        &self,
        candidates: RegSet,
        is_wide: bool,
        words: impl Iterator<Item = Word>,
    ) -> RegSet {
        words.fold(candidates, |free, (word, bits)| {
            match is_wide && self.bits(CALLS, word) & bits != 0 {
                true => RegSet::EMPTY,
                false => free.iter().filter(|&reg| self.bits(reg, word) & bits == 0).collect(),
            }
        })
    }
}
