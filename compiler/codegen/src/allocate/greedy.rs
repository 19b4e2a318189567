//! Gives pieces their registers: long ones first, then those within a block in order. A piece that
//! finds none takes one from lighter pieces, or waits until all others are placed and is then split.

use super::intervals::{Intervals, Mention, Mentions, Numbering};
use super::occupancy::{CALLS, Occupancy};
use super::placement::Placement;
use super::points::Points;
use crate::machine::{Class, MachineFunction, recomputation_cost};
use litkit_aarch64::{Inst, Op, Reg, RegSet};
use smallvec::SmallVec;
use std::collections::BinaryHeap;

/// In the order of preference. Those that calls need by name come after those that they do not.
const GENERAL: [RegSet; 3] = [
    RegSet::span(Reg::x(8), Reg::x(15)),
    RegSet::span(Reg::x(0), Reg::x(7)),
    RegSet::of(Reg::x(18)),
];
const VECTORS: [RegSet; 3] =
    [RegSet::span(Reg::v(0), Reg::v(7)), RegSet::span(Reg::v(16), Reg::v(30)), RegSet::EMPTY];
/// The first use of each costs a save and a restore.
const SAVED_GENERAL: RegSet = RegSet::span(Reg::x(19), Reg::x(28)).union(RegSet::of(Reg::LR));
const SAVED_VECTORS: RegSet = RegSet::span(Reg::v(8), Reg::v(15));
/// In instructions for each run of the function: they go two to an instruction.
const SAVING_COST: f32 = 1.0;
/// How often what is left of a register is searched for another region.
const REGION_ROUNDS: u8 = 4;

pub(super) struct Piece {
    pub index: usize,
    pub points: Points,
    /// `None` for the stack, once all is done.
    pub reg: Option<Reg>,
    /// What it costs on the stack.
    pub cost: f32,
    /// That cost for each point. Infinite if it cannot be there.
    weight: f32,
    pub has_waited: bool,
    pub rounds: u8,
    /// Counts its assignments, so that old entries about it can be told.
    turn: u32,
}

/// A piece, its turn, and the points that it has in one word.
type Tenant = (u32, u32, u64);

pub(super) struct Allocation {
    pub numbering: Numbering,
    pub mentions: Mentions,
    pub pieces: Vec<Piece>,
    /// By virtual register, the instruction that gives it again.
    pub recipes: Vec<Option<Inst>>,
    pub is_banished: Vec<bool>,
}

pub(super) struct Allocator<'a> {
    pub f: &'a MachineFunction,
    pub placement: Option<&'a Placement>,
    pub state: Allocation,
    pub taken: Occupancy,
    /// Made when the first piece has to evict: what the code names, and the pieces in each word.
    tenants: Option<(Occupancy, Vec<Vec<Tenant>>)>,
    /// By virtual register, the last machine register that it was given.
    recent: Vec<Reg>,
    /// Registers that the function does not save yet.
    untouched: RegSet,
    queue: BinaryHeap<(u64, usize)>,
}

/// `None` if some instruction cannot have its registers.
pub(super) fn run(
    f: &MachineFunction,
    intervals: Intervals,
    placement: Option<Placement>,
) -> Option<Allocation> {
    let Intervals { numbering, mentions, points, is_banished } = intervals;
    let recipe = |index| {
        let mut writes = mentions.of(index).iter().filter(|mention| mention.writes());
        let only = numbering.inst_at(f, writes.next().filter(|_| writes.next().is_none())?.last);
        (only.op != Op::Undefined && recomputation_cost(only).is_some()).then_some(*only)
    };
    let recipes = (0..points.len()).map(recipe).collect();
    let mut allocator = Allocator {
        f,
        placement: placement.as_ref(),
        taken: Occupancy::new(f, &numbering),
        state: Allocation {
            numbering,
            mentions,
            pieces: Vec::with_capacity(points.len()),
            recipes,
            is_banished,
        },
        tenants: None,
        recent: vec![Reg::ZR; points.len()],
        untouched: (SAVED_GENERAL | SAVED_VECTORS)
            - RegSet::of(if f.frame.has_calls { Reg::LR } else { Reg::ZR }),
        queue: BinaryHeap::new(),
    };
    let mut first: Vec<_> = points
        .into_iter()
        .enumerate()
        .filter(|(_, points)| !points.is_empty())
        .map(|(index, points)| {
            let piece = allocator.add(index, points);
            (allocator.priority(piece), piece)
        })
        .collect();
    first.sort_unstable();
    while let Some((_, piece)) =
        if allocator.queue.peek() > first.last() { allocator.queue.pop() } else { first.pop() }
    {
        allocator.place(piece)?;
    }
    Some(allocator.state)
}

