//! Lanes and shuffles.

use crate::prelude::*;
use litkit_ir::{Detail, Op};

type Lanes = Vec<Option<u64>>;

rules! {
    pub(crate) fn extract(c: &mut Combiner) {
        extractelement(v, C) if C.bits() != 64 && C.active_bits() <= 64
            => extractelement(v, { q.constant(Type::I1, C.zext(64)) });
        extractelement(insertelement(v, _, C1), C2) if C1.unsigned() != C2.unsigned()
            => extractelement(v, { root.args[1] });
        extractelement(v, C) if let Some((source, lane)) = shuffled_lane(&q, v, C)
            => extractelement(source, { q.constant(Type::I1, Int::of(64, lane)) });
        extractelement(v @ op:fneg.one(x), i) => op.{q.flags(v)}(extractelement(x, i));
        extractelement(v, i @ C)
            if q.is_one(v) && let term = q.term(v) && let [x, y, _] = term.args
            && (term.kind.opcode().is_binary() || term.kind.predicate().is_some())
            && (is_cheap_lane(&q, x) || is_cheap_lane(&q, y))
            => { term.kind }.{term.flags}(extractelement(x, i), extractelement(y, i));
        extractelement(op:zext|sext|trunc|fpext|fptrunc|sitofp|uitofp|fptosi|fptoui|ptrtoint|inttoptr.one(x), i)
            => op(extractelement(x, i));
        extractelement(v @ bitcast(x), i)
            if q.cx.vector_len(q.ty(v)) == q.cx.vector_len(q.ty(x))
            && let Some(lane) = q.cx.as_u64(i).and_then(|lane| q.lane_of(x, lane))
            => bitcast(lane);
        extractelement(v @ bitcast.one(x), C)
            if q.ty(x).is_int() && q.is_int(x) && ty.is_int()
            && let Some(count) = q.cx.element_count(q.ty(v)) && C.unsigned() < count.into()
            && let place =
            if q.module.layout.big_endian { count as u32 - 1 - C.amount() } else { C.amount() }
            && (place == 0 || q.module.layout.native_ints.contains(&q.bits(x)))
            => trunc(lshr(x, { place * bits }));
    }
}

/// The vector and lane that a lane of a shuffle comes from.
fn shuffled_lane(q: &Query, vector: Value, lane: Int) -> Option<(Value, u64)> {
    let shuffle = q.f.as_opcode(vector, Opcode::ShuffleVector)?;
    let source = q.cx.as_u64(q.cx.element(q.f.op(shuffle).mask()?, lane.unsigned() as u64)?)?;
    let len = q.cx.element_count(q.ty(q.f.operand(shuffle, 0)))?;
    Some((q.f.operand(shuffle, (source / len) as usize), source % len))
}

fn is_cheap_lane(q: &Query, vector: Value) -> bool {
    let term = q.term(vector);
    q.is_immediate(vector)
        || term.kind == Opcode::InsertElement && q.is_immediate(term.args[2])
        || term.kind == Opcode::Load && q.is_one(vector)
}

