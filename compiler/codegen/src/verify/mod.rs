//! `-verify-machineinstrs`: operands, the graph, liveness, and the allocation itself.

mod allocation;

use crate::machine::{self, Block, Class, MachineFunction, as_block};
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Effects, Inst, Op, Reg, RegSet};
use litkit_ir::EntityRef;
use litkit_passes::Preserved;
use rustc_hash::FxHashSet;

pub(crate) static PASS: MachinePass =
    MachinePass::new("machineverifier", "Verify generated machine code", run).inspector();

/// What is wrong, and where.
struct Fault(&'static str, Block, Option<Inst>);

type Verdict = Result<(), Fault>;

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &*unit.f;
    let original = unit.analyses.unallocated.take_if(|_| f.classes.is_empty());
    let allocation = || original.map_or(Ok(()), |original| allocation::check(f, &original));
    if let Err(Fault(what, block, inst)) = check(f).and_then(|()| allocation()) {
        let mut text = Vec::new();
        machine::print(unit.module, f, &mut text);
        text.extend(
            [
                b"*** Bad machine code: ",
                what.as_bytes(),
                b" ***\n- function:    ",
                unit.module.name(f.global),
            ]
            .concat(),
        );
        put!(&mut text, "\n- basic block: %bb.{}", block.index());
        if let Some(inst) = inst {
            put!(&mut text, "\n- instruction: ");
            f.print_inst(unit.module, &inst, &mut text);
        }
        unit.log.fail(text);
    }
    Preserved::ALL
}

fn check(f: &MachineFunction) -> Verdict {
    let placed: FxHashSet<Block> = f.order.iter().copied().collect();
    for (position, &block) in f.order.iter().enumerate() {
        let in_block = |what| Fault(what, block, None);
        check_edges(f, block, f.order.get(position + 1).copied(), &placed).map_err(in_block)?;
        let (mut has_flags, mut live) =
            (false, f.blocks[block].live_in | RegSet::span(Reg::FP, Reg::SP) | f.traits.reserved);
        for inst in &f.blocks[block].insts {
            let ((reads, writes), at) = (f.touched(inst), |what| Fault(what, block, Some(*inst)));
            check_operands(f, inst).map_err(at)?;
            if inst.has(Effects::READS_FLAGS) && !has_flags && !f.is_laid_out {
                return Err(at("The flags are read before they are set"));
            }
            if !f.classes.is_empty() && !(reads - live).is_empty() {
                return Err(at("Using an undefined physical register"));
            }
            has_flags = (has_flags || inst.has(Effects::SETS_FLAGS)) && !f.is_call(inst);
            live = f.implicit(inst).map_or(live | writes, |implicit| {
                (live - (writes - RegSet::of(Reg::FP))) | implicit.results
            });
        }
        if !f.classes.is_empty()
            && f.terminator(block).op != Op::Call
            && !(f.live_out(block) - live).is_empty()
        {
            return Err(in_block("A successor expects a register that holds no value"));
        }
    }
    check_definitions(f)
}

fn check_edges(
    f: &MachineFunction,
    block: Block,
    following: Option<Block>,
    placed: &FxHashSet<Block>,
) -> Result<(), &'static str> {
    let insts = &f.blocks[block].insts;
    let mut targets: FxHashSet<_> =
        insts.iter().flat_map(|inst| inst.operands).filter_map(as_block).collect();
    targets.extend(
        insts
            .iter()
            .filter(|inst| inst.op == Op::TableJump)
            .flat_map(|jump| &f.table(jump).targets),
    );
    let successors: FxHashSet<_> = f.successors(block).collect();
    let is_terminator =
        |inst: &Inst| inst.has(Effects::ENDS) || inst.operands[machine::NEXT].as_label().is_some();
    if !f.is_laid_out && insts.iter().position(is_terminator) != Some(insts.len().wrapping_sub(1)) {
        return Err("The block does not end in its only terminator");
    }
    if f.is_laid_out
        && !insts.iter().any(|inst| {
            inst.has(Effects::ENDS) && inst.number(0).is_none()
                || matches!(inst.op, Op::Return | Op::Unreachable)
        })
    {
        targets.insert(following.ok_or("The last block falls through")?);
    }
    let is_open = insts.iter().any(|inst| matches!(inst.op, Op::Br | Op::Asm));
    match () {
        _ if !successors.is_subset(placed) => Err("A successor is not in the function"),
        _ if !targets.is_subset(&successors) => Err("A target is not among the successors"),
        _ if !is_open && targets != successors => {
            Err("A successor is not the target of any branch")
        }
        _ => Ok(()),
    }
}

fn check_operands(f: &MachineFunction, inst: &Inst) -> Result<(), &'static str> {
    let (mut sample, mut files) = (*inst, Vec::new());
    for (position, reg) in inst.regs() {
        if reg.virtual_index().is_some_and(|index| index >= f.classes.len()) {
            return Err("A virtual register is unknown, or is left after allocation");
        }
        let is_vector = f.class(reg) != Class::General;
        files.push(is_vector);
        if inst.op.is_vector_operand(position).is_some_and(|expected| expected != is_vector) {
            return Err("An operand is in the wrong register file");
        }
        reg.virtual_index().inspect(|_| {
            sample.operands[position] = if is_vector { Reg::v(0) } else { Reg::x(0) }.into()
        });
    }
    let is_unfinished = inst.has(Effects::PSEUDO)
        || inst.operands.iter().any(|operand| operand.as_slot().is_some());
    match () {
        _ if inst.op == Op::Copy && files.contains(&true) && files.contains(&false) => {
            Err("A copy is between two register files")
        }
        _ if !is_unfinished && sample.encode().is_none() => {
            Err("An operand does not fit the instruction")
        }
        _ => Ok(()),
    }
}

/// No virtual register may be live where the function begins.
fn check_definitions(f: &MachineFunction) -> Verdict {
    let cfg = machine::Cfg::new(f);
    let undefined = (!f.classes.is_empty())
        .then(|| crate::allocate::Intervals::new(f, &cfg).live_on_entry())
        .flatten();
    let reader = |reg| {
        f.order.iter().find_map(|&block| {
            Some((
                block,
                *f.blocks[block].insts.iter().find(|inst| inst.read().any(|read| read == reg))?,
            ))
        })
    };
    undefined.and_then(reader).map_or(Ok(()), |(block, inst)| {
        Err(Fault("A virtual register is read on a path that does not write it", block, Some(inst)))
    })
}
