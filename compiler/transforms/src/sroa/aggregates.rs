//! Preparing a slot's uses: whole structs and arrays are loaded and stored field by field, and an
//! address that depends on a choice becomes a choice of addresses.

use super::{Splitter, alloca_under};
use crate::utils::emit::{Emitter, align_at};
use crate::utils::phis::add_phi;
use crate::utils::terminators::{copy_attachments, end_of};
use litkit_ir::{Access, Detail, Flags, Inst, MdKind, Op, Opcode, Position, Type, TypeKind, Value};
use rustc_hash::FxHashSet;

/// An aggregate with more is left whole.
const MAX_FIELDS: usize = 4096;

/// A scalar inside an aggregate: the indices that lead to it, its offset and its type.
type Field = (Vec<u32>, u64, Type);

impl Splitter<'_> {
    pub(super) fn split_aggregate_accesses(&mut self, alloca: Inst) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<_> = self.f.users(alloca).map(|user| (user, alloca)).collect();
        let mut changed = false;
        while let Some((user, pointer)) = pending.pop() {
            let f = &*self.f;
            let next = match f.opcode(user) {
                _ if f.placed_in(user).is_none() => continue,
                Opcode::Load | Opcode::Store => {
                    let is_address = f.operands(user).last() == Some(&pointer.into());
                    changed |= is_address && self.split_access(user).is_some();
                    continue;
                }
                Opcode::GetElementPtr => {
                    self.unfold(user).inspect(|_| changed = true).unwrap_or(user)
                }
                Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select => user,
                _ => continue,
            };
            if seen.insert(next) {
                pending.extend(self.f.users(next).map(|user| (user, next)));
            }
        }
        changed
    }

    fn fields(
        &self,
        ty: Type,
        path: &mut Vec<u32>,
        offset: u64,
        out: &mut Vec<Field>,
    ) -> Option<()> {
        let (cx, layout) = (self.f.cx, &self.module.layout);
        if !ty.is_aggregate() {
            out.push((path.clone(), offset, ty));
            return (out.len() <= MAX_FIELDS).then_some(());
        }
        for index in 0..cx.element_count(ty).filter(|&count| count <= MAX_FIELDS as u64)? {
            let element = cx.element_type(ty, index)?;
            let start = match cx.type_kind(ty) {
                TypeKind::Struct { .. } => layout.struct_layout(ty).offsets[index as usize],
                _ => index * layout.alloc_size(element).fixed()?,
            };
            path.push(index as u32);
            self.fields(element, path, offset + start, out)?;
            path.pop();
        }
        Some(())
    }

    fn split_access(&mut self, old: Inst) -> Option<()> {
        let (cx, access) = (self.f.cx, self.f.op(old).access()?);
        let ty = super::slices::accessed_type(self.f, old).filter(|ty| ty.is_aggregate())?;
        let mut fields = Vec::new();
        (access == Access::plain(access.align) && !cx.is_scalable(ty)).then_some(())?;
        self.fields(ty, &mut Vec::new(), 0, &mut fields)?;
        let (pointer, is_load) =
            (*self.f.operands(old).last()?, self.f.opcode(old) == Opcode::Load);
        let mut whole = if is_load { cx.poison(ty).into() } else { self.f.operand(old, 0) };
        let base = self.f.derived_name(if is_load { old.into() } else { whole }, "");
        let mut out = Emitter::before(self.module, self.f, old);
        for (path, offset, field) in fields {
            let steps = || path.iter().map(|index| format!(".{index}")).collect::<String>();
            out.prefix = (!base.is_empty())
                .then(|| [&base[..], b".fca", steps().as_bytes()].concat().into());
            let indices =
                [0].iter().chain(&path).map(|&index| cx.int(Type::I32, index.into()).into());
            let operands: Vec<Value> = [pointer].into_iter().chain(indices).collect();
            let within = |opcode, ty| Op::new(opcode, ty).with(Detail::Path(cx.index_list(&path)));
            let memory = |opcode, ty| {
                Op::new(opcode, ty)
                    .with(Detail::Access(Access::plain(align_at(access.align, offset))))
            };
            let value = (!is_load)
                .then(|| out.value(within(Opcode::ExtractValue, field), &[whole], ".extract"));
            let address = out.address(ty, Flags::INBOUNDS, &operands, ".gep");
            let new = match value {
                Some(value) => out.inst(memory(Opcode::Store, Type::VOID), &[value, address], ""),
                None => out.inst(memory(Opcode::Load, field), &[address], ".load"),
            };
            copy_attachments(
                out.f,
                old,
                new,
                &[MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS],
            );
            if is_load {
                whole = out.value(within(Opcode::InsertValue, ty), &[whole, new.into()], ".insert");
            }
        }
        if is_load {
            self.f.replace_all_uses(old, whole);
        }
        self.f.erase(old);
        Some(())
    }

    /// `gep (select c, a, b), 4` is `select c, (gep a, 4), (gep b, 4)`, and likewise for a phi, or for
    /// a choice among constant indices.
    fn unfold(&mut self, gep: Inst) -> Option<Inst> {
        let (f, op) = (&*self.f, *self.f.op(gep));
        let mut operands = f.operands(gep).to_vec();
        let is_number = |value: &Value| f.cx.as_u64(*value).is_some();
        let is_fixed = |value: &Value| {
            value.as_inst().is_none_or(|inst| {
                alloca_under(f, *value) == Some(inst) && is_number(&f.operand(inst, 0))
            })
        };
        let mut variable = (1..operands.len()).filter(|&index| !is_number(&operands[index]));
        let at = variable.next().unwrap_or(0);
        let choice =
            operands[at].as_inst().filter(|_| variable.next().is_none() && op.ty.is_ptr())?;
        let arms = match f.opcode(choice) {
            Opcode::Select => f.operands(choice)[1..].to_vec(),
            Opcode::Phi
                if f.operands(choice).iter().all(is_fixed)
                    && (at == 0 || is_fixed(&operands[0])) =>
            {
                f.operands(choice).to_vec()
            }
            _ => return None,
        };
        if at > 0 && !arms.iter().all(is_number) {
            return None;
        }
        let is_phi = f.opcode(choice) == Opcode::Phi;
        let mut out =
            Emitter::before(self.module, self.f, if is_phi { end_of(f, f.entry()) } else { gep });
        let mut addresses: Vec<Value> = Vec::new();
        for (index, &arm) in arms.iter().enumerate() {
            operands[at] = arm;
            let sources = if is_phi { out.f.incoming_blocks(choice) } else { &[] };
            let same = sources.iter().take(index).position(|&from| from == sources[index]);
            addresses.push(
                same.map_or_else(|| out.value(op, &operands, "sroa.gep"), |same| addresses[same]),
            );
        }
        let new = if is_phi {
            let phi = add_phi(
                out.f,
                Position::Before(choice),
                op.ty,
                out.f.derived_name(choice, ".sroa.phi"),
            );
            for (index, address) in addresses.into_iter().enumerate() {
                out.f.add_incoming(phi, address, out.f.incoming_blocks(choice)[index]);
            }
            phi
        } else {
            let operands = [out.f.operand(choice, 0), addresses[0], addresses[1]];
            let select = out.inst(Op::new(Opcode::Select, op.ty), &operands, "sroa.sel");
            copy_attachments(out.f, choice, select, &[MdKind::PROF]);
            select
        };
        self.f.replace_all_uses(gep, new);
        self.f.erase(gep);
        Some(new)
    }
}
