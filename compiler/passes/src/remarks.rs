//! Remarks about IR: where things are in the source, and how hot they are.

use crate::analyses::Hotness;
use crate::{FunctionUnit, Log, Unit};
use litkit_analysis::BlockFrequencies;
use litkit_ir::{Block, Context, Field, Global, MdKind, Module, Node, NodeKind};
pub use litkit_remarks::{Kind, Location, Pattern, Policy, Remark};
use std::sync::Arc;

/// The place that a `DILocation` or a `DISubprogram` stands for.
pub fn location(cx: &'static Context, node: Option<Node>) -> Option<Location> {
    let node = cx.node(node?);
    let (scope, line) = match node.kind {
        NodeKind::Location => (cx.node(node.node(Field::Scope)?), Field::Line),
        _ => (node, Field::ScopeLine),
    };
    let file = cx.node(scope.node(Field::File)?).string(Field::Filename).into();
    Some(Location { file, line: node.number(line), column: node.number(Field::Column) })
}

pub fn function_location(module: &Module, function: Global) -> Option<Location> {
    location(module.cx, module[function].attachments.get(module.cx, MdKind::DBG))
}

/// A function's name without the mark that keeps it from being mangled.
pub fn function_name(module: &Module, function: Global) -> &'static [u8] {
    let name = module.name(function);
    name.strip_prefix(b"\x01").unwrap_or(name)
}

impl Log {
    /// Emits a remark. `make` runs only if it is wanted.
    #[inline]
    pub fn remark(
        &self,
        kind: Kind,
        pass: &'static str,
        name: &'static str,
        make: impl FnOnce(Remark) -> Remark,
    ) {
        let policy = &self.options().remarks;
        if policy.wants(kind, pass) {
            let remark = make(Remark::new(kind, pass, name));
            let records = &mut *self.records.borrow_mut();
            policy.write(remark, &mut records.text, &mut records.remarks);
        }
    }
}

impl FunctionUnit<'_> {
    /// How often each block ran, if remarks are to say so. Ask before changing the function.
    pub fn frequencies_for_remarks(&mut self) -> Option<Arc<BlockFrequencies>> {
        self.log().options().remarks.with_hotness.then(|| self.get::<Hotness>().0.clone())?
    }

    /// The same for one block.
    pub fn hotness(&mut self, block: Block) -> Option<u64> {
        self.frequencies_for_remarks()?.count(block)
    }

    /// Emits a remark about this function, at a `DILocation`.
    #[inline]
    pub fn remark(
        &self,
        kind: Kind,
        pass: &'static str,
        name: &'static str,
        at: Option<Node>,
        make: impl FnOnce(Remark) -> Remark,
    ) {
        self.log.remark(kind, pass, name, |remark| {
            let function = function_name(self.module, self.function.global());
            make(remark.in_function(function).at(location(self.module.cx, at)))
        });
    }
}
