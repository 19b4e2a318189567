//! A function as machine code.
//!
//! Until its blocks are laid out, each ends in exactly one terminator. One that can fall through,
//! such as `cbz` or a call that may unwind, has the block that follows as its last operand. Until
//! registers are allocated, a virtual register is written by one instruction, by a few in a row, or
//! on the edges into a block, like a phi. Machine registers are live across blocks only where a
//! block says so. The flags never are.

mod cfg;
mod liveness;
mod print;

pub(crate) use cfg::Cfg;
pub(crate) use print::print;

use crate::target::Traits;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use litkit_aarch64::{Inst, Marks, Op, Operand, Part, Reg, RegSet, Size};
use litkit_emit::exceptions::Action;
use litkit_emit::{Address, Cfi, Place, SymbolId};
use litkit_ir::{Global, Node};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The operand of a terminator that has the block to fall through to.
pub(crate) const NEXT: usize = 3;
/// The operand of a call that has its landing pad.
pub(crate) const PAD: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Block(u32);
entity_impl!(Block);

impl From<Block> for Operand {
    fn from(block: Block) -> Operand {
        Operand::label(block.0)
    }
}

pub(crate) fn as_block(operand: Operand) -> Option<Block> {
    operand.as_label().map(Block)
}

#[derive(Default, Clone)]
pub(crate) struct BlockData {
    pub insts: Vec<Inst>,
    /// Each once, with its probability.
    pub successors: SmallVec<[(Block, f32); 2]>,
    pub live_in: RegSet,
    /// How often it runs for each run of the function.
    pub frequency: f32,
    /// Its name, if its address is taken.
    pub symbol: Option<SymbolId>,
    /// Whether the prologue has run, and no epilogue, when it starts.
    pub is_in_frame: bool,
}

/// What a virtual register needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Class {
    General,
    /// At most 8 bytes of a vector register.
    Float,
    Vector,
}

