//! What passes run on, at each level of the IR.

use crate::cycles::Walk;
use crate::{Analysis, Cache, Level, Log, Pass, Preserved, cache};
use bstr::{BString, ByteSlice};
use litkit_analysis::{Cfg, Loops, preheader};
use litkit_graph::Loop;
use litkit_ir::{Block, Function, Global, Module, SecondaryMap};
use litkit_ir_text::{Numbering, Printer};
use std::io::Write;
use std::sync::Arc;

/// What the manager and its observers need of a unit.
pub trait Unit {
    fn log(&self) -> &Log;

    fn cache(&mut self) -> &mut Cache;

    fn module(&self) -> &Module;

    /// The functions that it has or is part of.
    fn functions(&self) -> &[Global];

    /// The one function that it is, or is part of. That is out of the module meanwhile.
    fn body(&self) -> Option<&Function> {
        None
    }

    /// Whether a pass has deleted it.
    fn is_gone(&self) -> bool {
        false
    }

    /// Whether it is one function, or part of one, in any form.
    fn is_function(&self) -> bool {
        self.body().is_some()
    }

    /// Whether its text is machine code.
    fn is_machine_code(&self) -> bool {
        false
    }

    /// What traces call it.
    fn name(&self) -> BString;

    /// How many it has of what, for traces.
    fn size(&self) -> Option<(usize, &'static str)> {
        None
    }

    /// Its text, as far as it is in the functions that are to be printed.
    fn print(&self, out: &mut Vec<u8>) {
        print_functions(self, out);
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        invalidate_own(self, preserved);
    }

    /// Passes the log's text on, if this is the thread that can.
    fn flush(&mut self) {}
}

fn invalidate_own(unit: &mut (impl Unit + ?Sized), preserved: &Preserved) {
    for class in unit.cache().invalidate(preserved) {
        unit.log().trace_analysis("Invalidating", class, || unit.name());
    }
}

/// Each function of a unit that is to be printed, with its body unless it is a declaration.
pub(crate) fn printed_functions(
    unit: &(impl Unit + ?Sized),
) -> impl Iterator<Item = (Global, Option<&Function>)> {
    let is_printed =
        |global: &&Global| unit.log().options().functions.has(unit.module().name(**global));
    unit.functions()
        .iter()
        .filter(is_printed)
        .map(|&global| (global, unit.body().or(unit.module().body(global))))
}

fn print_functions(unit: &(impl Unit + ?Sized), out: &mut Vec<u8>) {
    let module = unit.module();
    for (global, body) in printed_functions(unit) {
        let numbering = body.map_or_else(
            || Numbering::of_module(module, &[]),
            |f| Numbering::of_function(module, f),
        );
        let mut printer = Printer::new(&numbering);
        out.append(
            &mut match body {
                Some(body) => printer.function(body),
                None => printer.global(global),
            }
            .out,
        );
    }
}

/// The whole module that a unit is in.
pub(crate) fn print_module(unit: &(impl Unit + ?Sized), out: &mut Vec<u8>) {
    let taken = unit.body();
    let numbering = Numbering::of_module(unit.module(), taken.as_slice());
    out.append(&mut Printer::new(&numbering).whole_module(taken.as_slice()).out);
}

macro_rules! levels {
    ($($level:ident $pass:ident $unit:ident $keyword:literal $title:literal $manager:literal $required_of:literal;)*) => {$(
        pub struct $level;

        pub type $pass = Pass<$level>;

        impl Level for $level {
            type Unit<'a> = $unit<'a>;

            const KEYWORD: &'static str = $keyword;
            const TITLE: &'static str = $title;
            const MANAGER: &'static str = $manager;
            const REQUIRED_OF: &'static str = $required_of;
        }

        impl $unit<'_> {
            /// An analysis: the cached result, or else a new one.
            pub fn get<A: Analysis<$level>>(&mut self) -> Arc<A> {
                cache::get::<$level, A>(self)
            }
        }
    )*};
}

