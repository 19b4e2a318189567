//! Strongly connected components, by Tarjan's algorithm.

use cranelift_entity::EntityRef;

const UNSEEN: u32 = 0;
const FINISHED: u32 = u32::MAX;

/// The components that `roots` reach, each after those that it reaches. In a component the node
/// through which it was entered comes first, and the others follow, the latest to be left first.
pub fn components<N: EntityRef, Next: Iterator<Item = N>>(
    node_bound: usize,
    roots: impl IntoIterator<Item = N>,
    successors: impl Fn(N) -> Next,
) -> Vec<Vec<N>> {
    let mut numbers = vec![UNSEEN; node_bound];
    let (mut found, mut left, mut count) = (Vec::new(), Vec::new(), 0);
    // Each node on the path, with the lowest number that it reaches and the height of `left`.
    let mut path: Vec<(N, Next, u32, usize)> = Vec::new();
    let mut roots = roots.into_iter();
    loop {
        let next = path.last_mut().map_or_else(|| roots.next(), |(_, next, ..)| next.next());
        let lowest = match next {
            Some(node) if numbers[node.index()] == UNSEEN => {
                count += 1;
                numbers[node.index()] = count;
                path.push((node, successors(node), count, left.len()));
                continue;
            }
            Some(node) => numbers[node.index()],
            None => {
                let Some((node, _, lowest, height)) = path.pop() else { return found };
                left.push(node);
                if lowest == numbers[node.index()] {
                    let component: Vec<N> = left.drain(height..).rev().collect();
                    component.iter().for_each(|member| numbers[member.index()] = FINISHED);
                    found.push(component);
                }
                lowest
            }
        };
        if let Some((_, _, parent_lowest, _)) = path.last_mut() {
            *parent_lowest = lowest.min(*parent_lowest);
        }
    }
}
