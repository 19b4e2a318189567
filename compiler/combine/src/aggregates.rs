//! `extractvalue` and `insertvalue`.

use crate::prelude::*;
use litkit_ir::{Detail, MdKind, Op};

impl Combiner<'_> {
    fn extract(&mut self, whole: Value, path: &[u32]) -> Option<Value> {
        let ty = self.cx.type_at(self.f.ty(whole), path)?;
        Some(if path.is_empty() {
            whole
        } else {
            self.emit(
                Op::new(Opcode::ExtractValue, ty).with(Detail::Path(self.cx.index_list(path))),
                &[whole],
            )
        })
    }

    pub(crate) fn insert_at(&mut self, whole: Value, part: Value, path: &[u32]) -> Value {
        self.emit(
            Op::new(Opcode::InsertValue, self.f.ty(whole))
                .with(Detail::Path(self.cx.index_list(path))),
            &[whole, part],
        )
    }

    pub(crate) fn extract_value(&mut self, inst: Inst) -> Option<Value> {
        let (whole, path) = (self.f.operand(inst, 0), self.cx.indices(self.f.op(inst).path()?));
        let (source, term) = (whole.as_inst()?, self.term(whole));
        let [a, b, _] = term.args;
        match term.kind.opcode() {
            Opcode::InsertValue => {
                let changed = self.cx.indices(self.f.op(source).path()?);
                match (path.strip_prefix(changed), changed.strip_prefix(path)) {
                    (Some(rest), _) => self.extract(b, rest),
                    (_, Some(rest)) => {
                        self.extract(a, path).map(|old| self.insert_at(old, b, rest))
                    }
                    _ => self.extract(a, path),
                }
            }
            Opcode::Call
                if let Some((opcode, signed)) = term.kind.checked_operation()
                    && self.f.has_one_use(source) =>
            {
                match (path, opcode, self.query().int(b)) {
                    ([0], ..) => Some(self.apply(opcode, NONE, &[a, b])),
                    (_, Opcode::Sub, _) if !signed => {
                        Some(self.apply(Predicate::Ult, NONE, &[a, b]))
                    }
                    (_, Opcode::Add | Opcode::Sub, Some(constant)) => {
                        let (bits, grows) = (
                            constant.bits(),
                            (opcode == Opcode::Add) != (signed && constant.is_negative()),
                        );
                        let limit = Int::extreme(bits, signed, grows)
                            + if opcode == Opcode::Add { -constant } else { constant };
                        Some(self.with_int(
                            if grows { Predicate::Ugt } else { Predicate::Ult }.with_sign(signed),
                            a,
                            limit,
                        ))
                    }
                    (_, Opcode::Mul, Some(factor)) if !signed => Int::ones(factor.bits())
                        .divide(factor, false)
                        .map(|(limit, _)| self.with_int(Predicate::Ugt, a, limit)),
                    _ => None,
                }
            }
            Opcode::Load if self.f.has_one_use(source) && !self.cx.is_scalable(term.ty) => {
                let access = self.f.op(source).access().filter(|access| !access.volatile)?;
                let indices = [0]
                    .iter()
                    .chain(path)
                    .map(|&index| Value::from(self.cx.int(Type::I32, index.into())));
                let address = litkit_values::Address {
                    source: term.ty,
                    flags: NONE,
                    operands: [a].into_iter().chain(indices).collect(),
                };
                let offset = address.constant_offset(self.module)?;
                let part = self.before(source, |c| {
                    let place = c.offset_by(a, offset, Flags::INBOUNDS);
                    c.plain_load(
                        c.f.ty(inst),
                        place,
                        crate::memory::align_at(access.align, offset as u64),
                    )
                });
                self.copy_tags(source, part, |kind| kind != MdKind::TBAA_STRUCT);
                Some(part.into())
            }
            _ => self.push_into_choice(inst),
        }
    }

    pub(crate) fn insert_value(&mut self, inst: Inst) -> Option<Value> {
        let (f, cx, path) = (&*self.f, self.cx, self.f.op(inst).path());
        let next = |&insert: &Inst| {
            f.users(insert).next().filter(|&user| {
                f.has_one_use(insert)
                    && f.opcode(user) == Opcode::InsertValue
                    && f.operand(user, 0) == insert.into()
            })
        };
        if std::iter::successors(next(&inst), next).take(10).any(|later| f.op(later).path() == path)
        {
            return Some(f.operand(inst, 0));
        }
        // Every part is taken from the same place of one other aggregate.
        let origin = |index: u64| {
            let extract = f.as_opcode(
                self.query().inserted_value(inst.into(), &[index as u32])?,
                Opcode::ExtractValue,
            )?;
            (cx.indices(f.op(extract).path()?) == [index as u32]).then(|| f.operand(extract, 0))
        };
        let count = cx.element_count(f.ty(inst)).filter(|&count| count <= 4)?;
        origin(0).filter(|&first| {
            f.ty(first) == f.ty(inst) && (1..count).all(|index| origin(index) == Some(first))
        })
    }
}