levels! {
    ModuleLevel ModulePass ModuleUnit "module" "Module" "PassManager<Module>"
        "llvm::Module, llvm::AnalysisManager<Module>";
    CycleLevel CyclePass CycleUnit "cgscc" "CGSCC"
        "PassManager<LazyCallGraph::SCC, CGSCCAnalysisManager, LazyCallGraph &, CGSCCUpdateResult &>"
        "llvm::LazyCallGraph::SCC, llvm::AnalysisManager<LazyCallGraph::SCC, LazyCallGraph &>, \
         llvm::LazyCallGraph &, llvm::CGSCCUpdateResult &";
    FunctionLevel FunctionPass FunctionUnit "function" "Function" "PassManager<Function>"
        "llvm::Function, llvm::AnalysisManager<Function>";
    LoopLevel LoopPass LoopUnit "loop" "Loop"
        "PassManager<Loop, LoopAnalysisManager, LoopStandardAnalysisResults &, LPMUpdater &>"
        "llvm::Loop, llvm::AnalysisManager<Loop, LoopStandardAnalysisResults &>, \
         llvm::LoopStandardAnalysisResults &, llvm::LPMUpdater &";
}

pub struct ModuleUnit<'a> {
    pub module: &'a mut Module,
    pub log: &'a Log,
    pub(crate) cache: &'a mut Cache,
    pub(crate) function_caches: &'a mut SecondaryMap<Global, Cache>,
    pub(crate) sink: &'a mut dyn Write,
}

impl ModuleUnit<'_> {
    pub(crate) fn reborrow(&mut self) -> ModuleUnit<'_> {
        let ModuleUnit { module, log, cache, function_caches, sink } = self;
        ModuleUnit { module, log, cache, function_caches, sink }
    }

    /// Forgets the analyses of a function whose body has changed.
    pub fn invalidate_function(&mut self, global: Global) {
        self.invalidate_functions(Some(&[global]), &Preserved::NONE);
    }

    fn invalidate_functions(&mut self, functions: Option<&[Global]>, preserved: &Preserved) {
        for &global in
            functions.unwrap_or(self.module.functions()).iter().filter(|_| !preserved.inner)
        {
            for class in self.function_caches[global].invalidate(preserved) {
                self.log.trace_analysis("Invalidating", class, || self.module.name(global).into());
            }
        }
    }
}

impl Unit for ModuleUnit<'_> {
    fn log(&self) -> &Log {
        self.log
    }

    fn cache(&mut self) -> &mut Cache {
        self.cache
    }

    fn module(&self) -> &Module {
        self.module
    }

    fn functions(&self) -> &[Global] {
        self.module.functions()
    }

    fn name(&self) -> BString {
        "[module]".into()
    }

    fn print(&self, out: &mut Vec<u8>) {
        match self.log.options().functions {
            crate::Selection::All => print_module(self, out),
            _ => print_functions(self, out),
        }
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.invalidate_functions(None, preserved);
        invalidate_own(self, preserved);
    }

    fn flush(&mut self) {
        // Nobody is left to tell if standard error is closed.
        self.log.write(|text| _ = self.sink.write_all(text.drain(..).as_slice()));
    }
}

/// Functions that call each other, or one that is in no such cycle.
pub struct CycleUnit<'a> {
    pub outer: ModuleUnit<'a>,
    pub functions: Vec<Global>,
    pub walk: &'a mut Walk,
    pub(crate) cache: Cache,
}

impl Unit for CycleUnit<'_> {
    fn log(&self) -> &Log {
        self.outer.log
    }

    fn cache(&mut self) -> &mut Cache {
        &mut self.cache
    }

    fn module(&self) -> &Module {
        self.outer.module
    }

    fn functions(&self) -> &[Global] {
        &self.functions
    }

    fn is_gone(&self) -> bool {
        self.functions.is_empty()
    }

    fn name(&self) -> BString {
        const SHOWN: usize = 9;
        let mut names: Vec<_> =
            self.functions.iter().map(|&global| self.module().name(global)).collect();
        if names.len() > SHOWN {
            names.splice(SHOWN..names.len() - 1, [&b"..."[..]]);
        }
        [b"(", &bstr::join(", ", names)[..], b")"].concat().into()
    }

    fn size(&self) -> Option<(usize, &'static str)> {
        Some((self.functions.len(), "node"))
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        self.outer.invalidate_functions(Some(&self.functions), preserved);
        invalidate_own(self, preserved);
        if preserved.means_changed() && !preserved.inner {
            self.functions.clone().into_iter().for_each(|function| self.note_change(function));
        }
        self.update();
    }

    fn flush(&mut self) {
        self.outer.flush();
    }
}

/// Other functions' bodies are not in `module`: other threads may be changing them.
pub struct FunctionUnit<'a> {
    pub module: &'a Module,
    pub function: &'a mut Function,
    pub log: &'a Log,
    pub(crate) cache: &'a mut Cache,
    pub(crate) module_cache: &'a Cache,
    pub(crate) global: [Global; 1],
}

