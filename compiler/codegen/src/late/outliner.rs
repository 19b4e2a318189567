//! Makes a function of each sequence that occurs often enough to save space so.
//!
//! A sequence that ends in a return is jumped to. Any other is called, which is possible where the
//! link register is saved and holds no value.

use crate::machine::{Block, Implicit, MachineFunction};
use crate::symbols::{helper_function, symbol};
use crate::target::{SCRATCH, SECOND_SCRATCH, Scope, Traits};
use litkit_aarch64::{Effects, Inst, Marks, Op, Operand, Part, Reg, RegSet};
use litkit_emit::{Address, Place};
use litkit_ir::{Attr, Linkage, Module};
use rustc_hash::FxHashMap;

const LONGEST: usize = 32;

/// An instruction apart from its function: without its origin, and with its address spelled out.
type Plain = (Inst, Option<Address>);

/// An instruction's place, and its number among the distinct ones, unless it must stay.
struct Entry {
    function: usize,
    block: Block,
    position: usize,
    letter: Option<u32>,
    may_call: bool,
}

fn plain(f: &MachineFunction, inst: &Inst) -> Option<Plain> {
    if inst.op == Op::Return {
        return Some((Inst::plain(Op::Return, ()), None));
    }
    // A linker's veneer may change the scratch registers on the way.
    let special = [SCRATCH, SECOND_SCRATCH, Reg::LR].into_iter().collect();
    let ((reads, writes), mut plain, mut address) =
        (f.touched(inst), Inst { origin: 0, marks: Marks::empty(), ..*inst }, None);
    for operand in &mut plain.operands {
        if let Some((number, part)) = operand.as_address() {
            (address, *operand) = (Some(f.addresses[number as usize]), Operand::address(0, part));
        }
    }
    let is_bound = inst.has(Effects::PSEUDO | Effects::BRANCHES | Effects::OTHER)
        || inst.marks.contains(Marks::FRAME)
        || (reads | writes).meets(special);
    (!is_bound
        && !writes.has(Reg::SP)
        && address.is_none_or(|address| matches!(address.place, Place::Symbol(_))))
    .then_some((plain, address))
}

/// All instructions of the functions that take part, with the distinct ones.
fn spell(functions: &[&mut MachineFunction]) -> (Vec<Entry>, Vec<Plain>) {
    let (mut entries, mut letters, mut alphabet) = (Vec::new(), FxHashMap::default(), Vec::new());
    for (function, f) in functions.iter().enumerate() {
        let holds_value = f.insts().any(|inst| {
            !inst.marks.contains(Marks::FRAME) && inst.regs().any(|(_, reg)| reg == Reg::LR)
        });
        for &block in &f.order {
            let (insts, mut is_in_frame) = (&f.blocks[block].insts, f.blocks[block].is_in_frame);
            for (position, inst) in insts.iter().enumerate() {
                if inst.marks.contains(Marks::FRAME) && inst.regs().any(|(_, reg)| reg == Reg::LR) {
                    is_in_frame = inst.has(Effects::STORES);
                }
                let letter = plain(f, inst).map(|plain| {
                    *letters.entry(plain).or_insert_with(|| {
                        alphabet.push(plain);
                        alphabet.len() as u32 - 1
                    })
                });
                entries.push(Entry {
                    function,
                    block,
                    position,
                    letter,
                    may_call: is_in_frame && f.frame.saves_link && !holds_value,
                });
            }
            entries.push(Entry {
                function,
                block,
                position: insts.len(),
                letter: None,
                may_call: false,
            });
        }
    }
    (entries, alphabet)
}

