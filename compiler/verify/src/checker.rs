//! The state of one verification: what its threads share, and what each has to itself.

use crate::Options;
use crate::calls::SoundCalls;
use crate::debug_info::Chains;
use crate::fault::{Check, Fault};
use crate::metadata::TbaaCache;
use crate::references::{Claims, References};
use litkit_ir::{
    ApInt, AttrList, AttrSet, Constant, Context, Global, Metadata, Module, Node, NodeRef, Type,
};
use rustc_hash::FxHashSet;
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    /// Finds out whether there may be a fault. It misses none, in whatever order it runs.
    Screen,
    Explain(&'a References),
    OneFunction,
}

pub(crate) struct Shared<'a> {
    module: &'a Module,
    pub(crate) options: Options,
    pub(crate) mode: Mode<'a>,
    /// Two marks for each node: see [`Checker::walk`].
    pub(crate) visited: Vec<AtomicBool>,
    pub(crate) claims: Claims,
    suspect: AtomicBool,
    gathered: Mutex<Gathered>,
}

/// What functions leave for the rules that need all of them.
#[derive(Default)]
pub(crate) struct Gathered {
    pub(crate) compile_units: Vec<Node>,
    /// How many arguments each function's `llvm.localescape` has.
    pub(crate) escaped: rustc_hash::FxHashMap<Global, usize>,
    /// The function and the index of each `llvm.localrecover`.
    pub(crate) recovered: Vec<(Global, u64)>,
}

impl<'a> Shared<'a> {
    pub(crate) fn new(module: &'a Module, options: Options, mode: Mode<'a>) -> Self {
        let nodes = module.cx.node_count();
        let visited = (0..2 * nodes).map(|_| AtomicBool::new(false)).collect();
        let (suspect, gathered) = Default::default();
        Shared { module, options, mode, visited, claims: Claims::new(nodes), suspect, gathered }
    }

    /// Makes screening fail, for something that only [`References`] can judge.
    pub(crate) fn suspect(&self) {
        self.suspect.store(true, Relaxed);
    }

    pub(crate) fn is_suspect(&self) -> bool {
        self.suspect.load(Relaxed)
    }

    pub(crate) fn references(&self) -> Option<&'a References> {
        if let Mode::Explain(references) = self.mode { Some(references) } else { None }
    }

    pub(crate) fn is_one_function(&self) -> bool {
        matches!(self.mode, Mode::OneFunction)
    }

    pub(crate) fn gathered(&self) -> MutexGuard<'_, Gathered> {
        self.gathered.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What one thread has found sound, or has reported.
#[derive(Default)]
pub(crate) struct Caches {
    pub(crate) constants: RefCell<FxHashSet<Constant>>,
    /// Aggregates that hold no target type.
    pub(crate) plain_types: RefCell<FxHashSet<Type>>,
    /// Sets whose string attributes are sound on any function.
    pub(crate) plain_strings: RefCell<FxHashSet<AttrSet>>,
    pub(crate) headers: RefCell<FxHashSet<(AttrList, Type, bool)>>,
    pub(crate) calls: RefCell<SoundCalls>,
    pub(crate) scope_lists: RefCell<FxHashSet<Node>>,
    pub(crate) tbaa: RefCell<TbaaCache>,
    pub(crate) chains: Chains,
}

/// One thread's verifier.
pub(crate) struct Checker<'a> {
    pub(crate) cx: &'static Context,
    pub(crate) module: &'a Module,
    pub(crate) shared: &'a Shared<'a>,
    pub(crate) known: Caches,
    pub(crate) current_function: Cell<Option<Global>>,
    pub(crate) debug_info_is_broken: Cell<bool>,
    faults: RefCell<Vec<Fault>>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(shared: &'a Shared<'a>) -> Self {
        let (known, current_function, debug_info_is_broken, faults) = Default::default();
        let module = shared.module;
        Checker {
            cx: module.cx,
            module,
            shared,
            known,
            current_function,
            debug_info_is_broken,
            faults,
        }
    }

    /// Records the fault, if there is one, so that checking can go on.
    #[inline]
    pub(crate) fn report(&self, outcome: Check) {
        if let Err(fault) = outcome {
            self.record(*fault);
        }
    }

    #[cold]
    fn record(&self, mut fault: Fault) {
        fault.function = self.current_function.get();
        self.debug_info_is_broken.set(self.debug_info_is_broken.get() || fault.in_debug_info);
        self.faults.borrow_mut().push(fault);
    }

    /// Runs some rules, and tells whether they neither returned nor reported a fault.
    pub(crate) fn holds(&self, rules: impl FnOnce() -> Check) -> bool {
        let before = self.fault_count();
        self.report(rules());
        self.fault_count() == before
    }

    pub(crate) fn fault_count(&self) -> usize {
        self.faults.borrow().len()
    }

    pub(crate) fn into_faults(self) -> Vec<Fault> {
        self.faults.into_inner()
    }

    /// Whether its name is in LLVM's own namespace. Any such function counts as an intrinsic.
    #[inline]
    pub(crate) fn is_reserved(&self, global: Global) -> bool {
        self.module.name(global).starts_with(b"llvm.")
    }

    #[inline]
    pub(crate) fn as_node(&self, metadata: Metadata) -> Option<NodeRef> {
        metadata.as_node().map(|node| self.cx.node(node))
    }

    pub(crate) fn as_int(&self, metadata: Metadata) -> Option<ApInt> {
        self.cx.as_int(metadata.as_constant()?)
    }
}