impl FunctionUnit<'_> {
    pub(crate) fn reborrow(&mut self) -> FunctionUnit<'_> {
        let FunctionUnit { module, function, log, cache, module_cache, global } = self;
        FunctionUnit { module, function, log, cache, module_cache, global: *global }
    }

    /// An analysis of the module, if it has been computed.
    pub fn of_module<A: Analysis<ModuleLevel>>(&self) -> Option<Arc<A>> {
        self.module_cache.peek()
    }

    /// An analysis to keep up to date while the function changes, until [`Self::put`].
    pub fn take<A: Analysis<FunctionLevel> + Clone>(&mut self) -> A {
        let result = self.get::<A>();
        self.cache.release::<A>();
        Arc::unwrap_or_clone(result)
    }

    pub fn put<A: Analysis<FunctionLevel>>(&mut self, result: A) {
        self.cache.insert::<FunctionLevel, A>(Arc::new(result));
    }
}

impl Unit for FunctionUnit<'_> {
    fn log(&self) -> &Log {
        self.log
    }

    fn cache(&mut self) -> &mut Cache {
        self.cache
    }

    fn module(&self) -> &Module {
        self.module
    }

    fn functions(&self) -> &[Global] {
        &self.global
    }

    fn body(&self) -> Option<&Function> {
        Some(self.function)
    }

    fn name(&self) -> BString {
        self.module.name(self.function.global()).into()
    }

    fn size(&self) -> Option<(usize, &'static str)> {
        Some((self.function.all_insts().count(), "instruction"))
    }
}

/// A loop pass keeps the function's [`Loops`] up to date.
pub struct LoopUnit<'a> {
    pub outer: FunctionUnit<'a>,
    pub current: Loop,
    pub queue: &'a mut crate::LoopQueue,
    /// What the loop was called, once it is gone.
    pub(crate) former_name: Option<BString>,
    pub(crate) cache: Cache,
}

impl LoopUnit<'_> {
    pub fn loops(&self) -> Arc<Loops> {
        self.outer.cache.peek().expect("loop passes preserve the loops")
    }

    /// Says that this loop, which has or had this header, may be gone or have another number.
    pub fn find_again(&mut self, header: Block, name: BString) {
        match self.loops().headed_by(header) {
            Some(current) => self.current = current,
            None => self.former_name = Some(name),
        }
    }
}

impl Unit for LoopUnit<'_> {
    fn log(&self) -> &Log {
        self.outer.log
    }

    fn cache(&mut self) -> &mut Cache {
        &mut self.cache
    }

    fn module(&self) -> &Module {
        self.outer.module
    }

    fn functions(&self) -> &[Global] {
        self.outer.functions()
    }

    fn body(&self) -> Option<&Function> {
        self.outer.body()
    }

    fn name(&self) -> BString {
        if let Some(name) = &self.former_name {
            return name.clone();
        }
        let header = self.outer.function.name(self.loops().header(self.current));
        let header = if header.is_empty() { b"<unnamed loop>" } else { header };
        [b"loop %", header, b" in function ", self.outer.name().as_bytes()].concat().into()
    }

    fn is_gone(&self) -> bool {
        self.former_name.is_some()
    }

    fn print(&self, out: &mut Vec<u8>) {
        if self.is_gone() || printed_functions(self).next().is_none() {
            return;
        }
        let (f, loops) = (&*self.outer.function, self.loops());
        let numbering = Numbering::of_function(self.module(), f);
        let mut printer = Printer::new(&numbering);
        printer.enter(f);
        if self.log().options().loop_function_scope {
            printer.out.extend(b" (loop: ");
            printer.operand(loops.header(self.current).into()).out.extend(b")\n");
            return out.append(&mut printer.function(f).out);
        }
        if let Some(preheader) = preheader(f, &loops, self.current) {
            printer.out.extend(b"\n; Preheader:");
            printer.block(preheader).out.extend(b"\n; Loop:");
        }
        loops.nodes(self.current).iter().for_each(|&block| _ = printer.block(block));
        for (index, (_, exit)) in loops.exit_edges(&Cfg(f), self.current).enumerate() {
            printer.out.extend(if index == 0 { &b"\n; Exit blocks"[..] } else { b"" });
            printer.block(exit);
        }
        out.append(&mut printer.out);
    }

    fn invalidate(&mut self, preserved: &Preserved) {
        invalidate_own(self, preserved);
        if preserved.means_changed() {
            self.outer.invalidate(&preserved.clone().and::<Loops>());
        }
    }
}
