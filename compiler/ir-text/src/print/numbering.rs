//! The numbers of what has no name: globals, struct types, attribute groups, metadata nodes and
//! local values. Each is numbered where LLVM's printer first meets it.

use super::{PARALLEL_LINES, struct_finder};
use litkit_ir::{
    AttrSet, ConstantKind, Context, EntityRef, Function, Global, Metadata, Module, Node, NodeKind,
    SecondaryMap, Type,
};
use rustc_hash::FxHashMap;

pub struct Numbering<'m> {
    pub(super) module: &'m Module,
    pub(super) globals: FxHashMap<Global, u32>,
    /// The named structs that are used, the numbered ones first.
    pub(super) structs: Vec<Type>,
    pub(super) struct_numbers: FxHashMap<Type, u32>,
    pub(super) groups: Vec<AttrSet>,
    pub(super) group_numbers: FxHashMap<AttrSet, u32>,
    pub(super) nodes: Vec<Node>,
    /// One more than the number, or 0.
    node_numbers: SecondaryMap<Node, u32>,
    /// Whether a node holds a constant that may mention a struct.
    rich_metadata: bool,
    stack: Vec<Node>,
}

impl<'m> Numbering<'m> {
    /// No numbers at all: enough for types, attributes and local values.
    pub fn empty(module: &'m Module) -> Self {
        let (globals, structs, struct_numbers, groups, group_numbers) = Default::default();
        let (nodes, node_numbers, rich_metadata, stack) = Default::default();
        Numbering {
            module,
            globals,
            structs,
            struct_numbers,
            groups,
            group_numbers,
            nodes,
            node_numbers,
            rich_metadata,
            stack,
        }
    }

    /// The numbers that printing the whole module gives. `taken` are bodies that are out of it.
    pub fn of_module(module: &'m Module, taken: &[&Function]) -> Self {
        let mut numbering = Numbering::of_globals(module);
        let taken: FxHashMap<_, _> = taken.iter().map(|&body| (body.global(), body)).collect();
        let body = |global| module.body(global).or_else(|| taken.get(&global).copied());
        let mut number_nodes = || {
            for &global in module.functions() {
                numbering.add_attachments(global);
                body(global).inspect(|body| numbering.add_body(body));
            }
        };
        let find_structs = || struct_finder::find(module, &body, false);
        let is_large = module.bodies().map(Function::inst_bound).sum::<usize>() >= PARALLEL_LINES;
        let ((), structs) = if is_large {
            rayon::join(number_nodes, find_structs)
        } else {
            (number_nodes(), find_structs())
        };
        numbering.set_structs(if numbering.rich_metadata {
            struct_finder::find(module, &body, true)
        } else {
            structs
        });
        numbering
    }

    /// The numbers that printing one function gives: the other bodies do not count.
    pub fn of_function(module: &'m Module, function: &Function) -> Self {
        let mut numbering = Numbering::of_globals(module);
        numbering.add_attachments(function.global());
        numbering.add_body(function);
        let body = |global| (global == function.global()).then_some(function);
        numbering.set_structs(struct_finder::find(module, &body, numbering.rich_metadata));
        numbering
    }

    fn of_globals(module: &'m Module) -> Self {
        let mut numbering = Numbering::empty(module);
        let (variables, functions) = (module.variables(), module.functions());
        let all = [variables, module.aliases(), module.ifuncs(), functions].into_iter().flatten();
        let unnamed = all.filter(|&&global| module[global].name().is_empty());
        numbering.globals = unnamed.copied().zip(0..).collect();
        for &global in variables.iter().chain(module.ifuncs()) {
            numbering.add_attachments(global);
        }
        for &node in module.named_metadata.iter().flat_map(|named| &named.nodes) {
            numbering.add_node(node);
        }
        numbering.add_groups_of_globals();
        numbering
    }

    fn add_groups_of_globals(&mut self) {
        let module = self.module;
        for &global in module.variables().iter().chain(module.functions()) {
            self.add_group(module[global].attrs().function(module.cx));
        }
    }

