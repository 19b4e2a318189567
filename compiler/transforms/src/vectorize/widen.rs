//! The body of the vector loop: each instruction once for each part, on all of its lanes. Branches
//! become masks.

use super::accesses::Stream;
use super::plan::Plan;
use crate::loops::{Affine, Shape, advanced};
use crate::utils::branches::as_conditional;
use crate::utils::calls::call_intrinsic;
use crate::utils::emit::Emitter;
use crate::utils::phis::add_phi;
use crate::utils::terminators::{copy_attachments, end_of};
use litkit_ir::{
    Access, Align, Block, Constant, Detail, Flags, Inst, Intrinsic, MdKind, Op, Opcode, Position,
    Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A vector for each part.
pub(super) type Parts = SmallVec<[Value; 2]>;

pub(super) struct Widener<'a> {
    pub out: Emitter<'a>,
    pub shape: &'a Shape,
    pub plan: &'a Plan,
    /// The jump into the vector loop.
    enter: Inst,
    /// The number of the first lane's round.
    index: Inst,
    counters: FxHashMap<Inst, Affine>,
    pub values: FxHashMap<Value, Parts>,
    /// The lanes that run each block, unless all do.
    masks: FxHashMap<Block, Parts>,
}

impl<'a> Widener<'a> {
    pub(super) fn new(
        out: Emitter<'a>,
        shape: &'a Shape,
        plan: &'a Plan,
        enter: Inst,
        index: Inst,
        counters: FxHashMap<Inst, Affine>,
    ) -> Self {
        let (values, masks) = Default::default();
        Widener { out, shape, plan, enter, index, counters, values, masks }
    }

    pub(super) fn parts(&mut self, scalar: Value) -> Parts {
        self.each_part(|this, part| this.value(scalar, part))
    }

    pub(super) fn wide(&self, ty: Type) -> Type {
        self.out.f.cx.vector_type(ty, self.plan.width, false)
    }

    pub(super) fn each_part(&mut self, mut make: impl FnMut(&mut Self, usize) -> Value) -> Parts {
        (0..self.plan.parts as usize).map(|part| make(self, part)).collect()
    }

    pub(super) fn in_front<T>(&mut self, make: impl FnOnce(&mut Emitter) -> T) -> T {
        make(&mut Emitter::before(self.out.module, self.out.f, self.enter))
    }

    /// It is computed when it is first needed, unless it is loaded.
    pub(super) fn value(&mut self, scalar: Value, part: usize) -> Value {
        if !self.values.contains_key(&scalar) {
            let parts = match self.shape.inner(self.out.f, scalar) {
                Some(inst) => {
                    let outer =
                        std::mem::replace(&mut self.out.location, self.out.f.location(inst));
                    let parts = self.widen(inst);
                    self.out.location = outer;
                    parts
                }
                None => {
                    let width = self.plan.width;
                    let splat = self.in_front(|out| out.splat(scalar, width, "broadcast"));
                    smallvec::smallvec![splat; self.plan.parts as usize]
                }
            };
            self.values.insert(scalar, parts);
        }
        self.values[&scalar][part]
    }

    pub(super) fn add_phi(&mut self, first: Value, name: &str) -> Inst {
        let f = &mut *self.out.f;
        let phi = add_phi(f, Position::After(self.index), f.ty(first), name);
        f.add_incoming(phi, first, f.block_of(self.enter));
        phi
    }

    /// Returns what each reduction has come to.
    pub(super) fn run(&mut self) -> Vec<Parts> {
        let plan = self.plan;
        plan.reductions.iter().for_each(|reduction| self.start_reduction(reduction));
        for stream in &plan.streams {
            self.out.location = self.out.f.location(stream.leader);
            self.access(stream);
        }
        plan.reductions.iter().map(|reduction| self.finish_reduction(reduction)).collect()
    }

