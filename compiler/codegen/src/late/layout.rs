//! Code in its final order: which jumps it needs, and how long it is.

use crate::machine::{AsmPiece, Block, MachineFunction, NEXT, as_block, numbered};
use crate::{MachinePass, MachineUnit};
use bstr::ByteSlice;
use cranelift_entity::EntityRef;
use litkit_aarch64::{Effects, Inst, Op};
use litkit_passes::Preserved;

pub(crate) static PASS: MachinePass =
    MachinePass::new("finalize-branches", "Finalize branches", run).required();

/// The opposite of a conditional branch, to another target.
pub(super) fn inverted(branch: Inst, target: Block) -> Inst {
    let mut branch = branch.inverted();
    branch.operands[branch.op.operand_count() - 1] = target.into();
    branch
}

/// Of a conditional branch.
pub(super) fn taken_target(inst: &Inst) -> Option<Block> {
    (inst.has(Effects::BRANCHES) && !inst.has(Effects::ENDS))
        .then(|| as_block(inst.operands[inst.op.operand_count() - 1]))?
}

fn run(unit: &mut MachineUnit) -> Preserved {
    let f = &mut *unit.f;
    for (position, &block) in f.order.iter().enumerate() {
        let (following, mut last) = (f.order.get(position + 1).copied(), f.terminator(block));
        let mut next =
            as_block(std::mem::take(&mut last.operands[if last.op == Op::B { 0 } else { NEXT }]));
        if let Some((taken, other)) =
            taken_target(&last).zip(next).filter(|&(_, other)| Some(other) != following)
            && (Some(taken) == following
                || f.edge_frequency(block, other) > f.edge_frequency(block, taken))
        {
            (last, next) = (inverted(last, other), Some(taken));
        }
        let insts = &mut f.blocks[block].insts;
        insts.pop();
        insts.extend(Some(last).filter(|last| last.op != Op::B));
        insts.extend(
            next.filter(|&next| Some(next) != following)
                .map(|next| Inst::plain(Op::B, (next,)).like(&last)),
        );
    }
    f.is_laid_out = true;
    Preserved::GRAPH
}

/// At least what some assembly takes.
fn asm_size(pieces: &[AsmPiece]) -> u32 {
    let text: Vec<u8> = pieces
        .iter()
        .flat_map(|piece| if let AsmPiece::Text(text) = piece { &text[..] } else { b"x" })
        .copied()
        .collect();
    let size = |statement: &[u8]| {
        let mut words = statement
            .fields_with(|c| c.is_whitespace() || c == ',')
            .skip_while(|word| word.ends_with(b":"));
        let (first, count) =
            (words.next(), words.next().and_then(|word| word.to_str().ok()?.parse::<u32>().ok()));
        match first {
            None => 0,
            Some(b".space" | b".zero" | b".skip" | b".balign") => count.unwrap_or(4096),
            Some(b".fill" | b".rept") => count.unwrap_or(1024).saturating_mul(8),
            Some(b".align" | b".p2align") => 1 << count.unwrap_or(4).min(20),
            Some([b'.', ..]) => 8 * statement.len() as u32,
            Some(_) => 4,
        }
    };
    text.split(|&byte| byte == b'\n' || byte == b';')
        .fold(0u32, |total, statement| total.saturating_add(size(statement)))
        .min(1 << 26)
}

impl MachineFunction {
    /// In bytes. For inline assembly it is an estimate from above.
    #[inline]
    pub(crate) fn size_of(&self, inst: &Inst) -> u32 {
        match inst.op {
            Op::Directive | Op::Unreachable => 0,
            Op::TableJump => {
                if self.table(inst).compressed.is_some() {
                    16
                } else {
                    12
                }
            }
            Op::Bundle => {
                self.bundles[numbered(inst, 0)].iter().map(|inner| self.size_of(inner)).sum()
            }
            Op::Asm => asm_size(&self.asms[numbered(inst, 0)]),
            _ => 4,
        }
    }

    /// By block, where it starts. Each jump through a table counts at its longest.
    pub(crate) fn block_offsets(&self) -> Vec<i64> {
        let (mut offsets, mut offset) = (vec![0; self.blocks.len()], 0);
        for &block in &self.order {
            offsets[block.index()] = offset;
            offset += self.blocks[block]
                .insts
                .iter()
                .map(|inst| {
                    i64::from(if inst.op == Op::TableJump { 16 } else { self.size_of(inst) })
                })
                .sum::<i64>();
        }
        offsets
    }
}