    /// The calls of these bodies get the first attribute groups, as in the verifier's messages.
    pub fn number_groups_for<'f>(&mut self, bodies: impl Iterator<Item = &'f Function>) {
        let all = std::mem::take(&mut self.groups);
        self.group_numbers.clear();
        self.add_groups_of_globals();
        bodies.for_each(|body| self.add_body(body));
        all.into_iter().for_each(|set| self.add_group(set));
    }

    fn set_structs(&mut self, structs: Vec<Type>) {
        let cx = self.module.cx;
        self.structs = structs;
        self.structs.sort_by_key(|&ty| !cx.struct_name(ty).is_empty());
        let unnamed = self.structs.iter().take_while(|&&ty| cx.struct_name(ty).is_empty());
        self.struct_numbers = unnamed.copied().zip(0..).collect();
    }

    fn add_attachments(&mut self, global: Global) {
        for &(_, node) in self.module[global].attachments.items(self.module.cx) {
            self.add_node(node);
        }
    }

    fn add_body(&mut self, f: &Function) {
        for inst in f.all_insts() {
            for &record in f.records(inst) {
                f.record(record).nodes().for_each(|node| self.add_node(node));
            }
            if let Some(call) = f.op(inst).call() {
                self.add_group(call.attrs.function(f.cx));
                f.operands(inst)
                    .iter()
                    .filter_map(|value| value.as_node())
                    .for_each(|node| self.add_node(node));
            }
            f.location(inst).inspect(|&node| self.add_node(node));
            f.attachments(inst).items(f.cx).iter().for_each(|&(_, node)| self.add_node(node));
        }
    }

    fn add_group(&mut self, set: AttrSet) {
        if !set.is_empty() {
            self.group_numbers.entry(set).or_insert_with(|| {
                self.groups.push(set);
                self.groups.len() as u32 - 1
            });
        }
    }

    /// Numbers a node and those below it, depth first, unless they have numbers already.
    #[inline]
    pub fn add_node(&mut self, root: Node) {
        if self.node_numbers[root] == 0 {
            self.stack.push(root);
            self.drain_stack();
        }
    }

    fn drain_stack(&mut self) {
        let cx = self.module.cx;
        while let Some(node) = self.stack.pop() {
            let content = cx.node(node);
            if self.node_numbers[node] != 0 || content.kind == NodeKind::Expression {
                continue;
            }
            self.nodes.push(node);
            self.node_numbers[node] = self.nodes.len() as u32;
            for operand in content.operands().rev() {
                match operand.as_node() {
                    Some(child) if self.node_numbers[child] == 0 => self.stack.push(child),
                    Some(_) => {}
                    None => self.rich_metadata |= may_mention_struct(cx, operand),
                }
            }
        }
    }

    #[inline]
    pub(super) fn node_number(&self, node: Node) -> Option<u32> {
        self.node_numbers[node].checked_sub(1)
    }
}

#[inline]
fn may_mention_struct(cx: &Context, operand: Metadata) -> bool {
    let interned = operand.as_constant().filter(|constant| constant.interned_index().is_some());
    interned.is_some_and(|constant| {
        let ty = cx.constant_type(constant);
        ty.composite_index().is_some() || matches!(cx.constant(constant), ConstantKind::Expr(_))
    })
}

/// The numbers of a function's unnamed values, by index.
#[derive(Default)]
pub(super) struct LocalNumbers {
    pub(super) args: Vec<Option<u32>>,
    pub(super) blocks: Vec<Option<u32>>,
    pub(super) insts: Vec<Option<u32>>,
}

impl LocalNumbers {
    pub(super) fn assign(&mut self, f: &Function) {
        let mut numbers = 0..;
        let mut number = |name: &[u8]| if name.is_empty() { numbers.next() } else { None };
        self.args.clear();
        self.args.extend(f.args().map(|arg| number(f.name(arg))));
        for (table, len) in [(&mut self.blocks, f.block_bound()), (&mut self.insts, f.inst_bound())]
        {
            table.clear();
            table.resize(len, None);
        }
        for block in f.blocks() {
            self.blocks[block.index()] = number(f.name(block));
            for inst in f.insts(block).filter(|&inst| f.op(inst).ty != Type::VOID) {
                self.insts[inst.index()] = number(f.name(inst));
            }
        }
    }
}