impl Class {
    /// What a copy or a spill moves.
    pub(crate) fn size(self) -> Size {
        if self == Class::Vector { Size::Q } else { Size::X }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub kind: SlotKind,
    pub size: u64,
    /// At most that of the stack.
    pub align: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SlotKind {
    Spill,
    Local,
    /// It lies above the others, so that running over its end reaches none of them.
    Buffer,
    Guard,
    /// The caller's stack pointer.
    Incoming,
    /// The lowest address that is not for the arguments of calls.
    AboveOutgoing,
}

/// The machine registers of an instruction that its operands do not name.
#[derive(Clone, Copy, Default)]
pub(crate) struct Implicit {
    pub reads: RegSet,
    pub results: RegSet,
    /// With the results.
    pub writes: RegSet,
    pub is_call: bool,
    pub may_unwind: bool,
    /// For a call with a landing pad: a position in [`Exceptions::chains`].
    pub chain: u32,
}

#[derive(Clone)]
pub(crate) enum AsmPiece {
    Text(Vec<u8>),
    Block(Block),
    Symbol(SymbolId),
}

#[derive(Clone, Copy)]
pub(crate) enum Directive {
    Cfi(Cfi),
    DescriptorCall(SymbolId),
}

#[derive(Clone)]
pub(crate) struct JumpTable {
    pub targets: Vec<Block>,
    /// An entry is a distance in bytes from the jump, or else in words from this block.
    pub compressed: Option<(Size, Block)>,
}

/// A function's own data, as [`litkit_emit::Label::Data`] numbers it.
#[derive(Clone)]
pub(crate) enum LocalData {
    Constant(Size, u128),
    Table(JumpTable),
}

#[derive(Default, Clone)]
pub(crate) struct Exceptions {
    /// `None` catches everything.
    pub types: Vec<Option<Global>>,
    pub filters: Vec<Vec<usize>>,
    pub chains: Vec<Vec<Action>>,
}

#[derive(Default, Clone)]
pub(crate) struct Frame {
    pub slots: Vec<Slot>,
    /// The room for the arguments of calls.
    pub outgoing: u32,
    /// The stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// The code reads the frame pointer.
    pub needs_record: bool,
    pub has_calls: bool,
    /// What the prologue has said of the frame.
    pub description: Vec<Cfi>,
    pub saves_link: bool,
}

#[derive(Clone)]
pub(crate) struct MachineFunction {
    pub global: Global,
    pub traits: Traits,
    /// How often it ran, if a profile says.
    pub entry_count: Option<u64>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The blocks that are in use. The entry is the first.
    pub order: Vec<Block>,
    /// Of each virtual register. There are none after allocation.
    pub classes: Vec<Class>,
    /// The registers that stand for phis, each with the block where its value begins.
    pub phis: Vec<(Reg, Block)>,
    pub frame: Frame,
    pub implicits: Vec<Implicit>,
    pub addresses: Vec<Address>,
    pub address_numbers: FxHashMap<Address, u32>,
    pub data: Vec<LocalData>,
    pub bundles: Vec<Vec<Inst>>,
    pub asms: Vec<Vec<AsmPiece>>,
    pub directives: Vec<Directive>,
    pub exceptions: Exceptions,
    /// The debug locations that origins number, from 1.
    pub locations: Vec<Node>,
    /// The names of blocks that cannot be reached.
    pub stray_symbols: Vec<SymbolId>,
    /// Each block falls through to the next in the order, unless its last instruction ends it.
    pub is_laid_out: bool,
}

impl MachineFunction {
    pub(crate) fn new(global: Global, traits: Traits) -> Self {
        let (blocks, order, classes, phis, frame, implicits, addresses, address_numbers) =
            Default::default();
        let (data, bundles, asms, directives, exceptions, locations, stray_symbols, is_laid_out) =
            Default::default();
        MachineFunction {
            entry_count: None,
            global,
            traits,
            blocks,
            order,
            classes,
            phis,
            frame,
            implicits,
            addresses,
            address_numbers,
            data,
            bundles,
            asms,
            directives,
            exceptions,
            locations,
            stray_symbols,
            is_laid_out,
        }
    }

    /// A function that is one finished block.
    pub(crate) fn of_code(global: Global, traits: Traits, insts: Vec<Inst>) -> Self {
        let mut f = MachineFunction { is_laid_out: true, ..MachineFunction::new(global, traits) };
        f.order.push(f.blocks.push(BlockData { insts, frequency: 1.0, ..BlockData::default() }));
        f
    }

    #[inline]
    pub(crate) fn new_reg(&mut self, class: Class) -> Reg {
        self.classes.push(class);
        Reg::new_virtual(self.classes.len() - 1)
    }

    #[inline]
    pub(crate) fn class(&self, reg: Reg) -> Class {
        reg.virtual_index()
            .map_or(if reg.is_vector() { Class::Vector } else { Class::General }, |index| {
                self.classes[index]
            })
    }

    pub(crate) fn new_slot(&mut self, kind: SlotKind, size: u64, align: u64) -> Operand {
        self.frame.slots.push(Slot { kind, size, align });
        Operand::slot(self.frame.slots.len() as u32 - 1)
    }

    /// Equal addresses give equal operands.
    pub(crate) fn address(&mut self, place: Place, offset: i64, part: Part) -> Operand {
        let address = Address { place, offset };
        let number = *self.address_numbers.entry(address).or_insert_with(|| {
            self.addresses.push(address);
            self.addresses.len() as u32 - 1
        });
        Operand::address(number, part)
    }

    pub(crate) fn add_implicit(&mut self, implicit: Implicit) -> Operand {
        self.frame.has_calls |= implicit.is_call;
        self.implicits.push(Implicit { writes: implicit.writes | implicit.results, ..implicit });
        (self.implicits.len() - 1).into()
    }

    pub(crate) fn directive(&mut self, directive: Directive) -> Inst {
        self.directives.push(directive);
        Inst::plain(Op::Directive, (self.directives.len() - 1,))
    }

    pub(crate) fn table(&self, jump: &Inst) -> &JumpTable {
        match &self.data[numbered(jump, 2)] {
            LocalData::Table(table) => table,
            LocalData::Constant(..) => unreachable!("a jump names a table"),
        }
    }

    pub(crate) fn table_mut(&mut self, jump: &Inst) -> &mut JumpTable {
        match &mut self.data[numbered(jump, 2)] {
            LocalData::Table(table) => table,
            LocalData::Constant(..) => unreachable!("a jump names a table"),
        }
    }

    pub(crate) fn entry(&self) -> Block {
        self.order[0]
    }

    pub(crate) fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.order.iter().flat_map(|&block| &self.blocks[block].insts)
    }

    pub(crate) fn terminator(&self, block: Block) -> Inst {
        *self.blocks[block].insts.last().expect("a terminator")
    }

    pub(crate) fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block].successors.iter().map(|&(successor, _)| successor)
    }

    pub(crate) fn edge_frequency(&self, from: Block, to: Block) -> f32 {
        let from = &self.blocks[from];
        from.frequency * from.successors.iter().find(|edge| edge.0 == to).map_or(0.0, |edge| edge.1)
    }

    /// Makes the edges from a block go where `map` says. Those of `br` must stay.
    pub(crate) fn retarget(&mut self, block: Block, map: impl Fn(Block) -> Block) {
        let mut last = self.terminator(block);
        last.operands = last
            .operands
            .map(|operand| as_block(operand).map_or(operand, |target| map(target).into()));
        *self.blocks[block].insts.last_mut().expect("a terminator") = last;
        match last.op {
            Op::TableJump => {
                self.table_mut(&last).targets.iter_mut().for_each(|target| *target = map(*target))
            }
            Op::Asm => self.asms[numbered(&last, 0)].iter_mut().for_each(|piece| {
                if let AsmPiece::Block(target) = piece {
                    *target = map(*target);
                }
            }),
            _ => {}
        }
        let old = std::mem::take(&mut self.blocks[block].successors);
        self.blocks[block].successors =
            merged(old.into_iter().map(|(target, share)| (map(target), share)).collect());
    }

    /// Puts code on edges: at the end of the one block, at the start of the other, or in a new one.
    /// An edge of `br` must be the only one into its target.
    pub(crate) fn add_on_edges(&mut self, cfg: &Cfg, mut edges: Vec<(Block, Block, Vec<Inst>)>) {
        edges.retain_mut(|(from, to, code)| {
            let (block, at) = match cfg.before(*to) {
                _ if self.terminator(*from).op == Op::B => {
                    (*from, self.blocks[*from].insts.len() - 1)
                }
                [_] => (*to, 0),
                _ => return true,
            };
            self.blocks[block].insts.splice(at..at, code.drain(..));
            false
        });
        if edges.is_empty() {
            return;
        }
        edges.sort_by_key(|&(from, to, _)| (from, to));
        let mut added = vec![0..0; self.blocks.len()];
        for group in edges.chunk_by_mut(|a, b| a.0 == b.0) {
            let (from, first) = (group[0].0, self.blocks.len());
            for (_, to, code) in group.iter_mut() {
                let mut insts = std::mem::take(code);
                insts.push(Inst::plain(Op::B, (*to,)));
                let (frequency, BlockData { live_in, is_in_frame, .. }) =
                    (self.edge_frequency(from, *to), &self.blocks[*to]);
                let successors = SmallVec::from_elem((*to, 1.0), 1);
                self.blocks.push(BlockData {
                    insts,
                    successors,
                    live_in: *live_in,
                    frequency,
                    symbol: None,
                    is_in_frame: *is_in_frame,
                });
            }
            self.retarget(from, |old| {
                group
                    .binary_search_by_key(&old, |edge| edge.1)
                    .map_or(old, |at| Block::new(first + at))
            });
            added[from.index()] = first..self.blocks.len();
        }
        let with_added = |&block: &Block| {
            [block].into_iter().chain(added[block.index()].clone().map(Block::new))
        };
        self.order = self.order.iter().flat_map(with_added).collect();
    }
}

