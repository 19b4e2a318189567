//! How often each function is named. Constants have no use lists, so this is counted apart.

use litkit_ir::{Constant, ConstantKind, Function, Global, Module, SecondaryMap, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

/// Calls `visit` for each global that a constant names. It does not look into those globals.
pub fn visit_globals(module: &Module, constant: Constant, visit: &mut impl FnMut(Global)) {
    if constant.interned_index().is_none() {
        return constant.as_global().into_iter().for_each(visit);
    }
    let (mut seen, mut pending, mut next) = (FxHashSet::default(), Vec::new(), Some(constant));
    while let Some(part) = next {
        match module.cx.constant(part) {
            ConstantKind::Global(global)
            | ConstantKind::BlockAddress(global, _)
            | ConstantKind::DsoLocalEquivalent(global)
            | ConstantKind::NoCfi(global) => visit(global),
            _ => pending.extend(module.cx.constant_operands(part).filter(|&c| seen.insert(c))),
        }
        next = pending.pop();
    }
}

/// The members of each comdat, which the linker keeps or drops together.
pub fn comdat_members(module: &Module) -> FxHashMap<Symbol, Vec<Global>> {
    let mut members = FxHashMap::<_, Vec<_>>::default();
    for global in module.globals() {
        let owner = module.aliasee(global).unwrap_or(global);
        module[owner].comdat.inspect(|&comdat| members.entry(comdat).or_default().push(global));
    }
    members
}

/// A count may be too high for a while, but never too low.
pub struct UseCounts {
    counts: SecondaryMap<Global, u32>,
    /// What each body adds to them.
    named_by: SecondaryMap<Global, FxHashMap<Global, u32>>,
    comdats: FxHashMap<Symbol, Vec<Global>>,
}

impl UseCounts {
    pub fn new(module: &Module) -> UseCounts {
        let mut uses = UseCounts {
            counts: SecondaryMap::new(),
            named_by: SecondaryMap::new(),
            comdats: comdat_members(module),
        };
        for constant in module.globals().flat_map(|global| module[global].operands()) {
            visit_globals(module, constant, &mut |global| uses.counts[global] += 1);
        }
        module.bodies().for_each(|body| uses.recount(module, body));
        uses
    }

    pub fn of(&self, function: Global) -> u32 {
        self.counts[function]
    }

    /// The members of a global's comdat.
    pub fn comdat_of(&self, module: &Module, global: Global) -> &[Global] {
        module[global]
            .comdat
            .and_then(|comdat| self.comdats.get(&comdat))
            .map_or(&[], Vec::as_slice)
    }

    /// Counts what a body names afresh.
    pub fn recount(&mut self, module: &Module, f: &Function) {
        for (global, times) in self.named_by[f.global()].drain() {
            self.counts[global] -= times;
        }
        let operands = f.all_insts().flat_map(|inst| f.operands(inst));
        for constant in operands.filter_map(|operand| operand.as_constant()) {
            visit_globals(module, constant, &mut |global| {
                if module[global].as_function().is_some_and(|header| header.has_body) {
                    self.add(f.global(), global);
                }
            });
        }
    }

    /// `user` names a function once more.
    pub fn add(&mut self, user: Global, function: Global) {
        self.counts[function] += 1;
        *self.named_by[user].entry(function).or_default() += 1;
    }

    /// Something that is no instruction has come to name a function.
    pub fn pin(&mut self, function: Global) {
        self.counts[function] += 1;
    }

    /// `user` names a function once less.
    pub fn remove(&mut self, user: Global, function: Global) {
        if let Some(times @ 1..) = self.named_by[user].get_mut(&function) {
            *times -= 1;
            self.counts[function] -= 1;
        }
    }
}