    fn widen(&mut self, inst: Inst) -> Parts {
        if let Some(counter) = self.counters.remove(&inst) {
            return self.count(&counter);
        }
        let (module, f) = (self.out.module, &*self.out.f);
        let (mut op, operands) =
            (Op { ty: self.wide(f.ty(inst)), ..*f.op(inst) }, f.operands(inst).to_vec());
        if op.opcode == Opcode::Phi {
            let is_carried = f.block_of(inst) == self.shape.header;
            return if is_carried { self.shift_by_a_round(inst) } else { self.blend(inst) };
        }
        // A partial sum may overflow where the whole one does not.
        if self.plan.reductions.iter().any(|reduction| reduction.chain.contains(&inst)) {
            op.flags &= Flags::FAST;
        }
        let intrinsic = module.called_intrinsic(f, inst);
        self.each_part(|this, part| {
            let mut wide: SmallVec<[_; 4]> = operands
                [..operands.len() - usize::from(intrinsic.is_some())]
                .iter()
                .map(|&operand| this.value(operand, part))
                .collect();
            let Some(intrinsic) = intrinsic else { return this.out.value(op, &wide, "") };
            if intrinsic == Intrinsic::Abs {
                wide[1] = operands[1];
            }
            let call =
                call_intrinsic(module, this.out.f, this.out.position, intrinsic, &[op.ty], &wide);
            this.out.f.op_mut(call).flags = op.flags;
            this.out.f.set_location(call, this.out.location);
            call.into()
        })
    }

    fn count(&mut self, counter: &Affine) -> Parts {
        let (cx, width, step) = (self.out.f.cx, self.plan.width, counter.stride() as i64);
        let (lane, ty) = (Type::int(counter.bits), self.wide(Type::int(counter.bits)));
        let steps: Vec<Constant> =
            (0..i64::from(width)).map(|round| cx.int(lane, step.wrapping_mul(round))).collect();
        let first = self.in_front(|out| {
            let start = counter.at(0).emit(out);
            let starts = out.splat(start, width, "");
            out.binary(Opcode::Add, starts, cx.aggregate(ty, &steps).into(), "induction")
        });
        let (phi, stride) =
            (self.add_phi(first, "vec.ind"), self.out.int(ty, step.wrapping_mul(width.into())));
        let mut next = Value::from(phi);
        let parts = self.each_part(|this, _| {
            let after = this.out.binary(Opcode::Add, next, stride, "vec.ind.next");
            std::mem::replace(&mut next, after)
        });
        self.out.f.add_incoming(phi, next, self.out.f.block_of(phi));
        parts
    }

    /// The lanes that take an edge. A lane that does not run its source may have a poison condition.
    fn edge_mask(&mut self, from: Block, to: Block, part: usize) -> Value {
        let [none, all] = [0, -1].map(|lane| self.out.int(self.wide(Type::I1), lane));
        let runs = self.block_mask(from, part).unwrap_or(all);
        let Some((condition, [yes, _])) =
            as_conditional(self.out.f, end_of(self.out.f, from)).filter(|(_, [a, b])| a != b)
        else {
            return runs;
        };
        let holds = self.value(condition, part);
        let taken = if yes == to { holds } else { self.out.not(holds, "") };
        if runs == all { taken } else { self.out.select(runs, taken, none, "") }
    }

    fn block_mask(&mut self, block: Block, part: usize) -> Option<Value> {
        if self.shape.dominates(block, self.shape.latch) {
            return None;
        }
        if !self.masks.contains_key(&block) {
            let sources: Vec<_> = self.out.f.predecessors(block).collect();
            let masks = self.each_part(|this, part| {
                let edges: Vec<_> =
                    sources.iter().map(|&from| this.edge_mask(from, block, part)).collect();
                edges[1..]
                    .iter()
                    .fold(edges[0], |any, &edge| this.out.binary(Opcode::Or, any, edge, ""))
            });
            self.masks.insert(block, masks);
        }
        Some(self.masks[&block][part])
    }

    fn blend(&mut self, phi: Inst) -> Parts {
        let (block, entries) = (self.out.f.block_of(phi), Vec::from_iter(self.out.f.incoming(phi)));
        self.each_part(|this, part| {
            let first = this.value(entries[0].0, part);
            entries[1..].iter().fold(first, |others, &(value, from)| {
                let (mask, value) = (this.edge_mask(from, block, part), this.value(value, part));
                this.out.select(mask, value, others, "predphi")
            })
        })
    }

