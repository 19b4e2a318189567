//! `shufflevector`. Each register of the result is a choice of bytes from others: one instruction
//! if some instruction makes that choice, or else lookups in tables.

use super::{Parts, Selector};
use crate::machine::Class;
use crate::shape::part_count;
use litkit_aarch64::{Op, Reg, Size};
use litkit_ir::{self as ir, Opcode, Value};
use smallvec::SmallVec;

/// For each byte that matters, its register and its place there.
type Choice = [Option<(Reg, u32)>; 16];

const LANES: [Size; 4] = [Size::D, Size::S, Size::H, Size::B];

/// For a lane of the result and the number of lanes, a lane of the two sources put end to end.
type Rule = fn(u32, u32) -> u32;

const PERMUTATIONS: [(Op, Rule); 6] = [
    (Op::VZip1, |lane, count| lane / 2 + lane % 2 * count),
    (Op::VZip2, |lane, count| lane / 2 + lane % 2 * count + count / 2),
    (Op::VUzp1, |lane, _| 2 * lane),
    (Op::VUzp2, |lane, _| 2 * lane + 1),
    (Op::VTrn1, |lane, count| lane / 2 * 2 + lane % 2 * count),
    (Op::VTrn2, |lane, count| lane / 2 * 2 + lane % 2 * count + 1),
];

fn follows(choice: &Choice, size: Size, sources: [Reg; 2], rule: impl Fn(u32) -> u32) -> bool {
    let (each, count) = (size.bytes(), size.lanes());
    (0..).zip(choice).all(|(byte, wanted)| {
        let lane = rule(byte / each);
        wanted.is_none_or(|wanted| {
            byte / each < count
                && wanted
                    == (sources[usize::from(lane >= count)], lane % count * each + byte % each)
        })
    })
}

