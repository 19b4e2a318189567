//! What the back end's passes run on: one function, first as IR and then as machine code.

use crate::allocate::{Intervals, Placement, Traffic};
use crate::machine::{self, Block, BlockData, Cfg, MachineFunction};
use crate::output::{Output, Piece};
use crate::target::Target;
use bstr::BString;
use cranelift_entity::PrimaryMap;
use litkit_analysis::BranchProbabilities;
use litkit_graph::{DominatorTree, LoopForest};
use litkit_ir::{Function, Global, Module};
use litkit_ir_text::{Numbering, Printer};
use litkit_passes::remarks::{Kind, Remark, function_location, function_name};
use litkit_passes::{Cache, Level, Log, Pass, Preserved, Unit};

pub(crate) struct MachineLevel;

pub(crate) type MachinePass = Pass<MachineLevel>;

impl Level for MachineLevel {
    type Unit<'a> = MachineUnit<'a>;

    const KEYWORD: &'static str = "machine-function";
    const TITLE: &'static str = "MachineFunction";
    const MANAGER: &'static str = "FunctionPass Manager";
    const REQUIRED_OF: &'static str = "llvm::MachineFunction";
}

/// What one pass leaves for later ones. None of it outlasts a list of passes.
#[derive(Default)]
pub(crate) struct Analyses {
    pub cfg: Option<Cfg>,
    pub dominators: Option<DominatorTree<Block>>,
    pub loops: Option<LoopForest<Block>>,
    /// The blocks have them, and passes that add blocks keep them up to date.
    pub has_frequencies: bool,
    pub intervals: Option<Intervals>,
    pub placement: Option<Placement>,
    /// For the verifier to compare with the allocated code.
    pub unallocated: Option<PrimaryMap<Block, BlockData>>,
}

impl Analyses {
    pub(crate) fn forget_graph(&mut self) {
        (self.cfg, self.dominators, self.loops) = (None, None, None);
    }
}

pub(crate) struct MachineUnit<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub log: &'a Log,
    /// Until instructions are selected.
    pub ir: &'a mut Option<Box<Function>>,
    pub probabilities: Option<BranchProbabilities>,
    pub f: &'a mut MachineFunction,
    pub analyses: Analyses,
    /// For the last passes.
    pub output: Option<&'a Output<'a>>,
    pub piece: &'a mut Option<Piece>,
    pub cache: Cache,
}

pub(crate) static DOMINATORS: MachinePass =
    MachinePass::new("machinedomtree", "MachineDominator Tree Construction", |unit| {
        unit.find_dominators()
    })
    .analysis();
pub(crate) static LOOPS: MachinePass =
    MachinePass::new("machine-loops", "Machine Natural Loop Construction", |unit| {
        unit.find_loops()
    })
    .analysis();
pub(crate) static FREQUENCIES: MachinePass =
    MachinePass::new("machine-block-freq", "Machine Block Frequency Analysis", |unit| {
        unit.find_frequencies()
    })
    .analysis();

/// Notes whether the frequencies are there. It is for whoever needs them to ask.
pub(crate) static LAZY_FREQUENCIES: MachinePass =
    MachinePass::new("lazy-machine-block-freq", "Lazy Machine Block Frequency Analysis", |unit| {
        unit.analyses.has_frequencies &= !unit.f.is_laid_out;
        Preserved::ALL
    })
    .analysis();

pub(crate) static REMARK_EMITTER: MachinePass =
    MachinePass::new("machine-opt-remark-emitter", "Machine Optimization Remark Emitter", |unit| {
        if unit.log.options().remarks.with_hotness {
            unit.demand_frequencies();
        }
        Preserved::ALL
    })
    .analysis();

