//! The nest of a function's cycles. Unlike a loop, a cycle may have several entries; its header
//! is the one that a depth-first search comes to first.

use crate::fault::Subject;
use litkit_ir::{Block, Function, SecondaryMap};

struct Cycle {
    parent: Option<usize>,
    /// The header first.
    entries: Vec<Block>,
}

#[derive(Default)]
pub(crate) struct Cycles {
    cycles: Vec<Cycle>,
    innermost: SecondaryMap<Block, Option<usize>>,
    reverse_postorder: Vec<Block>,
    /// The preorder numbers, from 1, of a block and all below it.
    spans: SecondaryMap<Block, std::ops::Range<usize>>,
}

impl Cycles {
    pub(crate) fn new(f: &Function) -> Cycles {
        let mut nest = Cycles::default();
        // LLVM's two searches take a block's successors in opposite orders.
        nest.search(f, |block| f.successors(block));
        let order = std::mem::take(&mut nest).reverse_postorder;
        let preorder = nest.search(f, |block| f.successors(block).rev());
        nest.reverse_postorder = order;
        preorder.into_iter().rev().for_each(|header| nest.gather(f, header));
        nest
    }

    /// Returns the blocks in preorder.
    fn search<I: Iterator<Item = Block>>(
        &mut self,
        f: &Function,
        edges: impl Fn(Block) -> I,
    ) -> Vec<Block> {
        let (mut preorder, mut stack) = (vec![f.entry()], vec![(f.entry(), edges(f.entry()))]);
        self.spans[f.entry()].start = 1;
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(next) = successors.find(|&next| self.spans[next].start == 0) {
                preorder.push(next);
                self.spans[next].start = preorder.len();
                stack.push((next, edges(next)));
            } else {
                self.spans[*block].end = preorder.len() + 1;
                self.reverse_postorder.push(*block);
                stack.pop();
            }
        }
        self.reverse_postorder.reverse();
        preorder
    }

    /// Walks back from the edges that return to `header`, taking inner cycles whole.
    fn gather(&mut self, f: &Function, header: Block) {
        let span = self.spans[header].clone();
        let mut stack: Vec<_> =
            f.predecessors(header).filter(|&from| span.contains(&self.spans[from].start)).collect();
        if stack.is_empty() {
            return;
        }
        let cycle = self.cycles.len();
        self.cycles.push(Cycle { parent: None, entries: vec![header] });
        self.innermost[header] = Some(cycle);
        while let Some(block) = stack.pop() {
            let reached = match self.around(block).last() {
                Some(outermost) if outermost == cycle => continue,
                Some(inner) => {
                    self.cycles[inner].parent = Some(cycle);
                    self.cycles[inner].entries.clone()
                }
                None => {
                    self.innermost[block] = Some(cycle);
                    vec![block]
                }
            };
            for block in reached {
                let reachable = f.predecessors(block).filter(|&from| self.spans[from].start != 0);
                let (inside, outside): (Vec<_>, Vec<_>) =
                    reachable.partition(|&from| span.contains(&self.spans[from].start));
                stack.extend(inside);
                self.cycles[cycle].entries.extend(outside.first().and(Some(block)));
            }
        }
    }

    pub(crate) fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The cycles that hold a block, from the inside out.
    pub(crate) fn around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block], |&cycle| self.cycles[cycle].parent)
    }

    pub(crate) fn entries(&self, cycle: usize) -> &[Block] {
        &self.cycles[cycle].entries
    }

    /// `depth=1: entries(%a %b) %c`
    pub(crate) fn describe(&self, cycle: usize) -> Subject {
        let entries = self.entries(cycle);
        let mut pieces = vec![(
            format!("depth={}: entries(", self.around(entries[0]).count()),
            Some(entries[0]),
        )];
        let spaced = |&block: &Block| (" ".to_owned(), Some(block));
        pieces.extend(entries[1..].iter().map(spaced).chain([(")".to_owned(), None)]));
        let is_other = |block: &&Block| {
            !entries.contains(block) && self.around(**block).any(|each| each == cycle)
        };
        pieces.extend(self.reverse_postorder.iter().rev().filter(is_other).map(spaced));
        Subject::Blocks(pieces)
    }
}
