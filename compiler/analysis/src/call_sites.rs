//! Every call of a module, and which functions can be called from where the module cannot see.

use litkit_ir::{Attr, Constant, ConstantKind, EntitySet, Global, Inst, Module, SecondaryMap};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub struct CallSite {
    /// `None` for what a declared function may call.
    pub inst: Option<Inst>,
    /// `None` for a function that is not known.
    pub callee: Option<Global>,
}

pub struct CallSites {
    sites: SecondaryMap<Global, Vec<CallSite>>,
    entries: Vec<Global>,
}

impl CallSites {
    pub fn new(module: &Module) -> CallSites {
        let (mut sites, mut escapes) = (SecondaryMap::<_, Vec<_>>::new(), Escapes::default());
        module
            .globals()
            .flat_map(|global| module[global].operands())
            .for_each(|c| escapes.add(module, c));
        for &global in module.functions() {
            let Some(f) = module.body(global) else {
                let calls_back =
                    !module[global].attrs().function(module.cx).has(module.cx, Attr::NoCallback);
                sites[global].extend(calls_back.then_some(CallSite { inst: None, callee: None }));
                continue;
            };
            for inst in f.all_insts() {
                let is_called = |&callee: &Global| {
                    f.op(inst).call().is_some_and(|call| call.ty == module[callee].value_type)
                };
                let callee = f
                    .direct_callee(inst)
                    .filter(is_called)
                    .filter(|&callee| module[callee].as_function().is_some());
                sites[global].extend(
                    f.opcode(inst).is_call().then_some(CallSite { inst: Some(inst), callee }),
                );
                let others =
                    &f.operands(inst)[..f.operands(inst).len() - usize::from(callee.is_some())];
                others
                    .iter()
                    .filter_map(|operand| operand.as_constant())
                    .for_each(|c| escapes.add(module, c));
            }
        }
        let is_entry = |&global: &Global| {
            !module[global].linkage.is_local() || escapes.globals.contains(global)
        };
        CallSites { sites, entries: module.functions().iter().copied().filter(is_entry).collect() }
    }

    pub fn of(&self, function: Global) -> &[CallSite] {
        &self.sites[function]
    }

    /// The functions that are visible outside the module, or whose address is taken.
    pub fn entries(&self) -> &[Global] {
        &self.entries
    }
}

#[derive(Default)]
struct Escapes {
    globals: EntitySet<Global>,
    seen: FxHashSet<Constant>,
}

impl Escapes {
    fn add(&mut self, module: &Module, constant: Constant) {
        match module.cx.constant(constant) {
            ConstantKind::Global(global) => _ = self.globals.insert(global),
            ConstantKind::Int(_) | ConstantKind::BlockAddress(..) => {}
            _ if !self.seen.insert(constant) => {}
            _ => {
                module.cx.constant_operands(constant).for_each(|operand| self.add(module, operand))
            }
        }
    }
}
