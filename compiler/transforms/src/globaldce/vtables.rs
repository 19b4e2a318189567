//! Where the front end promises that every virtual call is an `llvm.type.checked.load`, a vtable
//! keeps alive only the functions that such a load can reach.

use litkit_analysis::visit_globals;
use litkit_ir::{Constant, Global, GlobalKind, Intrinsic, MdKind, Metadata, Module, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The `!vcall_visibility` of a vtable that no other module calls through.
const TRANSLATION_UNIT: u64 = 2;

#[derive(Default)]
pub(super) struct Vtables {
    /// Those whose every use is known.
    pub tracked: FxHashSet<Global>,
    /// What each function may call through them.
    pub targets: FxHashMap<Global, Vec<Global>>,
}

impl Vtables {
    pub(super) fn of(module: &Module) -> Vtables {
        let (cx, mut found) = (module.cx, Vtables::default());
        let number = |operand: Metadata| cx.as_u64(operand.as_constant()?);
        if module.flag("Virtual Function Elim").and_then(number).unwrap_or(0) == 0 {
            return found;
        }
        let mut by_type = FxHashMap::<Metadata, Vec<_>>::default();
        for &vtable in module.variables() {
            let attachments = module[vtable].attachments;
            let visibility = attachments
                .get(cx, MdKind::VCALL_VISIBILITY)
                .and_then(|node| number(cx.node(node).operand(0)));
            let types = attachments
                .items(cx)
                .iter()
                .filter(|item| item.0 == MdKind::TYPE && visibility == Some(TRANSLATION_UNIT));
            for node in types.map(|item| cx.node(item.1)) {
                by_type.entry(node.operand(1)).or_default().push((vtable, number(node.operand(0))));
                found.tracked.insert(vtable);
            }
        }
        for (f, load) in module.bodies().flat_map(|f| f.all_insts().map(move |inst| (f, inst))) {
            let is_load = matches!(
                module.called_intrinsic(f, load),
                Some(Intrinsic::TypeCheckedLoad | Intrinsic::TypeCheckedLoadRelative)
            );
            let Some(litkit_ir::ValueKind::Metadata(id)) =
                is_load.then(|| f.operand(load, 2).kind())
            else {
                continue;
            };
            for &(vtable, start) in by_type.get(&id).into_iter().flatten() {
                let offset = start
                    .zip(cx.as_u64(f.operand(load, 1)))
                    .and_then(|(start, offset)| start.checked_add(offset));
                match offset.and_then(|offset| {
                    function_at(module, module[vtable].operands().next()?, offset)
                }) {
                    Some(target) => found.targets.entry(f.global()).or_default().push(target),
                    None => _ = found.tracked.remove(&vtable),
                }
            }
        }
        found
    }

    /// Zeroes the entries for functions that are about to go.
    pub(super) fn clear_entries(&self, module: &mut Module, is_dead: &impl Fn(Global) -> bool) {
        for &vtable in &self.tracked {
            let cleared =
                module[vtable].operands().next().map(|entries| cleared(module, entries, is_dead));
            if let GlobalKind::Variable(variable) = &mut module[vtable].kind {
                variable.initializer = cleared;
            }
        }
    }
}

/// An entry is a function's address, or its distance from the vtable.
fn function_in(module: &Module, entry: Constant) -> Option<Global> {
    let mut functions = Vec::new();
    visit_globals(module, entry, &mut |global| {
        functions.extend(module[global].as_function().map(|_| global))
    });
    functions.pop().filter(|_| functions.is_empty())
}

fn function_at(module: &Module, entries: Constant, offset: u64) -> Option<Global> {
    let (cx, ty) = (module.cx, module.cx.constant_type(entries));
    let (index, start) = match cx.type_kind(ty) {
        TypeKind::Struct { .. } => {
            let offsets = &module.layout.struct_layout(ty).offsets;
            let index = offsets.iter().rposition(|&start| start <= offset)?;
            (index as u64, offsets[index])
        }
        TypeKind::Array { element, .. } => {
            let size = module.layout.alloc_size(element).min;
            (offset.checked_div(size)?, offset - offset % size)
        }
        _ => return function_in(module, entries).filter(|_| offset == 0),
    };
    function_at(
        module,
        cx.element(entries, index).filter(|_| Some(index) < cx.element_count(ty))?,
        offset - start,
    )
}

fn cleared(module: &Module, entries: Constant, is_dead: &impl Fn(Global) -> bool) -> Constant {
    let (cx, ty, mut names_dead) = (module.cx, module.cx.constant_type(entries), false);
    visit_globals(module, entries, &mut |global| names_dead |= is_dead(global));
    match cx.element_count(ty).filter(|_| names_dead) {
        Some(count) => {
            let elements = (0..count).filter_map(|index| cx.element(entries, index));
            cx.aggregate(ty, &Vec::from_iter(elements.map(|entry| cleared(module, entry, is_dead))))
        }
        None if names_dead => cx.zero(ty),
        None => entries,
    }
}
