//! A function's body: its instructions, their order, their uses and their names.
//!
//! An instruction is first created, then inserted. Handles stay valid, and are not used again,
//! after what they name is erased.

mod compact;
mod insts;
mod names;
mod order;
mod records;
mod uses;

pub use order::Position;
pub use records::{DebugRecord, Record, RecordKind};
pub use uses::Use;

use crate::{
    Arg, Attachments, Block, Context, EntityRef, Global, Inst, MdKind, Node, Op, Opcode,
    PrimaryMap, Type, Value, ValueKind, Wrapped,
};
use names::{Name, Names};
use order::{BlockPlace, InstPlace};
use records::{RecordData, RecordList, RecordListData, WrappedData};
use smallvec::SmallVec;
use uses::{Link, Span, UseHeads};

#[derive(Clone)]
pub struct Function {
    pub cx: &'static Context,
    global: Global,
    ty: Type,
    args: PrimaryMap<Arg, ArgData>,
    insts: PrimaryMap<Inst, InstData>,
    places: PrimaryMap<Inst, InstPlace>,
    blocks: PrimaryMap<Block, BlockData>,
    first_block: Option<Block>,
    last_block: Option<Block>,
    /// The operands of everything, indexed by [`Use`]. `links` is parallel to it.
    operands: Vec<Value>,
    links: Vec<Link>,
    /// The incoming blocks of phis: parallel to `operands`, as far as the last phi.
    incoming: Vec<Block>,
    wrapped: PrimaryMap<Wrapped, WrappedData>,
    records: PrimaryMap<DebugRecord, RecordData>,
    record_lists: PrimaryMap<RecordList, RecordListData>,
    names: Names,
    ever_had_location: bool,
    /// The functions that were declared for this one, which the module has yet to list.
    pub(crate) declared: Vec<Global>,
}

#[derive(Clone)]
struct InstData {
    op: Op,
    operands: Span,
    uses: UseHeads,
    name: Option<Name>,
    location: Option<Node>,
    attachments: Attachments,
}

#[derive(Clone)]
struct ArgData {
    ty: Type,
    uses: UseHeads,
    name: Option<Name>,
}

#[derive(Clone, Default)]
struct BlockData {
    place: BlockPlace,
    uses: UseHeads,
    name: Option<Name>,
    address_taken: bool,
}

const _: () = assert!(size_of::<InstData>() == 52 && size_of::<InstPlace>() == 24);

impl Function {
    /// The longest name that a local value gets, unless [`Function::set_name_limit`] changes it.
    pub const NAME_LIMIT: usize = 1024;

    /// A body without blocks for `global`, whose function type is `ty`.
    pub fn new(cx: &'static Context, global: Global, ty: Type) -> Function {
        let arg = |&ty| ArgData { ty, uses: UseHeads::default(), name: None };
        Function {
            cx,
            global,
            ty,
            args: cx.signature(ty).params.iter().map(arg).collect(),
            insts: PrimaryMap::new(),
            places: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            first_block: None,
            last_block: None,
            operands: Vec::new(),
            links: Vec::new(),
            incoming: Vec::new(),
            wrapped: PrimaryMap::new(),
            records: PrimaryMap::new(),
            record_lists: PrimaryMap::new(),
            names: Names::default(),
            ever_had_location: false,
            declared: Vec::new(),
        }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.places.reserve(insts);
        self.operands.reserve(2 * insts);
        self.links.reserve(2 * insts);
    }

    /// The module's entry for this function, which has its name, attributes and personality.
    pub fn global(&self) -> Global {
        self.global
    }

    pub fn function_type(&self) -> Type {
        self.ty
    }

    pub fn return_type(&self) -> Type {
        self.cx.signature(self.ty).result
    }

    pub fn args(&self) -> impl DoubleEndedIterator<Item = Arg> + ExactSizeIterator + use<> {
        self.args.keys()
    }

    /// A bound on the index of every instruction so far, for side tables.
    pub fn inst_bound(&self) -> usize {
        self.insts.len()
    }

