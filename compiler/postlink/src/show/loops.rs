//! `-print-loops`

use super::Shown;
use crate::function::BlockId;
use crate::graph::Cfg;
use litkit_graph::{DominatorTree, Graph, LoopForest};

impl Shown<'_> {
    pub(super) fn loops(&self) -> String {
        let (f, cfg) = (self.f, Cfg::new(self.f));
        let forest = LoopForest::new(&cfg, &DominatorTree::new(&cfg));
        let mut out = String::new();
        if forest.roots().is_empty() {
            return out;
        }
        put!(&mut out, "Loop Info for Function \"{}\"", f.name());
        f.profile.iter().for_each(|profile| put!(&mut out, " (count: {})", profile.entered));
        out += "\n";
        let (mut pending, mut count, mut depth) = (forest.roots().to_vec(), 0, 0);
        while let Some(own) = pending.pop() {
            pending.extend(forest.children(own));
            (count, depth) = (count + 1, depth.max(forest.depth(own)));
            let (header, kind) =
                (forest.header(own), if forest.parent(own).is_some() { "Nested" } else { "Outer" });
            put!(&mut out, "{kind} loop header: {}\n", self.labels[header]);
            put!(&mut out, "Loop basic blocks: {}\n", self.list(forest.nodes(own).iter().copied()));
            if f.profile.is_some() {
                let flow = |from: &[BlockId], counts: &dyn Fn(BlockId) -> bool| -> u128 {
                    let edges = from.iter().flat_map(|&block| &f.blocks[block].successors);
                    edges.filter(|edge| counts(edge.to)).map(|edge| u128::from(edge.count)).sum()
                };
                let mut outside: Vec<_> =
                    cfg.predecessors(header).filter(|&from| !forest.contains(own, from)).collect();
                outside.dedup();
                let (back, entries) = (
                    flow(forest.nodes(own), &|to| to == header),
                    flow(&outside, &|to| to == header),
                );
                let exits = flow(forest.nodes(own), &|to| !forest.contains(own, to));
                put!(
                    &mut out,
                    "Total back edge count: {back}\nLoop entry count: {entries}\nLoop exit count: {exits}\n"
                );
                if entries > 0 {
                    put!(
                        &mut out,
                        "Average iters per entry: {:.4}\n",
                        back as f64 / entries as f64
                    );
                }
            }
            out += "----\n";
        }
        put!(
            &mut out,
            "Total number of loops: {count}\nNumber of outer loops: {}\n",
            forest.roots().len()
        );
        put!(&mut out, "Maximum nested loop depth: {depth}\n\n");
        out
    }
}
