//! `switch`: a tree of comparisons, whose leaves may be jump tables or tests of a bit.

use super::control::Edge;
use super::{Selector, word};
use crate::machine::{Block, JumpTable, LocalData};
use litkit_aarch64::immediate::mask;
use litkit_aarch64::{Cond, Inst, Op, Part, Reg, Size};
use litkit_emit::{Label, Place};
use litkit_ir::{self as ir, Opcode};

/// With fewer ranges, a tree takes no more instructions.
const SMALLEST_TABLE: usize = 7;
/// At least one entry in so many must be a case.
const SPARSEST: i128 = 10;
const LARGEST_TABLE: i128 = 1 << 16;

/// Consecutive values with one target.
#[derive(Clone, Copy)]
struct Range {
    low: i128,
    high: i128,
    edge: Edge,
}

#[derive(Clone, Copy)]
struct Subject {
    reg: Reg,
    size: Size,
    is_signed: bool,
    default: Block,
    is_exhaustive: bool,
}

/// What is known of the value on the way to a part of the tree.
#[derive(Clone, Copy)]
struct Known {
    least: i128,
    greatest: i128,
    default_weight: f32,
}

fn weight(ranges: &[Range]) -> f32 {
    ranges.iter().map(|range| range.edge.1).sum()
}

fn span(ranges: &[Range]) -> i128 {
    ranges[ranges.len() - 1].high - ranges[0].low + 1
}

fn if_flags(cond: Cond) -> Inst {
    Inst::plain(Op::BCond, (cond,))
}

