//! What `!prof` and `!irr_loop` say.

use litkit_ir::{Block, Context, Function, Inst, MdKind, Metadata, Module, Node, Type};
use smallvec::SmallVec;

/// The numbers of a node that starts with `label`. Further strings among them are skipped.
fn numbers(cx: &'static Context, node: Node, label: &str) -> Option<SmallVec<[u64; 4]>> {
    let mut operands = cx.node(node).operands();
    operands.next().filter(|&first| cx.as_text(first) == Some(label.as_bytes()))?;
    let numbers = operands.filter(|operand| operand.as_string().is_none());
    numbers.map(|operand| cx.as_u64(operand.as_constant()?)).collect()
}

/// A weight for each target of a terminator.
pub fn branch_weights(f: &Function, terminator: Inst) -> Option<SmallVec<[u64; 4]>> {
    let weights = numbers(f.cx, f.attachment(terminator, MdKind::PROF)?, "branch_weights")?;
    (weights.len() == f.targets(terminator).count()).then_some(weights)
}

/// How often a call ran.
pub fn total_weight(f: &Function, call: Inst) -> Option<u64> {
    let node = f.attachment(call, MdKind::PROF)?;
    let of_targets = || numbers(f.cx, node, "VP")?.get(1).copied();
    numbers(f.cx, node, "branch_weights").map(|weights| weights.iter().sum()).or_else(of_targets)
}

/// The `!prof` for these weights, which are scaled down until they fit in 32 bits.
pub fn branch_weights_node(cx: &Context, weights: &[u64]) -> Node {
    let largest = weights.iter().copied().max().unwrap_or(0);
    let excess_bits = (u64::BITS - largest.leading_zeros()).saturating_sub(u32::BITS);
    let weights = weights
        .iter()
        .map(|weight| cx.int(Type::I32, (weight >> excess_bits).cast_signed()).into());
    let operands: Vec<Metadata> =
        [cx.symbol("branch_weights").into()].into_iter().chain(weights).collect();
    cx.tuple(&operands)
}

/// How often a function was entered.
pub fn entry_count(module: &Module, f: &Function) -> Option<u64> {
    let node = module[f.global()].attachments.get(f.cx, MdKind::PROF)?;
    numbers(f.cx, node, "function_entry_count")?.first().copied().filter(|&count| count != u64::MAX)
}

/// How often the header of a cycle with several entries ran.
pub fn header_weight(f: &Function, block: Block) -> Option<u64> {
    let node = f.attachment(f.terminator(block)?, MdKind::IRR_LOOP)?;
    numbers(f.cx, node, "loop_header_weight")?.first().copied()
}

/// What the module's `ProfileSummary` flag calls hot and cold.
#[derive(Clone, Copy)]
pub struct Summary {
    /// The least count that is hot: the hottest code that makes up 99% of the run has it.
    pub hot: u64,
    /// The greatest count that is cold.
    pub cold: u64,
    /// It comes from sampling, not from counters.
    pub is_sampled: bool,
}

impl Summary {
    pub fn of(module: &Module) -> Option<Summary> {
        let cx = module.cx;
        let flag = module.flag("CSProfileSummary").or_else(|| module.flag("ProfileSummary"))?;
        let rows = |list: Metadata| {
            let list = list.as_node().into_iter().flat_map(|list| cx.node(list).operands());
            list.filter_map(Metadata::as_node).map(|row| cx.node(row))
        };
        let field = |key: &[u8]| {
            Some(rows(flag).find(|row| cx.as_text(row.operand(0)) == Some(key))?.operand(1))
        };
        let number = |operand: Metadata| cx.as_u64(operand.as_constant()?);
        let count_at = |millionths| {
            let mut rows = rows(field(b"DetailedSummary")?);
            number(rows.find(|row| number(row.operand(0)) >= Some(millionths))?.operand(1))
        };
        Some(Summary {
            hot: count_at(990_000)?,
            cold: count_at(999_999)?,
            is_sampled: cx.as_text(field(b"ProfileFormat")?)? == b"SampleProfile",
        })
    }
}
