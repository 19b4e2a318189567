//! Puts machine registers in the place of virtual ones, with moves where a value changes its place.

use super::greedy::Allocation;
use super::intervals::Mention;
use super::moves;
use crate::machine::{Block, Cfg, Class, MachineFunction, SlotKind, copy};
use crate::target::{SECOND_SCRATCH, VECTOR_SCRATCH};
use litkit_aarch64::{Inst, Marks, Op, Operand, Reg};

/// Consecutive points in one register, or with `None` on the stack.
#[derive(Clone, Copy)]
struct Segment {
    first: u32,
    last: u32,
    reg: Option<Reg>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum When {
    /// An odd point comes after the moves of the even one, but still before its instruction.
    Before(u32),
    OnEdge(Block, Block),
}

#[derive(Clone)]
enum Home {
    Reg(Reg),
    /// With its slot, unless it is computed again.
    Split(Vec<Segment>, Option<Operand>),
}

/// How many stores and loads were added, and what they cost for each run of the function.
#[derive(Default, Clone, Copy)]
pub(crate) struct Traffic {
    pub spills: (u32, f32),
    pub reloads: (u32, f32),
}

struct Rewriter<'a> {
    allocation: &'a Allocation,
    classes: Vec<Class>,
    homes: Vec<Home>,
    moves: Vec<(When, Inst)>,
}

fn segment_at(segments: &[Segment], point: u32) -> Option<&Segment> {
    segments
        .get(segments.partition_point(|segment| segment.last < point))
        .filter(|segment| segment.first <= point)
}

fn place_at(segments: &[Segment], point: u32) -> Option<Reg> {
    segment_at(segments, point)?.reg
}

fn scratch(is_vector: bool) -> Reg {
    if is_vector { VECTOR_SCRATCH } else { SECOND_SCRATCH }
}

pub(super) fn run(f: &mut MachineFunction, cfg: &Cfg, allocation: &Allocation) -> Traffic {
    let mut rewriter = Rewriter {
        allocation,
        homes: homes(allocation, f.classes.len()),
        classes: std::mem::take(&mut f.classes),
        moves: Vec::new(),
    };
    (0..rewriter.homes.len()).for_each(|index| rewriter.connect(f, cfg, index));
    let mut moves = std::mem::take(&mut rewriter.moves);
    moves.sort_by_key(|(when, _)| *when);
    let in_order = |group: &[(When, Inst)], out: &mut Vec<Inst>| {
        moves::in_order(
            group.iter().map(|(_, inst)| inst.marked(Marks::ADDED)),
            |like| scratch(like.reg(0).is_some_and(Reg::is_vector)),
            out,
        );
    };
    let (mut groups, mut code) = (moves.chunk_by(|a, b| a.0 == b.0).peekable(), Vec::new());
    for &block in &f.order {
        let insts = &mut f.blocks[block].insts;
        for (inst, point) in insts.iter().zip((allocation.numbering.span(block).0..).step_by(2)) {
            while let Some(group) = groups.next_if(|group| group[0].0 <= When::Before(point + 1)) {
                in_order(group, &mut code);
            }
            rewriter.rewrite(*inst, point, &mut code);
        }
        insts.clear();
        insts.append(&mut code);
    }
    let on_edge = |group: &[(When, Inst)]| {
        let (When::OnEdge(from, to), mut code) = (group[0].0, Vec::new()) else {
            unreachable!("those in blocks come first")
        };
        in_order(group, &mut code);
        (from, to, code)
    };
    f.add_on_edges(cfg, groups.map(on_edge).collect());
    f.phis = Vec::new();

    let mut traffic = Traffic::default();
    for block in f.order.iter().map(|&block| &f.blocks[block]).filter(|_| !f.frame.slots.is_empty())
    {
        for inst in block.insts.iter().filter(|inst| inst.op == Op::Copy) {
            let counts = [&mut traffic.spills, &mut traffic.reloads].into_iter().zip(inst.operands);
            counts
                .filter(|(_, operand)| operand.as_slot().is_some())
                .for_each(|(count, _)| *count = (count.0 + 1, count.1 + block.frequency));
        }
    }
    traffic
}