    /// A bound on the index of every block so far, for side tables.
    pub fn block_bound(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn ty(&self, value: impl Into<Value>) -> Type {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].op.ty,
            ValueKind::Arg(arg) => self.args[arg].ty,
            ValueKind::Constant(constant) => self.cx.constant_type(constant),
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Metadata(_) | ValueKind::Wrapped(_) => Type::METADATA,
        }
    }

    /// An instruction that is in no block yet. [`Opcode`] gives the order of the operands; a phi
    /// starts with none.
    #[inline]
    pub fn create(&mut self, op: Op, operands: &[Value]) -> Inst {
        debug_assert!(op.opcode != Opcode::Phi || operands.is_empty());
        let inst = self.places.push(InstPlace::default());
        let (uses, attachments, empty) = Default::default();
        self.insts.push(InstData {
            op,
            operands: empty,
            uses,
            name: None,
            location: None,
            attachments,
        });
        self.insts[inst].operands = self.allocate_operands(inst.into(), operands);
        inst
    }

    /// A copy that is in no block, without the name and the debug records.
    pub fn duplicate(&mut self, inst: Inst) -> Inst {
        let InstData { op, location, attachments, .. } = self.insts[inst];
        let mut operands = SmallVec::<[Value; 8]>::from_slice(self.operands(inst));
        for operand in &mut operands {
            *operand = self.unshared(*operand);
        }
        let copy = self.create(op, if op.opcode == Opcode::Phi { &[] } else { &operands });
        if op.opcode == Opcode::Phi {
            for (index, value) in operands.into_iter().enumerate() {
                self.add_incoming(copy, value, self.incoming_blocks(inst)[index]);
            }
        }
        self.insts[copy].location = location;
        self.insts[copy].attachments = attachments;
        copy
    }

    /// Takes an instruction out for good. Whatever still uses it gets poison, and its debug
    /// records pass to the next instruction.
    pub fn erase(&mut self, inst: Inst) {
        self.detach(inst);
        self.drop_operands(inst);
        if self.insts[inst].uses != UseHeads::default() {
            self.replace_all_uses(inst, self.cx.poison(self.ty(inst)));
        }
        self.clear_name(inst);
    }

    /// Erases a block with its instructions and debug records. Nothing else may branch to it by
    /// the time that the function is next verified; the caller mends the phis and any
    /// `blockaddress` that name it.
    pub fn erase_block(&mut self, block: Block) {
        while let Some(inst) = self.last_inst(block) {
            self.erase_records(inst);
            self.erase(inst);
        }
        self.erase_trailing_records(block);
        self.detach_block(block);
        self.clear_name(block);
    }

    #[inline]
    pub fn op(&self, inst: Inst) -> &Op {
        &self.insts[inst].op
    }

    /// A phi must stay a phi.
    #[inline]
    pub fn op_mut(&mut self, inst: Inst) -> &mut Op {
        &mut self.insts[inst].op
    }

    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].op.opcode
    }

    /// The instruction that `value` is, if it has this opcode.
    #[inline]
    pub fn as_opcode(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.opcode(inst) == opcode)
    }

    /// Its `!dbg`.
    #[inline]
    pub fn location(&self, inst: Inst) -> Option<Node> {
        self.insts[inst].location
    }

    #[inline]
    pub fn set_location(&mut self, inst: Inst, location: Option<Node>) {
        self.ever_had_location |= location.is_some();
        self.insts[inst].location = location;
    }

    /// Whether it ever had a location or a debug record, as a quick way out.
    pub(crate) fn may_have_debug_info(&self) -> bool {
        self.ever_had_location || self.may_have_records()
    }

    /// All but `!dbg`.
    #[inline]
    pub fn attachments(&self, inst: Inst) -> Attachments {
        self.insts[inst].attachments
    }

    #[inline]
    pub fn set_attachments(&mut self, inst: Inst, attachments: Attachments) {
        self.insts[inst].attachments = attachments;
    }

    #[inline]
    pub fn attachment(&self, inst: Inst, kind: MdKind) -> Option<Node> {
        if kind == MdKind::DBG {
            self.location(inst)
        } else {
            self.attachments(inst).get(self.cx, kind)
        }
    }

    pub fn set_attachment(&mut self, inst: Inst, kind: MdKind, node: Option<Node>) {
        if kind == MdKind::DBG {
            self.set_location(inst, node);
        } else {
            self.set_attachments(inst, self.attachments(inst).with(self.cx, kind, node));
        }
    }

    /// Whether a `blockaddress` names it.
    pub fn is_address_taken(&self, block: Block) -> bool {
        self.blocks[block].address_taken
    }

    pub fn set_address_taken(&mut self, block: Block, taken: bool) {
        self.blocks[block].address_taken = taken;
    }

    /// Replaces every operand that is not local (constants and metadata), wherever it stands.
    pub(crate) fn map_shared_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        for index in 0..self.operands.len() {
            let value = self.operands[index];
            if !value.is_local() && value.as_wrapped().is_none() {
                self.set_use(Use::new(index), map(value));
            }
        }
    }

    /// Replaces every node that an instruction or a debug record refers to directly.
    pub fn map_nodes(&mut self, map: &impl Fn(Node) -> Node) {
        let map_value = |value: Value| value.as_node().map_or(value, |node| map(node).into());
        self.map_shared_operands(map_value);
        for data in self.insts.values_mut() {
            data.location = data.location.map(map);
            let items = data.attachments.items(self.cx).iter();
            data.attachments =
                Attachments::new(self.cx, items.map(|&(kind, node)| (kind, map(node))));
        }
        for data in self.records.values_mut().filter(|data| data.list.is_some()) {
            data.record.map_nodes(map);
        }
    }
}