/// With one entry for each block.
pub(crate) fn merged(mut edges: SmallVec<[(Block, f32); 2]>) -> SmallVec<[(Block, f32); 2]> {
    if edges.len() > 2 {
        edges.sort_by_key(|edge| edge.0);
    }
    edges.dedup_by(|later, earlier| {
        let is_same = later.0 == earlier.0;
        earlier.1 += if is_same { later.1 } else { 0.0 };
        is_same
    });
    edges
}

/// An operand that is a position in one of the function's lists.
#[inline]
pub(crate) fn numbered(inst: &Inst, position: usize) -> usize {
    inst.number(position).expect("a number") as usize
}

pub(crate) fn copy(size: Size, to: impl Into<Operand>, from: impl Into<Operand>) -> Inst {
    Inst::new(Op::Copy, size, (to, from))
}

const CONSTANT_PART: u32 = 24;

pub(crate) fn constant(to: Reg, value: u64) -> Inst {
    let part = |number: u32| value >> (CONSTANT_PART * number) & ((1 << CONSTANT_PART) - 1);
    Inst::plain(Op::Constant, (to, part(0), part(1), part(2)))
}

pub(crate) fn constant_value(inst: &Inst) -> u64 {
    (0..3)
        .map(|number| (numbered(inst, number + 1) as u64) << (CONSTANT_PART * number as u32))
        .sum()
}

/// How many instructions it takes to compute a register again anywhere, if it can be.
#[inline]
pub(crate) fn recomputation_cost(inst: &Inst) -> Option<u32> {
    use Op::*;
    match inst.op {
        Constant => {
            Some(litkit_aarch64::immediate::load(Reg::x(0), constant_value(inst)).len() as u32)
        }
        Address | GotAddress | LoadConstant => Some(2),
        Adrp | ThreadPointer | FmovImm | MoviBytes | MoviMask | Movi | Mvni | VFmovS | VFmovD => {
            Some(1)
        }
        AddImm if inst.operands[1].as_slot().is_some() && !inst.marks.contains(Marks::VOLATILE) => {
            Some(1)
        }
        Undefined => Some(0),
        _ => None,
    }
}
