//! Whether running rounds side by side changes what a load sees or which store comes last, and the
//! tests for that which have to wait until the loop is entered.

use super::Refusal;
use super::accesses::Stream;
use crate::loops::{Affine, Evolution, Fit, advanced};
use crate::utils::emit::Emitter;
use litkit_ir::{Flags, Opcode, Predicate, Type, Value};
use litkit_memory::{Aliasing, Location};

const MAX_CHECKS: usize = 16;
const UNSAFE: Refusal = "unsafe dependent memory operations in loop";

/// A condition under which the vector loop must not run.
pub(super) enum Check {
    /// A number is less than a bound, as unsigned numbers.
    Near(Affine, i128),
    /// Two streams touch the same bytes at any time. Each is a start and what one round spans.
    Overlap([(Affine, i128); 2]),
    /// An index does not fit its type in the first or the last round.
    Wraps(Fit),
}

/// `lanes` rounds of each stream run before any of the next.
pub(super) fn overlap_checks(
    evolution: &Evolution,
    aliasing: &Aliasing,
    streams: &[Stream],
    lanes: u32,
) -> Result<Vec<Check>, Refusal> {
    let (f, query, mut checks) = (evolution.f, evolution.query(), Vec::new());
    let place = |inst| Location::of(&query, inst).map(Location::whole_object);
    let may_meet = |a, b| {
        // A scope that is declared in the loop says nothing about different rounds.
        let strip = |place: Location| Location {
            tags: place.tags.with(f.cx, litkit_ir::MdKind::NOALIAS, None),
            ..place
        };
        place(a).zip(place(b)).is_none_or(|(a, b)| aliasing.may_alias(&query, &strip(a), &strip(b)))
    };
    for (index, early) in streams.iter().enumerate() {
        for late in streams[index + 1..].iter().filter(|late| early.is_store || late.is_store) {
            if early.members.iter().any(|&a| late.members.iter().any(|&b| may_meet(a, b))) {
                checks.extend(check(early, late, lanes.into())?);
            }
        }
    }
    if checks.len() > MAX_CHECKS { Err("too many memory checks needed") } else { Ok(checks) }
}

fn check(early: &Stream, late: &Stream, lanes: i128) -> Result<Option<Check>, Refusal> {
    let (step, distance) = (early.start.stride(), late.start.minus(&early.start).ok_or(UNSAFE)?);
    let is_in_place = distance.as_constant().is_some_and(|distance| distance == 0)
        && (early.size, early.span()) == (late.size, late.span())
        && early.orders.iter().zip(&late.orders).all(|(load, store)| load < store);
    // The members of a group move: loads up and stores down. That keeps only this order.
    let keeps_order = early.members.len() + late.members.len() == 2
        || !early.is_store && (early.order(true) < late.order(false) || is_in_place);
    if step != late.start.stride() || !keeps_order {
        let ends = [early, late].map(|stream| (stream.start.clone(), stream.span()));
        return if distance.terms.is_empty() && step == late.start.stride() {
            Err(UNSAFE)
        } else {
            Ok(Some(Check::Overlap(ends)))
        };
    }
    // `late` must not touch what `early` does in any of the next rounds that run with it.
    let ahead = [step, step * (lanes - 1)];
    if let Some(distance) = distance.as_constant().map(|distance| distance.signed()) {
        let meets = |rounds: i128| {
            rounds * step < distance + late.span() && distance < rounds * step + early.span()
        };
        return if (1..lanes).any(meets) { Err(UNSAFE) } else { Ok(None) };
    }
    let (least, greatest) =
        (ahead[0].min(ahead[1]) - late.span() + 1, ahead[0].max(ahead[1]) + early.span() - 1);
    let shifted = distance
        .plus(-least, &Affine::constant(early.start.bits, 1), Flags::empty())
        .ok_or(UNSAFE)?;
    Ok(Some(Check::Near(shifted, greatest - least + 1)))
}

impl Check {
    /// `back_edges` is one less than the loop's rounds.
    pub(super) fn emit(&self, out: &mut Emitter, back_edges: Value) -> Value {
        match self {
            Check::Near(number, bound) => {
                let number = number.emit(out);
                out.compare(
                    Predicate::Ult,
                    number,
                    out.int(out.f.ty(number), *bound as i64),
                    "diff.check",
                )
            }
            Check::Wraps(Fit { sum, bits, is_signed }) => {
                let bias = if *is_signed { 1 << (bits - 1) } else { 0 };
                let first = Affine { base: sum.base + bias, ..sum.at(0) }.emit(out);
                let last = advanced(out, first, back_edges, sum.stride() as i64);
                let both = out.binary(Opcode::Or, first, last, "");
                out.compare(Predicate::Uge, both, out.int(out.f.ty(both), 1 << bits), "wrap.check")
            }
            Check::Overlap(streams) => {
                let [a, b] = streams.each_ref().map(|(start, span)| {
                    let (ty, first) = (Type::int(start.bits), start.at(0).emit(out));
                    let rounds = out.resize(back_edges, ty, false, "");
                    let moved =
                        out.binary(Opcode::Mul, rounds, out.int(ty, start.stride() as i64), "");
                    let last = out.binary(Opcode::Add, first, moved, "");
                    let (low, high) =
                        if start.stride() < 0 { (last, first) } else { (first, last) };
                    (low, out.binary(Opcode::Add, high, out.int(ty, *span as i64), ""))
                });
                let (one, other) = (
                    out.compare(Predicate::Ult, a.0, b.1, "bound0"),
                    out.compare(Predicate::Ult, b.0, a.1, "bound1"),
                );
                out.binary(Opcode::And, one, other, "found.conflict")
            }
        }
    }
}