    fn access(&mut self, stream: &Stream) {
        let (width, step) = (i64::from(self.plan.width), stream.start.stride() as i64);
        let start = self.in_front(|out| stream.start.at(0).emit_pointer(out, stream.base));
        let here =
            if step == 0 { start } else { advanced(&mut self.out, start, self.index.into(), step) };
        let mut loaded = vec![Parts::new(); stream.members.len()];
        for part in 0..self.plan.parts as usize {
            let lane_at = |this: &mut Self, lane: i64| {
                let offset =
                    this.out.int(Type::I64, (part as i64 * width + lane).wrapping_mul(step));
                if offset == this.out.int(Type::I64, 0) {
                    here
                } else {
                    this.out.address(Type::I8, Flags::empty(), &[here, offset], "")
                }
            };
            let stored: Vec<_> = stream
                .members
                .iter()
                .filter(|_| stream.is_store)
                .map(|&store| self.value(self.out.f.operand(store, 0), part))
                .collect();
            if step == 0 {
                let one = self.move_bytes(stream, here, stream.ty, None);
                loaded[0].push(self.out.splat(one, self.plan.width, "broadcast"));
            } else if stream.is_scattered() {
                let addresses: Vec<_> = (0..width).map(|lane| lane_at(self, lane)).collect();
                loaded[0].push(self.move_lanes(stream, &addresses, stored.first().copied()));
            } else {
                let lowest = lane_at(self, if step < 0 { width - 1 } else { 0 });
                self.move_vectors(stream, lowest, &stored)
                    .into_iter()
                    .zip(&mut loaded)
                    .for_each(|(vector, parts)| parts.push(vector));
            }
        }
        self.values.extend(stream.members.iter().map(|&member| member.into()).zip(loaded));
    }

    /// One load, or with a value one store.
    fn move_bytes(
        &mut self,
        stream: &Stream,
        address: Value,
        ty: Type,
        stored: Option<Value>,
    ) -> Value {
        let align =
            self.out.f.op(stream.members[0]).access().map_or(Align::ONE, |access| access.align);
        let op = if stored.is_some() {
            Op::new(Opcode::Store, Type::VOID)
        } else {
            Op::new(Opcode::Load, ty)
        };
        let inst = self.out.inst(
            op.with(Detail::Access(Access::plain(align))),
            &Vec::from_iter(stored.into_iter().chain([address])),
            "",
        );
        if let [only] = stream.members[..] {
            copy_attachments(self.out.f, only, inst, &[MdKind::TBAA]);
        }
        inst.into()
    }

    fn move_lanes(&mut self, stream: &Stream, addresses: &[Value], stored: Option<Value>) -> Value {
        let ty = self.wide(stream.ty);
        (0..).zip(addresses).fold(self.out.f.cx.poison(ty).into(), |all, (lane, &address)| {
            let lane = self.out.int(Type::I32, lane);
            let one = stored.map(|vector| {
                self.out.value(Op::new(Opcode::ExtractElement, stream.ty), &[vector, lane], "")
            });
            let moved = self.move_bytes(stream, address, stream.ty, one);
            if stored.is_some() {
                all
            } else {
                self.out.value(Op::new(Opcode::InsertElement, ty), &[all, moved, lane], "")
            }
        })
    }

    /// All lanes of all members at once. Returns what each member has loaded.
    fn move_vectors(&mut self, stream: &Stream, address: Value, stored: &[Value]) -> Vec<Value> {
        let (width, count) = (i64::from(self.plan.width), stream.members.len() as i64);
        let ty = self.out.f.cx.vector_type(stream.ty, (width * count) as u32, false);
        let round = |lane: i64| if stream.start.stride() < 0 { width - 1 - lane } else { lane };
        let is_plain = count == 1 && stream.start.stride() > 0;
        if !stream.is_store {
            let all = self.move_bytes(stream, address, ty, None);
            let lanes =
                |member| Vec::from_iter((0..width).map(|lane| round(lane) * count + member));
            return (0..count)
                .map(|member| {
                    if is_plain {
                        all
                    } else {
                        self.out.shuffle(all, None, &lanes(member), "strided.vec")
                    }
                })
                .collect();
        }
        let mut halves = stored.to_vec();
        if count > 2 {
            halves = stored
                .chunks(2)
                .map(|pair| {
                    self.out.shuffle(
                        pair[0],
                        pair.get(1).copied(),
                        &Vec::from_iter(0..2 * width),
                        "",
                    )
                })
                .collect();
        }
        let lanes = Vec::from_iter(
            (0..width * count).map(|place| place % count * width + round(place / count)),
        );
        let all = if is_plain {
            stored[0]
        } else {
            self.out.shuffle(halves[0], halves.get(1).copied(), &lanes, "interleaved.vec")
        };
        self.move_bytes(stream, address, ty, Some(all));
        Vec::new()
    }
}
