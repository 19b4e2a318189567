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
