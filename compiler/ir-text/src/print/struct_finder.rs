//! Which named structs a module uses, in the order in which LLVM lists them.

use litkit_ir::{
    AttrList, Attribute, Constant, ConstantKind, Context, Detail, EntitySet, Function, Global,
    MetadataKind, Module, Node, Type, Value, ValueKind,
};
use rustc_hash::FxHashSet;

struct Finder {
    cx: &'static Context,
    found: Vec<Type>,
    types: Vec<bool>,
    constants: Vec<bool>,
    attrs: FxHashSet<AttrList>,
    /// `None` if no node is worth a visit.
    nodes: Option<EntitySet<Node>>,
}

pub(super) fn find<'f>(
    module: &Module,
    body: &dyn Fn(Global) -> Option<&'f Function>,
    search_metadata: bool,
) -> Vec<Type> {
    let (found, types, constants, attrs) = Default::default();
    let nodes = search_metadata.then(EntitySet::new);
    let mut finder = Finder { cx: module.cx, found, types, constants, attrs, nodes };
    let order = [module.variables(), module.aliases(), module.ifuncs(), module.functions()];
    for &global in order.into_iter().flatten() {
        let data = &module[global];
        finder.ty(data.value_type);
        finder.attrs(data.attrs());
        data.operands().for_each(|constant| finder.constant(constant));
        body(global).inspect(|body| finder.body(body));
    }
    module.named_metadata.iter().flat_map(|named| &named.nodes).for_each(|&node| finder.node(node));
    finder.found
}

/// Marks an index, and says whether it is new.
#[inline]
fn first_visit(seen: &mut Vec<bool>, index: Option<usize>) -> bool {
    let Some(index) = index else { return false };
    if seen.len() <= index {
        seen.resize(2 * index + 1, false);
    }
    !std::mem::replace(&mut seen[index], true)
}

impl Finder {
    fn body(&mut self, f: &Function) {
        for inst in f.all_insts() {
            self.ty(f.op(inst).ty);
            f.operands(inst).iter().for_each(|&value| self.value(f, value));
            match f.op(inst).detail {
                Detail::Source(ty) => self.ty(ty),
                Detail::Alloca(alloca) => self.ty(alloca.ty),
                Detail::Call(call) => self.attrs(call.attrs),
                _ => {}
            }
            if self.nodes.is_some() {
                f.attachments(inst).items(f.cx).iter().for_each(|&(_, node)| self.node(node));
            }
            for &record in f.records(inst) {
                f.record(record).operands().for_each(|value| self.value(f, value));
            }
        }
    }

    #[inline]
    fn ty(&mut self, ty: Type) {
        if first_visit(&mut self.types, ty.composite_index()) {
            self.new_type(ty);
        }
    }

    fn new_type(&mut self, ty: Type) {
        let mut stack = vec![ty];
        while let Some(ty) = stack.pop() {
            self.found.extend(ty.is_named_struct().then_some(ty));
            let parts = self.cx.subtypes(ty).rev();
            stack.extend(parts.filter(|part| first_visit(&mut self.types, part.composite_index())));
        }
    }

    fn attrs(&mut self, list: AttrList) {
        if list != AttrList::EMPTY && self.attrs.insert(list) {
            let cx = self.cx;
            for attribute in list.sets(cx).iter().flat_map(|set| set.items(cx)) {
                if let Attribute::Type(_, ty) = *attribute {
                    self.ty(ty);
                }
            }
        }
    }

    #[inline]
    fn value(&mut self, f: &Function, value: Value) {
        match value.kind() {
            ValueKind::Constant(constant) => self.constant(constant),
            ValueKind::Wrapped(wrapped) => {
                let constants =
                    f.wrapped_values(wrapped).iter().filter_map(|value| value.as_constant());
                constants.for_each(|constant| self.constant(constant));
            }
            _ => value.as_node().into_iter().for_each(|node| self.node(node)),
        }
    }

    #[inline]
    fn constant(&mut self, constant: Constant) {
        if first_visit(&mut self.constants, constant.interned_index()) {
            self.ty(self.cx.constant_type(constant));
            if let ConstantKind::Expr(expr) = self.cx.constant(constant) {
                expr.source_type.inspect(|&ty| self.ty(ty));
            }
            self.cx.constant_operands(constant).for_each(|part| self.constant(part));
        }
    }

    fn node(&mut self, root: Node) {
        let mut stack = vec![root.into()];
        while let (Some(operand), Some(seen)) = (stack.pop(), &mut self.nodes) {
            match litkit_ir::Metadata::kind(operand) {
                MetadataKind::Node(node) if seen.insert(node) => {
                    stack.extend(self.cx.node(node).operands().rev());
                }
                MetadataKind::Constant(constant) => self.constant(constant),
                _ => {}
            }
        }
    }
}