impl MachineUnit<'_> {
    fn find_dominators(&mut self) -> Preserved {
        self.analyses.dominators =
            Some(DominatorTree::new(self.analyses.cfg.get_or_insert_with(|| Cfg::new(self.f))));
        Preserved::ALL
    }

    fn find_loops(&mut self) -> Preserved {
        let Analyses { cfg, dominators, loops, .. } = &mut self.analyses;
        *loops = cfg
            .as_ref()
            .zip(dominators.as_ref())
            .map(|(cfg, dominators)| LoopForest::new(cfg, dominators));
        Preserved::ALL
    }

    fn find_frequencies(&mut self) -> Preserved {
        if let Analyses { cfg: Some(cfg), loops: Some(loops), has_frequencies, .. } =
            &mut self.analyses
        {
            if self.f.order.len() > 1 {
                self.f.set_frequencies(cfg, loops);
            }
            *has_frequencies = true;
            self.log.debug("block-freq", |out| {
                out.extend([b"block-frequency: ", self.module.name(self.f.global), b"\n"].concat());
                self.f.order.iter().for_each(|&block| {
                    put!(out, " - bb.{}: {}\n", block.as_u32(), self.f.blocks[block].frequency)
                });
            });
        }
        Preserved::ALL
    }

    fn demand_frequencies(&mut self) {
        let log = self.log;
        let say = |what: &str| log.debug("lazy-machine-block-freq", |out| put!(out, "{what}\n"));
        if self.analyses.has_frequencies {
            return say("MachineBlockFrequencyInfo is available");
        }
        say("Building MachineBlockFrequencyInfo on the fly");
        if self.analyses.loops.is_none() {
            say("Building LoopInfo on the fly");
            if self.analyses.dominators.is_none() {
                say("Building DominatorTree on the fly");
                self.find_dominators();
            }
            self.find_loops();
        }
        self.find_frequencies();
    }

    /// About the function as a whole, and so as hot as its entry.
    pub(crate) fn remark(
        &self,
        kind: Kind,
        pass: &'static str,
        name: &'static str,
        make: impl FnOnce(Remark) -> Remark,
    ) {
        self.log.remark(kind, pass, name, |remark| {
            let (f, is_wanted) = (
                &*self.f,
                self.analyses.has_frequencies && self.log.options().remarks.with_hotness,
            );
            let hotness = f.entry_count.filter(|_| is_wanted).map(|count| {
                (count as f64 * f64::from(f.blocks[f.entry()].frequency)).round() as u64
            });
            make(
                remark
                    .in_function(function_name(self.module, f.global))
                    .at(function_location(self.module, f.global))
                    .with_hotness(hotness),
            )
        });
    }

    pub(crate) fn report_spills(&self, traffic: Traffic) {
        let kinds = [
            ("NumSpills", "TotalSpillsCost", "spills", traffic.spills),
            ("NumReloads", "TotalReloadsCost", "reloads", traffic.reloads),
        ];
        if traffic.spills.0 + traffic.reloads.0 > 0 {
            self.remark(Kind::Missed, "regalloc", "SpillReloadCopies", |remark| {
                let counted = kinds.into_iter().filter(|kind| kind.3.0 > 0).fold(
                    remark,
                    |remark, (count_key, cost_key, noun, (count, cost))| {
                        remark
                            .value(count_key, count)
                            .text(format!(" {noun} "))
                            .real(cost_key, cost.into())
                            .text(format!(" total {noun} cost "))
                    },
                );
                counted.text("generated in function")
            });
        }
    }

    pub(crate) fn fail(&self, cause: &str) -> Preserved {
        self.log.fail(
            [b"error: in function '", self.module.name(self.f.global), b"': ", cause.as_bytes()]
                .concat(),
        );
        Preserved::ALL
    }

    pub(crate) fn refuse(&self, construct: &str) -> Preserved {
        self.fail(&format!("{construct} is not supported"))
    }
}

impl Unit for MachineUnit<'_> {
    fn log(&self) -> &Log {
        self.log
    }

    fn cache(&mut self) -> &mut Cache {
        &mut self.cache
    }

    fn module(&self) -> &Module {
        self.module
    }

    fn functions(&self) -> &[Global] {
        std::slice::from_ref(&self.f.global)
    }

    fn is_function(&self) -> bool {
        true
    }

    fn is_machine_code(&self) -> bool {
        self.ir.is_none()
    }

    fn name(&self) -> BString {
        self.module.name(self.f.global).into()
    }

    fn print(&self, out: &mut Vec<u8>) {
        match self.ir.as_deref() {
            Some(body) => out.append(
                &mut Printer::new(&Numbering::of_function(self.module, body)).function(body).out,
            ),
            None => machine::print(self.module, self.f, out),
        }
    }

    /// The passes say themselves what they spoil.
    fn invalidate(&mut self, _: &Preserved) {}
}