impl Selector<'_> {
    pub(super) fn switch(&mut self, inst: ir::Inst) {
        let (value, edges) = (self.f.operand(inst, 0), self.edges_of(inst));
        let (bits, default) = (self.bits(value), edges[0]);
        let cases = self
            .f
            .switch_cases(inst)
            .map(|(case, _)| case)
            .zip(edges[1..].iter().copied())
            .filter(|(_, edge)| edge.0 != default.0);
        let cases: Vec<_> = cases.collect();
        if bits > 64 {
            return self.wide_switch(value, &cases, default);
        }
        let numbers = || cases.iter().map(|&(case, _)| self.number(case.into()).unwrap_or(0));
        let key = |number: i64, is_signed| {
            if is_signed { i128::from(number) } else { i128::from(number as u64 & mask(bits)) }
        };
        let extent = |is_signed| {
            numbers()
                .map(|number| key(number, is_signed))
                .max()
                .zip(numbers().map(|number| key(number, is_signed)).min())
                .map(|(high, low)| high - low)
        };
        let is_signed = extent(true) < extent(false);
        let mut ranges: Vec<_> = numbers()
            .zip(&cases)
            .map(|(number, &(_, edge))| Range {
                low: key(number, is_signed),
                high: key(number, is_signed),
                edge,
            })
            .collect();
        ranges.sort_by_key(|range| range.low);
        ranges.dedup_by(|later, earlier| {
            let continues = later.edge.0 == earlier.edge.0 && later.low == earlier.high + 1;
            if continues {
                (earlier.high, earlier.edge.1) = (later.high, earlier.edge.1 + later.edge.1);
            }
            continues
        });
        let is_exhaustive = self
            .f
            .targets(inst)
            .next()
            .and_then(|block| self.f.first_non_phi(block))
            .is_some_and(|first| self.f.opcode(first) == Opcode::Unreachable);
        let subject = Subject {
            reg: self.extended(value, is_signed),
            size: word(bits),
            is_signed,
            default: default.0,
            is_exhaustive,
        };
        let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
        self.dispatch(
            subject,
            &ranges,
            Known { least, greatest: least + i128::from(mask(bits)), default_weight: default.1 },
        );
    }

    fn wide_switch(&mut self, value: ir::Value, cases: &[(ir::Constant, Edge)], default: Edge) {
        let otherwise = cases.iter().rev().fold(default, |rest, &(case, edge)| {
            let test = self.in_new_block(|this| {
                let equal = this.wide_condition(ir::Predicate::Eq, value, case.into());
                this.fork(if_flags(equal), edge, rest);
            });
            (test, rest.1 + edge.1)
        });
        self.jump(otherwise.0);
    }

    fn subtree(&mut self, subject: Subject, ranges: &[Range], known: Known) -> Edge {
        let block = match ranges {
            [] => subject.default,
            [only]
                if subject.is_exhaustive
                    || only.low <= known.least && known.greatest <= only.high =>
            {
                only.edge.0
            }
            _ => self.in_new_block(|this| this.dispatch(subject, ranges, known)),
        };
        (block, weight(ranges) + known.default_weight)
    }

    fn dispatch(&mut self, subject: Subject, ranges: &[Range], known: Known) {
        if ranges.is_empty() {
            return self.jump(subject.default);
        }
        let cases: i128 = ranges.iter().map(|range| range.high - range.low + 1).sum();
        let mut targets = Vec::new();
        for range in ranges.iter().take(64) {
            targets.extend(Some(range.edge.0).filter(|target| !targets.contains(target)));
        }
        if span(ranges) <= 64 && ranges.len() >= 2 + 2 * targets.len() && targets.len() <= 3 {
            return self.test_case_bits(subject, ranges, known, &targets);
        }
        if self.out.traits.has_jump_tables
            && ranges.len() >= SMALLEST_TABLE
            && span(ranges) <= (cases * SPARSEST).min(LARGEST_TABLE)
        {
            return self.jump_table(subject, ranges, known);
        }
        // One case that is likelier than all others together comes first.
        let likeliest = (0..ranges.len())
            .rev()
            .max_by(|&a, &b| ranges[a].edge.1.total_cmp(&ranges[b].edge.1))
            .unwrap_or(0);
        if ranges.len() <= 3
            || ranges.len() <= 64 && 2.0 * ranges[likeliest].edge.1 > weight(ranges)
        {
            let (first, rest) =
                (ranges[likeliest], [&ranges[..likeliest], &ranges[likeliest + 1..]].concat());
            let rest = self.subtree(subject, &rest, known);
            let test = self.test_range(subject, first, known);
            return self.fork(test, first.edge, rest);
        }
        // A wide gap near the middle keeps dense runs together.
        let middle = ranges.len() / 2;
        let candidates = middle - middle / 2..=middle + middle / 2;
        let split = candidates
            .max_by_key(|&at| {
                ((ranges[at].low - ranges[at - 1].high) / SPARSEST, -(at.abs_diff(middle) as i64))
            })
            .unwrap_or(middle);
        let (pivot, known) =
            (ranges[split].low, Known { default_weight: known.default_weight / 2.0, ..known });
        let below = self.subtree(subject, &ranges[..split], Known { greatest: pivot - 1, ..known });
        let above = self.subtree(subject, &ranges[split..], Known { least: pivot, ..known });
        self.compare_with_number(subject.reg, pivot as i64, subject.size);
        self.fork(if_flags(if subject.is_signed { Cond::Lt } else { Cond::Lo }), below, above);
    }

    /// The branch that is taken for values in a range.
    fn test_range(
        &mut self,
        Subject { reg, size, is_signed, .. }: Subject,
        Range { low, high, .. }: Range,
        known: Known,
    ) -> Inst {
        let (reg, bound, cond) = match () {
            _ if low == 0 && high == 0 => return Inst::new(Op::Cbz, size, (reg,)),
            _ if low == high => (reg, low, Cond::Eq),
            _ if low <= known.least => (reg, high, if is_signed { Cond::Le } else { Cond::Ls }),
            _ if high >= known.greatest => (reg, low, if is_signed { Cond::Ge } else { Cond::Hs }),
            _ => (self.add_number(reg, (low as i64).wrapping_neg(), size), high - low, Cond::Ls),
        };
        self.compare_with_number(reg, bound as i64, size);
        if_flags(cond)
    }

    /// Checks that the value is among the ranges or their gaps. Then `inside` gets it as an index, and
    /// what was subtracted for that: nothing, if the index is then at most `room`.
    fn indexed(
        &mut self,
        subject: Subject,
        ranges: &[Range],
        known: Known,
        room: i128,
        inside: impl FnOnce(&mut Self, Reg, i128),
    ) {
        let (low, high) = (ranges[0].low, ranges[ranges.len() - 1].high);
        let low = if low > 0 && high <= room { 0 } else { low };
        let index = self.add_number(subject.reg, (low as i64).wrapping_neg(), subject.size);
        if subject.is_exhaustive || low <= known.least && known.greatest <= high {
            return inside(self, index, low);
        }
        let (half, block) =
            (known.default_weight / 2.0, self.in_new_block(|this| inside(this, index, low)));
        self.compare_with_number(index, (high - low) as i64, subject.size);
        self.fork(if_flags(Cond::Hi), (subject.default, half), (block, weight(ranges) + half));
    }

    fn jump_table(&mut self, subject: Subject, ranges: &[Range], known: Known) {
        self.indexed(subject, ranges, known, span(ranges) + 16, |this, index, first| {
            let mut targets = Vec::new();
            for range in ranges {
                targets.resize((range.low - first) as usize, subject.default);
                targets.resize((range.high - first) as usize + 1, range.edge.0);
            }
            let default = targets
                .contains(&subject.default)
                .then_some((subject.default, known.default_weight / 2.0));
            let number = this.out.data.len() as u32;
            this.out.data.push(LocalData::Table(JumpTable { targets, compressed: None }));
            let address = this.out.address(Place::Label(Label::Data(number)), 0, Part::Page);
            let (table, index) = (
                this.make(Op::Address, Size::X, (address,)),
                this.extend(index, subject.size.bits(), false, Size::X),
            );
            this.end(
                Inst::plain(Op::TableJump, (table, index, number)),
                ranges.iter().map(|range| range.edge).chain(default),
            );
        });
    }

    fn test_case_bits(
        &mut self,
        subject: Subject,
        ranges: &[Range],
        known: Known,
        targets: &[Block],
    ) {
        self.indexed(subject, ranges, known, 63, |this, index, first| {
            let test = |this: &mut Self, target: Block, otherwise: Edge| {
                let own: Vec<_> =
                    ranges.iter().copied().filter(|range| range.edge.0 == target).collect();
                let cases = this.int(
                    own.iter()
                        .map(|range| {
                            mask((range.high - range.low) as u32 + 1) << (range.low - first)
                        })
                        .sum(),
                );
                let shifted = this.make(Op::Lsr, Size::X, (cases, index));
                this.fork(
                    Inst::new(Op::Tbnz, Size::W, (shifted, 0)),
                    (target, weight(&own)),
                    otherwise,
                );
                weight(&own)
            };
            let rest = targets[1..].iter().fold(
                (subject.default, known.default_weight / 2.0),
                |rest, &target| {
                    let mut own = 0.0;
                    (this.in_new_block(|this| own = test(this, target, rest)), rest.1 + own)
                },
            );
            test(this, targets[0], rest);
        });
    }
}
