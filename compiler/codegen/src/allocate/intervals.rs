//! Where each virtual register is mentioned, and where it is live.

use super::points::{Points, words_within};
use crate::machine::{Block, Cfg, MachineFunction};
use cranelift_entity::EntityRef;
use litkit_aarch64::{Inst, Op, Reg};

/// The instructions, counted through the blocks in their order.
pub(super) struct Numbering {
    /// By block: its first point and its last.
    spans: Vec<(u32, u32)>,
    owners: Vec<Block>,
}

impl Numbering {
    fn new(f: &MachineFunction) -> Numbering {
        let (mut spans, mut owners) = (
            vec![(0, 0); f.blocks.len()],
            Vec::with_capacity(f.order.iter().map(|&block| f.blocks[block].insts.len()).sum()),
        );
        for &block in &f.order {
            let first = 2 * owners.len() as u32;
            owners.resize(owners.len() + f.blocks[block].insts.len(), block);
            spans[block.index()] = (first, 2 * owners.len() as u32 - 1);
        }
        Numbering { spans, owners }
    }

    #[inline]
    pub(super) fn span(&self, block: Block) -> (u32, u32) {
        self.spans[block.index()]
    }

    #[inline]
    pub(super) fn block_at(&self, point: u32) -> Block {
        self.owners[point as usize / 2]
    }

    pub(super) fn inst_at<'f>(&self, f: &'f MachineFunction, point: u32) -> &'f Inst {
        let block = self.block_at(point);
        &f.blocks[block].insts[(point - self.span(block).0) as usize / 2]
    }

    pub(super) fn words(&self) -> usize {
        self.owners.len().div_ceil(32)
    }
}

/// One instruction's use of a register.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    /// It reads if the first is the instruction's first point, and writes if the last is its second.
    pub first: u32,
    pub last: u32,
    /// For a copy, which can as well go to or from the stack: its other register. Otherwise `ZR`.
    pub partner: Reg,
}

impl Mention {
    #[inline]
    pub(super) fn reads(self) -> bool {
        self.first.is_multiple_of(2)
    }

    #[inline]
    pub(super) fn writes(self) -> bool {
        !self.last.is_multiple_of(2)
    }
}

/// Those of each virtual register, in order.
pub(super) struct Mentions {
    ends: Vec<u32>,
    all: Vec<Mention>,
}

impl Mentions {
    pub(super) fn new(f: &MachineFunction) -> Mentions {
        let (mut ends, mut found) = (
            vec![0; f.classes.len() + 2],
            Vec::<(u32, Mention)>::with_capacity(3 * f.classes.len()),
        );
        for (inst, point) in f.insts().zip((0..).step_by(2)) {
            let own = found.len();
            for (position, reg) in inst.regs() {
                let Some(index) = reg.virtual_index() else { continue };
                let (first, last) = (
                    point + u32::from(!inst.op.reads(position)),
                    point + u32::from(inst.op.writes(position)),
                );
                match found[own..].iter_mut().find(|known| known.0 == index as u32) {
                    Some((_, known)) => {
                        (known.first, known.last) = (known.first.min(first), known.last.max(last))
                    }
                    None => {
                        let partner = if inst.op == Op::Copy {
                            inst.reg(1 - position).unwrap_or(Reg::ZR)
                        } else {
                            Reg::ZR
                        };
                        found.push((index as u32, Mention { first, last, partner }));
                        ends[index + 2] += 1;
                    }
                }
            }
        }
        (2..ends.len()).for_each(|at| ends[at] += ends[at - 1]);
        let mut all = vec![Mention { first: 0, last: 0, partner: Reg::ZR }; found.len()];
        for (index, mention) in found {
            let next = &mut ends[index as usize + 1];
            all[*next as usize] = mention;
            *next += 1;
        }
        Mentions { ends, all }
    }

    #[inline]
    pub(super) fn of(&self, index: usize) -> &[Mention] {
        &self.all[self.ends[index] as usize..self.ends[index + 1] as usize]
    }

