//! The passes, in order. Each function goes through two lists of them on its own; between the two
//! stands the one pass that needs all functions.

use crate::improve::{branches, copies, dead_code, extensions, flags, pairs, sharing};
use crate::late::{
    branch_targets, bundles, frame, jump_tables, layout, outliner, pseudos, relaxation, signing,
    speculation, unwind_state,
};
use crate::machine::MachineFunction;
use crate::output::{self, Output, Piece};
use crate::target::Target;
use crate::unit::{DOMINATORS, FREQUENCIES, LAZY_FREQUENCIES, LOOPS, MachineLevel, REMARK_EMITTER};
use crate::{MachinePass, MachineUnit, Options, Outlining, allocate, expand, select, verify};
use bstr::BString;
use litkit_ir::{Function, Global, Module};
use litkit_passes::{Cache, Level, Log, Pass, Preserved, Sequence, Unit};
use std::io::Write;

/// With fewer instructions, starting threads costs more than it saves.
const PARALLEL_INSTRUCTIONS: usize = 4_000;

type List = Vec<&'static MachinePass>;

fn early(options: &Options) -> List {
    let prepare = [&expand::stack_protector::PASS, &expand::PASS];
    let machine: &[_] = match options.level {
        0 => &[
            &select::PASS,
            &allocate::ORDER_COPIES,
            &allocate::INTERVALS,
            &allocate::FAST,
            &frame::PASS,
            &pseudos::PASS,
            &layout::PASS,
        ],
        _ => &[
            &select::PROBABILITIES,
            &select::PASS,
            &extensions::PASS,
            &DOMINATORS,
            &LOOPS,
            &FREQUENCIES,
            &sharing::PASS,
            &flags::PASS,
            &dead_code::PASS,
            &pairs::PASS,
            &allocate::ORDER_COPIES,
            &allocate::INTERVALS,
            &allocate::COALESCE,
            &allocate::PLACEMENT,
            &LAZY_FREQUENCIES,
            &REMARK_EMITTER,
            &allocate::GREEDY,
            &copies::PASS,
            &frame::PASS,
            &pseudos::PASS,
            &pairs::PASS,
            &branches::FOLD,
            &branches::PLACE,
            &layout::PASS,
        ],
    };
    prepare.into_iter().chain(verified(options, machine)).collect()
}

fn late(options: &Options) -> List {
    let mut passes =
        vec![&speculation::PASS, &signing::PASS, &branch_targets::PASS, &relaxation::PASS];
    passes.extend((options.level > 0).then_some(&jump_tables::PASS));
    passes.extend([
        &unwind_state::PASS,
        &bundles::PASS,
        &LAZY_FREQUENCIES,
        &REMARK_EMITTER,
        &output::PRINTER,
    ]);
    // What the outliner has left is checked first.
    options
        .verifies
        .then_some(&verify::PASS)
        .into_iter()
        .chain(verified(options, &passes))
        .collect()
}

