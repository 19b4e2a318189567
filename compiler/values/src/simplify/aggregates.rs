//! Taking vectors and aggregates apart, and putting them together.

use crate::prelude::*;
use litkit_ir::Op;

/// How many insertions and shuffles an element is followed through.
const MAX_CHAIN: usize = 32;

impl Query<'_> {
    pub(super) fn simplify_aggregate(&self, op: &Op, operands: &[Value]) -> Option<Value> {
        let (f, cx, poison) = (self.f, self.cx, || Some(self.cx.poison(op.ty).into()));
        let is_outside = |vector, index| {
            self.is_undef(index)
                || cx
                    .as_int(index)
                    .zip(cx.element_count(self.ty(vector)))
                    .is_some_and(|(index, count)| index.to_u64().is_none_or(|index| index >= count))
        };
        let is_blank = |value, beside| {
            self.is_poison(value) || self.is_undef(value) && self.is_never_poison(beside)
        };
        match (op.opcode, operands) {
            (Opcode::ExtractValue, &[whole]) => self.inserted_value(whole, cx.indices(op.path()?)),
            (Opcode::InsertValue, &[whole, part]) if is_blank(part, whole) => Some(whole),
            (Opcode::InsertValue, &[whole, part]) => {
                let source = f.operand(
                    f.as_opcode(part, Opcode::ExtractValue)
                        .filter(|&inst| f.op(inst).path() == op.path())?,
                    0,
                );
                (self.ty(source) == op.ty && (source == whole || is_blank(whole, source)))
                    .then_some(source)
            }
            (Opcode::ExtractElement, &[vector, index]) if is_outside(vector, index) => poison(),
            (Opcode::ExtractElement, &[vector, index]) => {
                match (cx.as_u64(index), self.term(vector)) {
                    (Some(lane), _) => self.lane_of(vector, lane),
                    (_, Term { kind: Kind::Op(Opcode::InsertElement), args: [_, new, at], .. })
                        if at == index =>
                    {
                        Some(new)
                    }
                    _ => self.splat_value(vector),
                }
            }
            (Opcode::InsertElement, &[vector, _, index]) if is_outside(vector, index) => poison(),
            (Opcode::InsertElement, &[vector, new, index]) => {
                let source = self.term(new);
                let is_own_lane =
                    source.kind == Opcode::ExtractElement && source.args[..2] == [vector, index];
                (is_blank(new, vector)
                    || is_own_lane
                    || vector.as_constant().is_some() && self.splat_value(vector) == Some(new))
                .then_some(vector)
            }
            (Opcode::ShuffleVector, &[a, b]) => self.simplify_shuffle(op, a, b),
            _ => None,
        }
    }

    /// The part of an aggregate at a path, if it was put there.
    pub fn inserted_value(&self, mut whole: Value, mut path: &[u32]) -> Option<Value> {
        let (f, cx) = (self.f, self.cx);
        for _ in 0..MAX_CHAIN {
            if path.is_empty() {
                return Some(whole);
            }
            if let Some(constant) = whole.as_constant() {
                return path
                    .iter()
                    .try_fold(constant, |part, &index| cx.element(part, index.into()))
                    .map(Value::from);
            }
            let insert = f.as_opcode(whole, Opcode::InsertValue)?;
            let changed = cx.indices(f.op(insert).path()?);
            match path.strip_prefix(changed) {
                Some(rest) => (whole, path) = (f.operand(insert, 1), rest),
                None if changed.starts_with(path) => return None,
                None => whole = f.operand(insert, 0),
            }
        }
        None
    }

    /// The lanes that a shuffle picks, if its length is fixed. `None` is poison.
    pub fn shuffle_lanes(&self, op: &Op) -> Option<Vec<Option<u64>>> {
        let (cx, mask) = (self.cx, op.mask()?);
        (0..cx.element_count(op.ty).filter(|&count| count <= 1024)?)
            .map(|index| Some(cx.as_u64(cx.element(mask, index)?)))
            .collect()
    }

    /// The vector and lane that a shuffle's lane comes from, or `None` for poison.
    fn lane_source(&self, op: &Op, [a, b]: [Value; 2], lane: u64) -> Option<Option<(Value, u64)>> {
        let len = self.cx.element_count(self.ty(a))?;
        Some(
            self.cx
                .as_u64(self.cx.element(op.mask()?, lane)?)
                .map(|source| (if source < len { a } else { b }, source % len)),
        )
    }

    /// One lane of a vector, if it is there as a scalar.
    pub fn lane_of(&self, mut vector: Value, mut lane: u64) -> Option<Value> {
        for _ in 0..MAX_CHAIN {
            if let Some(constant) = vector.as_constant() {
                return self.cx.element(constant, lane).map(Value::from);
            }
            let term = self.term(vector);
            let [a, b, index] = term.args;
            match term.kind.opcode() {
                Opcode::InsertElement if self.cx.as_u64(index)? == lane => return Some(b),
                Opcode::InsertElement => vector = a,
                Opcode::ShuffleVector if self.cx.is_scalable(term.ty) => {
                    return self.splat_value(vector);
                }
                Opcode::ShuffleVector => {
                    match self.lane_source(self.f.op(vector.as_inst()?), [a, b], lane)? {
                        Some(source) => (vector, lane) = source,
                        None => return Some(self.cx.poison(self.cx.scalar(term.ty)).into()),
                    }
                }
                Opcode::Add if self.cx.is_zero(self.cx.element(b.as_constant()?, lane)?) => {
                    vector = a
                }
                _ => return None,
            }
        }
        None
    }

    fn simplify_shuffle(&self, op: &Op, a: Value, b: Value) -> Option<Value> {
        let (f, cx) = (self.f, self.cx);
        if cx.is_undef_or_poison(op.mask()?) {
            return Some(cx.poison(op.ty).into());
        }
        let sources: Vec<_> = (0..self.shuffle_lanes(op)?.len() as u64)
            .map(|lane| self.lane_source(op, [a, b], lane))
            .collect::<Option<_>>()?;
        let as_constant = |lane: u64| match sources[lane as usize] {
            Some((vector, lane)) => self.lane_of(vector, lane)?.as_constant(),
            None => Some(cx.poison(cx.scalar(op.ty))),
        };
        if let Some(constant) = self.folder().elements(op.ty, as_constant) {
            return Some(constant.into());
        }
        let is_splat =
            |shuffle| f.op(shuffle).mask().and_then(|mask| cx.splat_lane(mask)).is_some();
        if let Some(&(only, _)) = sources.iter().flatten().next()
            && self.ty(only) == op.ty
            && sources.iter().flatten().all(|source| source.0 == only)
            && f.as_opcode(only, Opcode::ShuffleVector).is_some_and(is_splat)
        {
            return Some(only);
        }
        // Shuffles that put every lane of one vector back in its place.
        let origin = |(place, source): (usize, &Option<(Value, u64)>)| {
            let mut source = (*source)?;
            for _ in 0..3 {
                let Some(shuffle) = f.as_opcode(source.0, Opcode::ShuffleVector) else { break };
                source = self.lane_source(
                    f.op(shuffle),
                    [f.operand(shuffle, 0), f.operand(shuffle, 1)],
                    source.1,
                )??;
            }
            (source.1 == place as u64 && self.ty(source.0) == op.ty).then_some(source.0)
        };
        let mut origins = sources.iter().enumerate().map(origin);
        origins.next()?.filter(|&first| origins.all(|other| other == Some(first)))
    }
}