impl Selector<'_> {
    /// For each lane of the result that matters, a lane of the two operands.
    pub(super) fn shuffle_mask(&self, inst: ir::Inst) -> Vec<Option<u32>> {
        let (op, operands) = (self.f.op(inst), self.f.operands(inst));
        let len = |ty| self.cx.vector_len(ty).map_or(0, |(len, _)| len);
        let is_defined = |&lane: &u32| {
            let source = operands[usize::from(lane >= len(self.f.ty(operands[0])))];
            !source.as_constant().is_some_and(|source| self.cx.is_undef_or_poison(source))
        };
        let lane = |index: u32| {
            Some(self.cx.as_u64(self.cx.element(op.mask()?, index.into())?)? as u32)
                .filter(is_defined)
        };
        (0..len(op.ty)).map(lane).collect()
    }

    pub(super) fn shuffle(&mut self, inst: ir::Inst) -> Parts {
        let (mask, operands) = (self.shuffle_mask(inst), self.f.operands(inst));
        let (ty, source_len) = (
            self.f.ty(operands[0]),
            self.cx.vector_len(self.f.ty(operands[0])).map_or(1, |(len, _)| len),
        );
        let is_used =
            |at: usize| mask.iter().flatten().any(|&lane| usize::from(lane >= source_len) == at);
        let Some(lanes) = self.lanes_of(inst.into()) else {
            let (each, all) = (
                part_count(self.cx, self.cx.scalar(ty)) as usize,
                [self.parts(operands[0]), self.parts(operands[1])].concat(),
            );
            return mask
                .iter()
                .flat_map(|lane| all[lane.unwrap_or(0) as usize * each..][..each].iter().copied())
                .collect();
        };
        if let Some(scalar) = self.as_splat(operands[0], &mask) {
            let lane = self.as_lane(scalar);
            let splat = self.make(
                if self.f.ty(scalar).is_float() { Op::VDupLane } else { Op::VDup },
                lanes.size(),
                (lane, 0),
            );
            return Parts::from_elem(splat, lanes.registers());
        }
        let sources = [0, 1].map(|at| {
            if is_used(at) { self.vector(operands[at], lanes.lane) } else { Parts::new() }
        });
        let (from, each) = (crate::shape::Lanes { len: source_len, ..lanes }, lanes.lane.bytes());
        let register = |chosen: &[Option<u32>]| {
            let choice: Choice = std::array::from_fn(|byte| {
                let lane = (*chosen.get(byte / each as usize)?)?;
                let (at, place) = from.locate(lane % source_len);
                Some((
                    sources[usize::from(lane >= source_len)][at],
                    place * each + byte as u32 % each,
                ))
            });
            self.choose_bytes(&choice, lanes.class())
        };
        mask.chunks(lanes.size().lanes() as usize).map(register).collect()
    }

    fn as_splat(&self, vector: Value, mask: &[Option<u32>]) -> Option<Value> {
        let [_, scalar, index] = self.defined_by(vector, Opcode::InsertElement)?;
        mask.iter().flatten().all(|&lane| self.number(index) == Some(lane.into())).then_some(scalar)
    }

    fn choose_bytes(&mut self, choice: &Choice, class: Class) -> Reg {
        let mut sources = SmallVec::<[Reg; 4]>::new();
        for &(source, _) in choice.iter().flatten() {
            sources.extend(Some(source).filter(|source| !sources.contains(source)));
        }
        let found = match sources[..] {
            [] => Some(self.make_in(class, Op::Undefined, Size::X, ())),
            [only] => self
                .permute_one(choice, class, only)
                .or_else(|| self.permute(choice, class, [only, only])),
            [one, other] => self
                .permute(choice, class, [one, other])
                .or_else(|| self.permute(choice, class, [other, one])),
            _ => None,
        };
        found.unwrap_or_else(|| self.look_up(choice, class, &sources))
    }

    fn permute_one(&mut self, choice: &Choice, class: Class, source: Reg) -> Option<Reg> {
        let holds = |lane: Size, rule: &dyn Fn(u32) -> u32| {
            follows(choice, lane.vector(true), [source; 2], rule)
        };
        if holds(Size::B, &|byte| byte) {
            return Some(source);
        }
        let &(_, first) = choice.iter().flatten().next()?;
        for lane in LANES {
            if holds(lane, &|_| first / lane.bytes()) {
                return Some(self.make_in(
                    class,
                    Op::VDupLane,
                    lane.vector(true),
                    (source, first / lane.bytes()),
                ));
            }
            let reversals = [(Op::VRev64, 8), (Op::VRev32, 4), (Op::VRev16, 2)]
                .into_iter()
                .filter(|&(_, bytes)| bytes > lane.bytes());
            if let Some((op, _)) = reversals
                .into_iter()
                .find(|&(_, bytes)| holds(lane, &|at| at ^ (bytes / lane.bytes() - 1)))
            {
                return Some(self.make_in(class, op, lane.vector(true), (source,)));
            }
        }
        None
    }

    fn permute(&mut self, choice: &Choice, class: Class, sources: [Reg; 2]) -> Option<Reg> {
        let [one, other] = sources;
        for is_full in [false, true] {
            let bytes = Size::B.vector(is_full);
            if let Some(start) = (1..bytes.lanes())
                .find(|&start| follows(choice, bytes, sources, |byte| byte + start))
            {
                return Some(self.make_in(class, Op::VExt, bytes, (one, other, start)));
            }
            for size in
                LANES.map(|lane| lane.vector(is_full)).into_iter().filter(|size| size.lanes() > 1)
            {
                if let Some(&(op, _)) = PERMUTATIONS.iter().find(|(_, rule)| {
                    follows(choice, size, sources, |lane| rule(lane, size.lanes()))
                }) {
                    return Some(self.make_in(class, op, size, (one, other)));
                }
            }
        }
        // All but one lane may be in place.
        let (byte, &(_, place)) = (0..).zip(choice).find_map(|(byte, wanted)| {
            Some((byte, wanted.as_ref().filter(|&&wanted| wanted != (one, byte))?))
        })?;
        let moved = |lane: Size| (byte / lane.bytes(), place / lane.bytes());
        let lane = LANES.into_iter().find(|&lane| {
            let (size, (to, from)) = (lane.vector(true), moved(lane));
            follows(choice, size, sources, |at| if at == to { size.lanes() + from } else { at })
        })?;
        Some(self.update(class, one, Op::InsLane, lane, (other, moved(lane).0, moved(lane).1)))
    }

    /// An index past the table's end gives zero in `tbl`, and changes nothing in `tbx`.
    fn look_up(&mut self, choice: &Choice, class: Class, sources: &[Reg]) -> Reg {
        let size = Size::B.vector(class == Class::Vector);
        let looked_up = sources.iter().fold(None, |so_far, &source| {
            let indices = choice.map(|wanted| {
                wanted.filter(|wanted| wanted.0 == source).map_or(0xff, |(_, place)| place as u8)
            });
            let indices = u128::from_le_bytes(indices);
            let indices = if size.is_full() {
                self.bytes(Size::Q, indices)
            } else {
                self.bytes(Size::D, indices & u128::from(u64::MAX))
            };
            Some(match so_far {
                None => self.make(Op::VTbl, size, (source, indices)),
                Some(so_far) => self.update(class, so_far, Op::VTbx, size, (source, indices)),
            })
        });
        looked_up.expect("a source")
    }
}
