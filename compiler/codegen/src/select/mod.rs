//! Instruction selection, in one pass.
//!
//! Uses are visited before definitions: blocks in postorder, and each from its end. An instruction
//! asks for the registers of the operands that it does not fold in, and only what was asked for, or
//! has an effect, is selected. A rule returns the registers that hold its result, which may be
//! those of an operand; they replace the ones that were handed out at the end.

mod addresses;
mod atomics;
mod bit_fields;
mod building;
mod calls;
mod conditions;
mod constants;
mod control;
mod division;
mod entry;
mod floats;
mod inline_asm;
mod integers;
mod intrinsics;
mod machine_state;
mod memory;
mod neon;
mod shuffles;
mod switches;
mod vector_arithmetic;
mod vectors;
mod wide;

pub(crate) use addresses::terms;
pub(crate) use division::Magic;
pub(crate) use intrinsics::vector_instruction;

use crate::machine::{Block, Class, MachineFunction};
use crate::shape::{self, Lanes, leaf_parts, leaves, width};
use crate::target::Target;
use crate::{MachinePass, MachineUnit};
use litkit_aarch64::{Inst, Op, Operand, Reg, Size};
use litkit_analysis::{BranchProbabilities, Cfg, Dominators, Loops, PostDominators, effects};
use litkit_ir::{self as ir, Context, EntityRef, Function, Module, Opcode, Type, Value, ValueKind};
use litkit_passes::Preserved;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) static PROBABILITIES: MachinePass =
    MachinePass::new("branch-prob", "Branch Probability Analysis", |unit| {
        let f = unit.ir.as_deref().filter(|f| f.last_block() != Some(f.entry()));
        unit.probabilities = f.map(|f| {
            let dominators = Dominators::new(f);
            BranchProbabilities::new(
                unit.module,
                f,
                &Loops::new(&Cfg(f), &dominators),
                &dominators,
                &PostDominators::new(f),
            )
        });
        Preserved::ALL
    })
    .analysis();

pub(crate) static PASS: MachinePass =
    MachinePass::new("aarch64-isel", "AArch64 Instruction Selection", run).required();

/// The registers of a value: see [`crate::shape`].
type Parts = SmallVec<[Reg; 4]>;

/// What is known of an instruction of the IR.
#[derive(Clone, Copy, Default)]
struct Facts {
    /// The first of the registers that were handed out for it.
    home: Option<Reg>,
    is_selected: bool,
    /// A phi whose registers the function knows as such.
    is_listed: bool,
    /// A load whose only user wants its sign extended.
    extends_sign: bool,
    /// The width of the lanes of a vector of `i1`.
    mask_lane: Option<Size>,
}

struct Selector<'a> {
    module: &'a Module,
    target: &'a Target,
    f: &'a Function,
    cx: &'static Context,
    probabilities: Option<&'a BranchProbabilities>,
    out: MachineFunction,
    facts: Vec<Facts>,
    argument_homes: Vec<Option<Reg>>,
    /// For each virtual register, itself or the one that takes its place.
    replacements: Vec<Reg>,
    /// Of each `alloca` that has a fixed place. The number zero for other instructions.
    slots: Vec<Operand>,
    frame: entry::Incoming,
    edges: control::Edges,
    phi_indices: FxHashMap<ir::Inst, FxHashMap<ir::Block, usize>>,
    constants: FxHashMap<(Size, u128), u32>,
    /// The block of the IR that is being selected.
    source: ir::Block,
    block: Block,
    /// For the present instruction of the IR.
    code: Vec<Inst>,
    origin: u32,
    refusal: Option<String>,
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let Some(f) = unit.ir.take() else { return Preserved::ALL };
    let probabilities = unit.probabilities.take();
    let mut selector = Selector {
        module: unit.module,
        target: unit.target,
        f: &f,
        cx: f.cx,
        probabilities: probabilities.as_ref(),
        out: MachineFunction::new(
            f.global(),
            unit.target.traits(unit.module, f.global()).unwrap_or_default(),
        ),
        facts: vec![Facts::default(); f.inst_bound()],
        argument_homes: vec![None; f.args().len()],
        replacements: Vec::with_capacity(f.inst_bound()),
        slots: vec![Operand::default(); f.inst_bound()],
        frame: Default::default(),
        edges: Default::default(),
        phi_indices: Default::default(),
        constants: Default::default(),
        source: f.entry(),
        block: Block::new(0),
        code: Vec::new(),
        origin: 0,
        refusal: None,
    };
    selector.function();
    if let Some(construct) = selector.refusal {
        return unit.refuse(&construct);
    }
    *unit.f = MachineFunction {
        entry_count: litkit_analysis::profile::entry_count(unit.module, &f),
        ..selector.out
    };
    Preserved::NONE
}

