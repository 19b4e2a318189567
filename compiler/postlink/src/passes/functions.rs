//! The order of the functions. Those that never ran come last, as they were.

use super::{FunctionOrder, Options};
use crate::function::Function;
use crate::{Program, Result};
use litkit_graph::layout::{Jump, Node, by_distance};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// `hfsort` makes no cluster larger, nor one that dilutes the caller's by more than that factor.
const LARGEST_CLUSTER: u64 = 2 << 20;
const MOST_DILUTION: f64 = 8.0;

pub(super) fn reorder(program: &mut Program, options: &Options) -> Result<()> {
    let all = &program.functions.all;
    let (mut hot, cold): (Vec<usize>, Vec<usize>) =
        program.order.iter().partition(|&&f| all[f].profile.is_some());
    if options.functions == FunctionOrder::ExecCount {
        hot.sort_by_key(|&f| Reverse(all[f].profile.as_ref().map(|profile| profile.entered)));
    } else {
        let (nodes, calls) = call_graph(all, &hot);
        let sort =
            if options.functions == FunctionOrder::Hfsort { by_callers } else { by_distance };
        hot = sort(&nodes, &calls).into_iter().map(|node| hot[node]).collect();
    }
    program.order = [hot, cold].concat();
    Ok(())
}

/// Of the hot parts, with the calls where they now are in them.
fn call_graph(all: &[Function], hot: &[usize]) -> (Vec<Node>, Vec<Jump>) {
    let nodes_of: FxHashMap<usize, usize> = hot.iter().copied().zip(0..).collect();
    let (mut nodes, mut calls) = (Vec::new(), Vec::new());
    for (from, f) in hot.iter().map(|&f| &all[f]).enumerate() {
        let (mut offsets, mut size) = (cranelift_entity::SecondaryMap::new(), 0);
        for &block in f.parts()[0] {
            offsets[block] = size;
            size += 4 * u64::from(f.blocks[block].end - f.blocks[block].start);
        }
        nodes.push(Node {
            size,
            count: (4 * u128::from(f.heat())).div_ceil(size.max(4).into()) as u64,
        });
        calls.extend(f.profile.iter().flat_map(|profile| &profile.calls).filter_map(|call| {
            let block = f.block_of(call.from)?;
            let offset = offsets[block] + 4 * u64::from(call.from - f.blocks[block].start);
            Some(Jump { from, offset, to: *nodes_of.get(&call.callee)?, weight: call.count as f64 })
        }));
    }
    (nodes, calls)
}

/// From the hottest down, each function's cluster goes behind that of its most frequent caller,
/// after Ottoni and Maher, "Optimizing Function Placement for Large-Scale Data-Center Applications".
fn by_callers(nodes: &[Node], calls: &[Jump]) -> Vec<usize> {
    #[derive(Default)]
    struct Cluster {
        nodes: Vec<usize>,
        size: u64,
        heat: f64,
    }
    let density = |heat: f64, size: u64| heat / size.max(1) as f64;
    let (mut weights, mut callers) = (FxHashMap::default(), vec![None; nodes.len()]);
    for call in calls.iter().filter(|call| call.from != call.to) {
        let weight = weights.entry((call.from, call.to)).or_insert(0.0);
        *weight += call.weight;
        if callers[call.to].is_none_or(|(_, best)| *weight > best) {
            callers[call.to] = Some((call.from, *weight));
        }
    }
    let cluster = |(index, node): (usize, &Node)| Cluster {
        nodes: vec![index],
        size: node.size,
        heat: node.count as f64 * node.size as f64,
    };
    let mut clusters: Vec<Cluster> = nodes.iter().enumerate().map(cluster).collect();
    let (mut homes, mut by_heat): (Vec<usize>, Vec<usize>) =
        (0..nodes.len()).map(|node| (node, node)).unzip();
    by_heat.sort_by_key(|&node| Reverse(nodes[node].count));
    for node in by_heat {
        let Some((caller, _)) = callers[node] else { continue };
        let home = homes[caller];
        let Ok([first, second]) = clusters.get_disjoint_mut([home, homes[node]]) else { continue };
        let (heat, size) = (first.heat + second.heat, first.size + second.size);
        if size <= LARGEST_CLUSTER
            && density(heat, size) * MOST_DILUTION >= density(first.heat, first.size)
        {
            second.nodes.iter().for_each(|&node| homes[node] = home);
            first.nodes.append(&mut second.nodes);
            (first.heat, first.size) = (heat, size);
        }
    }
    clusters.sort_by(|a, b| density(b.heat, b.size).total_cmp(&density(a.heat, a.size)));
    clusters.into_iter().flat_map(|cluster| cluster.nodes).collect()
}
