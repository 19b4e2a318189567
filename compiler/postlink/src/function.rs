//! A function: its words, the blocks that they make, and the order of those.

use crate::instruction::{Instruction, Kind};
use crate::read::{Exceptions, Frame, JumpTable};
use cranelift_entity::{PrimaryMap, entity_impl};
use litkit_aarch64::Inst;
use smallvec::SmallVec;
use std::hash::Hasher;
use std::ops::Range;

/// The number of an instruction in its function, as it was read.
pub(crate) type Index = u32;

#[derive(Default)]
pub(crate) struct Function {
    /// The first is shown. Code that belongs to no function has none.
    pub names: Vec<String>,
    pub address: u64,
    pub section: usize,
    pub code: Vec<Instruction>,
    /// Why it stays as it is.
    pub kept: Option<Reason>,
    /// The places other than its start where control may enter.
    pub entries: Vec<Index>,
    pub is_address_taken: bool,
    pub frame: Option<Frame>,
    pub exceptions: Option<Exceptions>,
    pub tables: Vec<JumpTable>,
    /// First those that were read, in the order of their addresses, and then added ones.
    pub blocks: PrimaryMap<BlockId, Block>,
    pub blocks_read: usize,
    /// The blocks that are left, the entry first.
    pub layout: Vec<BlockId>,
    /// How many of them, from the end, go with the cold code.
    pub cold_blocks: usize,
    pub profile: Option<Profile>,
    /// Where its hot and its cold part go.
    pub placed: [Range<u64>; 2],
    /// By instruction, where it goes. One that is dropped has the place of the next.
    pub places: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Profile {
    pub entered: u64,
    pub calls: Vec<Call>,
}

pub(crate) struct Call {
    pub from: Index,
    pub callee: usize,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    Linker,
    Section,
    Bounds,
    UnknownInstruction,
    IndirectBranch,
    InnerCall,
    Data,
    InnerAddress,
    Reference,
    Unwinding,
    Exceptions,
}

impl Reason {
    pub(crate) fn text(self) -> &'static str {
        match self {
            Reason::Linker => "it is a linker's veneer",
            Reason::Section => "it is not in .text",
            Reason::Bounds => "its bounds are unclear",
            Reason::UnknownInstruction => "it has an unknown branch or pc-relative instruction",
            Reason::IndirectBranch => "it has an indirect branch that is not understood",
            Reason::InnerCall => "it calls into its own body",
            Reason::Data => "it runs into data, or follows data that may be its own",
            Reason::InnerAddress => "an address inside it is taken",
            Reason::Reference => "a reference to it cannot be changed",
            Reason::Unwinding => "its unwind information is not understood",
            Reason::Exceptions => "its exception table is not understood",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct BlockId(u32);
entity_impl!(BlockId);

pub(crate) const ENTRY: BlockId = BlockId(0);

#[derive(Default)]
pub(crate) struct Block {
    pub start: Index,
    /// The end of the instructions that are copied: a direct branch is made anew from `exit`.
    pub body_end: Index,
    /// An added block starts and ends after the branch that it is for.
    pub end: Index,
    pub exit: Exit,
    pub successors: SmallVec<[Edge; 2]>,
    /// Where its exceptions go.
    pub pads: SmallVec<[BlockId; 2]>,
    pub is_entry: bool,
    pub is_pad: bool,
    pub count: u64,
    /// Whether it ends in a jump to its last successor.
    pub jumps: bool,
    /// Where it goes, and the size of its body there.
    pub address: u64,
    pub body_size: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Exit {
    /// To its one successor.
    #[default]
    Next,
    /// To the first successor if the branch is taken, and otherwise to the second.
    Branch(Inst),
    /// Through one of the function's jump tables.
    Table(usize),
    /// A jump to an address outside the function: a tail call.
    Leave(u64),
    /// Its last instruction says where to, if anywhere.
    Stop,
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub to: BlockId,
    pub count: u64,
    pub mispredicted: u64,
}

impl Edge {
    pub(crate) fn to(to: BlockId) -> Edge {
        Edge { to, count: 0, mispredicted: 0 }
    }
}

impl Block {
    /// One with no instruction of its own, for the branch that ends at `end`.
    pub(crate) fn added(end: Index, exit: Exit) -> Block {
        Block { start: end, body_end: end, end, exit, ..Block::default() }
    }

    pub(crate) fn body(&self) -> Range<usize> {
        self.start as usize..self.body_end as usize
    }

    pub(crate) fn last(&self) -> Index {
        self.end - 1
    }

    /// Where it ends in the output.
    pub(crate) fn new_end(&self) -> u64 {
        let branches = matches!(self.exit, Exit::Branch(_) | Exit::Leave(_));
        self.address + self.body_size + 4 * (u64::from(branches) + u64::from(self.jumps))
    }

    /// The successor that needs no jump if it comes next.
    pub(crate) fn onward(&self) -> Option<&Edge> {
        self.successors.last().filter(|_| matches!(self.exit, Exit::Next | Exit::Branch(_)))
    }
}

impl Function {
    pub(crate) fn name(&self) -> &str {
        self.names.first().map_or("", |name| name)
    }

    pub(crate) fn is_named(&self) -> bool {
        !self.names.is_empty()
    }

    pub(crate) fn moves(&self) -> bool {
        self.kept.is_none()
    }

    pub(crate) fn keep(&mut self, reason: Reason) {
        self.kept.get_or_insert(reason);
    }

    pub(crate) fn size(&self) -> u64 {
        4 * self.code.len() as u64
    }

    pub(crate) fn end(&self) -> u64 {
        self.address + self.size()
    }

    pub(crate) fn address_of(&self, index: Index) -> u64 {
        self.address + 4 * u64::from(index)
    }

    /// The word that an address is in.
    pub(crate) fn index_of(&self, address: u64) -> Option<Index> {
        let offset = address.wrapping_sub(self.address);
        (offset < self.size()).then_some((offset / 4) as Index)
    }

    pub(crate) fn is_data(&self, index: Index) -> bool {
        self.code[index as usize].kind == Kind::Data
    }

    /// The instruction that starts at an address.
    pub(crate) fn instruction_at(&self, address: u64) -> Option<Index> {
        self.index_of(address).filter(|&index| address.is_multiple_of(4) && !self.is_data(index))
    }

    /// The block that an instruction was read into.
    pub(crate) fn block_of(&self, index: Index) -> Option<BlockId> {
        let read = &self.blocks.values().as_slice()[..self.blocks_read];
        let position = read.partition_point(|block| block.end <= index);
        (read.get(position)?.start <= index).then_some(BlockId(position as u32))
    }

    pub(crate) fn block_at(&self, index: Index) -> Option<BlockId> {
        self.block_of(index).filter(|&block| self.blocks[block].start == index)
    }

    /// The hot and the cold blocks.
    pub(crate) fn parts(&self) -> [&[BlockId]; 2] {
        self.layout.split_at(self.layout.len() - self.cold_blocks).into()
    }

    /// Where a block leads if it does nothing else.
    pub(crate) fn forwards(&self, block: BlockId) -> Option<BlockId> {
        let block = &self.blocks[block];
        let is_empty = || self.code[block.body()].iter().all(|inst| inst.kind == Kind::Nop);
        (block.exit == Exit::Next && is_empty()).then(|| block.successors[0].to)
    }

    /// Puts an empty block on an edge. The caller gives it a place in the layout.
    pub(crate) fn split_edge(&mut self, from: BlockId, position: usize) -> BlockId {
        let edge = self.blocks[from].successors[position];
        let mut block = Block::added(self.blocks[from].end, Exit::Next);
        block.count = edge.count;
        block.successors.push(Edge { mispredicted: 0, ..edge });
        let block = self.blocks.push(block);
        self.blocks[from].successors[position].to = block;
        block
    }

    /// The same for two copies of a function, wherever they and what they refer to are.
    pub(crate) fn hash(&self) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        for inst in &self.code {
            hasher.write_u32(match inst.kind {
                Kind::Data => 0,
                Kind::Jump | Kind::Branch if self.index_of(inst.target).is_some() => inst.word,
                // An immediate may be the low part of an address.
                Kind::Plain | Kind::CodeLow => inst.word & !(0xfff << 10),
                _ => inst.op.with_distance(inst.word, 0).unwrap_or(inst.word),
            });
        }
        hasher.finish()
    }

    /// Instructions executed.
    pub(crate) fn heat(&self) -> u64 {
        let each = self.blocks.values().map(|b| b.count.saturating_mul((b.end - b.start).into()));
        each.fold(0, u64::saturating_add)
    }
}