fn verified(options: &Options, passes: &[&'static MachinePass]) -> List {
    passes
        .iter()
        .flat_map(|&pass| {
            [pass]
                .into_iter()
                .chain((options.verifies && pass.does_work()).then_some(&verify::PASS))
        })
        .collect()
}

static EARLY: Pass<ProgramLevel> =
    Pass::<ProgramLevel>::new("", "Function Pass Manager", |program| program.each_function(early))
        .container();

static OUTLINER: Pass<ProgramLevel> =
    Pass::<ProgramLevel>::new("machine-outliner", "Machine Outliner", |program| {
        let everywhere = program.target.options.outlining == Outlining::Everywhere;
        let outlined = outliner::run(
            program.module,
            program.work.iter_mut().map(|work| &mut work.f),
            everywhere,
        );
        program.add(outlined);
        Preserved::ALL
    })
    .required();

static LATE: Pass<ProgramLevel> =
    Pass::<ProgramLevel>::new("", "Function Pass Manager", |program| {
        program.add(speculation::thunks(program.module, program.work.iter().map(|work| &work.f)));
        match Output::new(program.module, program.target, program.work.iter().map(|work| &work.f)) {
            Ok(output) => program.output = Some(output),
            Err((global, construct)) => program.log.fail(
                [
                    b"error: in '",
                    program.module.name(global),
                    b"': ",
                    construct.as_bytes(),
                    b" is not supported",
                ]
                .concat(),
            ),
        }
        program.each_function(late)
    })
    .container();

fn outlines(options: &Options) -> bool {
    options.level > 0 && options.outlining != Outlining::Never
}

/// For `-debug-pass=Arguments`, and with `is_whole` for `=Structure`.
pub(crate) fn outline(options: &Options, is_whole: bool) -> String {
    let rows = |list: List| {
        [(2, MachineLevel::MANAGER, "")]
            .into_iter()
            .chain(list.into_iter().map(|pass| (3, pass.class(), pass.name())))
    };
    let outliner = outlines(options).then(|| (2, OUTLINER.class(), OUTLINER.name()));
    let rows: Vec<_> = [(1, ProgramLevel::MANAGER, "")]
        .into_iter()
        .chain(rows(early(options)))
        .chain(outliner)
        .chain(rows(late(options)))
        .collect();
    let arguments: String =
        rows.iter().filter(|row| !row.2.is_empty()).map(|row| format!(" -{}", row.2)).collect();
    let structure: String = rows
        .iter()
        .filter(|_| is_whole)
        .map(|(depth, class, _)| format!("{}{class}\n", "  ".repeat(*depth)))
        .collect();
    format!("Pass Arguments: {arguments}\n{structure}")
}

/// A function on its way.
struct Work {
    ir: Option<Box<Function>>,
    f: MachineFunction,
    piece: Option<Piece>,
}

struct ProgramLevel;

impl Level for ProgramLevel {
    type Unit<'a> = Program<'a>;

    const KEYWORD: &'static str = "module";
    const TITLE: &'static str = "Module";
    const MANAGER: &'static str = "ModulePass Manager";
    const REQUIRED_OF: &'static str = "llvm::Module";
}

struct Program<'a> {
    module: &'a Module,
    target: &'a Target,
    log: &'a Log,
    sink: &'a mut dyn Write,
    work: Vec<Work>,
    is_large: bool,
    output: Option<Output<'a>>,
    cache: Cache,
}

/// The error output goes to `sink` as it comes.
pub(crate) fn run<'a>(
    module: &'a Module,
    target: &'a Target,
    bodies: impl IntoIterator<Item = Box<Function>>,
    log: &'a Log,
    sink: &'a mut dyn Write,
) -> Option<(litkit_emit::Unit, Vec<Piece>)> {
    let start = |body: Box<Function>| Work {
        f: MachineFunction::new(body.global(), Default::default()),
        ir: Some(body),
        piece: None,
    };
    let work: Vec<_> = bodies.into_iter().map(start).collect();
    let size: usize = work.iter().flat_map(|work| &work.ir).map(|body| body.inst_bound()).sum();
    let mut program = Program {
        module,
        target,
        log,
        sink,
        work,
        is_large: size >= PARALLEL_INSTRUCTIONS,
        output: None,
        cache: Cache::default(),
    };
    Sequence::new(
        [&EARLY].into_iter().chain(outlines(&target.options).then_some(&OUTLINER)).chain([&LATE]),
    )
    .run(&mut program);
    let pieces = program.work.into_iter().map(|work| work.piece).collect::<Option<_>>();
    program.output.map(|output| output.unit).zip(pieces).filter(|_| !log.has_failed())
}

impl Program<'_> {
    fn add(&mut self, functions: Vec<MachineFunction>) {
        self.work.extend(functions.into_iter().map(|f| Work { ir: None, f, piece: None }));
    }

    fn each_function(&mut self, list: fn(&Options) -> List) -> Preserved {
        let (module, target, output) = (self.module, self.target, self.output.as_ref());
        let passes = Sequence::new(list(&target.options));
        let work = if self.log.has_failed() { &mut [][..] } else { &mut self.work[..] };
        let size =
            |work: &Work| work.ir.as_ref().map_or(work.f.order.len(), |body| body.inst_bound());
        self.log.each(work, self.is_large.then_some(size), |Work { ir, f, piece }, log| {
            let (probabilities, analyses, cache) = Default::default();
            passes.run(&mut MachineUnit {
                module,
                target,
                log,
                ir,
                probabilities,
                f,
                analyses,
                output,
                piece,
                cache,
            });
            if piece.is_some() {
                *f = MachineFunction::new(f.global, f.traits);
            }
        });
        Preserved::ALL
    }
}

impl Unit for Program<'_> {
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
        self.module.functions()
    }

    fn is_machine_code(&self) -> bool {
        true
    }

    fn name(&self) -> BString {
        self.module.id.as_slice().into()
    }

    fn print(&self, out: &mut Vec<u8>) {
        self.work.iter().for_each(|work| crate::machine::print(self.module, &work.f, out));
    }

    fn flush(&mut self) {
        // Nobody is left to tell if standard error is closed.
        self.log.write(|text| _ = self.sink.write_all(text.drain(..).as_slice()));
    }
}