impl Allocator<'_> {
    pub(super) fn frequency(&self, point: u32) -> f32 {
        self.f.blocks[self.state.numbering.block_at(point)].frequency
    }

    #[inline]
    pub(super) fn mentions<'s>(
        &'s self,
        index: usize,
        points: &'s Points,
    ) -> impl Iterator<Item = Mention> + Clone {
        let (first, last) = points.bounds();
        let all = self.state.mentions.within(index, first, last);
        all.iter().copied().filter(move |mention| points.has(mention.first))
    }

    /// Whether an instruction can do without the value in a register.
    pub(super) fn is_soft(&self, index: usize, mention: Mention) -> bool {
        mention.partner != Reg::ZR || mention.writes() && self.state.recipes[index].is_some()
    }

    /// What a load, or computing it again, costs for each time.
    pub(super) fn reload_cost(&self, index: usize) -> f32 {
        self.state.recipes[index]
            .as_ref()
            .and_then(recomputation_cost)
            .map_or(1.0, |count| count as f32)
    }

    /// Without a place, and not yet in the queue.
    pub(super) fn add(&mut self, index: usize, points: Points) -> usize {
        let (reload, is_recomputed) =
            (self.reload_cost(index), self.state.recipes[index].is_some());
        let (mut cost, mut count, mut is_least) = (0.0, 0, false);
        for mention in self.mentions(index, &points) {
            let read =
                if mention.partner != Reg::ZR && is_recomputed { reload - 1.0 } else { reload };
            let write = if is_recomputed { -reload } else { 1.0 };
            cost += self.frequency(mention.first)
                * (read * f32::from(mention.reads()) + write * f32::from(mention.writes()));
            (count, is_least) = (
                count + 1,
                points.bounds() == (mention.first, mention.last) && !self.is_soft(index, mention),
            );
        }
        let weight = if count == 1 && is_least {
            f32::INFINITY
        } else {
            cost.max(0.0) / (points.len() + 16) as f32
        };
        self.state.pieces.push(Piece {
            index,
            points,
            reg: None,
            cost,
            weight,
            has_waited: false,
            rounds: 0,
            turn: 0,
        });
        self.state.pieces.len() - 1
    }

    fn is_local(&self, points: &Points) -> bool {
        let (first, last) = points.bounds();
        self.state.numbering.block_at(first) == self.state.numbering.block_at(last)
    }

    fn priority(&self, piece: usize) -> u64 {
        let Piece { points, has_waited, cost, .. } = &self.state.pieces[piece];
        match has_waited {
            true => cost.max(0.0).to_bits().into(),
            false if self.is_local(points) => 1 << 32 | u64::from(!points.bounds().0),
            false => 2 << 32 | u64::from(points.len()),
        }
    }

    pub(super) fn enqueue(&mut self, piece: usize) {
        self.queue.push((self.priority(piece), piece));
    }

    pub(super) fn assign(&mut self, number: usize, reg: Reg) {
        let piece = &mut self.state.pieces[number];
        (piece.reg, piece.turn, self.recent[piece.index]) = (Some(reg), piece.turn + 1, reg);
        self.taken.take(reg, piece.points.words());
        self.untouched.remove(reg);
        if let Some((_, tenants)) = &mut self.tenants {
            piece.points.words().for_each(|(word, bits)| {
                tenants[word as usize].push((number as u32, piece.turn, bits))
            });
        }
    }

    /// The registers for a piece, in groups by preference, and whether it needs all their 16 bytes.
    fn choices(&self, piece: usize) -> ([RegSet; 5], bool) {
        let class = self.f.classes[self.state.pieces[piece].index];
        let ([a, b, c], saved) = if class == Class::General {
            (GENERAL, SAVED_GENERAL)
        } else {
            (VECTORS, SAVED_VECTORS)
        };
        // A call of a thunk would overwrite the link register before the thunk could jump through it.
        let withheld = self.f.traits.reserved
            | RegSet::of(if self.f.traits.hardens_calls { Reg::LR } else { Reg::ZR });
        (
            [a, b, c, saved - self.untouched, saved & self.untouched].map(|group| group - withheld),
            class == Class::Vector,
        )
    }

    /// The registers that would make a copy needless, the best first.
    pub(super) fn hints(&self, piece: usize) -> SmallVec<[(Reg, f32); 4]> {
        let (Piece { index, points, .. }, mut hints) =
            (&self.state.pieces[piece], SmallVec::<[(Reg, f32); 4]>::new());
        for mention in self.mentions(*index, points).filter(|mention| mention.partner != Reg::ZR) {
            let (reg, frequency) = (
                mention.partner.virtual_index().map_or(mention.partner, |other| self.recent[other]),
                self.frequency(mention.first),
            );
            match hints.iter_mut().find(|hint| hint.0 == reg) {
                Some(hint) => hint.1 += frequency,
                None => hints.push((reg, frequency)),
            }
        }
        hints.sort_by(|a, b| b.1.total_cmp(&a.1));
        hints.push((self.recent[*index], 0.0));
        hints
    }

    fn free_register(&self, piece: usize, groups: [RegSet; 5], is_wide: bool) -> Option<Reg> {
        let words = self.state.pieces[piece].points.words();
        if is_wide && !self.taken.is_free(CALLS, words.clone()) {
            return None;
        }
        let is_free = |&reg: &Reg| self.taken.is_free(reg, words.clone());
        let all = groups.into_iter().fold(RegSet::EMPTY, RegSet::union);
        let mut hinted =
            self.hints(piece).into_iter().map(|hint| hint.0).filter(|&reg| all.has(reg));
        hinted
            .find(is_free)
            .or_else(|| groups.into_iter().find_map(|group| group.iter().find(is_free)))
    }

    fn place(&mut self, number: usize) -> Option<()> {
        let ((groups, is_wide), piece) = (self.choices(number), &self.state.pieces[number]);
        let (in_use, is_least) = (
            groups[..4].iter().fold(RegSet::EMPTY, |all, &group| all | group),
            piece.weight.is_infinite(),
        );
        let may_find_region = self.placement.is_some()
            && !self.state.is_banished[piece.index]
            && piece.rounds < REGION_ROUNDS
            && !self.is_local(&piece.points);
        match self.free_register(number, groups, is_wide) {
            // Saving one more register may cost more than doing without it.
            Some(reg) if groups[4].has(reg) && !is_least && self.placement.is_some() => {
                let (cost, copies) = (piece.cost, self.hints(number)[0].1.min(1.0));
                match () {
                    _ if may_find_region
                        && self.split_region(
                            number,
                            in_use,
                            is_wide,
                            Some(SAVING_COST + copies),
                        ) => {}
                    _ if cost < SAVING_COST => self.split_around_mentions(number, in_use, is_wide),
                    _ => self.assign(number, reg),
                }
            }
            Some(reg) => self.assign(number, reg),
            None if (is_least || self.placement.is_some() && !piece.has_waited)
                && self.evict(number, in_use | groups[4], is_wide) => {}
            None if is_least => return None,
            None if self.placement.is_some() && !self.state.pieces[number].has_waited => {
                self.state.pieces[number].has_waited = true;
                self.enqueue(number);
            }
            None if may_find_region
                && self.split_region(number, in_use | groups[4], is_wide, None) => {}
            None => self.split_around_mentions(number, in_use, is_wide),
        }
        Some(())
    }

    /// Takes the register whose heaviest tenant is the lightest, if that is lighter than the piece.
    fn evict(&mut self, number: usize, candidates: RegSet, is_wide: bool) -> bool {
        let pieces = &self.state.pieces;
        let (named, tenants) = self.tenants.get_or_insert_with(|| {
            let mut tenants = vec![Vec::new(); self.state.numbering.words()];
            for (number, piece) in (0..).zip(pieces).filter(|(_, piece)| piece.reg.is_some()) {
                piece.points.words().for_each(|(word, bits)| {
                    tenants[word as usize].push((number, piece.turn, bits))
                });
            }
            (Occupancy::new(self.f, &self.state.numbering), tenants)
        });
        let (piece, mut heaviest) = (&pieces[number], [0.0f32; 64]);
        let mut possible = named.free(candidates, is_wide, piece.points.words());
        let rivals = |(word, bits): (u32, u64)| {
            let overlapping =
                tenants[word as usize].iter().filter(move |tenant| tenant.2 & bits != 0);
            overlapping.filter_map(|&(other, turn, _)| {
                Some((
                    other as usize,
                    pieces[other as usize].reg.filter(|_| pieces[other as usize].turn == turn)?,
                ))
            })
        };
        for word in piece.points.words() {
            if possible.is_empty() {
                return false;
            }
            for (other, reg) in rivals(word) {
                heaviest[reg.index()] = heaviest[reg.index()].max(pieces[other].weight);
                if pieces[other].weight >= piece.weight {
                    possible.remove(reg);
                }
            }
        }
        let Some(reg) =
            possible.iter().min_by(|a, b| heaviest[a.index()].total_cmp(&heaviest[b.index()]))
        else {
            return false;
        };
        let evicted: SmallVec<[usize; 8]> = piece
            .points
            .words()
            .flat_map(rivals)
            .filter(|rival| rival.1 == reg)
            .map(|rival| rival.0)
            .collect();
        for other in evicted {
            if self.state.pieces[other].reg.take().is_some() {
                self.taken.release(reg, self.state.pieces[other].points.words());
                self.enqueue(other);
            }
        }
        self.assign(number, reg);
        true
    }
}
