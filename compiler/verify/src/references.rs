//! Who refers to what, across functions. Globals and nodes have no use lists, so screening only
//! notices that something is referred to unusually, and one scan then finds from where.

use crate::fault::{Subject, foreign};
use litkit_ir::{Constant, DebugRecord, EntityRef, Function, Global, Inst, MdKind, Module, Node};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// For the nodes that belong to one function, the first function that was seen to have each.
pub(crate) struct Claims {
    nodes: usize,
    /// One more than the global's index, or 0.
    owners: OnceLock<Vec<AtomicU32>>,
}

impl Claims {
    pub(crate) fn new(nodes: usize) -> Claims {
        Claims { nodes, owners: OnceLock::new() }
    }

    /// Whether no other function has claimed the node.
    pub(crate) fn claim(&self, node: Node, function: Global) -> bool {
        let owners = self.owners.get_or_init(|| (0..self.nodes).map(|_| 0.into()).collect());
        let own = function.index() as u32 + 1;
        let earlier = owners[node.index()].compare_exchange(0, own, Relaxed, Relaxed);
        earlier.is_ok() || earlier == Err(own)
    }
}

#[derive(Default)]
pub(crate) struct References {
    /// For a global named `llvm.…`, a user that does something other than call it.
    pub(crate) improper_users: FxHashMap<Global, Subject>,
    /// The instructions that have each `DIAssignID` attached.
    pub(crate) assigning: FxHashMap<Node, Vec<(Global, Inst)>>,
    /// The records that name each `DIAssignID`.
    pub(crate) assignments: FxHashMap<Node, Vec<(Global, DebugRecord)>>,
    /// A call that has each node as an argument.
    pub(crate) passed_to: FxHashMap<Node, (Global, Inst)>,
    /// The globals and constants that the scan has come to.
    passed: FxHashSet<Constant>,
}

impl References {
    pub(crate) fn of(module: &Module) -> References {
        let mut found = References::default();
        for global in module.globals() {
            found.passed.insert(global.into());
            module[global]
                .operands()
                .for_each(|operand| found.constant(module, operand, &global.into()));
            module.body(global).inspect(|body| found.body(module, body));
        }
        found
    }

    fn body(&mut self, module: &Module, f: &Function) {
        for inst in f.all_insts() {
            for &record in f.records(inst) {
                if let Some(id) = f.record(record).assign_id {
                    self.assignments.entry(id).or_default().push((f.global(), record));
                }
            }
            if let Some(id) = f.attachment(inst, MdKind::DI_ASSIGN_ID) {
                self.assigning.entry(id).or_default().push((f.global(), inst));
            }
            for (index, &operand) in f.operands(inst).iter().enumerate() {
                if let Some(node) = operand.as_node() {
                    self.passed_to.insert(node, (f.global(), inst));
                }
                if let Some(constant) =
                    operand.as_constant().filter(|_| !is_call_of(module, f, inst, index))
                {
                    self.constant(module, constant, &foreign(f.global(), inst));
                }
            }
        }
    }

    fn constant(&mut self, module: &Module, constant: Constant, user: &Subject) {
        if let Some(global) = constant.as_global() {
            // LLVM names the last user after the declaration, or else the first before it.
            let is_named =
                self.passed.contains(&constant) || !self.improper_users.contains_key(&global);
            if is_named && module.name(global).starts_with(b"llvm.") {
                self.improper_users.insert(global, user.clone());
            }
        } else if constant.interned_index().is_some() && self.passed.insert(constant) {
            module
                .cx
                .constant_operands(constant)
                .for_each(|part| self.constant(module, part, &constant.into()));
        }
    }
}

fn is_call_of(module: &Module, f: &Function, inst: Inst, index: usize) -> bool {
    let Some((call, global)) = f.op(inst).call().zip(f.operand(inst, index).as_global()) else {
        return false;
    };
    let is_callee = index + 1 == f.operands(inst).len();
    is_callee && call.ty == module[global].value_type || is_attached_call(f, inst, index)
}

/// Whether an instruction's operand is in a `clang.arc.attachedcall` bundle.
pub(crate) fn is_attached_call(f: &Function, inst: Inst, index: usize) -> bool {
    if !f.opcode(inst).is_call() {
        return false;
    }
    let mut start = f.call_args(inst).len();
    f.bundles(inst).any(|(tag, operands)| {
        let range = start..start + operands.len();
        start = range.end;
        tag == b"clang.arc.attachedcall" && range.contains(&index)
    })
}