/// The size of the general register for that many bits.
#[inline]
fn word(bits: u32) -> Size {
    if bits > 32 { Size::X } else { Size::W }
}

/// A block of the IR starts in the block with its number.
#[inline]
fn first_block(block: ir::Block) -> Block {
    Block::new(block.index())
}

impl Selector<'_> {
    fn function(&mut self) {
        let f = self.f;
        (0..f.block_bound()).for_each(|_| _ = self.new_block());
        self.prepare_frame();
        let (mut added, mut reversed) = (vec![0..0; f.block_bound()], Vec::new());
        for block in litkit_graph::postorder(&Cfg(f)) {
            let first_added = self.out.blocks.len();
            (self.source, self.block) = (block, first_block(block));
            self.select_block(block, &mut reversed);
            if block == f.entry() {
                self.origin = 0;
                self.receive_arguments();
                reversed.extend(self.code.drain(..).rev());
            }
            self.out.blocks[first_block(block)].insts = reversed.drain(..).rev().collect();
            added[block.index()] = first_added..self.out.blocks.len();
        }
        let with_added = |block: ir::Block| {
            [first_block(block)].into_iter().chain(added[block.index()].clone().map(Block::new))
        };
        self.out.order = f.blocks().flat_map(with_added).collect();
        self.name_blocks();
        self.out.drop_unreachable();
        self.apply_replacements();
        if !self.out.traits.has_vector_registers
            && self.out.classes.iter().any(|&class| class != Class::General)
        {
            self.refuse("floating point without the feature 'fp-armv8'");
        }
    }

    fn select_block(&mut self, block: ir::Block, reversed: &mut Vec<Inst>) {
        let f = self.f;
        let terminator = f.terminator(block).expect("a terminator");
        self.set_origin(terminator);
        self.terminator(terminator);
        reversed.extend(self.code.drain(..).rev());
        for inst in self.increments(terminator).into_iter().chain(f.insts_backwards(block).skip(1))
        {
            let facts = &mut self.facts[inst.index()];
            let (is_demanded, is_selected) =
                (facts.home.is_some(), std::mem::replace(&mut facts.is_selected, true));
            if !is_selected && (is_demanded || self.has_effect(inst)) {
                self.set_origin(inst);
                if let Some(parts) = self.select(inst) {
                    self.bind(inst, &parts);
                }
                reversed.extend(self.code.drain(..).rev());
            }
        }
    }

    fn has_effect(&self, inst: ir::Inst) -> bool {
        use Opcode::*;
        let op = self.f.op(inst);
        match op.opcode {
            Store | Fence | CmpXchg | AtomicRmw => true,
            Load => op.access().is_some_and(|access| access.volatile || access.is_atomic()),
            Call => {
                self.module.called_intrinsic(self.f, inst).is_none()
                    || effects::may_write_memory(self.module, self.f, inst)
            }
            _ => false,
        }
    }

    fn set_origin(&mut self, inst: ir::Inst) {
        self.origin = self.f.location(inst).map_or(0, |location| {
            if self.out.locations.last() != Some(&location) {
                self.out.locations.push(location);
            }
            self.out.locations.len() as u32
        });
    }

    /// `None` if it has no result, or writes its own registers.
    fn select(&mut self, inst: ir::Inst) -> Option<Parts> {
        use Opcode::*;
        let (op, operands) = (self.f.op(inst), self.f.operands(inst));
        let is_vector = || op.ty.is_vector() || self.f.ty(operands[0]).is_vector();
        Some(match op.opcode {
            Load => self.load(inst),
            Store => {
                self.store(inst);
                return None;
            }
            GetElementPtr => smallvec![self.element_address(inst)],
            Call => self.call(inst),
            Alloca => smallvec![self.allocate(inst)],
            Phi if operands.len() == 1 => self.parts(operands[0]),
            Phi => return None,
            LandingPad => self.landing_pad(inst),
            Fence | CmpXchg | AtomicRmw => self.atomic(inst),
            Freeze if !op.ty.is_vector() => self.parts(operands[0]),
            ExtractValue | InsertValue => self.member(inst),
            Select if !self.f.ty(operands[0]).is_vector() => self.choice(inst),
            BitCast => self.bit_cast(operands[0], op.ty),
            _ if is_vector() => self.vector_operation(inst),
            ICmp | FCmp => smallvec![self.truth(inst.into())],
            FNeg | FAdd | FSub | FMul | FDiv | FpToUi | FpToSi | UiToFp | SiToFp | FpTrunc
            | FpExt => smallvec![self.float_operation(inst)],
            _ if width(op.ty) > 64 || self.bits(operands[0]) > 64 => self.wide_operation(inst),
            _ => smallvec![self.integer_operation(inst)],
        })
    }

    fn member(&mut self, inst: ir::Inst) -> Parts {
        let (cx, operands) = (self.cx, self.f.operands(inst));
        let (mut ty, mut start) = (self.f.ty(operands[0]), 0);
        for &index in self.f.op(inst).path().map_or(&[][..], |path| cx.indices(path)) {
            let member = |index: u32| cx.element_type(ty, index.into()).expect("a member");
            start += match ty.is_array() {
                true => u64::from(index) * shape::part_count(cx, member(0)),
                false => (0..index).map(|before| shape::part_count(cx, member(before))).sum(),
            } as usize;
            ty = member(index);
        }
        let (mut parts, range) =
            (self.parts(operands[0]), start..start + shape::part_count(cx, ty) as usize);
        let Some(&inserted) = operands.get(1) else { return parts[range].into() };
        parts[range].copy_from_slice(&self.parts(inserted));
        parts
    }

    fn refuse(&mut self, construct: impl Into<String>) {
        self.refusal.get_or_insert_with(|| construct.into());
    }
}

