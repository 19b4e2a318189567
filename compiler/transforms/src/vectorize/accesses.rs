//! A loop's loads and stores, as streams that move through memory by a fixed step.

use super::Refusal;
use super::plan::is_lane;
use crate::loops::{Affine, Assumed, Evolution};
use litkit_ir::{Access, Inst, Opcode, Type, Value};

/// NEON can load and store this many interleaved streams at once.
const MAX_INTERLEAVED: i128 = 4;

pub(super) struct Stream {
    /// The address of the first member.
    pub start: Affine,
    /// The pointer among the terms of `start`.
    pub base: Value,
    pub ty: Type,
    /// The size of one member, in bytes.
    pub size: i128,
    pub is_store: bool,
    /// One access, or several that together cover each step, in the order of their addresses.
    pub members: Vec<Inst>,
    /// The member in whose place all are done: the first load, or the last store.
    pub leader: Inst,
    /// Where in the loop each member is.
    pub orders: Vec<usize>,
}

impl Stream {
    /// The bytes that one round accesses.
    pub(super) fn span(&self) -> i128 {
        self.size * self.members.len() as i128
    }

    /// Where in the loop its first or its last member is.
    pub(super) fn order(&self, is_last: bool) -> Option<usize> {
        if is_last { self.orders.iter().max() } else { self.orders.iter().min() }.copied()
    }

    /// Whether it has to be done lane by lane.
    pub(super) fn is_scattered(&self) -> bool {
        self.start.stride().abs() != self.span() && self.start.stride() != 0
    }
}

pub(super) fn streams(evolution: &Evolution, assumed: &Assumed) -> Result<Vec<Stream>, Refusal> {
    let Evolution { module, f, shape } = *evolution;
    let mut singles = Vec::new();
    for (order, inst) in
        shape.insts(f).enumerate().filter(|&(_, inst)| f.op(inst).access().is_some())
    {
        let is_store = f.opcode(inst) == Opcode::Store;
        let ty = if is_store { f.ty(f.operand(inst, 0)) } else { f.ty(inst) };
        if !is_lane(ty)
            || ty == Type::I1
            || f.op(inst).access().is_some_and(|access| access != Access::plain(access.align))
        {
            return Err("read with atomic ordering or volatile read");
        }
        let start = evolution
            .assuming(f.operand(inst, usize::from(is_store)), assumed)
            .ok_or("cannot identify array bounds")?;
        let base = start.pointer(f).ok_or("cannot identify array bounds")?;
        let size = module.layout.store_size(ty).min.into();
        if is_store && start.stride().abs() < size {
            return Err("write to a loop invariant address could not be vectorized");
        }
        singles.push(Stream {
            start,
            base,
            ty,
            size,
            is_store,
            members: vec![inst],
            leader: inst,
            orders: vec![order],
        });
    }
    let mut streams = Vec::new();
    while !singles.is_empty() {
        streams.push(take_interleaved(&mut singles).unwrap_or_else(|| singles.remove(0)));
    }
    streams.sort_by_key(|stream| stream.order(stream.is_store));
    Ok(streams)
}

/// The accesses that fill in the step of the first, if there are such.
fn take_interleaved(singles: &mut Vec<Stream>) -> Option<Stream> {
    let (first, step) = (&singles[0], singles[0].start.stride());
    let factor = Some(step / first.size)
        .filter(|factor| (2..=MAX_INTERLEAVED).contains(factor) && step % first.size == 0)?;
    let distance = |other: &Stream| {
        let is_alike = (other.ty, other.is_store) == (first.ty, first.is_store);
        Some(other.start.minus(&first.start)?.as_constant().filter(|_| is_alike)?.signed())
    };
    let from = |lowest: i128| {
        (lowest..lowest + factor)
            .map(|place| {
                singles.iter().position(|other| distance(other) == Some(place * first.size))
            })
            .collect::<Option<Vec<_>>>()
    };
    let places = (1 - factor..=0).rev().find_map(from)?;
    let (earliest, latest) = (&singles[*places.iter().min()?], &singles[*places.iter().max()?]);
    let leader = if first.is_store { latest } else { earliest };
    let members: Vec<_> = places.iter().map(|&place| singles[place].leader).collect();
    let group = Stream {
        start: singles[places[0]].start.clone(),
        members,
        orders: places.iter().map(|&place| singles[place].orders[0]).collect(),
        ..*leader
    };
    singles.retain(|single| !group.members.contains(&single.leader));
    Some(group)
}