    /// Those between two points.
    #[inline]
    pub(super) fn within(&self, index: usize, first: u32, last: u32) -> &[Mention] {
        let all = self.of(index);
        let rest = &all[all.partition_point(|mention| mention.first < first)..];
        &rest[..rest.partition_point(|mention| mention.first <= last)]
    }
}

pub(crate) struct Intervals {
    pub(super) numbering: Numbering,
    pub(super) mentions: Mentions,
    /// By virtual register.
    pub(super) points: Vec<Points>,
    /// By virtual register, whether it lives on the stack from the start. Its points are then only
    /// those of its mentions.
    pub(super) is_banished: Vec<bool>,
}

/// Once so many registers are live at the average point, the others have no chance, and finding
/// where they are live would take time with the square of the function's size.
const MOST_LIVE: usize = 1000;

/// What the search for one register has found of a block. Each has the number of that register.
#[derive(Clone, Copy, Default)]
struct Visit {
    is_live_out: usize,
    is_written: usize,
    last_write: u32,
}

impl Intervals {
    /// From each read, walks back to the writes. So the time is that of the answer's size.
    pub(crate) fn new(f: &MachineFunction, cfg: &Cfg) -> Intervals {
        let (numbering, mentions) = (Numbering::new(f), Mentions::new(f));
        let (mut visits, mut pending) = (vec![Visit::default(); f.blocks.len()], Vec::new());
        let (mut dense, mut touched) = (vec![0u64; numbering.words()], Vec::new());
        let (mut budget, mut is_banished) =
            (MOST_LIVE * numbering.words(), vec![false; f.classes.len()]);
        let mut find = |index: usize, is_affordable: bool| {
            let (own, stamp) = (mentions.of(index), index + 1);
            let Some((first, rest)) = own.split_first() else { return Points::default() };
            let last = rest.last().unwrap_or(first);
            if !is_affordable
                && (last.last - first.first > 64
                    || numbering.block_at(first.first) != numbering.block_at(last.last))
            {
                is_banished[index] = true;
                return own
                    .iter()
                    .flat_map(|mention| words_within(mention.first, mention.last))
                    .collect();
            }
            if !first.reads()
                && rest.iter().all(|mention| mention.reads())
                && numbering.block_at(first.first) == numbering.block_at(last.last)
            {
                return words_within(first.first, last.last).collect();
            }
            let mut add = |first: u32, last: u32| {
                for (word, bits) in words_within(first, last) {
                    touched.extend((dense[word as usize] == 0).then_some(word));
                    dense[word as usize] |= bits;
                }
            };
            let mut previous: Option<Mention> = None;
            for &mention in own {
                let block = numbering.block_at(mention.first);
                let start = match previous
                    .replace(mention)
                    .filter(|before| numbering.block_at(before.last) == block)
                {
                    _ if !mention.reads() => mention.first,
                    Some(before) => before.last,
                    None => {
                        pending.extend_from_slice(cfg.before(block));
                        numbering.span(block).0
                    }
                };
                add(start, mention.last);
                if mention.writes() {
                    (visits[block.index()].is_written, visits[block.index()].last_write) =
                        (stamp, mention.last);
                }
            }
            while let Some(block) = pending.pop() {
                let (visit, (first, last)) = (&mut visits[block.index()], numbering.span(block));
                if std::mem::replace(&mut visit.is_live_out, stamp) == stamp {
                    continue;
                }
                add(if visit.is_written == stamp { visit.last_write } else { first }, last);
                if visit.is_written != stamp {
                    pending.extend_from_slice(cfg.before(block));
                }
            }
            touched.sort_unstable();
            touched
                .drain(..)
                .map(|word| (word, std::mem::take(&mut dense[word as usize])))
                .collect()
        };
        let within_budget = |index| {
            let points: Points = find(index, budget > 0);
            budget = budget.saturating_sub(points.words().len().saturating_sub(1));
            points
        };
        let points = (0..f.classes.len()).map(within_budget).collect();
        Intervals { numbering, mentions, points, is_banished }
    }

    /// A virtual register that is live before anything has written it.
    pub(crate) fn live_on_entry(&self) -> Option<Reg> {
        self.points.iter().position(|points| points.has(0)).map(Reg::new_virtual)
    }
}
