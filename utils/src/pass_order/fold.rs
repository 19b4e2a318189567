//! Folds what ran on each function or loop into the one sequence that covers them all.

use super::shape::{Name, Names, Node, Role};
use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffOp};

/// The distinct sequences that one group ran.
#[derive(Default)]
pub(super) struct Variants(FxHashSet<Vec<Node>>);

impl Variants {
    pub(super) fn add(&mut self, sequence: Vec<Node>) {
        self.0.insert(sequence);
    }

    /// For loops and cycles of calls: the pipeline may start over on one, and several may share a
    /// name. `is_anonymous` says that they do, so that even one repeated pass is several visits.
    pub(super) fn add_visits(&mut self, sequence: Vec<Node>, is_anonymous: bool) {
        let Some(first) = sequence.first().map(|node| node.name) else { return };
        let pieces: Vec<_> = sequence.chunk_by(|_, next| next.name != first).collect();
        let longest = pieces.iter().copied().max_by_key(|piece| piece.len()).unwrap_or_default();
        let is_part = |piece: &&[Node]| {
            let mut whole = longest.iter();
            piece.iter().all(|node| whole.any(|other| other.name == node.name))
        };
        // In `licm, rotate, licm` the last pass is no new visit, but the whole may repeat.
        let is_period = |length: &usize| {
            sequence.len().is_multiple_of(*length)
                && sequence.iter().zip(&sequence[*length..]).all(|(a, b)| a.name == b.name)
        };
        let shortest = if is_anonymous { 1 } else { 2 };
        let may_repeat = is_anonymous || longest.len() > 1;
        let period = (shortest..=sequence.len() / 2).filter(|_| may_repeat).find(is_period);
        let has_visits =
            longest.len() > 1 && (pieces.len() > 2 || pieces.get(1).is_some_and(|p| p.len() > 1));
        if let Some(period) = period {
            self.0.extend(sequence.chunks(period).map(<[Node]>::to_vec));
        } else if has_visits && pieces.iter().all(is_part) {
            self.0.extend(pieces.into_iter().map(<[Node]>::to_vec));
        } else {
            self.add(sequence);
        }
    }

    /// The result does not depend on the order in which the functions came.
    pub(super) fn fold(self, names: &Names) -> Vec<Node> {
        let mut variants: Vec<_> = self.0.into_iter().collect();
        variants.sort_by_cached_key(|nodes| {
            let mut all = Vec::new();
            spell(nodes, names, &mut all);
            (std::cmp::Reverse(nodes.len()), all)
        });
        variants.into_iter().reduce(|all, one| merge(all, one, names)).unwrap_or_default()
    }
}

fn spell<'a>(nodes: &[Node], names: &'a Names, all: &mut Vec<&'a str>) {
    for node in nodes {
        all.push(names.text(node.name));
        spell(&node.children, names, all);
    }
}

/// A shortest sequence that has both in it.
fn merge(old: Vec<Node>, new: Vec<Node>, names: &Names) -> Vec<Node> {
    if old == new {
        return old;
    }
    // Two groups of one kind are told apart by the pass that they start with.
    let key = |node: &Node| match node.role {
        Role::Group => (node.name, node.children.first().map(|first| first.name)),
        _ => (node.name, None),
    };
    let pair = |key: &dyn Fn(&Node) -> (Name, Option<Name>)| {
        let keys = |nodes: &[Node]| nodes.iter().map(key).collect::<Vec<_>>();
        similar::capture_diff_slices(Algorithm::Myers, &keys(&old), &keys(&new))
    };
    let shared = |edits: &[DiffOp]| -> usize {
        edits.iter().map(|edit| if let DiffOp::Equal { len, .. } = edit { *len } else { 0 }).sum()
    };
    let (exact, loose) = (pair(&key), pair(&|node| (node.name, None)));
    let edits = if shared(&loose) > shared(&exact) { loose } else { exact };
    let (mut old, mut new, mut merged) = (old.into_iter(), new.into_iter(), Vec::new());
    for edit in edits {
        let (ours, theirs) =
            (old.by_ref().take(edit.old_range().len()), new.by_ref().take(edit.new_range().len()));
        match edit {
            DiffOp::Equal { .. } => merged.extend(ours.zip(theirs).map(|(a, b)| join(a, b, names))),
            _ => merged.extend(ours.chain(theirs)),
        }
    }
    merged
}

fn join(mut node: Node, other: Node, names: &Names) -> Node {
    if node.role != Role::Group && other.children.iter().all(|n| n.role == Role::Analysis) {
        other.children.into_iter().for_each(|analysis| add_analysis(&mut node, analysis, names));
        return node;
    }
    Node { children: merge(node.children, other.children, names), ..node }
}

/// Which function asks first for an analysis is chance, so a pass has them as a sorted set.
pub(super) fn add_analysis(pass: &mut Node, analysis: Node, names: &Names) {
    let text = names.text(analysis.name);
    if let Err(place) = pass.children.binary_search_by_key(&text, |node| names.text(node.name)) {
        pass.children.insert(place, analysis);
    }
}