fn homes(allocation: &Allocation, count: usize) -> Vec<Home> {
    let (mut homes, mut pieces) = (vec![Home::Reg(Reg::ZR); count], vec![0u32; count]);
    allocation.pieces.iter().for_each(|piece| pieces[piece.index] += 1);
    for piece in &allocation.pieces {
        let segments =
            piece.points.runs().map(|(first, last)| Segment { first, last, reg: piece.reg });
        match (&mut homes[piece.index], piece.reg) {
            (home, Some(reg))
                if pieces[piece.index] == 1 && !allocation.is_banished[piece.index] =>
            {
                *home = Home::Reg(reg)
            }
            (Home::Split(known, _), _) => known.extend(segments),
            (home, _) => *home = Home::Split(segments.collect(), None),
        }
    }
    for home in &mut homes {
        if let Home::Split(segments, _) = home {
            segments.sort_unstable_by_key(|segment| segment.first);
            segments.dedup_by(|later, earlier| {
                let continues = later.reg == earlier.reg && later.first == earlier.last + 1;
                earlier.last = if continues { later.last } else { earlier.last };
                continues
            });
        }
    }
    homes
}

impl Rewriter<'_> {
    /// Each change of place of a register: when, from where, to where, and how often.
    fn changes(
        &self,
        f: &MachineFunction,
        cfg: &Cfg,
        index: usize,
        segments: &[Segment],
    ) -> Vec<(When, Option<Reg>, Option<Reg>, f32)> {
        let (Allocation { numbering, mentions, .. }, mut changes) = (self.allocation, Vec::new());
        for (at, segment) in segments.iter().enumerate() {
            let (block, before) = (numbering.block_at(segment.first), &segments[..at]);
            let start = numbering.span(block).0;
            let is_written = |first, last| {
                mentions.within(index, first & !1, last).iter().any(|mention| mention.writes())
            };
            if let Some(previous) = before
                .last()
                .filter(|previous| previous.last + 1 == segment.first && segment.first != start)
            {
                // What was loaded in this block, and has not changed, is still on the stack.
                let was_loaded = matches!(before, [.., stack, _] if stack.reg.is_none() && stack.last + 1 == previous.first && previous.first > start);
                let is_needless = segment.reg.is_none()
                    && was_loaded
                    && !is_written(previous.first, previous.last);
                let starts_with_write =
                    || segment.first % 2 == 1 && is_written(segment.first, segment.first);
                if !is_needless && !starts_with_write() {
                    changes.push((
                        When::Before(segment.first),
                        previous.reg,
                        segment.reg,
                        f.blocks[block].frequency,
                    ));
                }
            }
            let mut point =
                if segment.first == start { start } else { numbering.span(block).1 + 1 };
            while point <= segment.last {
                let block = numbering.block_at(point);
                for &from in cfg.before(block) {
                    let source = segment_at(segments, numbering.span(from).1)
                        .filter(|source| source.reg != segment.reg);
                    changes.extend(source.map(|source| {
                        (
                            When::OnEdge(from, block),
                            source.reg,
                            segment.reg,
                            f.edge_frequency(from, block),
                        )
                    }));
                }
                point = numbering.span(block).1 + 1;
            }
        }
        changes
    }

    /// The same for a register that is on the stack wherever it has no segment.
    fn reloads(
        &self,
        index: usize,
        segments: &[Segment],
    ) -> Vec<(When, Option<Reg>, Option<Reg>, f32)> {
        let numbering = &self.allocation.numbering;
        let reload = |mention: &Mention| {
            let (point, is_first) = (
                mention.first,
                numbering.span(numbering.block_at(mention.first)).0 == mention.first,
            );
            let from = (!is_first).then(|| segment_at(segments, point - 1)?.reg).flatten();
            (When::Before(point), from, place_at(segments, point), 0.0)
        };
        self.allocation
            .mentions
            .of(index)
            .iter()
            .filter(|mention| mention.reads())
            .map(reload)
            .collect()
    }

    /// Adds the moves between the pieces of a register.
    fn connect(&mut self, f: &mut MachineFunction, cfg: &Cfg, index: usize) {
        let Home::Split(segments, _) = &self.homes[index] else { return };
        let (class, recipe, mut changes) = (
            self.classes[index],
            self.allocation.recipes[index],
            if self.allocation.is_banished[index] {
                self.reloads(index, segments)
            } else {
                self.changes(f, cfg, index, segments)
            },
        );
        let is_banished = self.allocation.is_banished[index];
        let needs_slot = recipe.is_none()
            && (is_banished || segments.iter().any(|segment| segment.reg.is_none()));
        let slot = needs_slot.then(|| {
            f.new_slot(SlotKind::Spill, class.size().bytes().into(), class.size().bytes().into())
        });

        // It is stored wherever it leaves a register, or else after each write, whichever is rarer.
        let written = self.allocation.mentions.of(index).iter().filter(|mention| mention.writes());
        let after_writes = written.filter_map(|mention| {
            let frequency = f.blocks[self.allocation.numbering.block_at(mention.last)].frequency;
            Some((
                When::Before(mention.last + 1),
                Some(place_at(segments, mention.last)?),
                None,
                frequency,
            ))
        });
        let after_writes: Vec<_> = after_writes.collect();
        let leaving: f32 =
            changes.iter().filter(|change| change.2.is_none()).map(|change| change.3).sum();
        if slot.is_none()
            || is_banished
            || leaving > 0.0 && after_writes.iter().map(|change| change.3).sum::<f32>() <= leaving
        {
            changes.retain(|change| change.2.is_some());
            changes.extend(after_writes.into_iter().filter(|_| slot.is_some()));
        }
        for (when, from, to, _) in changes {
            let operand = |place: Option<Reg>| place.map(Operand::from).or(slot);
            self.moves.extend(operand(to).map(|to| (when, self.fetch(index, to, operand(from)))));
        }
        if let Home::Split(_, own) = &mut self.homes[index] {
            *own = slot;
        }
    }

    /// A copy, or without a source the instruction that computes the value.
    fn fetch(&self, index: usize, to: Operand, from: Option<Operand>) -> Inst {
        from.map(|from| copy(self.classes[index].size(), to, from)).unwrap_or_else(|| {
            let mut recipe = self.allocation.recipes[index].expect("a value is somewhere");
            (recipe.operands[0], recipe.origin) = (to, 0);
            recipe
        })
    }

    /// `None` for a value that is nowhere, but can be computed.
    #[inline]
    fn operand(&self, reg: Reg, point: u32) -> Option<Operand> {
        match reg.virtual_index().map(|index| &self.homes[index]) {
            None => Some(reg.into()),
            Some(Home::Reg(reg)) => Some((*reg).into()),
            Some(Home::Split(segments, slot)) => {
                place_at(segments, point).map(Operand::from).or(*slot)
            }
        }
    }

    /// Each instruction stays one, so that the verifier can follow.
    #[inline]
    fn rewrite(&self, mut inst: Inst, point: u32, code: &mut Vec<Inst>) {
        let nothing = Inst::plain(Op::Nothing, ());
        if let (Op::Copy, Some(to), Some(from)) = (inst.op, inst.reg(0), inst.reg(1)) {
            let (Some(target), source) = (self.operand(to, point + 1), self.operand(from, point))
            else {
                return code.push(nothing);
            };
            let class = |reg: Reg| reg.virtual_index().map(|index| self.classes[index]);
            let fetch = |target: Operand| match from.virtual_index() {
                Some(index) => self.fetch(index, target, source),
                None => copy(inst.size, target, from),
            };
            let own = match class(to).filter(|_| target.as_slot().is_some()) {
                Some(class) if let Some(reg) = source.and_then(Operand::as_reg) => {
                    copy(class.size(), target, reg)
                }
                Some(class) => {
                    let held = scratch(class != Class::General);
                    code.push(fetch(held.into()).marked(Marks::ADDED));
                    copy(class.size(), target, held)
                }
                None => fetch(target),
            };
            return code.push(Inst { origin: inst.origin, ..own });
        }
        for (position, reg) in inst.regs() {
            let Some(operand) = self.operand(reg, point + u32::from(inst.op.writes(position)))
            else {
                return code.push(nothing);
            };
            inst.operands[position] = operand;
        }
        code.push(inst);
    }
}
