//! Cuts a piece that has no register into some that may find one.

use super::greedy::Allocator;
use super::intervals::Mention;
use super::occupancy::CALLS;
use super::placement::{EXCLUDED, Network, Placement};
use super::points::Points;
use crate::machine::Block;
use litkit_aarch64::{Reg, RegSet};
use smallvec::SmallVec;
use std::ops::Range;

/// How many of the least disturbed registers are tried for a region.
const TRIED: usize = 3;

/// What a piece has of one block.
struct Cell {
    block: Block,
    first: u32,
    last: u32,
    enters: bool,
    leaves: bool,
    mentions: Range<usize>,
    /// The registers that it could have throughout.
    free: RegSet,
}

/// A piece, block by block.
struct Survey {
    cells: Vec<Cell>,
    mentions: Vec<Mention>,
    /// From one cell to another, with the cost of a move there.
    links: Vec<(usize, usize, f32)>,
    reload: f32,
    store: f32,
}

impl Allocator<'_> {
    fn survey(
        &self,
        number: usize,
        placement: &Placement,
        candidates: RegSet,
        is_wide: bool,
    ) -> Survey {
        let (index, points) = (self.state.pieces[number].index, &self.state.pieces[number].points);
        let (mentions, mut cells): (Vec<_>, _) =
            (self.mentions(index, points).collect(), Vec::<Cell>::new());
        while let Some(point) = points.next(cells.last().map_or(0, |cell| cell.last + 1)) {
            let block = self.state.numbering.block_at(point);
            let ((first, last), start) = (
                self.state.numbering.span(block),
                cells.last().map_or(0, |cell| cell.mentions.end),
            );
            let own = start
                ..start
                    + mentions[start..].iter().take_while(|mention| mention.first <= last).count();
            let (enters, leaves, pinned) =
                (point == first, points.has(last), placement.pinned(block));
            let is_pinned = enters && pinned.0 || leaves && pinned.1;
            let free = self.taken.free(
                if is_pinned { RegSet::EMPTY } else { candidates },
                is_wide,
                points.within(first, last),
            );
            cells.push(Cell {
                block,
                first,
                last,
                enters: enters && !pinned.0,
                leaves: leaves && !pinned.1,
                mentions: own,
                free,
            });
        }
        // A value that is written once is stored once, so leaving the register is free.
        let (reload, is_written_once) = (
            self.reload_cost(index),
            self.state
                .mentions
                .of(index)
                .iter()
                .filter(|mention| mention.writes())
                .nth(1)
                .is_none(),
        );
        let mut links = Vec::new();
        for (from, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.leaves) {
            for &(to, cost) in placement.edges(cell.block) {
                let found = cells
                    .binary_search_by_key(&self.state.numbering.span(to).0, |cell| cell.first)
                    .ok();
                links.extend(
                    found.filter(|&to| cells[to].enters).map(|to| {
                        (from, to, cost * reload * if is_written_once { 0.7 } else { 1.0 })
                    }),
                );
            }
        }
        Survey {
            cells,
            mentions,
            links,
            reload,
            store: if self.state.recipes[index].is_some() { 0.0 } else { 1.0 },
        }
    }

    /// The stretches that are best in a register, what that gains, and what there is to gain.
    fn region(
        &self,
        number: usize,
        survey: &Survey,
        reg: Reg,
        is_wide: bool,
    ) -> (Vec<(u32, u32)>, f32, f32) {
        let points = &self.state.pieces[number].points;
        let (mut network, mut stretches, mut ends, mut all) =
            (Network::default(), Vec::new(), Vec::with_capacity(survey.cells.len()), 0.0);
        for cell in &survey.cells {
            let (own, frequency) =
                (&survey.mentions[cell.mentions.clone()], self.f.blocks[cell.block].frequency);
            let saved_load =
                f32::from(cell.enters && own.first().is_some_and(|first| first.reads()))
                    * survey.reload
                    * frequency;
            let saved_store = f32::from(cell.leaves && own.iter().any(|mention| mention.writes()))
                * survey.store
                * frequency;
            let mut add = |stretch: Option<(u32, u32)>, gain: f32| {
                network.gains.push(if stretch.is_some() { gain } else { EXCLUDED });
                stretches.push(stretch.unwrap_or_default());
                stretches.len() as u32 - 1
            };
            all += saved_load + saved_store;
            if cell.free.has(reg) {
                let whole = add(Some((cell.first, cell.last)), saved_load + saved_store);
                ends.push((whole, whole));
                continue;
            }
            // It may still have the register up to a mention, and again from one on.
            let busy = |(word, bits): (u32, u64)| {
                (
                    word,
                    bits & (self.taken.bits(reg, word)
                        | if is_wide { self.taken.bits(CALLS, word) } else { 0 }),
                )
            };
            let conflicts: Points = points.within(cell.first, cell.last).map(busy).collect();
            let (first, last) =
                if conflicts.is_empty() { (cell.first, cell.last) } else { conflicts.bounds() };
            let head = own
                .iter()
                .rev()
                .find(|mention| mention.last | 1 < first)
                .map(|mention| (cell.first, mention.last | 1));
            let tail = own
                .iter()
                .find(|mention| mention.first & !1 > last)
                .map(|mention| (mention.first & !1, cell.last));
            let is_written_late = tail.is_some_and(|(start, _)| {
                own.iter().any(|mention| mention.writes() && mention.last > start)
            });
            ends.push((
                add(head.filter(|_| cell.enters), saved_load),
                add(tail.filter(|_| cell.leaves), if is_written_late { saved_store } else { 0.0 }),
            ));
            all += if own.is_empty() { 0.0 } else { survey.reload * frequency };
        }
        network.links =
            survey.links.iter().map(|&(from, to, cost)| (ends[from].1, ends[to].0, cost)).collect();
        let (chosen, gain) = network.settle();
        (
            stretches
                .into_iter()
                .zip(chosen)
                .filter_map(|(stretch, is_chosen)| is_chosen.then_some(stretch))
                .collect(),
            gain,
            all,
        )
    }

    /// Gives a register to the part of a piece that gains most by one, if any does. With a limit, the
    /// rest must then cost less than that.
    pub(super) fn split_region(
        &mut self,
        number: usize,
        candidates: RegSet,
        is_wide: bool,
        limit: Option<f32>,
    ) -> bool {
        let Some(placement) = self.placement else { return false };
        let survey = self.survey(number, placement, candidates, is_wide);
        let mut disturbance = [0.0f32; 64];
        for cell in &survey.cells {
            let frequency = self.f.blocks[cell.block].frequency
                * if cell.mentions.is_empty() { 1.0 } else { 2.0 };
            (candidates - cell.free).iter().for_each(|reg| disturbance[reg.index()] += frequency);
        }
        self.hints(number)
            .iter()
            .filter(|hint| candidates.has(hint.0))
            .for_each(|hint| disturbance[hint.0.index()] -= hint.1);
        let mut regs: SmallVec<[Reg; 32]> = candidates.iter().collect();
        regs.sort_by(|a, b| disturbance[a.index()].total_cmp(&disturbance[b.index()]));
        regs.dedup_by_key(|reg| disturbance[reg.index()]);
        let tried = regs
            .into_iter()
            .take(if limit.is_some() { 1 } else { TRIED })
            .map(|reg| (reg, self.region(number, &survey, reg, is_wide)));
        let best = tried.reduce(|best, other| if other.1.1 > best.1.1 { other } else { best });
        let Some((reg, (stretches, ..))) = best.filter(|&(_, (_, gain, all))| {
            gain > 0.0 && limit.is_none_or(|limit| all - gain < limit)
        }) else {
            return false;
        };

        let piece = &mut self.state.pieces[number];
        let (index, rounds, points) =
            (piece.index, piece.rounds + 1, std::mem::take(&mut piece.points));
        let inside: Points =
            stretches.into_iter().flat_map(|(first, last)| points.within(first, last)).collect();
        let (outside, region) = (points.without(&inside), self.add(index, inside));
        self.state.pieces[region].rounds = rounds;
        self.assign(region, reg);
        if !outside.is_empty() {
            let rest = self.add(index, outside);
            (self.state.pieces[rest].rounds, self.state.pieces[rest].has_waited) = (rounds, true);
            self.enqueue(rest);
        }
        true
    }

    /// Leaves a piece on the stack, but for windows from one mention to another of the same block.
    /// Each is as long as some register is free.
    pub(super) fn split_around_mentions(
        &mut self,
        number: usize,
        candidates: RegSet,
        is_wide: bool,
    ) {
        let (index, points) = (
            self.state.pieces[number].index,
            std::mem::take(&mut self.state.pieces[number].points),
        );
        let mut windows = Vec::<(Mention, u32, RegSet)>::new();
        for mention in self.mentions(index, &points) {
            let is_near = |window: &&mut (Mention, u32, RegSet)| {
                mention.reads()
                    && self.state.numbering.block_at(window.1)
                        == self.state.numbering.block_at(mention.first)
            };
            if let Some((_, last, free)) = windows.last_mut().filter(is_near) {
                let still_free =
                    self.taken.free(*free, is_wide, points.within(*last, mention.last));
                if !still_free.is_empty() {
                    (*last, *free) = (mention.last, still_free);
                    continue;
                }
            }
            windows.push((
                mention,
                mention.last,
                self.taken.free(candidates, is_wide, points.within(mention.first, mention.last)),
            ));
        }
        windows.retain(|&(first, last, _)| last != first.last || !self.is_soft(index, first));
        let within = |&(first, last, _): &(Mention, u32, RegSet)| points.within(first.first, last);
        self.state.pieces[number].points =
            points.without(&windows.iter().flat_map(within).collect());
        for window in &windows {
            let piece = self.add(index, within(window).collect());
            self.enqueue(piece);
        }
    }
}
