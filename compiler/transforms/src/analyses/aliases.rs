//! What alias analysis keeps from one pass to the next.

use crate::utils::references::References;
use litkit_ir::{EntitySet, Global};
use litkit_memory::{Aliasing, BlockOrder, Methods};
use litkit_passes::{Analysis, FunctionLevel, FunctionUnit, ModuleLevel, ModuleUnit, Setting};
use std::any::TypeId;
use std::sync::Arc;

const NO_BASIC: Setting =
    Setting::switch("disable-basic-aa", "Leave basic-aa out of alias analysis");
pub(crate) const SETTINGS: &[Setting] = &[NO_BASIC];

/// Alias analysis by the methods that `-aa-pipeline` names.
pub(crate) fn aliasing(unit: &mut FunctionUnit) -> Aliasing {
    Aliasing::new(unit.get::<Chosen>().0.clone())
}

pub(super) struct Chosen(Methods);

impl Analysis<FunctionLevel> for Chosen {
    const NAME: &'static str = "aa";
    const CLASS: &'static str = "AAManager";
    const NEEDS_ONLY_GRAPH: bool = true;

    fn compute(unit: &mut FunctionUnit) -> Self {
        let names = unit.log.options().alias_pipeline.as_deref();
        let has = |wanted| {
            names.is_none_or(|names| names.iter().any(|name| name == wanted || name == "default"))
        };
        let basic = has("basic-aa") && unit.log.switch(NO_BASIC) != Some(true);
        let globals = unit.of_module::<HiddenGlobals>().filter(|_| has("globals-aa"));
        Chosen(Methods {
            basic,
            types: has("tbaa"),
            scopes: has("scoped-noalias-aa"),
            hidden: globals.map(|globals| globals.0.clone()),
            order: if basic { unit.get::<Basic>().0.clone() } else { Arc::default() },
        })
    }

    fn source(&self) -> Option<TypeId> {
        self.0.basic.then(TypeId::of::<Basic>)
    }
}

/// Which blocks can run after which, to tell whether an address has escaped by some place.
pub(super) struct Basic(Arc<BlockOrder>);

impl Analysis<FunctionLevel> for Basic {
    const NAME: &'static str = "basic-aa";
    const CLASS: &'static str = "BasicAA";
    const NEEDS_ONLY_GRAPH: bool = true;

    fn compute(_: &mut FunctionUnit) -> Self {
        Basic(Arc::default())
    }
}

/// The internal variables whose address is never stored, passed or returned.
pub(super) struct HiddenGlobals(Arc<EntitySet<Global>>);

impl Analysis<ModuleLevel> for HiddenGlobals {
    const NAME: &'static str = "globals-aa";
    const CLASS: &'static str = "GlobalsAA";
    // None of them hands out an address that the program has kept to itself.
    const OUTLASTS_INNER_PASSES: bool = true;

    fn compute(unit: &mut ModuleUnit) -> Self {
        let (module, references) = (&*unit.module, References::new(unit.module));
        let mut hidden = EntitySet::new();
        for &global in module.variables() {
            let data = &module[global];
            // The linker gives the bounds of a named section to whoever asks.
            if data.linkage.is_local() && data.section.is_empty() && !references.of(global).escapes
            {
                hidden.insert(global);
            }
        }
        HiddenGlobals(Arc::new(hidden))
    }
}
