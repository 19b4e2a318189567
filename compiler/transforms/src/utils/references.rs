//! How each global of a module is used.

use litkit_analysis::visit_globals;
use litkit_ir::{Function, Global, Inst, Module, Opcode, SecondaryMap, TailKind, Value};
use litkit_values::Query;

#[derive(Clone, Copy, Default)]
pub(crate) struct Uses {
    /// Its address goes somewhere that is not followed.
    pub escapes: bool,
    pub is_read: bool,
    pub is_written: bool,
    /// It is accessed at an offset, or as another type.
    pub is_accessed_in_part: bool,
    pub is_in_tail_call: bool,
}

impl Uses {
    pub(crate) fn is_only_called(self) -> bool {
        !self.escapes && !self.is_read && !self.is_written && !self.is_accessed_in_part
    }

    pub(crate) fn is_only_accessed_whole(self) -> bool {
        !self.escapes && !self.is_accessed_in_part
    }
}

pub(crate) struct References(SecondaryMap<Global, Uses>);

impl References {
    pub(crate) fn new(module: &Module) -> References {
        let mut references = References(SecondaryMap::new());
        for operand in module.globals().flat_map(|global| module[global].operands()) {
            visit_globals(module, operand, &mut |global| references.0[global].escapes = true);
        }
        for f in module.bodies() {
            for inst in f.all_insts() {
                for (index, operand) in f.operands(inst).iter().enumerate() {
                    match operand.as_constant() {
                        Some(constant)
                            if constant.as_global().is_some()
                                || constant.interned_index().is_some() =>
                        {
                            references.add(module, f, inst, index)
                        }
                        _ => {}
                    }
                }
            }
        }
        references
    }

    pub(crate) fn of(&self, global: Global) -> Uses {
        self.0[global]
    }

    fn add(&mut self, module: &Module, f: &Function, inst: Inst, index: usize) {
        let (q, operand) = (Query::new(module, f), f.operand(inst, index));
        match (q.base_and_offset(operand).0.as_global(), operand.as_constant()) {
            (Some(global), _) => note(&q, &mut self.0[global], global, operand, inst, index, 4),
            (_, Some(constant)) => {
                visit_globals(module, constant, &mut |global| self.0[global].escapes = true)
            }
            _ => {}
        }
    }
}

/// Notes a use of a pointer into a global, and the uses of what is derived from it.
fn note(
    q: &Query,
    uses: &mut Uses,
    global: Global,
    pointer: Value,
    user: Inst,
    index: usize,
    depth: u32,
) {
    let (f, op, ty) = (q.f, q.f.op(user), q.module[global].value_type);
    let is_plain = op.access().is_some_and(|access| !access.volatile && !access.is_atomic());
    uses.is_accessed_in_part |= pointer != global.into();
    match (op.opcode, op.call()) {
        (Opcode::Load, _) if is_plain => {
            (uses.is_read, uses.is_accessed_in_part) =
                (true, uses.is_accessed_in_part || op.ty != ty)
        }
        (Opcode::Store, _) if is_plain && index == 1 => {
            (uses.is_written, uses.is_accessed_in_part) =
                (true, uses.is_accessed_in_part || f.ty(f.operand(user, 0)) != ty)
        }
        (Opcode::GetElementPtr, _) if depth > 0 && op.ty.is_ptr() => {
            uses.is_accessed_in_part = true;
            f.uses(user).for_each(|operand| {
                note(
                    q,
                    uses,
                    global,
                    user.into(),
                    f.user(operand),
                    f.operand_index(operand),
                    depth - 1,
                )
            });
        }
        (_, Some(call))
            if index + 1 == f.operands(user).len() && call.ty == ty && pointer == global.into() =>
        {
            uses.is_in_tail_call |=
                call.tail == Some(TailKind::MustTail) || f.bundles(user).next().is_some()
        }
        _ if litkit_memory::Transfer::of(q, user).is_some_and(|transfer| !transfer.is_volatile) => {
            uses.is_accessed_in_part = true;
            *(if index == 0 { &mut uses.is_written } else { &mut uses.is_read }) = true;
        }
        _ => uses.escapes = true,
    }
}