impl Combiner<'_> {
    fn shuffled(&mut self, a: Value, b: Option<Value>, lanes: &[Option<u64>]) -> Value {
        let (cx, from) = (self.cx, self.f.ty(a));
        let vector_of = |lane| cx.vector_type(lane, lanes.len() as u32, false);
        let picks: Vec<_> = lanes
            .iter()
            .map(|lane| lane.map_or(cx.poison(Type::I32), |lane| cx.int(Type::I32, lane as i64)))
            .collect();
        let op = Op::new(Opcode::ShuffleVector, vector_of(cx.scalar(from)))
            .with(Detail::Mask(cx.aggregate(vector_of(Type::I32), &picks)));
        self.emit(op, &[a, b.unwrap_or(cx.poison(from).into())])
    }

    /// A shuffle of one vector: that vector, and the lanes.
    fn as_permutation(&self, value: Value) -> Option<(Value, Lanes)> {
        let shuffle = self
            .f
            .as_opcode(value, Opcode::ShuffleVector)
            .filter(|&shuffle| self.query().is_poison(self.f.operand(shuffle, 1)))?;
        Some((self.f.operand(shuffle, 0), self.query().shuffle_lanes(self.f.op(shuffle))?))
    }

    /// An operation on vectors that are shuffled alike is a shuffle of its result.
    pub(crate) fn push_under_shuffle(&mut self, root: &Term) -> Option<Value> {
        let (q, [a, b, _]) = (self.query(), root.args);
        if !root.ty.is_vector() || !q.is_safe_to_speculate(root.value.as_inst()?) || !q.is_one(a) {
            return None;
        }
        let (x, lanes) = self.as_permutation(a)?;
        let y = match (
            self.as_permutation(b),
            b.as_constant().and_then(|constant| self.cx.splat_lane(constant)),
        ) {
            (Some((y, others)), _) if others == lanes && q.ty(x) == q.ty(y) => y,
            (_, Some(lane)) if q.ty(x) == root.ty => self.cx.splat(root.ty, lane).into(),
            _ => return None,
        };
        let result = self.apply(root.kind, root.flags, &[x, y]);
        Some(self.shuffled(result, None, &lanes))
    }

    pub(crate) fn shuffle(&mut self, inst: Inst) -> Option<Value> {
        let (q, &[a, b]) = (self.query(), self.f.operands(inst)) else { return None };
        let (lanes, len) = (q.shuffle_lanes(self.f.op(inst))?, self.cx.element_count(q.ty(a))?);
        // Each lane goes back to where it was last put, as long as two vectors of one type do for all.
        let origin = |lane: u64, goes_through: bool| {
            let (vector, lane) = (if lane < len { a } else { b }, lane % len);
            let term = q.term(vector);
            match term.kind.opcode() {
                Opcode::InsertElement
                    if q.cx.as_u64(term.args[2]).is_some_and(|at| {
                        !lanes.contains(&Some(at + if vector == a { 0 } else { len })) && a != b
                    }) =>
                {
                    Some((term.args[0], lane))
                }
                Opcode::ShuffleVector if goes_through => {
                    shuffled_lane(&q, vector, Int::of(64, lane))
                }
                _ => Some((vector, lane)),
            }
            .filter(|&(vector, lane)| {
                !vector
                    .as_constant()
                    .and_then(|constant| q.cx.element(constant, lane))
                    .is_some_and(|lane| q.cx.is_poison(lane))
            })
        };
        let is_splat = lanes.iter().flatten().all(|&lane| Some(lane) == lanes[0]);
        let origins: Vec<_> = lanes
            .iter()
            .map(|&lane| {
                origin(
                    lane?,
                    q.is_poison(b)
                        && (is_splat
                            || self
                                .as_permutation(a)
                                .is_some_and(|(inner, _)| q.is_one(a) && q.ty(inner) == q.ty(a))),
                )
            })
            .collect();
        let mut sources: Vec<Value> = Vec::new();
        origins.iter().flatten().for_each(|&(vector, _)| {
            sources.extend((!sources.contains(&vector)).then_some(vector))
        });
        let Some(&first) = sources.first() else {
            return Some(self.cx.poison(self.f.ty(inst)).into());
        };
        if sources.len() == 2 && lanes.iter().flatten().next().is_some_and(|&lane| lane >= len) {
            sources.swap(0, 1);
        }
        let width = self.cx.element_count(q.ty(first))?;
        let picks: Lanes = origins
            .iter()
            .map(|origin| {
                origin.map(|(vector, lane)| if vector == sources[0] { lane } else { lane + width })
            })
            .collect();
        if sources.len() == 1
            && width == picks.len() as u64
            && picks
                .iter()
                .enumerate()
                .all(|(place, pick)| pick.is_none_or(|pick| pick == place as u64))
        {
            return Some(first);
        }
        let is_same = picks == lanes
            && sources[0] == a
            && sources.get(1).map_or(q.is_poison(b), |&second| second == b);
        (!is_same && sources.len() <= 2)
            .then(|| self.shuffled(sources[0], sources.get(1).copied(), &picks))
    }

    pub(crate) fn insert_element(&mut self, inst: Inst, root: &Term) -> Option<Value> {
        let (q, [vector, _, index]) = (self.query(), root.args);
        let (at, len) =
            (self.cx.as_u64(index)?, self.cx.element_count(root.ty).filter(|&len| len <= 64)?);
        if q.ty(index) != Type::I64 {
            return self.set_operand(inst, 2, self.cx.int(Type::I64, at as i64));
        }
        // What each lane of a chain of insertions ends up with.
        let (mut scalars, mut base, mut length) = (vec![None; len as usize], root.value, 0);
        while let Term { kind: Kind::Op(Opcode::InsertElement), args: [below, new, at], .. } =
            q.term(base)
            && let Some(slot) = self.cx.as_u64(at).and_then(|at| scalars.get_mut(at as usize))
            && (length == 0 || q.is_one(base))
            && length < 2 * len
        {
            if slot.is_some() && base == vector {
                return self.set_operand(inst, 0, below);
            }
            (*slot, base, length) = (slot.or(Some(new)), below, length + 1);
        }
        let is_complete = scalars.iter().all(Option::is_some);
        if length == 1 && len > 1 && q.term(root.args[1]).kind != Opcode::ExtractElement
            || self.f.has_one_use(inst)
                && self.f.users(inst).all(|user| self.f.opcode(user) == Opcode::InsertElement)
        {
            return None;
        }
        if len > 1
            && length > 1
            && (is_complete || q.is_poison(base))
            && scalars.iter().flatten().all(|&scalar| scalar == root.args[1])
        {
            let lanes: Lanes = scalars.iter().map(|scalar| scalar.map(|_| 0)).collect();
            let first = self.emit(
                Op::new(Opcode::InsertElement, root.ty),
                &[self.cx.poison(root.ty).into(), root.args[1], self.cx.zero(Type::I64).into()],
            );
            return Some(self.shuffled(first, None, &lanes));
        }
        self.insertions_as_shuffle(
            &scalars,
            Some(base).filter(|&base| !is_complete && !self.query().is_poison(base)),
        )
    }

    /// Lanes that are all taken from at most two vectors of one type, `rest` among them.
    fn insertions_as_shuffle(
        &mut self,
        scalars: &[Option<Value>],
        rest: Option<Value>,
    ) -> Option<Value> {
        let q = self.query();
        let mut sources: Vec<Value> = rest.into_iter().collect();
        let mut pick = |(place, scalar): (usize, &Option<Value>)| {
            let Some(scalar) = *scalar else { return Some(rest.map(|_| place as u64)) };
            let Term { kind: Kind::Op(Opcode::ExtractElement), args: [vector, lane, _], .. } =
                q.term(scalar)
            else {
                return None;
            };
            sources.extend((!sources.contains(&vector)).then_some(vector));
            let width =
                q.cx.element_count(q.ty(vector))
                    .filter(|_| sources.len() <= 2 && q.ty(vector) == q.ty(sources[0]))?;
            Some(Some(
                q.cx.as_u64(lane).filter(|&lane| lane < width)?
                    + if vector == sources[0] { 0 } else { width },
            ))
        };
        let lanes: Lanes = scalars.iter().enumerate().map(&mut pick).collect::<Option<_>>()?;
        Some(self.shuffled(sources[0], sources.get(1).copied(), &lanes))
    }
}
