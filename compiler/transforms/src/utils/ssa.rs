//! Giving the uses of a value that now has several definitions the right one, with phis.

use super::debug_info::replace_in_record;
use super::phis::add_phi;
use litkit_analysis::{Cfg, Dominators};
use litkit_graph::meeting_points;
use litkit_ir::{Block, Function, Inst, Op, Opcode, Position, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

/// The blocks that a variable is live into: `needs`, and what leads to them without a definition.
pub(crate) fn live_in(
    f: &Function,
    needs: impl IntoIterator<Item = Block>,
    defines: impl Fn(Block) -> bool,
) -> Vec<Block> {
    let mut seen = FxHashSet::default();
    let mut live: Vec<_> = needs.into_iter().filter(|&block| seen.insert(block)).collect();
    let mut next = 0;
    while let Some(&block) = live.get(next) {
        live.extend(f.predecessors(block).filter(|&from| !defines(from) && seen.insert(from)));
        next += 1;
    }
    live
}

/// The block in which a use reads its value: for a phi, the one that the value comes from.
pub(crate) fn block_of_use(f: &Function, operand: Use) -> Block {
    let user = f.user(operand);
    if f.opcode(user) == Opcode::Phi {
        f.incoming_blocks(user)[f.operand_index(operand)]
    } else {
        f.block_of(user)
    }
}

/// Definitions of one value, each at the start of a block.
pub(crate) struct Definitions<'a> {
    original: Inst,
    dominators: &'a Dominators,
    /// The value throughout each block for which that is known.
    values: FxHashMap<Block, Value>,
}

impl<'a> Definitions<'a> {
    pub(crate) fn new(
        f: &Function,
        dominators: &'a Dominators,
        original: Inst,
        copies: &[Inst],
    ) -> Self {
        let values = copies.iter().map(|&copy| (f.block_of(copy), copy.into())).collect();
        Definitions { original, dominators, values }
    }

    /// Gives each use the definition that reaches it. Returns the phis that this needed.
    pub(crate) fn rewrite(&mut self, f: &mut Function, uses: &[Use]) -> Vec<Inst> {
        let defines = |block| self.values.contains_key(&block);
        let live = live_in(
            f,
            uses.iter().map(|&operand| block_of_use(f, operand)).filter(|&block| !defines(block)),
            defines,
        );
        let mut joins = meeting_points(&Cfg(f), self.dominators, &live, defines);
        joins.sort_by_key(|&join| std::cmp::Reverse(self.dominators.preorder_index(join)));

        let (ty, name) = (f.ty(self.original), f.derived_name(self.original, ""));
        let mut phis = Vec::new();
        for &join in &joins {
            // The edges are listed as the block's other phis have them.
            let like = f.phis(join).next().map(|phi| f.incoming_blocks(phi).to_vec());
            let sources = like.unwrap_or_else(|| f.predecessors(join).collect());
            let phi = add_phi(f, Position::Start(join), ty, &name);
            self.values.insert(join, phi.into());
            phis.push((phi, sources));
        }
        for (phi, sources) in phis.iter().rev() {
            sources.iter().for_each(|&from| f.add_incoming(*phi, self.value_in(f, from), from));
        }
        uses.iter()
            .for_each(|&operand| f.set_use(operand, self.value_in(f, block_of_use(f, operand))));
        phis.into_iter().map(|(phi, _)| phi).collect()
    }

    /// The value in a block, if a rewrite has had to find it.
    pub(crate) fn known_in(&self, block: Block) -> Option<Value> {
        self.values.get(&block).copied()
    }

    fn value_in(&mut self, f: &Function, block: Block) -> Value {
        let mut below = Vec::new();
        let found = self.dominators.ancestors(block).find_map(|above| {
            below.push(above);
            self.known_in(above)
        });
        let value = found.unwrap_or_else(|| f.cx.poison(f.ty(self.original)).into());
        self.values.extend(below.into_iter().map(|block| (block, value)));
        value
    }
}

/// Gives `uses` of an instruction either it or a copy, whichever reaches them. The copy is there at
/// the end of a block. This needs no dominators, so it serves while the graph is changing.
pub(crate) fn merge_copies(f: &mut Function, original: Inst, copy: (Block, Value), uses: &[Use]) {
    let (home, poison) = (f.block_of(original), Value::from(f.cx.poison(f.ty(original))));
    let users: Vec<_> = uses.iter().map(|&operand| (operand, block_of_use(f, operand))).collect();
    let mut values: FxHashMap<Block, Value> = [(home, original.into()), copy].into_iter().collect();
    // Each block on the way back gets a phi if several edges enter it, and else what its predecessor has.
    let (mut pending, mut phis): (Vec<_>, Vec<_>) =
        (users.iter().map(|user| user.1).collect(), Vec::new());
    while let Some(mut block) = pending.pop() {
        let mut chain = Vec::new();
        while let Entry::Vacant(entry) = values.entry(block) {
            entry.insert(poison);
            chain.push(block);
            match f.single_predecessor(block) {
                Some(from) => block = from,
                None if f.predecessors(block).next().is_none() => {}
                None => {
                    let phi = f.create(Op::new(Opcode::Phi, f.ty(original)), &[]);
                    f.insert(phi, Position::Start(block));
                    values.insert(block, phi.into());
                    pending.extend(f.predecessors(block));
                    phis.push(phi);
                }
            }
        }
        let value = values[&block];
        values.extend(chain.into_iter().map(|link| (link, value)));
    }
    users.iter().for_each(|&(operand, block)| f.set_use(operand, values[&block]));
    for &phi in &phis {
        f.predecessors(f.block_of(phi))
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|from| f.add_incoming(phi, values[&from], from));
    }
    let mut doubtful = phis.clone();
    while let Some(phi) = doubtful.pop() {
        let mut others = f.operands(phi).iter().copied().filter(|&input| input != phi.into());
        if let Some(only) = others.next().filter(|&first| others.all(|other| other == first)) {
            doubtful.extend(f.users(phi).filter(|&user| {
                user != phi && Some(&user) >= phis.first() && f.opcode(user) == Opcode::Phi
            }));
            f.replace_all_uses(phi, only);
            f.erase(phi);
        }
    }
    phis.retain(|&phi| f.placed_in(phi).is_some());
    phis.into_iter().for_each(|phi| f.set_name(phi, f.derived_name(original, "")));
    let elsewhere = f
        .records_using(original)
        .filter(|&record| f.record_owner(record).is_some_and(|owner| f.block_of(owner) != home));
    elsewhere
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|record| replace_in_record(f, record, original.into(), poison));
}