/// Values and their registers.
impl Selector<'_> {
    /// Of a scalar, or of the lanes of a vector.
    #[inline]
    fn bits(&self, value: Value) -> u32 {
        let ty = self.f.ty(value);
        width(if ty.is_vector() { self.cx.scalar(ty) } else { ty })
    }

    /// A constant of at most 64 bits, with its sign extended.
    #[inline]
    fn number(&self, value: Value) -> Option<i64> {
        let constant = value.as_constant()?;
        match self.cx.constant(constant) {
            ir::ConstantKind::Int(bits) => {
                Some(litkit_aarch64::immediate::signed(bits, self.bits(value)))
            }
            ir::ConstantKind::Zero if self.cx.constant_type(constant).is_ptr() => Some(0),
            _ => None,
        }
    }

    /// The operands of a value, if it is the result of that opcode.
    #[inline]
    fn defined_by<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        self.f.operands(self.f.as_opcode(value, opcode)?).try_into().ok()
    }

    /// The same, for one that is better done here than on its own.
    #[inline]
    fn only_for_here<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        self.defined_by(value, opcode).filter(|_| self.is_only_for_here(value))
    }

    fn is_only_for_here(&self, value: Value) -> bool {
        value
            .as_inst()
            .is_some_and(|inst| self.f.has_one_use(inst) && self.f.block_of(inst) == self.source)
    }

    #[inline]
    fn new_reg(&mut self, class: Class) -> Reg {
        let reg = self.out.new_reg(class);
        self.replacements.push(reg);
        reg
    }

    fn new_parts(&mut self, ty: Type) -> Parts {
        let (cx, layout, mut parts) = (self.cx, &self.module.layout, Parts::new());
        leaves(cx, layout, ty, 0, &mut |leaf, _| {
            let (class, count) = leaf_parts(cx, leaf);
            parts.extend((0..count).map(|_| self.new_reg(class)));
        });
        parts
    }

    /// The registers of an instruction or an argument, which is then sure to be computed.
    fn demand(&mut self, value: Value) -> Parts {
        let (ty, lanes) = (self.f.ty(value), self.lanes_of(value));
        let known = *self.home(value);
        if let Some(first) = known.and_then(Reg::virtual_index) {
            let count =
                lanes.map_or_else(|| shape::part_count(self.cx, ty) as usize, Lanes::registers);
            return (first..first + count).map(Reg::new_virtual).collect();
        }
        let parts = match lanes {
            Some(lanes) => (0..lanes.registers()).map(|_| self.new_reg(lanes.class())).collect(),
            None => self.new_parts(ty),
        };
        *self.home(value) = parts.first().copied();
        parts
    }

    #[inline]
    fn home(&mut self, value: Value) -> &mut Option<Reg> {
        match value.kind() {
            ValueKind::Inst(inst) => &mut self.facts[inst.index()].home,
            ValueKind::Arg(arg) => &mut self.argument_homes[arg.index()],
            other => unreachable!("{other:?} has no registers"),
        }
    }

    /// A vector of `i1` has the lanes of its type.
    fn parts(&mut self, value: Value) -> Parts {
        let ty = self.f.ty(value);
        match value.as_constant() {
            _ if ty.is_ptr() || ty.int_bits().is_some_and(|bits| bits <= 64) => {
                smallvec![self.reg(value)]
            }
            _ if let Some(lanes) = Lanes::of(self.cx, ty) => self.vector(value, lanes.lane),
            Some(constant) => self.constant(constant),
            None => self.demand(value),
        }
    }

    /// For a scalar that takes one register.
    #[inline]
    fn reg(&mut self, value: Value) -> Reg {
        if let Some(constant) = value.as_constant() {
            return self.scalar_constant(constant);
        }
        if let Some(slot) = self.slot(value) {
            return self.make(Op::AddImm, Size::X, (slot, 0));
        }
        self.home(value).unwrap_or_else(|| {
            let reg = self.new_reg(leaf_parts(self.cx, self.f.ty(value)).0);
            *self.home(value) = Some(reg);
            reg
        })
    }

    #[inline]
    fn reg_or_zero(&mut self, value: Value) -> Reg {
        if self.number(value) == Some(0) { Reg::ZR } else { self.reg(value) }
    }

    #[inline]
    fn slot(&self, value: Value) -> Option<Operand> {
        Some(self.slots[value.as_inst()?.index()]).filter(|slot| slot.as_slot().is_some())
    }

    /// Says which registers hold a value.
    fn bind(&mut self, value: impl Into<Value>, parts: &[Reg]) {
        if let Some(first) = self.home(value.into()).and_then(Reg::virtual_index) {
            self.replacements[first..first + parts.len()].copy_from_slice(parts);
        }
    }

    fn apply_replacements(&mut self) {
        let replacements = &mut self.replacements;
        for &block in &self.out.order {
            for operand in
                self.out.blocks[block].insts.iter_mut().flat_map(|inst| &mut inst.operands)
            {
                let Some(mut index) = operand.as_reg().and_then(Reg::virtual_index) else {
                    continue;
                };
                while let Some(next) =
                    replacements[index].virtual_index().filter(|&next| next != index)
                {
                    replacements[index] = replacements[next];
                    index = next;
                }
                *operand = replacements[index].into();
            }
        }
    }
}