/// Returns the new functions. Without `everywhere`, only those with `minsize` take part.
pub(crate) fn run<'f>(
    module: &Module,
    functions: impl Iterator<Item = &'f mut MachineFunction>,
    everywhere: bool,
) -> Vec<MachineFunction> {
    let takes_part = |f: &&mut MachineFunction| {
        let (data, attrs) = (&module[f.global], module[f.global].attrs().function(module.cx));
        let is_hardened = f.traits.signs_return_address != Scope::Never || f.traits.hardens_returns;
        let is_wanted = (everywhere || attrs.has(module.cx, Attr::MinSize))
            && attrs.string(module.cx, "nooutline").is_none();
        is_wanted
            && f.traits.optimizes
            && data.section.is_empty()
            && !is_hardened
            && f.bundles.is_empty()
            && f.asms.is_empty()
    };
    let mut functions: Vec<_> = functions.filter(takes_part).collect();
    let ((mut entries, alphabet), mut outlined) = (spell(&functions), Vec::new());
    for length in (2..=LONGEST.min(entries.len())).rev() {
        let (mut groups, mut numbers) =
            (Vec::<(Vec<u32>, Vec<usize>)>::new(), FxHashMap::default());
        for (start, window) in entries.windows(length).enumerate() {
            let Some(word) = window.iter().map(|entry| entry.letter).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            if window[0].may_call || alphabet[word[length - 1] as usize].0.op == Op::Return {
                let group = *numbers.entry(word.clone()).or_insert(groups.len());
                groups.extend((group == groups.len()).then(|| (word, Vec::new())));
                groups[group].1.push(start);
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.1.len()));
        for (word, mut starts) in groups {
            let mut free_from = 0;
            starts.retain(|&start| {
                let is_free = start >= free_from
                    && entries[start..start + length].iter().all(|entry| entry.letter.is_some());
                free_from = if is_free { start + length } else { free_from };
                is_free
            });
            let returns = alphabet[word[length - 1] as usize].0.op == Op::Return;
            if starts.len() * (length - 1) <= length + usize::from(!returns) {
                continue;
            }
            let new = function_of(
                module,
                outlined.len(),
                word.iter().map(|&letter| alphabet[letter as usize]),
            );
            for start in starts {
                let Entry { function, block, position, .. } = entries[start];
                replace(functions[function], block, position..position + length, &new, returns);
                entries[start..start + length].iter_mut().for_each(|entry| entry.letter = None);
            }
            outlined.push(new);
        }
    }
    for f in functions {
        f.blocks.values_mut().for_each(|block| block.insts.retain(|inst| inst.op != Op::Nothing));
    }
    outlined
}

fn function_of(
    module: &Module,
    number: usize,
    body: impl Iterator<Item = Plain>,
) -> MachineFunction {
    let mut names =
        (0..).map(|attempt| format!("OUTLINED_FUNCTION_{number}{}", "_".repeat(attempt)));
    let global = helper_function(
        module,
        &names.find(|name| module.find(name).is_none()).unwrap_or_default(),
        Linkage::Internal,
    );
    let mut f = MachineFunction::of_code(
        global,
        Traits { has_unwind_table: true, ..Traits::default() },
        Vec::new(),
    );
    let (entry, exit) =
        (f.entry(), Inst::plain(Op::Return, (0, f.add_implicit(Implicit::default()))));
    for (mut inst, address) in body.filter(|(inst, _)| inst.op != Op::Return) {
        for (operand, address) in
            inst.operands.iter_mut().flat_map(|operand| Some(operand).zip(address))
        {
            *operand = operand
                .as_address()
                .map_or(*operand, |(_, part)| f.address(address.place, address.offset, part));
        }
        f.blocks[entry].insts.push(inst);
    }
    f.blocks[entry].insts.push(exit);
    f
}

/// The other instructions keep their positions until all sequences are found.
fn replace(
    f: &mut MachineFunction,
    block: Block,
    range: std::ops::Range<usize>,
    callee: &MachineFunction,
    returns: bool,
) {
    let (reads, writes) = callee
        .insts()
        .map(|inst| callee.touched(inst))
        .fold((RegSet::EMPTY, RegSet::of(Reg::LR)), |all, own| {
            (all.0 | (own.0 - all.1), all.1 | own.1)
        });
    let (target, implicit) = (
        f.address(Place::Symbol(symbol(callee.global)), 0, Part::Whole),
        f.add_implicit(Implicit { reads, writes, ..Implicit::default() }),
    );
    let insts = &mut f.blocks[block].insts[range];
    let call = Inst {
        origin: insts[0].origin,
        ..Inst::plain(if returns { Op::TailCall } else { Op::Call }, (target, implicit))
    };
    insts.fill(Inst::plain(Op::Nothing, ()));
    insts[0] = call;
}
