//! Which defined functions call or refer to which, and the order in which to visit them.

use crate::library::is_library_function;
use litkit_graph::components;
use litkit_ir::{Constant, ConstantKind, EntityRef, Function, Global, GlobalKind, Module};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub struct Edge {
    pub target: Global,
    /// Otherwise the function only refers to the target, and may come to call it.
    pub is_call: bool,
}

pub struct CallGraph {
    edges: FxHashMap<Global, Vec<Edge>>,
    groups: Vec<Vec<Vec<Global>>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let defined = || module.bodies().map(Function::global);
        // Any function may come to call these, such as `memcpy` for a loop.
        let library: Vec<_> =
            defined().filter(|&global| is_library_function(module, global)).collect();
        let edges = module.bodies().map(|body| (body.global(), edges_of(module, body, &library)));
        let edges: FxHashMap<_, _> = edges.collect();

        let is_visible = |&global: &Global| !module[global].linkage.is_local();
        let aliased = module
            .aliases()
            .iter()
            .copied()
            .filter(is_visible)
            .flat_map(|alias| module[alias].operands());
        let mut roots: Vec<_> = defined().filter(is_visible).collect();
        roots.extend(
            aliased.filter_map(Constant::as_global).filter(|global| edges.contains_key(global)),
        );
        let mut stored = References::new(module);
        module
            .variables()
            .iter()
            .flat_map(|&variable| module[variable].operands())
            .for_each(|c| stored.add(c));
        roots.extend(stored.functions());

        let outer = components(module.global_bound(), roots, |node| {
            edges[&node].iter().map(|edge| edge.target)
        });
        let groups = outer.iter().map(|members| call_cycles(members, &edges)).collect();
        CallGraph { edges, groups }
    }

    /// Empty for a declaration.
    pub fn edges(&self, function: Global) -> &[Edge] {
        self.edges.get(&function).map_or(&[], Vec::as_slice)
    }

    /// The functions that can be reached from outside the module, callees first. Functions that
    /// refer to each other form a group, and in it those that call each other form a cycle.
    pub fn groups(&self) -> &[Vec<Vec<Global>>] {
        &self.groups
    }
}

fn call_cycles(members: &[Global], edges: &FxHashMap<Global, Vec<Edge>>) -> Vec<Vec<Global>> {
    // Numbered from zero, so that the work is in proportion to the group and not to the module.
    let local: FxHashMap<_, _> = members.iter().copied().zip((0..).map(Global::new)).collect();
    let callees = |member: Global| {
        let calls = edges[&members[member.index()]].iter().filter(|edge| edge.is_call);
        calls.filter_map(|edge| local.get(&edge.target).copied())
    };
    let mut cycles = components(members.len(), (0..members.len()).map(Global::new), callees);
    cycles.iter_mut().flatten().for_each(|member| *member = members[member.index()]);
    cycles
}

fn edges_of(module: &Module, f: &Function, library: &[Global]) -> Vec<Edge> {
    let (mut edges, mut references) = (Vec::new(), References::new(module));
    let mut targets = FxHashSet::default();
    for inst in f.all_insts() {
        let callee = f.direct_callee(inst).filter(|&callee| {
            module.body(callee).is_some()
                && f.op(inst).call().is_some_and(|call| call.ty == module[callee].value_type)
        });
        edges.extend(
            callee
                .filter(|&callee| targets.insert(callee))
                .map(|target| Edge { target, is_call: true }),
        );
        f.operands(inst)
            .iter()
            .filter_map(|operand| operand.as_constant())
            .for_each(|c| references.add(c));
    }
    let referred = references.functions().into_iter().chain(library.iter().copied());
    edges.extend(
        referred
            .filter(|&target| targets.insert(target))
            .map(|target| Edge { target, is_call: false }),
    );
    edges
}

/// Finds the defined functions that constants lead to, also through the globals that they name.
struct References<'a> {
    module: &'a Module,
    seen: FxHashSet<Constant>,
    pending: Vec<Constant>,
}

impl<'a> References<'a> {
    fn new(module: &'a Module) -> Self {
        References { module, seen: FxHashSet::default(), pending: Vec::new() }
    }

    fn add(&mut self, constant: Constant) {
        let is_number = constant.as_global().is_none() && constant.interned_index().is_none();
        if !is_number && self.seen.insert(constant) {
            self.pending.push(constant);
        }
    }

    fn functions(mut self) -> Vec<Global> {
        let (module, mut found) = (self.module, Vec::new());
        while let Some(constant) = self.pending.pop() {
            match module.cx.constant(constant) {
                ConstantKind::Global(global)
                    if matches!(module[global].kind, GlobalKind::Function(_)) =>
                {
                    found.extend(module.body(global).map(Function::global));
                }
                ConstantKind::Global(global) => module[global].operands().for_each(|c| self.add(c)),
                ConstantKind::BlockAddress(..) => {}
                _ => module.cx.constant_operands(constant).for_each(|c| self.add(c)),
            }
        }
        found
    }
}
